package io.verbs4j.testkit;

import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.Transport;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** A device that promises no more than the least generous NICs do. */
record StrictInfo(DeviceInfo real) implements DeviceInfo {
  // Private data as on InfiniBand and RoCE; inline bytes and gather entries as on EFA.
  private static final Map<Limit, Long> TIGHTEST =
      Map.of(
          Limit.CONNECT_DATA_BYTES,
          56L,
          Limit.ACCEPT_DATA_BYTES,
          196L,
          Limit.REJECT_DATA_BYTES,
          148L,
          Limit.INLINE_BYTES,
          32L,
          Limit.GATHER_ENTRIES,
          2L,
          Limit.SHARED_QUEUE_SCATTER_ENTRIES,
          2L);
  private static final Set<Feature> WITHHELD =
      Set.of(
          Feature.LATE_RECEIVE,
          Feature.RNR_RETRY,
          Feature.COMPLETED_MEANS_PLACED,
          Feature.DATA_IN_ORDER,
          Feature.READ_SCATTER,
          Feature.GLOBAL_ATOMICS);

  @Override
  public Set<Feature> features() {
    return real.features().stream()
        .filter(feature -> !WITHHELD.contains(feature))
        .collect(Collectors.toUnmodifiableSet());
  }

  @Override
  public long limit(Limit limit) {
    return Math.min(real.limit(limit), TIGHTEST.getOrDefault(limit, Long.MAX_VALUE));
  }

  @Override
  public String provider() {
    return real.provider();
  }

  @Override
  public String name() {
    return real.name();
  }

  @Override
  public String id() {
    return real.id();
  }

  @Override
  public Transport transport() {
    return real.transport();
  }

  @Override
  public boolean isHardware() {
    return real.isHardware();
  }

  @Override
  public String driver() {
    return real.driver();
  }

  @Override
  public List<String> driverNotes() {
    return real.driverNotes();
  }

  @Override
  public String firmware() {
    return real.firmware();
  }

  @Override
  public int portCount() {
    return real.portCount();
  }

  @Override
  public long ticksPerSecond() {
    return real.ticksPerSecond();
  }

  @Override
  public String toString() {
    return id() + " (strict)";
  }
}
