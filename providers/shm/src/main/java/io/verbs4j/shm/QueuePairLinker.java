package io.verbs4j.shm;

import io.verbs4j.Gid;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.soft.linux.SystemFailures;
import io.verbs4j.spi.HeldLock;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Links queue pairs that know each other by GID and number: datagrams, and connecting by hand. */
final class QueuePairLinker {
  record Address(Gid gid, int number) implements Comparable<Address> {
    @Override
    public int compareTo(Address other) {
      int byDevice = Long.compare(gid.low(), other.gid.low());
      return byDevice != 0 ? byDevice : Integer.compare(number, other.number);
    }
  }

  private final ShmDevice device;
  private @Nullable Acceptor acceptor;

  QueuePairLinker(ShmDevice device) {
    this.device = device;
  }

  /** Starts to take calls, before anybody is told the device's GID. Needs the control lock. */
  void open() throws RdmaException {
    try {
      if (acceptor == null) {
        acceptor = new Acceptor(device, Names.ofDevice(device.gid()), this::connect);
      }
    } catch (ErrnoException e) {
      throw SystemFailures.of("cannot listen for queue pairs", e);
    }
  }

  /** Needs the control lock. */
  void close() {
    if (acceptor != null) {
      acceptor.close();
    }
  }

  /**
   * Makes a link to a queue pair, which has yet to answer; null if it is unreachable, as a host can
   * be.
   */
  @Nullable ShmLink call(ShmEndpoint from, Address to) {
    QueuePairType type = from.queues().type();
    Message call = Message.of(Message.Type.CALL).put(device.gid()).put(typeName(from));
    call.body().putInt(from.number()).putInt(to.number);
    boolean loop =
        type != QueuePairType.UNRELIABLE_DATAGRAM
            && to.equals(new Address(device.gid(), from.number()));
    PeerSocket socket = null;
    ShmLink link = null;
    try {
      socket = device.dial(Names.ofDevice(to.gid));
      link = ShmLink.call(socket, call, loop ? ShmLink.Role.LOOP : ShmLink.Role.CALLER);
      link.attachTo(from, true);
      socket.startReading(device);
      return link;
    } catch (ErrnoException | RdmaException e) {
      boolean nobodyThere =
          e instanceof ErrnoException failure && failure.errno() == Errno.ECONNREFUSED;
      Faults.LOG.log(
          nobodyThere ? System.Logger.Level.DEBUG : System.Logger.Level.WARNING,
          "cannot reach " + to + ": " + e.getMessage());
      if (link != null) {
        link.close();
      } else if (socket != null) {
        socket.close();
      }
      return null;
    }
  }

  private void connect(PeerSocket socket, Message call, @Nullable MemoryFile file)
      throws ErrnoException {
    if (call.type() != Message.Type.CALL || file == null) {
      socket.close();
      return;
    }
    Gid gid = call.gid();
    byte[] type = call.bytes();
    Address caller = new Address(gid, call.body().getInt() & 0xFF_FFFF);
    if (!(device.endpoint(call.body().getInt()) instanceof ShmEndpoint called)
        || !Arrays.equals(type, typeName(called))) {
      socket.close();
      return;
    }
    socket.handleWith(null);
    ShmLink link = new ShmLink(file, ShmLink.Role.CALLED, socket);
    HeldLock held = called.queues().lock().acquire();
    try {
      called.called(link, caller);
    } finally {
      held.release();
    }
  }

  private static byte[] typeName(ShmEndpoint endpoint) {
    return endpoint.queues().type().name().getBytes(StandardCharsets.US_ASCII);
  }
}
