package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_GID_TYPE_ROCE_V1;
import static io.verbs4j.ibverbs.abi.Constants.IBV_GID_TYPE_ROCE_V2;
import static io.verbs4j.ibverbs.abi.Constants.IBV_LINK_LAYER_ETHERNET;
import static io.verbs4j.ibverbs.abi.Constants.IBV_PORT_ACTIVE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QPF_GRH_REQUIRED;

import io.verbs4j.Gid;
import io.verbs4j.PortInfo;
import io.verbs4j.Transport;
import io.verbs4j.ibverbs.abi.DeviceLayout.GidAttr;
import io.verbs4j.ibverbs.abi.DeviceLayout.PortAttr;
import io.verbs4j.ibverbs.abi.Paths;
import io.verbs4j.linux.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** A port, as it was when queried. */
record Port(
    long context,
    int number,
    boolean isActive,
    int mtu,
    int lid,
    boolean needsGlobalRoute,
    int partitionCount,
    List<GidEntry> gids)
    implements PortInfo {
  // An address names its source GID in a byte.
  private static final int LAST_USABLE_INDEX = 255;

  // Version 1 and link-local GIDs do not pass a router, and IPv4 is the likelier to be set up.
  private static final Comparator<GidEntry> BEST_FIRST =
      Comparator.comparing((GidEntry entry) -> entry.roceVersion() == 1)
          .thenComparing(entry -> entry.gid().toAddress().isLinkLocalAddress())
          .thenComparing(entry -> entry.gid().toAddress() instanceof Inet6Address)
          .thenComparingInt(GidEntry::index);

  private record Entry(int index, Gid gid, int roceVersion) implements GidEntry {}

  static Port query(long context, int number, int portCount, Transport transport)
      throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      long port = attributes(arena, context, number);
      // The table is read for all ports at once.
      long room = 0;
      for (int other = 1; other <= portCount; other++) {
        room += PortAttr.GIDS.get(other == number ? port : attributes(arena, context, other));
      }
      return new Port(
          context,
          number,
          PortAttr.STATE.get(port) == IBV_PORT_ACTIVE,
          Paths.mtuBytes(PortAttr.MTU.getInt(port)),
          PortAttr.LID.getInt(port),
          PortAttr.LINK_LAYER.get(port) == IBV_LINK_LAYER_ETHERNET
              || (PortAttr.FLAGS.get(port) & IBV_QPF_GRH_REQUIRED) != 0
              || transport == Transport.OTHER,
          PortAttr.PARTITIONS.getInt(port),
          gids(arena, context, number, room, transport));
    }
  }

  /** A copy of the port with the GIDs of this address ahead of the rest. */
  Port preferring(InetAddress source) {
    Gid own = Gid.of(source);
    List<GidEntry> sorted =
        gids.stream().sorted(Comparator.comparing(entry -> !entry.gid().equals(own))).toList();
    return new Port(context, number, isActive, mtu, lid, needsGlobalRoute, partitionCount, sorted);
  }

  static long attributes(Arena arena, long context, int number) throws ErrnoException {
    long port = PortAttr.STRUCT.allocate(arena);
    Call.IBV_QUERY_PORT.status(context, number, port);
    return port;
  }

  /** Each key is a file in sysfs, and InfiniBand has over a hundred, so they are read on demand. */
  @Override
  public List<Integer> partitionKeys() {
    List<Integer> keys = new ArrayList<>();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment key = arena.allocate(Short.BYTES, Short.BYTES);
      for (int index = 0; index < partitionCount; index++) {
        Call.IBV_QUERY_PKEY.status(context, number, index, key.address());
        keys.add((int) key.asByteBuffer().getChar());
      }
    } catch (ErrnoException e) {
      Errors.log(e);
    }
    return List.copyOf(keys);
  }

  private static List<GidEntry> gids(
      Arena arena, long context, int number, long room, Transport transport) throws ErrnoException {
    int size = GidAttr.STRUCT.size();
    long table = Native.allocate(arena, room * size);
    long count = Native.value(Call.IBV_QUERY_GID_TABLE.function(), context, table, room, 0, size);
    if (count < 0) {
      throw new ErrnoException(Call.IBV_QUERY_GID_TABLE.symbol(), (int) -count);
    }
    List<GidEntry> entries = new ArrayList<>();
    for (long entry = table; entry < table + count * size; entry += size) {
      int index = GidAttr.INDEX.getInt(entry);
      if (GidAttr.PORT.get(entry) == number && index <= LAST_USABLE_INDEX) {
        int version = transport == Transport.IWARP ? 0 : roceVersion(GidAttr.TYPE.getInt(entry));
        entries.add(new Entry(index, Gid.of(GidAttr.GID.getBytes(entry)), version));
      }
    }
    return entries.stream().sorted(BEST_FIRST).toList();
  }

  private static int roceVersion(int type) {
    return switch (type) {
      case IBV_GID_TYPE_ROCE_V1 -> 1;
      case IBV_GID_TYPE_ROCE_V2 -> 2;
      default -> 0;
    };
  }
}
