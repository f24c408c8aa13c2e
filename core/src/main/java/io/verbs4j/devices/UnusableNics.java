package io.verbs4j.devices;

import io.verbs4j.support.Logs;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Says, once for each NIC, why a program that could have used it runs on something slower. */
final class UnusableNics {
  private static final System.Logger LOG = Logs.named("io.verbs4j");
  private static final Set<String> REPORTED = ConcurrentHashMap.newKeySet();

  private UnusableNics() {}

  /** The line starts with the device's name and a colon. */
  static void report(String line) {
    if (REPORTED.add(line.split(":", 2)[0])) {
      LOG.log(System.Logger.Level.WARNING, "passing over " + line);
    }
  }
}
