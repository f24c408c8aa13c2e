package io.verbs4j.spark;

import io.verbs4j.DeviceOptions;
import io.verbs4j.Feature;
import io.verbs4j.Rdma;
import io.verbs4j.channel.SharedSecret;
import io.verbs4j.support.ProviderNames;
import io.verbs4j.support.Setting;
import io.verbs4j.support.SettingNames;
import io.verbs4j.support.Sizes;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO;
import scala.Tuple2;

/**
 * What the plug-in takes from Spark's configuration.
 *
 * @param timeout the longest wait for a peer, and how long an unused connection is kept
 * @param registeredBytes how much of its map output an executor keeps mapped and registered
 */
record Settings(DeviceOptions devices, Duration timeout, long registeredBytes, Network network) {
  private static final String PROVIDER = "spark.verbs4j.provider";
  private static final String REGISTERED = "spark.verbs4j.maxRegisteredBytes";
  private static final List<String> OURS =
      List.of(PROVIDER, REGISTERED, Network.ADDRESS, Network.INTERFACE, Network.PORTS);
  private static final String TIMEOUT = "spark.network.timeout";
  private static final String WRITER = "spark.shuffle.sort.io.plugin.class";
  private static final String IN_THE_CLEAR =
      "RDMA traffic is not encrypted; spark.io.encryption.enabled encrypts the shuffle's contents";

  static Settings of(SparkConf conf) {
    checkAllowsPlainText(conf);
    checkUsesExecutorsFiles(conf);
    long registered =
        new Setting(REGISTERED, conf.get(REGISTERED, null))
            .read(text -> Sizes.parse(text, Registrations.WINDOW_BYTES, 1L << 50), 512L << 20);
    return new Settings(devicesOf(conf), timeoutOf(conf), registered, Network.of(conf));
  }

  static DeviceOptions devicesOf(SparkConf conf) {
    checkNames(conf);
    List<String> names =
        new Setting(PROVIDER, conf.get(PROVIDER, null)).read(Settings::installed, List.of());
    DeviceOptions devices =
        DeviceOptions.DEFAULT
            .withFeatures(Feature.RDMA_READ)
            .withProviders(names.toArray(String[]::new));
    long seconds = conf.getTimeAsSeconds(TIMEOUT, "0s");
    // A timeout that the user chose holds for the devices too.
    return seconds > 0
        ? devices.withPatience(Duration.ofSeconds(Math.min(seconds, TimeUnit.DAYS.toSeconds(1))))
        : devices;
  }

  /**
   * Spark's network timeout if it is set, and otherwise twice the patience, which by default equals
   * Spark's own default.
   */
  static Duration timeoutOf(SparkConf conf) {
    return conf.contains(TIMEOUT)
        ? Duration.ofSeconds(conf.getTimeAsSeconds(TIMEOUT))
        : DeviceOptions.DEFAULT.patience().multipliedBy(2);
  }

  private static List<String> installed(String text) {
    List<String> names = ProviderNames.parse(text);
    names.forEach(Rdma::provider);
    return names;
  }

  private static void checkNames(SparkConf conf) {
    for (Tuple2<String, String> setting : conf.getAll()) {
      if (setting._1().strip().toLowerCase(Locale.ROOT).startsWith("spark.verbs4j.")) {
        SettingNames.check(setting._1(), OURS);
      } else {
        SettingNames.checkForSlip(setting._1(), OURS);
      }
    }
  }

  /** The address at which other executors know this one. */
  @SuppressWarnings("AddressSelection") // Spark's own server binds the first address too.
  static InetAddress hostOf(SparkEnv env) throws UnknownHostException {
    return InetAddress.getByName(env.blockManager().blockManagerId().host());
  }

  /**
   * Spark's secret. Without authentication it is the application's id, which guards only against
   * connecting to the wrong application.
   */
  static SharedSecret secretOf(SparkEnv env) {
    return SharedSecret.of(
        env.securityManager().isAuthenticationEnabled()
            ? env.securityManager().getSecretKey()
            : env.conf().getAppId());
  }

  static void checkAllowsPlainText(SparkConf conf) {
    for (String key :
        List.of(
            "spark.network.crypto.enabled",
            "spark.authenticate.enableSaslEncryption",
            "spark.network.sasl.serverAlwaysEncrypt",
            "spark.ssl.rpc.enabled")) {
      refuseIfSet(conf, key, IN_THE_CLEAR);
    }
  }

  private static void checkUsesExecutorsFiles(SparkConf conf) {
    for (String key : List.of("spark.shuffle.service.enabled", "spark.shuffle.push.enabled")) {
      refuseIfSet(conf, key, "it fetches from executors, not from the external shuffle service");
    }
    refuseIfSet(
        conf,
        "spark.shuffle.useOldFetchProtocol",
        "a retried task would reuse the name of a file that is still registered");
    String local = LocalDiskShuffleDataIO.class.getName();
    if (!conf.get(WRITER, local).equals(local)) {
      throw refusal(WRITER, "it maps the files of Spark's own writer");
    }
  }

  private static void refuseIfSet(SparkConf conf, String key, String why) {
    if (conf.getBoolean(key, false)) {
      throw refusal(key, why);
    }
  }

  private static IllegalArgumentException refusal(String key, String why) {
    return new IllegalArgumentException(
        "verbs4j cannot honour %s: %s. Remove that setting, or run without verbs4j."
            .formatted(key, why));
  }
}
