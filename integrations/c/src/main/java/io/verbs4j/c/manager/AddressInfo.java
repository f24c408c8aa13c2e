package io.verbs4j.c.manager;

import static io.verbs4j.ibverbs.abi.Constants.AF_IB;
import static io.verbs4j.ibverbs.abi.Constants.AI_NUMERICHOST;
import static io.verbs4j.ibverbs.abi.Constants.AI_PASSIVE;
import static io.verbs4j.ibverbs.abi.Constants.RAI_NUMERICHOST;
import static io.verbs4j.ibverbs.abi.Constants.RAI_PASSIVE;
import static io.verbs4j.ibverbs.abi.Constants.SOCK_DGRAM;
import static io.verbs4j.ibverbs.abi.Constants.SOCK_STREAM;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairType;
import io.verbs4j.c.bridge.CHeap;
import io.verbs4j.c.bridge.Results;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.ibverbs.abi.ManagerLayout.AddrInfo;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmId;
import io.verbs4j.ibverbs.abi.ManagerLayout.HostInfo;
import io.verbs4j.ibverbs.abi.ManagerLayout.Ipv4;
import io.verbs4j.ibverbs.abi.ManagerLayout.Ipv6;
import io.verbs4j.ibverbs.abi.SocketAddresses;
import io.verbs4j.linux.CFunction;
import java.lang.foreign.Arena;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** {@code rdma_getaddrinfo}, over the C library's resolver. It may wait, and so takes no lock. */
public final class AddressInfo {
  private static final CFunction LOOK_UP = new CFunction("getaddrinfo");
  private static final CFunction FORGET = new CFunction("freeaddrinfo");

  private AddressInfo() {}

  /**
   * Returns 0, or the resolver's own code. The result is one block, with its addresses behind it.
   */
  public static long lookUp(long node, long service, long givenHints, long resultTo) {
    if (node == 0 && service == 0 && givenHints == 0) {
      throw new IllegalArgumentException("there is nothing to look up");
    }
    try (Arena arena = Arena.ofConfined()) {
      long hints = givenHints != 0 ? givenHints : AddrInfo.STRUCT.allocate(arena);
      if (AddrInfo.FAMILY.get(hints) == AF_IB) {
        throw new UnsupportedOperationException("an address is IPv4 or IPv6, not AF_IB");
      }
      boolean passive = (AddrInfo.FLAGS.get(hints) & RAI_PASSIVE) != 0;
      InetSocketAddress source = given(hints, AddrInfo.SOURCE_BYTES, AddrInfo.SOURCE);
      InetSocketAddress destination =
          given(hints, AddrInfo.DESTINATION_BYTES, AddrInfo.DESTINATION);
      if (node != 0 || service != 0) {
        long question = HostInfo.STRUCT.allocate(arena);
        long answer = arena.allocate(JAVA_LONG).address();
        HostInfo.FLAGS.set(
            question,
            (passive ? AI_PASSIVE : 0)
                | ((AddrInfo.FLAGS.get(hints) & RAI_NUMERICHOST) != 0 ? AI_NUMERICHOST : 0));
        HostInfo.FAMILY.set(question, AddrInfo.FAMILY.get(hints));
        HostInfo.SOCKET_TYPE.set(question, isDatagram(hints) ? SOCK_DGRAM : SOCK_STREAM);
        int code = (int) LOOK_UP.call(node, service, question, answer);
        if (code != 0) {
          return Results.of(code);
        }
        InetSocketAddress found =
            SocketAddresses.read(HostInfo.ADDRESS.get(Field.POINTER.get(answer)));
        var _ = FORGET.call(Field.POINTER.get(answer));
        source = passive ? found : source;
        destination = passive ? null : found;
      }
      Field.POINTER.set(resultTo, describe(hints, source, destination));
      return 0;
    }
  }

  private static long describe(
      long hints, @Nullable InetSocketAddress source, @Nullable InetSocketAddress destination) {
    boolean datagram = isDatagram(hints);
    long info = CHeap.allocate(AddrInfo.STRUCT.size() + 2L * CmId.SOURCE.size());
    long addresses = info + AddrInfo.STRUCT.size();
    AddrInfo.FLAGS.set(info, AddrInfo.FLAGS.get(hints) & RAI_PASSIVE);
    AddrInfo.FAMILY.set(info, AddrInfo.FAMILY.get(hints));
    AddrInfo.TYPE.set(
        info,
        orElse(
            AddrInfo.TYPE.get(hints),
            (datagram ? QueuePairType.UNRELIABLE_DATAGRAM : QueuePairType.RELIABLE_CONNECTED)
                .code()));
    AddrInfo.SPACE.set(
        info,
        orElse(
            AddrInfo.SPACE.get(hints),
            (datagram ? PortSpace.DATAGRAM : PortSpace.RELIABLE).code()));
    store(info, source, addresses, AddrInfo.SOURCE_BYTES, AddrInfo.SOURCE);
    store(
        info,
        destination,
        addresses + CmId.SOURCE.size(),
        AddrInfo.DESTINATION_BYTES,
        AddrInfo.DESTINATION);
    return info;
  }

  private static void store(
      long info, @Nullable InetSocketAddress address, long to, Field bytes, Field pointer) {
    if (address != null) {
      SocketAddresses.write(to, address);
      pointer.set(info, to);
      bytes.set(
          info, (address.getAddress() instanceof Inet4Address ? Ipv4.STRUCT : Ipv6.STRUCT).size());
      AddrInfo.FAMILY.set(info, Ipv4.FAMILY.get(to));
    }
  }

  private static @Nullable InetSocketAddress given(long hints, Field bytes, Field pointer) {
    return bytes.get(hints) == 0 ? null : Addressing.read(pointer.get(hints));
  }

  private static boolean isDatagram(long hints) {
    long space = AddrInfo.SPACE.get(hints);
    return AddrInfo.TYPE.get(hints) == QueuePairType.UNRELIABLE_DATAGRAM.code()
        || space == PortSpace.DATAGRAM.code()
        || space == PortSpace.IP_OVER_INFINIBAND.code();
  }

  private static long orElse(long chosen, long usual) {
    return chosen != 0 ? chosen : usual;
  }
}
