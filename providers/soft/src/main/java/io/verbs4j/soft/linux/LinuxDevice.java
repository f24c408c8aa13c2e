package io.verbs4j.soft.linux;

import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.LendableDescriptor;
import io.verbs4j.linux.Poller;
import io.verbs4j.linux.ProcessFence;
import io.verbs4j.linux.UnixSocket;
import io.verbs4j.soft.ListenerNames;
import io.verbs4j.soft.Reactor;
import io.verbs4j.soft.SoftDevice;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.Fence;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;

/** A software device whose reactor waits in epoll, and whose listeners hold Unix socket names. */
public abstract class LinuxDevice extends SoftDevice {
  /** Makes a listener that holds the name for an address. */
  public interface NameHolder {
    /** Takes the name; throws with EADDRINUSE if another listener holds it. */
    ListenerDriver hold(InetSocketAddress address) throws ErrnoException, RdmaException;
  }

  private final Poller poller;

  /** A device that owns the poller. */
  protected LinuxDevice(String provider, DeviceContext context, Poller poller) {
    super(context, new Reactor(provider, poller));
    this.poller = poller;
  }

  /** See {@link ListenerNames#listen}. */
  public static ListenerDriver listen(
      ListenerNames names, PortSpace space, InetSocketAddress wanted, NameHolder holder)
      throws RdmaException {
    return names.listen(
        space,
        wanted,
        UnixSocket::isListenedOn,
        address -> {
          try {
            return holder.hold(address);
          } catch (ErrnoException e) {
            if (e.errno() == Errno.EADDRINUSE) {
              return null;
            }
            throw SystemFailures.of("cannot listen at " + HostPort.text(address), e);
          }
        });
  }

  /** Has the reactor run a handler while a descriptor is readable. */
  public final Poller.Registration watch(int descriptor, Runnable onReadable)
      throws ErrnoException {
    reactor().start();
    return poller.register(descriptor, reactor().persistent(onReadable));
  }

  /** Watches a descriptor of the data path, whose handler a sleeping thread may run too. */
  public final LendableDescriptor watchLendably(int descriptor, Runnable onReadable)
      throws ErrnoException {
    reactor().start();
    return new LendableDescriptor(
        poller, reactor().loans(), descriptor, reactor().persistent(onReadable));
  }

  @Override
  public final Fence processFence() {
    return ProcessFence.INSTANCE;
  }
}
