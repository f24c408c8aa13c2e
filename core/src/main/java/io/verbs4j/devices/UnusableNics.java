package io.verbs4j.devices;

import io.verbs4j.DeviceInfo;
import io.verbs4j.support.Logs;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Says, once for each NIC, why a program that could have used it runs on something slower. */
final class UnusableNics {
  private static final System.Logger LOG = Logs.named("io.verbs4j");
  private static final Set<String> REPORTED = ConcurrentHashMap.newKeySet();

  private UnusableNics() {}

  static void report(DeviceInfo nic, String why) {
    logOnce(nic.name(), nic.name() + ": " + why);
  }

  /** For a NIC that its provider could not even list. The provider's line names it. */
  static void reportSkipped(String line) {
    logOnce(line, line);
  }

  private static void logOnce(String key, String line) {
    if (REPORTED.add(key)) {
      LOG.log(System.Logger.Level.WARNING, "passing over " + line);
    }
  }
}
