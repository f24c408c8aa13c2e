package io.verbs4j.linux;

import static io.verbs4j.linux.Pages.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.lang.foreign.MemorySegment;

/**
 * The reusable argument of sendmsg and recvmsg, for one caller at a time.
 *
 * <pre>
 *   0 msghdr    name, namelen, iov, iovlen, control, controllen, flags: 8 bytes apart
 *  56 iovec     base, len
 *  72 cmsghdr   len (8 bytes), level, type, then one descriptor
 *  96 pollfd    fd, events (2 bytes), revents
 * 104 timespec  always zero
 * 120 payload
 * </pre>
 */
final class SocketMessage {
  private static final int IOV = 16;
  private static final int IOV_COUNT = 24;
  private static final int CONTROL = 32;
  private static final int CONTROL_LENGTH = 40;
  private static final int IOV_BASE = 56;
  private static final int IOV_LENGTH = 64;
  private static final int CMSG_LENGTH = 72;
  private static final int CMSG_LEVEL = 80;
  private static final int CMSG_TYPE = 84;
  private static final int CMSG_DESCRIPTOR = 88;
  private static final int POLL_DESCRIPTOR = 96;
  private static final int POLL_EVENTS = 100;
  private static final int NO_WAIT = 104;
  private static final int PAYLOAD = 120;

  // Unpadded, so that exactly one descriptor fits and the kernel closes any more that arrive.
  private static final long ONE_DESCRIPTOR = CMSG_DESCRIPTOR + Integer.BYTES - CMSG_LENGTH;

  private static final short POLLIN = 1;
  private static final short POLLOUT = 4;
  private static final int SCM_RIGHTS = 1;
  private static final int MSG_TRUNC = 0x20;
  private static final int MSG_CMSG_CLOEXEC = 0x40000000;

  private final CallBuffer buffer;
  private final long base;

  SocketMessage() throws ErrnoException {
    buffer = new CallBuffer(PAYLOAD + UnixSocket.MAX_MESSAGE);
    base = buffer.address;
    ALL.set(JAVA_LONG, base + IOV, base + IOV_BASE);
    ALL.set(JAVA_LONG, base + IOV_COUNT, 1);
    ALL.set(JAVA_LONG, base + CONTROL, base + CMSG_LENGTH);
    ALL.set(JAVA_LONG, base + IOV_BASE, base + PAYLOAD);
  }

  /** Returns the length sent, or minus errno. */
  long send(int socket, byte[] message, int length, int passedDescriptor) {
    MemorySegment.copy(message, 0, ALL, JAVA_BYTE, base + PAYLOAD, length);
    ALL.set(JAVA_LONG, base + IOV_LENGTH, length);
    ALL.set(JAVA_LONG, base + CONTROL_LENGTH, passedDescriptor < 0 ? 0 : ONE_DESCRIPTOR);
    ALL.set(JAVA_LONG, base + CMSG_LENGTH, ONE_DESCRIPTOR);
    ALL.set(JAVA_INT, base + CMSG_LEVEL, UnixSocket.SOL_SOCKET);
    ALL.set(JAVA_INT, base + CMSG_TYPE, SCM_RIGHTS);
    ALL.set(JAVA_INT, base + CMSG_DESCRIPTOR, passedDescriptor);
    return transfer(SystemCall.SENDMSG, socket, Descriptors.MSG_NOSIGNAL, POLLOUT);
  }

  /** Returns the length that the peer sent, which may be more than was kept, or minus errno. */
  long receive(int socket) {
    ALL.set(JAVA_LONG, base + IOV_LENGTH, UnixSocket.MAX_MESSAGE);
    ALL.set(JAVA_LONG, base + CONTROL_LENGTH, ONE_DESCRIPTOR);
    ALL.set(
        JAVA_INT, base + CMSG_TYPE, 0); // Never take an earlier call's descriptor for a new one.
    return transfer(SystemCall.RECVMSG, socket, MSG_CMSG_CLOEXEC | MSG_TRUNC, POLLIN);
  }

  void copyPayload(byte[] into, int length) {
    MemorySegment.copy(ALL, JAVA_BYTE, base + PAYLOAD, into, 0, length);
  }

  /** Returns the descriptor that a successful receive brought, or -1. */
  int receivedDescriptor() {
    boolean present =
        ALL.get(JAVA_LONG, base + CONTROL_LENGTH) >= ONE_DESCRIPTOR
            && ALL.get(JAVA_INT, base + CMSG_LEVEL) == UnixSocket.SOL_SOCKET
            && ALL.get(JAVA_INT, base + CMSG_TYPE) == SCM_RIGHTS;
    return present ? ALL.get(JAVA_INT, base + CMSG_DESCRIPTOR) : Descriptors.NONE;
  }

  void free() {
    buffer.free();
  }

  /**
   * Sends or receives. Capturing errno can allocate, so that is avoided both on success and when
   * the socket would block.
   */
  private long transfer(SystemCall call, int socket, int flags, short readiness) {
    long result = call.invokeIgnoringErrno(socket, base, flags);
    if (result >= 0) {
      return result;
    }
    if (wouldBlock(socket, readiness)) {
      return -Errno.EAGAIN;
    }
    do {
      result = call.invoke(buffer.errno, socket, base, flags, 0);
    } while (result == -Errno.EINTR);
    return result;
  }

  private boolean wouldBlock(int socket, short readiness) {
    ALL.set(JAVA_INT, base + POLL_DESCRIPTOR, socket);
    ALL.set(JAVA_SHORT, base + POLL_EVENTS, readiness);
    return SystemCall.PPOLL.invokeIgnoringErrno(base + POLL_DESCRIPTOR, 1, base + NO_WAIT) == 0;
  }
}
