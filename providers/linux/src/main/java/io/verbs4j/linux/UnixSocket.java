package io.verbs4j.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A non-blocking Unix socket in the abstract namespace, which carries whole messages in order, each
 * with at most one descriptor. Sending and receiving allocate nothing.
 *
 * <p>It is for one caller at a time. Its methods lock all the same, which costs little beside a
 * system call, so that a racing close can never free memory or a descriptor that is in use.
 */
public final class UnixSocket implements AutoCloseable {
  /** The longest message, in bytes. */
  public static final int MAX_MESSAGE = 512;

  /** From {@link #receive}: no message has arrived yet. */
  public static final int NOTHING = -1;

  /**
   * Returned by {@link #receive} when the peer is gone, and everything that it sent has been
   * received.
   */
  public static final int END = -2;

  static final int SOL_SOCKET = 1;

  private static final short AF_UNIX = 1;
  private static final int SOCK_SEQPACKET = 5;
  private static final int SOCKET_FLAGS = Descriptors.O_NONBLOCK | Descriptors.O_CLOEXEC;
  private static final int SO_PEERCRED = 17;
  private static final int SHUT_RDWR = 2;
  private static final int MAX_NAME = 107;

  private final SocketMessage transfer;
  private int descriptor;
  private int receivedDescriptor = Descriptors.NONE;

  private UnixSocket(int descriptor) throws ErrnoException {
    this.descriptor = descriptor;
    try {
      transfer = new SocketMessage();
    } catch (Throwable e) {
      Descriptors.close(descriptor);
      throw e;
    }
  }

  /**
   * Listens on a name in this network namespace.
   *
   * @throws ErrnoException with EADDRINUSE when the name is taken
   */
  public static UnixSocket listen(String name, int backlog) throws ErrnoException {
    UnixSocket socket = open(SystemCall.BIND, name);
    try {
      SystemCall.LISTEN.call(socket.descriptor(), backlog);
      return socket;
    } catch (Throwable e) {
      socket.close();
      throw e;
    }
  }

  /**
   * Connects at once, without waiting to be accepted.
   *
   * @throws ErrnoException with ECONNREFUSED when nobody listens, or EAGAIN when the backlog is
   *     full
   */
  public static UnixSocket connect(String name) throws ErrnoException {
    return open(SystemCall.CONNECT, name);
  }

  /**
   * Whether something listens at the name. The listener sees a connection that closes without a
   * message.
   */
  public static boolean isListenedOn(String name) {
    try {
      connect(name).close();
      return true;
    } catch (ErrnoException e) {
      return e.errno() == Errno.EAGAIN;
    }
  }

  /** Returns the next connection, or null when none is waiting. */
  public synchronized @Nullable UnixSocket accept() throws ErrnoException {
    Descriptors.takeOne();
    long result;
    do {
      result = SystemCall.ACCEPT4.attempt(descriptor(), 0, 0, SOCKET_FLAGS);
    } while (result == -Errno.ECONNABORTED);
    return result == -Errno.EAGAIN ? null : new UnixSocket((int) SystemCall.ACCEPT4.check(result));
  }

  /** Returns the descriptor, which this object still owns. */
  public synchronized int descriptor() {
    requireOpen();
    return descriptor;
  }

