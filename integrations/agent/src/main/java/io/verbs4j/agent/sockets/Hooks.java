package io.verbs4j.agent.sockets;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.verbs4j.agent.jdk.Jdk;
import io.verbs4j.support.Text;
import io.verbs4j.support.Threads;
import java.io.FileDescriptor;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolFamily;
import java.net.SocketAddress;
import java.net.SocketOption;
import java.time.Duration;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What the JDK calls in place of its system calls. Each has the signature of the call that it
 * replaces, and makes that call for a descriptor that is not a known TCP connection.
 */
public final class Hooks {
  private static volatile @Nullable ConnectionMover mover;

  private Hooks() {}

  /**
   * Sets up the hooks; call before the JDK is patched. A wait polls for up to {@code spin} before
   * it sleeps.
   */
  public static void configure(ConnectionMover chosen, Duration spin) {
    mover = chosen;
    Spinning.longest = spin;
  }

  public static void listen(FileDescriptor fd, int backlog) throws IOException {
    Jdk.listen(fd, backlog);
    try {
      ConnectionMover chosen = moverOfProgram();
      if (chosen != null) {
        Connections.listening(fd, chosen);
      }
    } catch (IOException | RuntimeException | Error e) {
      report(e);
    }
  }

  public static int accept(FileDescriptor fd, FileDescriptor accepted, InetSocketAddress[] peer)
      throws IOException {
    int result = Jdk.accept(fd, accepted, peer);
    try {
      if (result > 0) {
        Connections.accepted(fd, accepted, peer[0], Objects.requireNonNull(mover));
      }
    } catch (RuntimeException | Error e) {
      report(e);
    }
    return result;
  }

  public static int connect(FileDescriptor fd, InetAddress host, int port) throws IOException {
    return connectChannel(Jdk.ANY_FAMILY, fd, new InetSocketAddress(host, port));
  }

  public static int connectChannel(ProtocolFamily family, FileDescriptor fd, SocketAddress remote)
      throws IOException {
    InetSocketAddress peer = (InetSocketAddress) remote;
    int result = Jdk.connect(family, fd, peer.getAddress(), peer.getPort());
    try {
      ConnectionMover chosen = moverOfProgram();
      if (chosen != null) {
        Connections.connecting(fd, peer, chosen);
      }
    } catch (RuntimeException | Error e) {
      report(e);
    }
    return result;
  }

  public static int readArray(FileDescriptor fd, byte[] array, int offset, int length)
      throws IOException {
    Connection connection = Connections.of(fd);
    return connection == null ? Jdk.GO_ON : connection.read(array, offset, length);
  }

  public static int read(FileDescriptor fd, long address, int length) throws IOException {
    Connection connection = Connections.of(fd);
    return connection == null
        ? Jdk.read(fd, address, length)
        : (int) connection.read(address, length, false);
  }

  public static long readVector(FileDescriptor fd, long vector, int count) throws IOException {
    Connection connection = Connections.of(fd);
    return connection == null
        ? Jdk.readVector(fd, vector, count)
        : connection.read(vector, count, true);
  }

  public static int available(FileDescriptor fd) throws IOException {
    Connection connection = Connections.of(fd);
    return connection == null ? Jdk.available(fd) : connection.available();
  }

  public static int writeArray(FileDescriptor fd, byte[] array, int offset, int length)
      throws IOException {
    Connection connection = Connections.of(fd);
    return connection == null ? Jdk.GO_ON : connection.write(array, offset, length);
  }

  public static int write(FileDescriptor fd, long address, int length) throws IOException {
    Connection connection = Connections.of(fd);
    return connection == null
        ? Jdk.write(fd, address, length)
        : (int) connection.write(Output.Source.MEMORY, fd, address, length);
  }

  public static long writeVector(FileDescriptor fd, long vector, int count) throws IOException {
    Connection connection = Connections.of(fd);
    return connection == null
        ? Jdk.writeVector(fd, vector, count)
        : connection.write(Output.Source.VECTOR, fd, vector, count);
  }

  public static long transfer(
      FileDescriptor file, long position, long count, FileDescriptor target, boolean append)
      throws IOException {
    Connection connection = Connections.of(target);
    return connection == null
        ? Jdk.transfer(file, position, count, target, append)
        : connection.write(Output.Source.FILE, file, position, count);
  }

  public static int sendUrgent(FileDescriptor fd, byte data) throws IOException {
    Connection connection = Connections.of(fd);
    return connection == null ? Jdk.sendUrgent(fd, data) : connection.sendUrgent(data);
  }

  public static void beforeSetOption(
      FileDescriptor fd, ProtocolFamily family, SocketOption<?> name, Object value)
      throws IOException {
    if (Jdk.URGENT_INLINE.equals(name) && Boolean.TRUE.equals(value)) {
      Connection connection = Connections.of(fd);
      if (connection != null) {
        connection.beforeUrgentInline();
      }
    }
  }

  /**
   * A platform thread's wait for a socket. The JDK ignores the result, and retries its read or
   * write.
   */
  public static int poll(FileDescriptor fd, int event, long millis) throws IOException {
    Lane lane = laneOf(Jdk.number(fd), event);
    if (lane == null) {
      return Jdk.poll(fd, event, millis);
    }
    lane.await(millis < 0 ? -1 : MILLISECONDS.toNanos(millis), null);
    return event;
  }

  /** A virtual thread's wait for a socket. */
  public static void park(int fd, int event, long nanos, BooleanSupplier isOpen)
      throws IOException {
    Lane lane = laneOf(fd, event);
    if (lane == null) {
      Jdk.park(fd, event, nanos, isOpen);
    } else {
      lane.await(nanos == 0 ? -1 : nanos, isOpen);
    }
  }

  public static void shutdown(FileDescriptor fd, int how) throws IOException {
    Connection connection = Connections.of(fd);
    if (connection == null) {
      Jdk.shutdown(fd, how);
    } else {
      connection.shutdown(how);
    }
  }

  public static void beforePreClose(FileDescriptor fd, long reader, long writer) {
    Connection connection = Connections.of(fd);
    if (connection != null) {
      connection.abort();
    }
  }

  public static void close(FileDescriptor fd) throws IOException {
    Connections.close(fd);
  }

  public static int epollControl(int epoll, int operation, int fd, int events) throws IOException {
    return EpollProxy.of(epoll).control(operation, fd, events);
  }

  public static int epollWait(int epoll, long events, int room, int millis) throws IOException {
    return EpollProxy.of(epoll).await(events, room, millis);
  }

  public static void parkSelector(int epoll, long nanos) throws IOException {
    if (EpollProxy.of(epoll).arm()) {
      Jdk.parkSelector(epoll, nanos);
    }
  }

  public static void closeSelector(int epoll) throws IOException {
    EpollProxy.close(epoll);
    Jdk.closeNumber(epoll);
  }

  /**
   * Logs a failure of the agent that leaves a socket on TCP, and that must not reach the program.
   */
  static void report(Throwable failure) {
    try {
      Reason.of(failure).logOnce("a socket stays on TCP: " + Text.escaped(failure.toString()));
    } catch (RuntimeException | Error _) {
      // There is nowhere left to report it.
    }
  }

  /**
   * The mover for the calling thread's sockets; null on the agent's own threads, whose sockets
   * never move.
   */
  private static @Nullable ConnectionMover moverOfProgram() {
    return Threads.isOwn(Thread.currentThread()) ? null : mover;
  }

  private static @Nullable Lane laneOf(int fd, int event) {
    Connection connection = Connections.of(fd);
    if (connection == null) {
      return null;
    }
    return connection.lane(event);
  }
}
