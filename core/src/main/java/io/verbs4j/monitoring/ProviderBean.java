package io.verbs4j.monitoring;

import io.verbs4j.ProviderInfo;
import io.verbs4j.Rdma;
import io.verbs4j.support.Logs;
import java.lang.management.ManagementFactory;
import java.util.Map;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;

/** The totals of one provider in JMX. The bean stays for the life of the process. */
final class ProviderBean extends CounterBean {
  private static boolean registered;

  private final String provider;

  private ProviderBean(String provider) {
    super(ProviderInfo.class, "provider " + provider);
    this.provider = provider;
  }

  /** Registers a bean for each installed provider, unless that has been done. */
  static synchronized void registerAll() {
    if (registered) {
      return;
    }
    registered = true;
    for (String provider : Rdma.counters().keySet()) {
      try {
        new ProviderBean(provider).register();
      } catch (JMException e) {
        Logs.named("io.verbs4j")
            .log(System.Logger.Level.WARNING, "cannot show provider " + provider + " in JMX", e);
      }
    }
  }

  private void register() throws JMException {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    String name = "io.verbs4j:type=Provider,name=" + provider;
    try {
      server.registerMBean(this, new ObjectName(name));
    } catch (InstanceAlreadyExistsException ofAnotherClassLoader) {
      int library = System.identityHashCode(ProviderBean.class);
      server.registerMBean(this, new ObjectName("%s,library=%x".formatted(name, library)));
    }
  }

  @Override
  Map<String, Long> counters() {
    return Rdma.counters().getOrDefault(provider, Map.of());
  }
}
