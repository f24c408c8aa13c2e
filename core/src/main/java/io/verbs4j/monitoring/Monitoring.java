package io.verbs4j.monitoring;

import io.verbs4j.RdmaException;
import io.verbs4j.Route;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Knows the open devices, and shows them to Flight Recorder and JMX. A runtime may lack either
 * module, so no other class of core touches {@link RecorderWatch}, {@link FlightEvents} or a {@link
 * CounterBean}.
 */
final class Monitoring {
  private static final boolean HAS_RECORDER = canUse("jdk.jfr");
  private static final boolean HAS_JMX = canUse("java.management");

  // Weak, so that a device that the program drops can be reported.
  private static final Set<DeviceMonitor> OPEN = Collections.newSetFromMap(new WeakHashMap<>());

  private Monitoring() {}

  static void opened(DeviceMonitor device) {
    synchronized (OPEN) {
      OPEN.add(device);
    }
    if (HAS_RECORDER) {
      RecorderWatch.follow();
    }
    if (HAS_JMX && device.showsInJmx) {
      DeviceBean.register(device);
      ProviderBean.registerAll();
    }
  }

  static void closed(DeviceMonitor device) {
    synchronized (OPEN) {
      OPEN.remove(device);
    }
    gone(device.label, device.showsInJmx);
  }

  /** Forgets a device that has been closed or collected. */
  static void gone(String label, boolean showedInJmx) {
    if (HAS_RECORDER) {
      RecorderWatch.follow();
    }
    if (HAS_JMX && showedInJmx) {
      DeviceBean.unregister(label);
    }
  }

  static List<DeviceMonitor> openDevices() {
    synchronized (OPEN) {
      return List.copyOf(OPEN);
    }
  }

  static boolean isAnyOpen() {
    synchronized (OPEN) {
      return OPEN.iterator().hasNext();
    }
  }

  static void connectionChanged(
      DeviceMonitor device, String change, @Nullable Route route, @Nullable RdmaException cause) {
    if (HAS_RECORDER && RecorderWatch.isHooked()) {
      FlightEvents.connectionChanged(device, change, route, cause);
    }
  }

  static void failed(DeviceMonitor device, Object subject, RdmaException cause) {
    if (HAS_RECORDER && RecorderWatch.isHooked()) {
      FlightEvents.failed(device, subject, cause);
    }
  }

  private static boolean canUse(String module) {
    return ModuleLayer.boot()
        .findModule(module)
        .filter(Monitoring.class.getModule()::canRead)
        .isPresent();
  }
}
