package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_ATOMIC_GLOB;
import static io.verbs4j.ibverbs.abi.Constants.IBV_ATOMIC_HCA;
import static io.verbs4j.ibverbs.abi.Constants.IBV_ATOMIC_NONE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_DEVICE_CURR_QP_STATE_MOD;
import static io.verbs4j.ibverbs.abi.Constants.IBV_DEVICE_MEM_WINDOW;
import static io.verbs4j.ibverbs.abi.Constants.IBV_DEVICE_MEM_WINDOW_TYPE_2B;
import static io.verbs4j.ibverbs.abi.Constants.IBV_DEVICE_PORT_ACTIVE_EVENT;
import static io.verbs4j.ibverbs.abi.Constants.IBV_DEVICE_RC_RNR_NAK_GEN;
import static io.verbs4j.ibverbs.abi.Constants.IBV_DEVICE_SRQ_RESIZE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_DEVICE_SYS_IMAGE_GUID;
import static io.verbs4j.ibverbs.abi.Constants.IBV_ODP_SUPPORT;
import static io.verbs4j.ibverbs.abi.Constants.IBV_ODP_SUPPORT_ATOMIC;
import static io.verbs4j.ibverbs.abi.Constants.IBV_ODP_SUPPORT_READ;
import static io.verbs4j.ibverbs.abi.Constants.IBV_ODP_SUPPORT_RECV;
import static io.verbs4j.ibverbs.abi.Constants.IBV_ODP_SUPPORT_SEND;
import static io.verbs4j.ibverbs.abi.Constants.IBV_ODP_SUPPORT_SRQ_RECV;
import static io.verbs4j.ibverbs.abi.Constants.IBV_ODP_SUPPORT_WRITE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_VALUES_MASK_RAW_CLOCK;

import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.ibverbs.abi.DeviceLayout.DeviceAttr;
import io.verbs4j.ibverbs.abi.DeviceLayout.DeviceAttrEx;
import io.verbs4j.ibverbs.abi.DeviceLayout.Values;
import io.verbs4j.ibverbs.abi.Struct;
import io.verbs4j.linux.Linux;
import io.verbs4j.linux.Pages;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Describes a device in C's structures. */
public final class DeviceQueries {
  // What Linux's software devices report, having no vendor.
  private static final int NO_VENDOR = 0xFF_FFFF;
  private static final int UNLIMITED = 1 << 20;
  private static final int ACK_DELAY = 15;
  private static final int KILOHERTZ = 1000;
  private static final long NANOS_PER_SECOND = 1_000_000_000;

  private DeviceQueries() {}

  public static long describe(Context context, long to) {
    DeviceInfo info = context.info();
    DeviceAttr.STRUCT.clear(to);
    DeviceAttr.FIRMWARE.setText(to, "verbs4j");
    DeviceAttr.NODE_GUID.set(to, context.guid());
    DeviceAttr.IMAGE_GUID.set(to, context.guid());
    DeviceAttr.VENDOR.set(to, NO_VENDOR);
    DeviceAttr.PAGE_SIZES.set(to, -Linux.pageSize() & 0xFFFF_FFFFL);
    DeviceAttr.FLAGS.set(to, flags(info));
    DeviceAttr.REGION_BYTES.set(to, info.limit(Limit.REGION_BYTES));
    DeviceAttr.REGIONS.set(to, info.limit(Limit.REGIONS));
    DeviceAttr.WINDOWS.set(to, info.limit(Limit.REGIONS));
    DeviceAttr.DOMAINS.set(to, UNLIMITED);
    DeviceAttr.QUEUE_PAIRS.set(to, info.limit(Limit.QUEUE_PAIRS));
    DeviceAttr.QUEUE_DEPTH.set(to, info.limit(Limit.QUEUE_DEPTH));
    DeviceAttr.ENTRIES.set(to, info.limit(Limit.GATHER_ENTRIES));
    DeviceAttr.READ_ENTRIES.set(
        to, info.has(Feature.READ_SCATTER) ? info.limit(Limit.GATHER_ENTRIES) : 1);
    DeviceAttr.COMPLETION_QUEUES.set(to, UNLIMITED);
    DeviceAttr.COMPLETIONS.set(to, info.limit(Limit.COMPLETION_QUEUE_DEPTH));
    DeviceAttr.INITIATOR_DEPTH.set(to, info.limit(Limit.INITIATOR_DEPTH));
    DeviceAttr.RESPONDER_RESOURCES.set(to, info.limit(Limit.RESPONDER_RESOURCES));
    DeviceAttr.ALL_RESPONDER_RESOURCES.set(
        to, info.limit(Limit.RESPONDER_RESOURCES) * info.limit(Limit.QUEUE_PAIRS));
    DeviceAttr.ATOMICS.set(
        to,
        info.has(Feature.GLOBAL_ATOMICS)
            ? IBV_ATOMIC_GLOB
            : info.has(Feature.ATOMICS) ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE);
    DeviceAttr.SHARED_QUEUES.set(to, UNLIMITED);
    DeviceAttr.SHARED_DEPTH.set(to, info.limit(Limit.SHARED_QUEUE_DEPTH));
    DeviceAttr.SHARED_ENTRIES.set(to, info.limit(Limit.SHARED_QUEUE_SCATTER_ENTRIES));
    DeviceAttr.HANDLES.set(to, info.has(Feature.UNRELIABLE_DATAGRAM) ? UNLIMITED : 0);
    long members = info.has(Feature.MULTICAST) ? info.limit(Limit.QUEUE_PAIRS) : 0;
    DeviceAttr.GROUPS.set(to, members);
    DeviceAttr.GROUP_MEMBERS.set(to, members);
    DeviceAttr.ALL_GROUP_MEMBERS.set(to, members);
    DeviceAttr.PARTITIONS.set(to, 1);
    DeviceAttr.ACK_DELAY.set(to, ACK_DELAY);
    DeviceAttr.PORTS.set(to, info.portCount());
    return 0;
  }

