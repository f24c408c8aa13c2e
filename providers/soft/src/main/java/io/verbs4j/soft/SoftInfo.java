package io.verbs4j.soft;

import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.Transport;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;

/** The description of a software device, which has one port and counts time in nanoseconds. */
public record SoftInfo(
    String provider,
    String name,
    Transport transport,
    Set<Feature> features,
    Map<Limit, Long> limits)
    implements DeviceInfo {
  private static final Set<Feature> COMMON_FEATURES =
      EnumSet.of(
          Feature.RDMA_WRITE,
          Feature.RDMA_READ,
          Feature.READ_SCATTER,
          Feature.WINDOWS_TYPE_1,
          Feature.WINDOWS_TYPE_2,
          Feature.SEND_WITH_INVALIDATE,
          Feature.LATE_RECEIVE,
          Feature.SHARED_RECEIVE_QUEUE,
          Feature.SHARED_RECEIVE_QUEUE_RESIZE,
          Feature.COMPLETION_QUEUE_RESIZE,
          Feature.TIMESTAMPS,
          Feature.WALL_CLOCK_TIMESTAMPS,
          Feature.ON_DEMAND_PAGING);

  /** A device with the features and limits that all software devices have, and its own. */
  public static SoftInfo of(
      String provider, Transport transport, Set<Feature> ownFeatures, Map<Limit, Long> ownLimits) {
    Set<Feature> features = EnumSet.copyOf(COMMON_FEATURES);
    features.addAll(ownFeatures);
    Map<Limit, Long> limits = new EnumMap<>(Limit.class);
    limits.put(Limit.QUEUE_PAIRS, 1L << 16);
    limits.put(Limit.QUEUE_DEPTH, 1L << 15);
    limits.put(Limit.GATHER_ENTRIES, 32L);
    limits.put(Limit.INLINE_BYTES, 1024L);
    limits.put(Limit.MESSAGE_BYTES, 1L << 30);
    limits.put(Limit.COMPLETION_QUEUE_DEPTH, 1L << 20);
    limits.put(Limit.COMPLETION_VECTORS, 1L);
    limits.put(Limit.REGIONS, 1L << 20);
    limits.put(Limit.REGION_BYTES, 1L << 46);
    limits.put(Limit.SHARED_QUEUE_DEPTH, 1L << 16);
    limits.put(Limit.SHARED_QUEUE_SCATTER_ENTRIES, 32L);
    limits.put(Limit.INITIATOR_DEPTH, 128L);
    limits.put(Limit.RESPONDER_RESOURCES, 128L);
    limits.put(Limit.LOCKED_BYTES, Long.MAX_VALUE);
    limits.putAll(ownLimits);
    return new SoftInfo(
        provider,
        provider + "0",
        transport,
        Collections.unmodifiableSet(features),
        Map.copyOf(limits));
  }

  @Override
  public boolean isHardware() {
    return false;
  }

  @Override
  public long limit(Limit limit) {
    return limits.getOrDefault(limit, 0L);
  }

  @Override
  public int portCount() {
    return 1;
  }

  @Override
  public long ticksPerSecond() {
    return 1_000_000_000;
  }

  @Override
  public String toString() {
    return id();
  }
}
