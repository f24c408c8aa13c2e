package io.verbs4j.devices;

import io.verbs4j.DeviceOptions;
import io.verbs4j.support.SettingNames;
import java.util.List;
import java.util.stream.Stream;

/**
 * The names of every module's settings. They stand here, and not in the modules, so that one
 * configuration serves programs that have different modules installed.
 */
public final class KnownSettings {
  public static final String PREFIX = "verbs4j.";

  private static final List<String> OF_DEVICES =
      List.of(
          "jmx",
          "patience",
          "iwarp.answerMapper",
          "iwarp.askMapper",
          "iwarp.crc",
          "iwarp.firstSendWaitMillis",
          "iwarp.frameBytes",
          "iwarp.handshakeMillis",
          "iwarp.handshakes",
          "iwarp.markers",
          "iwarp.ready",
          "iwarp.receiveWaitMillis",
          "iwarp.revision",
          "roce.address",
          "roce.loss",
          "roce.mtu",
          "roce.offload",
          "roce.port",
          "shm.users");

  // Maven passes its own properties to the tests that it runs, and builds often define
  // verbs4j.version, so that name is accepted.
  private static final List<String> OF_THE_PROCESS =
      List.of(
          "provider",
          "version",
          "ibverbs.libibverbs",
          "ibverbs.libmlx5",
          "ibverbs.librdmacm",
          "testkit.seed",
          "via.address");

  private static final List<String> VARIABLES =
      List.of(
          "VERBS4J_AGGREGATORS",
          "VERBS4J_ARCHIVE",
          "VERBS4J_CLASSPATH",
          "VERBS4J_LIBJVM",
          "VERBS4J_PROVIDER",
          "VERBS4J_RANK",
          "VERBS4J_RENDEZVOUS",
          "VERBS4J_RUN_OPTIONS",
          "VERBS4J_SECRET",
          "VERBS4J_SIZE",
          "VERBS4J_TRACE");

  private KnownSettings() {}

  /** Checks a name that was given to {@link DeviceOptions#withSetting}. */
  public static void checkOfDevice(String name) {
    if (OF_THE_PROCESS.contains(name)) {
      throw new IllegalArgumentException(
          name + " holds for the whole process; set the property " + PREFIX + name);
    }
    if (!isOfOutsideProvider(name)) {
      SettingNames.check(name, OF_DEVICES);
    }
  }

  /** Checks the properties and variables. */
  static void checkProcess() {
    for (String name : System.getProperties().stringPropertyNames()) {
      if (startsWith(name, PREFIX) && !isOfOutsideProvider(name.substring(PREFIX.length()))) {
        SettingNames.check(name, properties());
      }
    }
    // Other software makes up variables with our prefix, as Kubernetes does for a service named
    // verbs4j.
    for (String name : System.getenv().keySet()) {
      if (startsWith(name, "VERBS4J")) {
        SettingNames.checkForSlip(name, VARIABLES);
      }
    }
  }

  private static List<String> properties() {
    return Stream.concat(OF_DEVICES.stream(), OF_THE_PROCESS.stream()).map(PREFIX::concat).toList();
  }

  private static boolean isOfOutsideProvider(String name) {
    String group = name.substring(0, name.indexOf('.') + 1);
    return properties().stream().noneMatch(known -> known.startsWith(PREFIX + group))
        && Providers.all().stream().anyMatch(provider -> group.equals(provider.name() + "."));
  }

  private static boolean startsWith(String name, String prefix) {
    return name.regionMatches(true, 0, prefix, 0, prefix.length());
  }
}