  public static long describeExtended(Context context, long to, long bytes) {
    DeviceInfo info = context.info();
    try (Arena arena = Arena.ofConfined()) {
      long whole = DeviceAttrEx.STRUCT.allocate(arena);
      describe(context, whole);
      if (info.has(Feature.ON_DEMAND_PAGING)) {
        int messages = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV;
        DeviceAttrEx.PAGING.set(whole, IBV_ODP_SUPPORT);
        DeviceAttrEx.RELIABLE_PAGING.set(
            whole,
            messages | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC);
        DeviceAttrEx.DATAGRAM_PAGING.set(
            whole, info.has(Feature.UNRELIABLE_DATAGRAM) ? messages : 0);
      }
      DeviceAttrEx.TIMESTAMP_MASK.set(whole, Long.MAX_VALUE);
      DeviceAttrEx.CLOCK_KILOHERTZ.set(whole, info.ticksPerSecond() / KILOHERTZ);
      DeviceAttrEx.FLAGS.set(whole, flags(info));
      DeviceAttrEx.PORTS.set(whole, info.portCount());
      return copyOut(whole, DeviceAttrEx.STRUCT, to, bytes);
    }
  }

  /** Reads the device's clock. A software device's ticks are those of {@link System#nanoTime}. */
  public static long readClock(long values) {
    if ((Values.MASK.get(values) & ~IBV_VALUES_MASK_RAW_CLOCK) != 0) {
      throw new IllegalArgumentException("only the raw clock can be read");
    }
    long ticks = System.nanoTime();
    Values.SECONDS.set(values, ticks / NANOS_PER_SECOND);
    Values.NANOS.set(values, ticks % NANOS_PER_SECOND);
    return 0;
  }

  /** Fills a structure whose size is that of the program's headers, which may be older or newer. */
  static long copyOut(long from, Struct struct, long to, long bytes) {
    Pages.ALL.asSlice(to, bytes).fill((byte) 0);
    MemorySegment.copy(Pages.ALL, from, Pages.ALL, to, Math.min(bytes, struct.size()));
    return 0;
  }

  private static int flags(DeviceInfo info) {
    return IBV_DEVICE_SYS_IMAGE_GUID
        | IBV_DEVICE_PORT_ACTIVE_EVENT
        | IBV_DEVICE_CURR_QP_STATE_MOD
        | (info.has(Feature.RNR_RETRY) ? IBV_DEVICE_RC_RNR_NAK_GEN : 0)
        | (info.has(Feature.SHARED_RECEIVE_QUEUE_RESIZE) ? IBV_DEVICE_SRQ_RESIZE : 0)
        | (info.has(Feature.WINDOWS_TYPE_1) ? IBV_DEVICE_MEM_WINDOW : 0)
        | (info.has(Feature.WINDOWS_TYPE_2) ? IBV_DEVICE_MEM_WINDOW_TYPE_2B : 0);
  }
}
