package io.verbs4j.monitoring;

import io.verbs4j.Device;
import io.verbs4j.support.Logs;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.LinkedHashMap;
import java.util.Map;
import javax.management.AttributeList;
import javax.management.AttributeNotFoundException;
import javax.management.DynamicMBean;
import javax.management.JMException;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanInfo;
import javax.management.MBeanOperationInfo;
import javax.management.MalformedObjectNameException;
import javax.management.ObjectName;
import javax.management.ReflectionException;
import org.jspecify.annotations.Nullable;

/** A device handle in JMX: an attribute for each counter, and an operation for its queue pairs. */
final class DeviceBean implements DynamicMBean {
  private static final String QUEUE_PAIRS = "queuePairCounters";

  // Weak, so that a device that the program drops can be reported.
  private final WeakReference<DeviceMonitor> shown;

  private DeviceBean(DeviceMonitor device) {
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

  private Device device() {
    return monitor().device;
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
  public Object getAttribute(String name) throws AttributeNotFoundException {
    Device device = device();
    Long value = device.counters().get(name);
    if (value == null) {
      throw new AttributeNotFoundException(device + " has no counter " + name);
    }
    return value;
  }

  @Override
  public AttributeList getAttributes(String[] names) {
    Map<String, Long> counters = device().counters();
    AttributeList found = new AttributeList();
    for (String name : names) {
      if (counters.containsKey(name)) {
        found.add(new javax.management.Attribute(name, counters.get(name)));
      }
    }
    return found;
  }

  @Override
  public void setAttribute(javax.management.Attribute attribute) throws AttributeNotFoundException {
    throw new AttributeNotFoundException("counters cannot be set");
  }

  @Override
  public AttributeList setAttributes(AttributeList attributes) {
    return new AttributeList();
  }

  @Override
  public Object invoke(String operation, Object @Nullable [] arguments, String @Nullable [] types)
      throws ReflectionException {
    if (!operation.equals(QUEUE_PAIRS)) {
      throw new ReflectionException(new NoSuchMethodException(operation));
    }
    Map<Integer, Map<String, Long>> byNumber = new LinkedHashMap<>();
    monitor().queuePairs().forEach(each -> byNumber.put(each.number(), each.counters()));
    return byNumber;
  }

  @Override
  public MBeanInfo getMBeanInfo() {
    Device device = device();
    MBeanAttributeInfo[] counters =
        device.counters().keySet().stream()
            .map(name -> new MBeanAttributeInfo(name, "long", name, true, false, false))
            .toArray(MBeanAttributeInfo[]::new);
    MBeanOperationInfo[] operations = {
      new MBeanOperationInfo(
          QUEUE_PAIRS,
          "The counters of each open queue pair, by its number",
          null,
          Map.class.getName(),
          MBeanOperationInfo.INFO)
    };
    return new MBeanInfo(
        Device.class.getName(), "The counters of " + device, counters, null, operations, null);
  }
}
