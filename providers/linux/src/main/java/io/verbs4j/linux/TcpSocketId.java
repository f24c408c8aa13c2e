package io.verbs4j.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static java.nio.ByteOrder.BIG_ENDIAN;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Which socket is one end of a TCP connection, as the kernel tells any user through sock_diag(7).
 *
 * @param inode 0 if no process holds the socket, as before it is accepted
 */
public record TcpSocketId(long inode, int userId) {
  private static final int AF_NETLINK = 16;
  private static final int SOCK_DGRAM = 2;
  private static final int NETLINK_SOCK_DIAG = 4;
  private static final short SOCK_DIAG_BY_FAMILY = 20;
  private static final short NLM_F_REQUEST = 1;
  private static final byte IPPROTO_TCP = 6;
  private static final byte TCP_LISTEN = 10;

  // An nlmsghdr, and then an inet_diag_req_v2 in the request and an inet_diag_msg in the reply.
  private static final int REQUEST_BYTES = 72;
  private static final int REPLY_BYTES = 1024;
  private static final int TYPE = 4;
  private static final int BODY = 16;
  private static final int REPLY_STATE = 17;
  private static final int REPLY_USER = 80;
  private static final int REPLY_INODE = 84;

  /** Finds the socket with these addresses in this network namespace; null if there is none. */
  public static @Nullable TcpSocketId find(InetSocketAddress local, InetSocketAddress remote)
      throws ErrnoException {
    int fd =
        (int)
            SystemCall.SOCKET.call(
                AF_NETLINK, SOCK_DGRAM | Descriptors.O_CLOEXEC, NETLINK_SOCK_DIAG);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment request = arena.allocateFrom(JAVA_BYTE, request(local, remote));
      MemorySegment reply = arena.allocate(REPLY_BYTES, Long.BYTES);
      // The kernel answers within the send.
      SystemCall.SENDTO.call(fd, request.address(), REQUEST_BYTES);
      SystemCall.RECVFROM.call(fd, reply.address(), REPLY_BYTES, Descriptors.MSG_DONTWAIT);
      if (reply.get(JAVA_SHORT, TYPE) != SOCK_DIAG_BY_FAMILY) {
        int errno = -reply.get(JAVA_INT, BODY);
        if (errno != Errno.ENOENT) {
          throw new ErrnoException("sock_diag", errno);
        }
        return null;
      }
      // If no connection has these addresses, the kernel gives the listener that would accept one.
      return reply.get(JAVA_BYTE, REPLY_STATE) == TCP_LISTEN
          ? null
          : new TcpSocketId(
              Integer.toUnsignedLong(reply.get(JAVA_INT, REPLY_INODE)),
              reply.get(JAVA_INT, REPLY_USER));
    } finally {
      Descriptors.close(fd);
    }
  }

  private static byte[] request(InetSocketAddress local, InetSocketAddress remote) {
    boolean ipv6 = local.getAddress() instanceof Inet6Address;
    return ByteBuffer.allocate(REQUEST_BYTES)
        .order(ByteOrder.nativeOrder())
        .putInt(REQUEST_BYTES)
        .putShort(SOCK_DIAG_BY_FAMILY)
        .putShort(NLM_F_REQUEST)
        .position(BODY)
        .put((byte) (ipv6 ? SocketAddresses.AF_INET6 : SocketAddresses.AF_INET))
        .put(IPPROTO_TCP)
        .putShort((short) 0)
        .putInt(/* in any state */ -1)
        .order(BIG_ENDIAN)
        .putShort((short) local.getPort())
        .putShort((short) remote.getPort())
        .put(Arrays.copyOf(local.getAddress().getAddress(), 16))
        .put(Arrays.copyOf(remote.getAddress().getAddress(), 16))
        .order(ByteOrder.nativeOrder())
        .putInt(local.getAddress() instanceof Inet6Address scoped ? scoped.getScopeId() : 0)
        .putLong(/* with any cookie */ -1)
        .array();
  }
}
