package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_ATOMIC_GLOB;
import static io.verbs4j.ibverbs.abi.Constants.IBV_ATOMIC_NONE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_DEVICE_MEM_MGT_EXTENSIONS;
import static io.verbs4j.ibverbs.abi.Constants.IBV_DEVICE_MEM_WINDOW;
import static io.verbs4j.ibverbs.abi.Constants.IBV_DEVICE_MEM_WINDOW_TYPE_2A;
import static io.verbs4j.ibverbs.abi.Constants.IBV_DEVICE_MEM_WINDOW_TYPE_2B;
import static io.verbs4j.ibverbs.abi.Constants.IBV_DEVICE_SRQ_RESIZE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_LINK_LAYER_ETHERNET;
import static io.verbs4j.ibverbs.abi.Constants.IBV_MW_TYPE_1;
import static io.verbs4j.ibverbs.abi.Constants.IBV_MW_TYPE_2;
import static io.verbs4j.ibverbs.abi.Constants.IBV_ODP_SUPPORT;
import static io.verbs4j.ibverbs.abi.Constants.IBV_TRANSPORT_IB;
import static io.verbs4j.ibverbs.abi.Constants.IBV_TRANSPORT_IWARP;

import io.verbs4j.CompletionField;
import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.QueuePairType;
import io.verbs4j.Transport;
import io.verbs4j.ibverbs.abi.DeviceLayout.Context;
import io.verbs4j.ibverbs.abi.DeviceLayout.DeviceAttr;
import io.verbs4j.ibverbs.abi.DeviceLayout.DeviceAttrEx;
import io.verbs4j.ibverbs.abi.DeviceLayout.DeviceEntry;
import io.verbs4j.ibverbs.abi.DeviceLayout.PortAttr;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Pages;
import io.verbs4j.support.Headroom;
import io.verbs4j.support.Text;
import java.lang.foreign.Arena;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What a device says that it can do, together with what {@link Probe} found. */
record AdapterInfo(
    String name,
    Transport transport,
    Driver known,
    String firmware,
    Set<Feature> features,
    Map<Limit, Long> limits,
    int portCount,
    long ticksPerSecond)
    implements DeviceInfo {
  // librdmacm holds read depths and the length of private data in a byte each.
  private static final int BYTE_MAX = 255;
  private static final long TYPE_2_WINDOWS =
      IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B;

  static AdapterInfo of(String name, long context, long attributes, Driver driver)
      throws ErrnoException {
    try (Arena arena = Arena.ofConfined();
        Probe probe = new Probe(context)) {
      long port = Port.attributes(arena, context, 1);
      Transport transport = transport(context, port);
      Set<Feature> features = features(attributes, transport, probe);
      features.removeAll(lacking(driver));
      Map<Limit, Long> limits = limits(attributes, features);
      limits.put(Limit.INLINE_BYTES, driver.has(Quirk.IGNORES_INLINE) ? 0 : probe.inlineBytes());
      limits.put(Limit.MESSAGE_BYTES, PortAttr.MESSAGE_BYTES.get(port));
      limits.put(Limit.COMPLETION_VECTORS, Math.max(1, Context.VECTORS.get(context)));
      addPrivateData(limits, transport);
      return new AdapterInfo(
          name,
          transport,
          driver,
          Text.escaped(Pages.ALL.getString(DeviceAttr.FIRMWARE.address(attributes))),
          Collections.unmodifiableSet(features),
          Map.copyOf(limits),
          DeviceAttr.PORTS.getInt(attributes),
          features.contains(Feature.TIMESTAMPS)
              ? 1000 * DeviceAttrEx.CLOCK_KILOHERTZ.get(attributes)
              : 0);
    }
  }

  @Override
  public String provider() {
    return IbverbsProvider.NAME;
  }

  @Override
  public boolean isHardware() {
    return !known.has(Quirk.SOFTWARE);
  }

  @Override
  public String driver() {
    return known.name();
  }

  @Override
  public List<String> driverNotes() {
    return known.notes();
  }

  @Override
  public long limit(Limit limit) {
    return limit == Limit.LOCKED_BYTES
        ? Headroom.LOCKED_BYTES.allowance()
        : limits.getOrDefault(limit, 0L);
  }

  @Override
  public String toString() {
    return id();
  }

  private static Transport transport(long context, long port) {
    return switch (DeviceEntry.TRANSPORT.getInt(Context.DEVICE.get(context))) {
      case IBV_TRANSPORT_IB ->
          PortAttr.LINK_LAYER.get(port) == IBV_LINK_LAYER_ETHERNET
              ? Transport.ROCE
              : Transport.INFINIBAND;
      case IBV_TRANSPORT_IWARP -> Transport.IWARP;
      default -> Transport.OTHER;
    };
  }

  private static Set<Feature> features(long attributes, Transport transport, Probe probe) {
    Set<Feature> features = EnumSet.noneOf(Feature.class);
    long flags = DeviceAttr.FLAGS.get(attributes);
    long atomics = DeviceAttr.ATOMICS.get(attributes);
    boolean iwarp = transport == Transport.IWARP;
    boolean reliable = probe.makes(QueuePairType.RELIABLE_CONNECTED);
    boolean datagrams = !iwarp && probe.makes(QueuePairType.UNRELIABLE_DATAGRAM);
    boolean shared = DeviceAttr.SHARED_QUEUES.get(attributes) > 0;
    boolean clock = DeviceAttrEx.TIMESTAMP_MASK.get(attributes) != 0;

    addIf(features, reliable, Feature.RDMA_WRITE, Feature.RDMA_READ);
    addIf(features, reliable && DeviceAttr.READ_ENTRIES.get(attributes) > 1, Feature.READ_SCATTER);
    addIf(
        features,
        reliable && !iwarp,
        Feature.SEND_WITH_IMMEDIATE,
        Feature.WRITE_WITH_IMMEDIATE,
        Feature.CONNECT_BY_HAND,
        Feature.LATE_RECEIVE,
        Feature.RNR_RETRY,
        Feature.COMPLETED_MEANS_PLACED,
        Feature.SEND_QUEUE_DRAIN);
    addIf(features, reliable && atomics != IBV_ATOMIC_NONE, Feature.ATOMICS);
    addIf(features, reliable && atomics == IBV_ATOMIC_GLOB, Feature.GLOBAL_ATOMICS);
    // The flags describe the kernel driver, which may offer windows to kernel users though the
    // library has none.
    addIf(
        features,
        (flags & IBV_DEVICE_MEM_WINDOW) != 0 && probe.makesWindow(IBV_MW_TYPE_1),
        Feature.WINDOWS_TYPE_1);
    addIf(
        features,
        (flags & TYPE_2_WINDOWS) != 0 && probe.makesWindow(IBV_MW_TYPE_2),
        Feature.WINDOWS_TYPE_2);
    addIf(
        features,
        reliable && (iwarp || (flags & (IBV_DEVICE_MEM_MGT_EXTENSIONS | TYPE_2_WINDOWS)) != 0),
        Feature.SEND_WITH_INVALIDATE);
    addIf(
        features,
        !iwarp && probe.makes(QueuePairType.UNRELIABLE_CONNECTED),
        Feature.UNRELIABLE_CONNECTED);
    addIf(features, datagrams, Feature.UNRELIABLE_DATAGRAM, Feature.SEND_WITH_IMMEDIATE);
    addIf(features, datagrams && DeviceAttr.GROUPS.get(attributes) > 0, Feature.MULTICAST);
    addIf(features, shared, Feature.SHARED_RECEIVE_QUEUE);
    addIf(
        features,
        shared && (flags & IBV_DEVICE_SRQ_RESIZE) != 0,
        Feature.SHARED_RECEIVE_QUEUE_RESIZE);
    addIf(features, probe.resizesCompletionQueues(), Feature.COMPLETION_QUEUE_RESIZE);
    addIf(features, clock && probe.reports(CompletionField.TIMESTAMP), Feature.TIMESTAMPS);
    addIf(
        features,
        clock && probe.reports(CompletionField.WALL_CLOCK),
        Feature.WALL_CLOCK_TIMESTAMPS);
    addIf(
        features,
        (DeviceAttrEx.PAGING.get(attributes) & IBV_ODP_SUPPORT) != 0,
        Feature.ON_DEMAND_PAGING);
    return features;
  }

  private static Set<Feature> lacking(Driver driver) {
    Set<Feature> lacking = EnumSet.noneOf(Feature.class);
    addIf(lacking, driver.has(Quirk.NO_DRAIN), Feature.SEND_QUEUE_DRAIN);
    addIf(lacking, driver.has(Quirk.NO_BIND), Feature.WINDOWS_TYPE_1, Feature.WINDOWS_TYPE_2);
    addIf(lacking, driver.has(Quirk.NO_SEND_WITH_INVALIDATE), Feature.SEND_WITH_INVALIDATE);
    return lacking;
  }

  private static void addIf(Set<Feature> features, boolean present, Feature... more) {
    if (present) {
      features.addAll(List.of(more));
    }
  }

  private static Map<Limit, Long> limits(long attributes, Set<Feature> features) {
    Map<Limit, Long> limits = new EnumMap<>(Limit.class);
    long regionBytes = DeviceAttr.REGION_BYTES.get(attributes);
    limits.put(Limit.REGION_BYTES, regionBytes < 0 ? Long.MAX_VALUE : regionBytes);
    limits.put(Limit.REGIONS, DeviceAttr.REGIONS.get(attributes));
    limits.put(Limit.QUEUE_PAIRS, DeviceAttr.QUEUE_PAIRS.get(attributes));
    limits.put(Limit.QUEUE_DEPTH, DeviceAttr.QUEUE_DEPTH.get(attributes));
    limits.put(Limit.GATHER_ENTRIES, DeviceAttr.ENTRIES.get(attributes));
    limits.put(Limit.COMPLETION_QUEUE_DEPTH, DeviceAttr.COMPLETIONS.get(attributes));
    limits.put(
        Limit.INITIATOR_DEPTH, Math.min(BYTE_MAX, DeviceAttr.INITIATOR_DEPTH.get(attributes)));
    limits.put(
        Limit.RESPONDER_RESOURCES,
        Math.min(BYTE_MAX, DeviceAttr.RESPONDER_RESOURCES.get(attributes)));
    if (features.contains(Feature.SHARED_RECEIVE_QUEUE)) {
      limits.put(Limit.SHARED_QUEUE_DEPTH, DeviceAttr.SHARED_DEPTH.get(attributes));
      limits.put(Limit.SHARED_QUEUE_SCATTER_ENTRIES, DeviceAttr.SHARED_ENTRIES.get(attributes));
    }
    return limits;
  }

  private static void addPrivateData(Map<Limit, Long> limits, Transport transport) {
    if (transport == Transport.IWARP) {
      // MPA's read depths take 4 bytes. Longer data overflows a length byte in siw, and cxgb4
      // refuses it.
      long most = BYTE_MAX - 4;
      limits.put(Limit.CONNECT_DATA_BYTES, most);
      limits.put(Limit.ACCEPT_DATA_BYTES, most);
      limits.put(Limit.REJECT_DATA_BYTES, most);
    } else if (transport != Transport.OTHER) {
      // InfiniBand's messages, less the 36 bytes of addresses in a request.
      limits.put(Limit.CONNECT_DATA_BYTES, 56L);
      limits.put(Limit.ACCEPT_DATA_BYTES, 196L);
      limits.put(Limit.REJECT_DATA_BYTES, 148L);
      limits.put(Limit.DATAGRAM_CONNECT_DATA_BYTES, 180L);
      limits.put(Limit.DATAGRAM_ACCEPT_DATA_BYTES, 136L);
    }
  }
}
