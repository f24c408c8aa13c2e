package io.verbs4j.agent.jdk;

import io.verbs4j.linux.Handles;
import java.io.FileDescriptor;
import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolFamily;
import java.net.SocketOption;
import java.net.StandardProtocolFamily;
import java.util.function.BooleanSupplier;

/**
 * Calls the JDK's original socket functions, bypassing the hooks, and has the JDK's constants for
 * them.
 */
public final class Jdk {
  /**
   * Returned by a read or a write that would block. The JDK then waits, if it should, and calls
   * again.
   */
  public static final int UNAVAILABLE = -2;

  /** Returned by a call that a signal has cut short. */
  public static final int INTERRUPTED = -3;

  /** Returned by a hook at the start of a method, to have the method's own code run. */
  public static final int GO_ON = Integer.MIN_VALUE;

  // These bits have the same values for poll and for epoll.
  public static final int IN = 1;
  public static final int OUT = 4;

  public static final int SHUT_RD = 0;
  public static final int SHUT_WR = 1;

  private static final MethodHandle LISTEN =
      find("Net", "listen", void.class, FileDescriptor.class, int.class);
  private static final MethodHandle ACCEPT =
      find(
          "Net",
          "accept",
          int.class,
          FileDescriptor.class,
          FileDescriptor.class,
          InetSocketAddress[].class);
  private static final MethodHandle CONNECT =
      find(
          "Net",
          "connect",
          int.class,
          ProtocolFamily.class,
          FileDescriptor.class,
          InetAddress.class,
          int.class);
  private static final MethodHandle LOCAL_ADDRESS =
      find("Net", "localAddress", InetSocketAddress.class, FileDescriptor.class);
  private static final MethodHandle REMOTE_ADDRESS =
      find("Net", "remoteAddress", InetSocketAddress.class, FileDescriptor.class);
  private static final MethodHandle OPTION =
      find("Net", "getSocketOption", Object.class, FileDescriptor.class, SocketOption.class);
  private static final MethodHandle SET_OPTION =
      find(
          "Net",
          "setSocketOption",
          void.class,
          FileDescriptor.class,
          SocketOption.class,
          Object.class);
  private static final MethodHandle AVAILABLE =
      find("Net", "available", int.class, FileDescriptor.class);
  private static final MethodHandle SEND_URGENT =
      find("Net", "sendOOB", int.class, FileDescriptor.class, byte.class);
  private static final MethodHandle SHUTDOWN =
      find("Net", "shutdown", void.class, FileDescriptor.class, int.class);
  private static final MethodHandle POLL =
      find("Net", "poll", int.class, FileDescriptor.class, int.class, long.class);
  private static final MethodHandle PARK =
      find("Poller", "poll", void.class, int.class, int.class, long.class, BooleanSupplier.class);
  private static final MethodHandle PARK_SELECTOR =
      find("Poller", "pollSelector", void.class, int.class, long.class);
  private static final MethodHandle READ =
      find("SocketDispatcher", "read0", int.class, FileDescriptor.class, long.class, int.class);
  private static final MethodHandle READ_VECTOR =
      find("SocketDispatcher", "readv0", long.class, FileDescriptor.class, long.class, int.class);
  private static final MethodHandle WRITE =
      find("SocketDispatcher", "write0", int.class, FileDescriptor.class, long.class, int.class);
  private static final MethodHandle WRITE_VECTOR =
      find("SocketDispatcher", "writev0", long.class, FileDescriptor.class, long.class, int.class);
  private static final MethodHandle CLOSE =
      find("UnixDispatcher", "close0", void.class, FileDescriptor.class);
  private static final MethodHandle READ_FILE =
      find(
          "UnixFileDispatcherImpl",
          "pread0",
          int.class,
          FileDescriptor.class,
          long.class,
          int.class,
          long.class);
  private static final MethodHandle TRANSFER =
      find(
          "FileDispatcherImpl",
          "transferTo0",
          long.class,
          FileDescriptor.class,
          long.class,
          long.class,
          FileDescriptor.class,
          boolean.class);
  private static final MethodHandle CLOSE_NUMBER =
      find("UnixFileDispatcherImpl", "closeIntFD", void.class, int.class);
  private static final MethodHandle EPOLL_CONTROL =
      find("EPoll", "ctl", int.class, int.class, int.class, int.class, int.class);
  private static final MethodHandle EPOLL_WAIT =
      find("EPoll", "wait", int.class, int.class, long.class, int.class, int.class);
  private static final VarHandle NUMBER;
  private static final MethodHandle RESET;

  /** The family of a plain {@link java.net.Socket}: any but IPv4. */
  public static final ProtocolFamily ANY_FAMILY = StandardProtocolFamily.INET6;

  /** {@link java.net.Socket#setOOBInline}, for which the JDK has no public constant. */
  public static final SocketOption<?> URGENT_INLINE;

