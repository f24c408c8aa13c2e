package io.verbs4j.shm;

import io.verbs4j.AllocationOptions;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.RdmaException;
import io.verbs4j.Transport;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Poller;
import io.verbs4j.linux.UnixSocket;
import io.verbs4j.soft.linux.LinuxProvider;
import io.verbs4j.spi.Addresses;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.Memory;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;
import java.util.Set;

/** RDMA between the processes of one Linux host, through memory that they share. */
public final class ShmProvider extends LinuxProvider {
  /** For the service loader. */
  public ShmProvider() {
    super("shm", 10, Transport.SHARED_MEMORY, Set.of());
  }

  @Override
  public void checkReaches(
      DeviceInfo device,
      InetSocketAddress destination,
      DeviceOptions options,
      boolean onlyCandidate)
      throws RdmaException {
    if (!Addresses.isLocal(destination.getAddress())) {
      throw ShmDevice.onAnotherHost(destination);
    }
    if (!onlyCandidate
        && Names.LISTENERS.serving(options.portSpace(), ShmDevice.specific(destination)).stream()
            .noneMatch(UnixSocket::isListenedOn)) {
      throw new RdmaException(
          RdmaException.Reason.NO_LISTENER,
          "nothing listens at " + HostPort.text(destination) + " through shared memory");
    }
  }

  @Override
  protected DeviceDriver open(DeviceOptions options, DeviceContext context) throws ErrnoException {
    Users users = new Users(options.setting(Users.SETTING));
    return new ShmDevice(context, users, options.patience(), new Poller());
  }

  /**
   * Allocates shared pages if peers may map them, and otherwise private ones, for which one-sided
   * requests go through the target.
   */
  @Override
  protected Memory newPages(long size, AllocationOptions options, boolean remote)
      throws ErrnoException {
    Memory shared = remote ? SharedPages.allocate(size, options) : null;
    return shared != null ? shared : super.newPages(size, options, remote);
  }
}