  /** Returns the effective user ID that the peer had when it connected or began to listen. */
  public synchronized int peerUserId() throws ErrnoException {
    requireOpen();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment pidUidGid = arena.allocate(JAVA_INT, 3);
      MemorySegment length = arena.allocateFrom(JAVA_INT, (int) pidUidGid.byteSize());
      SystemCall.GETSOCKOPT.call(
          descriptor, SOL_SOCKET, SO_PEERCRED, pidUidGid.address(), length.address());
      return pidUidGid.getAtIndex(JAVA_INT, 1);
    }
  }

  /**
   * Sends a message of 1 to {@link #MAX_MESSAGE} bytes. An empty one would look like the end.
   *
   * @param passedDescriptor a descriptor for the peer to get a copy of, or -1
   * @return false, having sent nothing, when the socket is full or the peer is gone
   */
  public synchronized boolean send(byte[] message, int length, int passedDescriptor)
      throws ErrnoException {
    requireOpen();
    if (length < 1 || length > MAX_MESSAGE) {
      throw new IllegalArgumentException(
          "a message has 1 to " + MAX_MESSAGE + " bytes, not " + length);
    }
    long result = transfer.send(descriptor, message, length, passedDescriptor);
    return switch ((int) -result) {
      case Errno.EAGAIN, Errno.EPIPE, Errno.ECONNRESET, Errno.ECONNREFUSED, Errno.ENOTCONN -> false;
      default -> SystemCall.SENDMSG.check(result) > 0;
    };
  }

  /**
   * Receives one message, and returns its length, {@link #NOTHING} or {@link #END}.
   *
   * @throws ErrnoException with EMSGSIZE, having dropped the message, when it is longer than the
   *     array or than {@link #MAX_MESSAGE}
   */
  public synchronized int receive(byte[] into) throws ErrnoException {
    requireOpen();
    long result = receiveOnce();
    if (result == 0) {
      // Receive again: the kernel checks the queue and then for the end, and the peer may send and
      // close in between.
      result = receiveOnce();
    }
    if (result == 0) {
      return END;
    }
    if (result == -Errno.EAGAIN) {
      return NOTHING;
    }
    int length = (int) SystemCall.RECVMSG.check(result);
    Descriptors.close(receivedDescriptor);
    receivedDescriptor = transfer.receivedDescriptor();
    if (length > Math.min(into.length, MAX_MESSAGE)) {
      Descriptors.close(takeDescriptor());
      throw new ErrnoException("recvmsg", Errno.EMSGSIZE);
    }
    transfer.copyPayload(into, length);
    return length;
  }

  /**
   * Hands over the descriptor that came with the last message, or -1. One that is not taken is
   * closed when the next message is received or the socket is closed.
   */
  public synchronized int takeDescriptor() {
    requireOpen();
    int taken = receivedDescriptor;
    receivedDescriptor = Descriptors.NONE;
    return taken;
  }

  /** Ends both directions. Each end can still receive what was sent before. */
  public synchronized void shutdown() {
    // It fails only when there is no connection to end.
    SystemCall.SHUTDOWN.invokeIgnoringErrno(descriptor(), SHUT_RDWR, 0);
  }

  @Override
  public synchronized void close() {
    if (descriptor != Descriptors.NONE) {
      Descriptors.close(takeDescriptor());
      Descriptors.close(descriptor);
      descriptor = Descriptors.NONE;
      transfer.free();
    }
  }

  private long receiveOnce() {
    long result = transfer.receive(descriptor);
    if (result == -Errno.ECONNRESET) {
      // A peer that closed with unread data is reported once, ahead of what it had sent.
      result = transfer.receive(descriptor);
    }
    if (result == 0) {
      // A faulty peer's empty message can carry a descriptor too.
      Descriptors.close(transfer.receivedDescriptor());
    }
    return result == -Errno.ECONNRESET ? 0 : result;
  }

  private void requireOpen() {
    if (descriptor == Descriptors.NONE) {
      throw new IllegalStateException("the socket is closed");
    }
  }

  private static UnixSocket open(SystemCall bindOrConnect, String name) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment address = abstractAddress(name, arena);
      int fd = (int) SystemCall.SOCKET.call(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);
      try {
        bindOrConnect.call(fd, address.address(), address.byteSize());
      } catch (Throwable e) {
        Descriptors.close(fd);
        throw e;
      }
      return new UnixSocket(fd);
    }
  }

  /** A sockaddr_un: the family, a zero byte that marks it abstract, and the unterminated name. */
  private static MemorySegment abstractAddress(String name, Arena arena) {
    byte[] bytes = name.getBytes(UTF_8);
    if (bytes.length > MAX_NAME) {
      throw new IllegalArgumentException("socket name longer than " + MAX_NAME + " bytes: " + name);
    }
    long nameOffset = Short.BYTES + 1;
    MemorySegment address = arena.allocate(nameOffset + bytes.length, Short.BYTES);
    address.set(JAVA_SHORT, 0, AF_UNIX);
    MemorySegment.copy(bytes, 0, address, JAVA_BYTE, nameOffset, bytes.length);
    return address;
  }
}
