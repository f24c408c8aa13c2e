package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_GID_TYPE_IB;
import static io.verbs4j.ibverbs.abi.Constants.IBV_GID_TYPE_ROCE_V2;
import static io.verbs4j.ibverbs.abi.Constants.IBV_LINK_LAYER_ETHERNET;
import static io.verbs4j.ibverbs.abi.Constants.IBV_PORT_ACTIVE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_PORT_CM_SUP;
import static io.verbs4j.ibverbs.abi.Constants.IBV_PORT_DOWN;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QPF_GRH_REQUIRED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_GRH;
import static io.verbs4j.linux.Errno.ENODATA;
import static io.verbs4j.linux.Errno.ENOENT;

import io.verbs4j.AddressHandle;
import io.verbs4j.AddressPath;
import io.verbs4j.Gid;
import io.verbs4j.Limit;
import io.verbs4j.PortInfo;
import io.verbs4j.RdmaException;
import io.verbs4j.ibverbs.abi.DataLayout.Wc;
import io.verbs4j.ibverbs.abi.DeviceLayout.GidAttr;
import io.verbs4j.ibverbs.abi.DeviceLayout.PortAttr;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.ibverbs.abi.Paths;
import io.verbs4j.linux.Pages;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Describes a port and its tables in C's structures. */
public final class PortQueries {
  /** How much of {@code ibv_port_attr} the function {@code ibv_query_port} may fill. */
  public static final int OLDEST_BYTES = 48;

  // A table has room to spare, as a NIC's has, since roce takes addresses as it needs them.
  private static final int FEWEST_GIDS = 16;
  private static final int WIDTH_1X = 1;
  private static final int SPEED_10_GBPS = 4;
  private static final int LINK_DISABLED = 3;
  private static final int LINK_UP = 5;

  private final Context context;
  private final PortInfo port;

  /** {@code number} is the port's, in a register of which only the low 8 bits are defined. */
  public PortQueries(Context context, long number) throws RdmaException {
    this.context = context;
    port = context.device().port((int) number & 0xFF);
  }

  public long describe(long to, long bytes) {
    try (Arena arena = Arena.ofConfined()) {
      long whole = PortAttr.STRUCT.allocate(arena);
      PortAttr.STATE.set(whole, port.isActive() ? IBV_PORT_ACTIVE : IBV_PORT_DOWN);
      PortAttr.PHYSICAL_STATE.set(whole, port.isActive() ? LINK_UP : LINK_DISABLED);
      PortAttr.LARGEST_MTU.set(whole, Paths.mtuCode(4096));
      PortAttr.MTU.set(whole, Paths.mtuCode(port.mtu()));
      PortAttr.GIDS.set(whole, gidSlots());
      PortAttr.CAPABILITIES.set(whole, IBV_PORT_CM_SUP);
      PortAttr.MESSAGE_BYTES.set(whole, context.info().limit(Limit.MESSAGE_BYTES));
      PortAttr.PARTITIONS.set(whole, port.partitionKeys().size());
      PortAttr.LANES.set(whole, 1);
      PortAttr.WIDTH.set(whole, WIDTH_1X);
      PortAttr.SPEED.set(whole, SPEED_10_GBPS);
      // This tells programs to address by GID, which shm needs too.
      PortAttr.LINK_LAYER.set(whole, IBV_LINK_LAYER_ETHERNET);
      PortAttr.FLAGS.set(whole, context.isIwarp() ? 0 : IBV_QPF_GRH_REQUIRED);
      return DeviceQueries.copyOut(whole, PortAttr.STRUCT, to, bytes);
    }
  }

  /** Writes the GID at an index. An empty slot reads as zeros. */
  public long gid(int index, long to) {
    PortInfo.GidEntry entry = entry(index);
    GidAttr.GID.setBytes(to, (entry == null ? new Gid(0, 0) : entry.gid()).toBytes());
    return 0;
  }

  /** Writes a GID's type in sysfs's numbering: 1 for RoCEv2 and 0 for the others. */
  public long gidType(int index, long to) {
    Field.INTEGER.set(to, entry(index) != null && gidType() == IBV_GID_TYPE_ROCE_V2 ? 1 : 0);
    return 0;
  }

  public long gidEntry(int index, long to, int flags, long bytes) {
    checkEntryShape(flags, bytes);
    PortInfo.GidEntry entry = entry(index);
    if (entry == null) {
      return -ENODATA;
    }
    write(entry, to, bytes);
    return 0;
  }

  /** Writes all GID entries, and returns their number. */
  public long gidTable(long to, long room, int flags, long bytes) {
    checkEntryShape(flags, bytes);
    List<PortInfo.GidEntry> entries = new ArrayList<>(port.gids());
    if (Long.compareUnsigned(entries.size(), room) > 0) {
      throw new IllegalArgumentException(
          entries.size() + " GIDs do not fit in " + room + " entries");
    }
    entries.sort(Comparator.comparingInt(PortInfo.GidEntry::index));
    for (int i = 0; i < entries.size(); i++) {
      write(entries.get(i), to + i * bytes, bytes);
    }
    return entries.size();
  }

  public long partitionKey(int index, long to) {
    Field.SHORT.set(to, Short.reverseBytes(port.partitionKeys().get(index).shortValue()));
    return 0;
  }

  public long partitionIndex(short bigEndianKey) {
    int index = port.partitionKeys().indexOf(Short.toUnsignedInt(Short.reverseBytes(bigEndianKey)));
    return index < 0 ? -ENOENT : index;
  }

  /** The address path back to the sender of a datagram. */
  public AddressPath replyPath(long completion, long header) {
    if ((Wc.FLAGS.get(completion) & IBV_WC_GRH) == 0) {
      throw new IllegalArgumentException("the completion has no global header");
    }
    return AddressPath.replyTo(
        Pages.ALL.asSlice(header, AddressHandle.HEADER_BYTES).asByteBuffer(), port);
  }

  private int gidSlots() {
    return Math.max(FEWEST_GIDS, port.gids().size());
  }

  private int gidType() {
    return context.isIwarp() ? IBV_GID_TYPE_IB : IBV_GID_TYPE_ROCE_V2;
  }

  private PortInfo.@Nullable GidEntry entry(int index) {
    Objects.checkIndex(index, gidSlots());
    return port.gids().stream().filter(entry -> entry.index() == index).findFirst().orElse(null);
  }

  private static void checkEntryShape(int flags, long bytes) {
    if (flags != 0 || bytes < GidAttr.STRUCT.size()) {
      throw new IllegalArgumentException("a GID entry takes no flags, and has at least 32 bytes");
    }
  }

  private void write(PortInfo.GidEntry entry, long to, long bytes) {
    Pages.ALL.asSlice(to, bytes).fill((byte) 0);
    GidAttr.GID.setBytes(to, entry.gid().toBytes());
    GidAttr.INDEX.set(to, entry.index());
    GidAttr.PORT.set(to, port.number());
    GidAttr.TYPE.set(to, gidType());
  }
}
