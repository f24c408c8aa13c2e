package io.verbs4j.monitoring;

import io.verbs4j.Device;
import io.verbs4j.support.Logs;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.LinkedHashMap;
import java.util.Map;
import javax.management.JMException;
import javax.management.MBeanOperationInfo;
import javax.management.MalformedObjectNameException;
import javax.management.ObjectName;
import javax.management.ReflectionException;
import org.jspecify.annotations.Nullable;

/** A device handle in JMX: an attribute for each counter, and an operation for its queue pairs. */
final class DeviceBean extends CounterBean {
  private static final String QUEUE_PAIRS = "queuePairCounters";

  // Weak, so that a device that the program drops can be reported.
  private final WeakReference<DeviceMonitor> shown;

  private DeviceBean(DeviceMonitor device) {
    super(
        Device.class,
        String.valueOf(device.device),
        new MBeanOperationInfo(
            QUEUE_PAIRS,
            "The counters of each open queue pair, by its number",
            null,
            Map.class.getName(),
            MBeanOperationInfo.INFO));
    shown = new WeakReference<>(device);
  }

  static void register(DeviceMonitor device) {
    try {
      ManagementFactory.getPlatformMBeanServer()
          .registerMBean(new DeviceBean(device), of(device.label));
    } catch (JMException e) {
      warn("cannot show " + device.device + " in JMX", e);
    }
  }

  static void unregister(String label) {
    try {
      ManagementFactory.getPlatformMBeanServer().unregisterMBean(of(label));
    } catch (JMException e) {
      warn("cannot take device " + label + " out of JMX", e);
    }
  }

  // Each class loader numbers its handles from 1.
  private static ObjectName of(String label) throws MalformedObjectNameException {
    return new ObjectName(
        "io.verbs4j:type=Device,name=%s,library=%x"
            .formatted(ObjectName.quote(label), System.identityHashCode(DeviceBean.class)));
  }

  @Override
  Map<String, Long> counters() {
    return monitor().deviceCounters();
  }

  private DeviceMonitor monitor() {
    DeviceMonitor device = shown.get();
    if (device == null) {
      throw new IllegalStateException("the device was dropped");
    }
    return device;
  }

  private static void warn(String problem, JMException cause) {
    Logs.named("io.verbs4j").log(System.Logger.Level.WARNING, problem, cause);
  }

  @Override
  public Object invoke(String operation, Object @Nullable [] arguments, String @Nullable [] types)
      throws ReflectionException {
    if (!operation.equals(QUEUE_PAIRS)) {
      return super.invoke(operation, arguments, types);
    }
    Map<Integer, Map<String, Long>> byNumber = new LinkedHashMap<>();
    for (DeviceMonitor.Counted each : monitor().queuePairs()) {
      byNumber.put(each.queuePair().number(), each.queuePair().counters());
    }
    return byNumber;
  }
}
