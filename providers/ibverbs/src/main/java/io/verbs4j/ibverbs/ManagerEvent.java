package io.verbs4j.ibverbs;

import io.verbs4j.AddressPath;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.DatagramPeer;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmEvent;
import io.verbs4j.ibverbs.abi.ManagerLayout.ConnParam;
import io.verbs4j.ibverbs.abi.ManagerLayout.UdParam;
import io.verbs4j.ibverbs.abi.Paths;
import io.verbs4j.spi.PeerOffer;
import java.lang.foreign.Arena;
import java.util.function.LongPredicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A copy of an {@code rdma_cm_event}. The original is acknowledged at once, since destroying or
 * migrating its id waits for that.
 *
 * @param type null if it is newer than this code
 * @param token what a multicast group was joined with
 */
record ManagerEvent(
    long id,
    ConnectionEvent.@Nullable Type type,
    int status,
    PeerOffer offer,
    @Nullable DatagramPeer peer,
    long token) {

  private record Peer(AddressPath path, int queuePairNumber, int queueKey)
      implements DatagramPeer {}

  /** The next event of a channel, or null. The predicate tells datagram ids from reliable ones. */
  static @Nullable ManagerEvent take(long channel, LongPredicate isDatagram) {
    HeapHeadroom.checkRoom();
    try (Arena arena = Arena.ofConfined()) {
      long result = Native.allocate(arena, Long.BYTES);
      if (Call.RDMA_GET_CM_EVENT.plain(channel, result, 0) != 0) {
        return null;
      }
      long event = Native.readPointer(result);
      try {
        return copy(event, isDatagram.test(CmEvent.ID.get(event)));
      } finally {
        Call.RDMA_ACK_CM_EVENT.plain(event, 0, 0);
      }
    }
  }

  private static ManagerEvent copy(long event, boolean datagram) {
    int code = CmEvent.TYPE.getInt(event);
    ConnectionEvent.Type type =
        Stream.of(ConnectionEvent.Type.values())
            .filter(t -> t.code() == code)
            .findAny()
            .orElse(null);
    long id = CmEvent.ID.get(event);
    int status = CmEvent.STATUS.getInt(event);
    if (!datagram) {
      long from = CmEvent.CONNECTION.address(event);
      PeerOffer offer =
          new PeerOffer(
              data(ConnParam.DATA.get(from), ConnParam.DATA_BYTES.getInt(from)),
              ConnParam.INITIATOR_DEPTH.getInt(from),
              ConnParam.RESPONDER_RESOURCES.getInt(from));
      return new ManagerEvent(id, type, status, offer, null, 0);
    }
    long from = CmEvent.DATAGRAM.address(event);
    // A multicast event has the token in the place of the data's address, and a length of 0.
    long data = UdParam.DATA.get(from);
    Peer peer =
        new Peer(
            Paths.read(UdParam.PATH.address(from)),
            UdParam.QUEUE_PAIR.getInt(from),
            UdParam.QUEUE_KEY.getInt(from));
    PeerOffer offer = new PeerOffer(data(data, UdParam.DATA_BYTES.getInt(from)), 0, 0);
    return new ManagerEvent(id, type, status, offer, peer, data);
  }

  private static byte[] data(long address, int length) {
    return address == 0 || length == 0 ? new byte[0] : Native.read(address, length);
  }
}
