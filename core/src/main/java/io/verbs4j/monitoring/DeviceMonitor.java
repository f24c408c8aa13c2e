package io.verbs4j.monitoring;

import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.Route;
import io.verbs4j.support.Setting;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** What a device handle has done. Guarded by its control lock, apart from the overruns. */
public final class DeviceMonitor {
  /** What the monitor needs from each of the handle's queue pairs. */
  public interface Counted {
    QueuePair queuePair();

    void addTo(QueuePairCounts total);

    /** The address of its peer, or of its last one; null if it has had none. */
    @Nullable String peer();
  }

  private static final AtomicLong HANDLES = new AtomicLong();

  final Device device;
  final EventLog events;
  final HandleCounts counts;
  final boolean showsInJmx;

  /** A name that tells this handle from others on the same device. */
  final String label;

  private final Object controlLock;
  private final Set<Counted> open = new LinkedHashSet<>();
  private long registeredBytes;
  private @Nullable DroppedDevice ifDropped;

  public DeviceMonitor(Device device, Object controlLock, EventLog events, DeviceOptions options) {
    this.device = device;
    this.controlLock = controlLock;
    this.events = events;
    counts = new HandleCounts(device.info().provider());
    label = device.info().name() + "#" + HANDLES.incrementAndGet();
    showsInJmx = new Setting("jmx", options.setting("jmx")).flag(false);
  }

  /**
   * Makes the handle visible to monitoring. The task ends the handle's threads if the program drops
   * it unclosed.
   */
  public void opened(Runnable closerIfDropped) {
    ifDropped = new DroppedDevice(this, closerIfDropped);
    Monitoring.opened(this);
  }

  /** The program has begun to close the handle, and so has not dropped it. */
  public void closing() {
    Objects.requireNonNull(ifDropped).cancel();
  }

  /** The handle has closed: the totals of the process keep its final counts. */
  public void closed() {
    try {
      Totals.include(counts, device.counters());
    } catch (OutOfMemoryError _) {
      // The totals miss the last counts, which is no reason for the close to fail.
    } finally {
      Monitoring.closed(this);
    }
  }

  /** Memory has been registered, or with a negative number is no longer. */
  public void countRegistered(long bytes) {
    registeredBytes += bytes;
  }

  public void add(Counted queuePair) {
    open.add(queuePair);
  }

  /** Keeps the final counts of a queue pair that has closed. */
  public void retire(Counted queuePair) {
    if (open.remove(queuePair)) {
      queuePair.addTo(counts.closedQueuePairs);
    }
  }

  public void established(@Nullable Route route) {
    counts.connectionsEstablished++;
    Monitoring.connectionChanged(this, "established", route, null);
  }

  public void ended(@Nullable Route route, @Nullable RdmaException cause, boolean wasEstablished) {
    boolean failed = cause != null && cause.reason() != RdmaException.Reason.DISCONNECTED;
    counts.connectionsFailed += failed ? 1 : 0;
    if (failed || wasEstablished) {
      Monitoring.connectionChanged(this, failed ? "failed" : "disconnected", route, cause);
    }
  }

  /** The counters under the names that users rely on. It takes the control lock. */
  public Map<String, Long> counters(Map<String, Long> ofDriver) {
    synchronized (controlLock) {
      QueuePairCounts total = new QueuePairCounts();
      open.forEach(queuePair -> queuePair.addTo(total));
      Map<String, Long> values = counts.byName(total, open.size(), registeredBytes);
      ofDriver.forEach((name, value) -> values.merge(name, value, Long::sum));
      return Collections.unmodifiableMap(values);
    }
  }

  /** Needs no lock. */
  void countOverrun() {
    counts.countOverrun();
  }

  boolean isOf(String provider) {
    return device.info().provider().equals(provider);
  }

  /** As {@link Device#counters}. */
  Map<String, Long> deviceCounters() {
    return device.counters();
  }

  List<Counted> queuePairs() {
    synchronized (controlLock) {
      return List.copyOf(open);
    }
  }
}
