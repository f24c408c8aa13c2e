package io.verbs4j.monitoring;

import java.util.Map;
import javax.management.Attribute;
import javax.management.AttributeList;
import javax.management.AttributeNotFoundException;
import javax.management.DynamicMBean;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanInfo;
import javax.management.MBeanOperationInfo;
import javax.management.ReflectionException;
import org.jspecify.annotations.Nullable;

/** Shows some counters in JMX, each as a read-only attribute. */
abstract class CounterBean implements DynamicMBean {
  private final Class<?> type;
  private final String subject;
  private final MBeanOperationInfo[] operations;

  CounterBean(Class<?> type, String subject, MBeanOperationInfo... operations) {
    this.type = type;
    this.subject = subject;
    this.operations = operations;
  }

  abstract Map<String, Long> counters();

  @Override
  public Object getAttribute(String name) throws AttributeNotFoundException {
    Long value = counters().get(name);
    if (value == null) {
      throw new AttributeNotFoundException(subject + " has no counter " + name);
    }
    return value;
  }

  @Override
  public AttributeList getAttributes(String[] names) {
    Map<String, Long> counters = counters();
    AttributeList found = new AttributeList();
    for (String name : names) {
      if (counters.containsKey(name)) {
        found.add(new Attribute(name, counters.get(name)));
      }
    }
    return found;
  }

  @Override
  public void setAttribute(Attribute attribute) throws AttributeNotFoundException {
    throw new AttributeNotFoundException("counters cannot be set");
  }

  @Override
  public AttributeList setAttributes(AttributeList attributes) {
    return new AttributeList();
  }

  @Override
  public Object invoke(String operation, Object @Nullable [] arguments, String @Nullable [] types)
      throws ReflectionException {
    throw new ReflectionException(new NoSuchMethodException(operation));
  }

  @Override
  public MBeanInfo getMBeanInfo() {
    MBeanAttributeInfo[] counters =
        counters().keySet().stream()
            .map(name -> new MBeanAttributeInfo(name, "long", name, true, false, false))
            .toArray(MBeanAttributeInfo[]::new);
    return new MBeanInfo(
        type.getName(), "The counters of " + subject, counters, null, operations, null);
  }
}