  static {
    try {
      NUMBER =
          JdkAccess.inside(FileDescriptor.class)
              .findVarHandle(FileDescriptor.class, "fd", int.class);
      RESET =
          MethodHandles.lookup()
              .findConstructor(
                  Class.forName("sun.net.ConnectionResetException"),
                  MethodType.methodType(void.class, String.class));
      Field inline = JdkAccess.nio("ExtendedSocketOption").getDeclaredField("SO_OOBINLINE");
      inline.setAccessible(true);
      URGENT_INLINE = (SocketOption<?>) inline.get(null);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.toString(), e);
    }
  }

  private Jdk() {}

  /** The descriptor's number. */
  public static int number(FileDescriptor fd) {
    return (int) NUMBER.get(fd);
  }

  /** What a read throws for ECONNRESET, which the JDK remembers for the reads after it. */
  public static IOException connectionReset() {
    try {
      return (IOException) RESET.invoke("Connection reset");
    } catch (Throwable t) {
      throw Handles.unchecked(t);
    }
  }

  public static void listen(FileDescriptor fd, int backlog) throws IOException {
    try {
      LISTEN.invokeExact(fd, backlog);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static int accept(FileDescriptor fd, FileDescriptor accepted, InetSocketAddress[] peer)
      throws IOException {
    try {
      return (int) ACCEPT.invokeExact(fd, accepted, peer);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static int connect(ProtocolFamily family, FileDescriptor fd, InetAddress host, int port)
      throws IOException {
    try {
      return (int) CONNECT.invokeExact(family, fd, host, port);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static InetSocketAddress localAddress(FileDescriptor fd) throws IOException {
    try {
      return (InetSocketAddress) LOCAL_ADDRESS.invokeExact(fd);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static InetSocketAddress remoteAddress(FileDescriptor fd) throws IOException {
    try {
      return (InetSocketAddress) REMOTE_ADDRESS.invokeExact(fd);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static Object option(FileDescriptor fd, SocketOption<?> name) throws IOException {
    try {
      return OPTION.invokeExact(fd, name);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static void setOption(FileDescriptor fd, SocketOption<?> name, Object value)
      throws IOException {
    try {
      SET_OPTION.invokeExact(fd, name, value);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static int available(FileDescriptor fd) throws IOException {
    try {
      return (int) AVAILABLE.invokeExact(fd);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static int sendUrgent(FileDescriptor fd, byte data) throws IOException {
    try {
      return (int) SEND_URGENT.invokeExact(fd, data);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static void shutdown(FileDescriptor fd, int how) throws IOException {
    try {
      SHUTDOWN.invokeExact(fd, how);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static int poll(FileDescriptor fd, int events, long millis) throws IOException {
    try {
      return (int) POLL.invokeExact(fd, events, millis);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static void park(int fd, int event, long nanos, BooleanSupplier isOpen)
      throws IOException {
    try {
      PARK.invokeExact(fd, event, nanos, isOpen);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static void parkSelector(int epoll, long nanos) throws IOException {
    try {
      PARK_SELECTOR.invokeExact(epoll, nanos);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static int read(FileDescriptor fd, long address, int length) throws IOException {
    try {
      return (int) READ.invokeExact(fd, address, length);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static long readVector(FileDescriptor fd, long vector, int count) throws IOException {
    try {
      return (long) READ_VECTOR.invokeExact(fd, vector, count);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static int write(FileDescriptor fd, long address, int length) throws IOException {
    try {
      return (int) WRITE.invokeExact(fd, address, length);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static long writeVector(FileDescriptor fd, long vector, int count) throws IOException {
    try {
      return (long) WRITE_VECTOR.invokeExact(fd, vector, count);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static void close(FileDescriptor fd) throws IOException {
    try {
      CLOSE.invokeExact(fd);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static int readFile(FileDescriptor file, long address, int length, long position)
      throws IOException {
    try {
      return (int) READ_FILE.invokeExact(file, address, length, position);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static long transfer(
      FileDescriptor file, long position, long count, FileDescriptor target, boolean append)
      throws IOException {
    try {
      return (long) TRANSFER.invokeExact(file, position, count, target, append);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static void closeNumber(int fd) throws IOException {
    try {
      CLOSE_NUMBER.invokeExact(fd);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static int epollControl(int epoll, int operation, int fd, int events) throws IOException {
    try {
      return (int) EPOLL_CONTROL.invokeExact(epoll, operation, fd, events);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  public static int epollWait(int epoll, long events, int room, int millis) throws IOException {
    try {
      return (int) EPOLL_WAIT.invokeExact(epoll, events, room, millis);
    } catch (Throwable t) {
      throw rethrown(t);
    }
  }

  private static IOException rethrown(Throwable thrown) {
    if (thrown instanceof IOException e) {
      return e;
    }
    throw Handles.unchecked(thrown);
  }

  private static MethodHandle find(
      String type, String name, Class<?> result, Class<?>... arguments) {
    try {
      Class<?> owner = JdkAccess.nio(type);
      return JdkAccess.inside(owner)
          .findStatic(owner, name, MethodType.methodType(result, arguments));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.toString(), e);
    }
  }
}
