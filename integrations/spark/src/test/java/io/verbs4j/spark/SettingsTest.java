package io.verbs4j.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  @ParameterizedTest
  @CsvSource({
    "spark.network.crypto.enabled, true",
    "spark.authenticate.enableSaslEncryption, true",
    "spark.network.sasl.serverAlwaysEncrypt, true",
    "spark.ssl.rpc.enabled, true",
    "spark.shuffle.service.enabled, true",
    "spark.shuffle.push.enabled, true",
    "spark.shuffle.useOldFetchProtocol, true",
    "spark.shuffle.sort.io.plugin.class, org.example.Elsewhere",
    "spark.verbs4j.provider, pigeon",
    "spark.verbs4j.address, 10.0.0.0/33",
    "spark.verbs4j.address, ib0",
    "spark.verbs4j.ports, 7100-7000",
    "spark.verbs4j.maxRegisteredBytes, 1m"
  })
  void aSettingThatCannotBeHonouredIsNamed(String key, String value) {
    assertThatThrownBy(() -> new RdmaShuffleManager(new SparkConf(false).set(key, value), true))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(key);
  }

  @ParameterizedTest
  @CsvSource({
    "spark.verbs4j.providers, spark.verbs4j.provider",
    "spark.verb4j.provider, spark.verbs4j.provider",
    "spark.verbs4j.maxregisteredbytes, spark.verbs4j.maxRegisteredBytes"
  })
  void aMisspeltSettingIsRefusedWithTheNearestName(String key, String nearest) {
    assertThatThrownBy(() -> Settings.of(new SparkConf(false).set(key, "x")))
        .hasMessageContainingAll(key, "did you mean " + nearest);
  }

  @Test
  void letterCaseAndSpacesInValuesDoNotMatter() {
    Settings settings =
        Settings.of(
            new SparkConf(false)
                .set("spark.verbs4j.provider", " SHM ,\tIwarp ")
                .set("spark.verbs4j.maxRegisteredBytes", " 1 GiB"));

    assertThat(settings.devices().providers()).containsExactly("shm", "iwarp");
    assertThat(settings.registeredBytes()).isEqualTo(1 << 30);
  }

  @Test
  void aChosenNetworkTimeoutIsAlsoThePatience() {
    Settings settings = Settings.of(new SparkConf(false).set("spark.network.timeout", "10min"));

    assertThat(settings.devices().patience()).hasMinutes(10);
  }

  @ParameterizedTest
  @CsvSource({
    "spark.verbs4j.address, 127.0.0.1",
    "spark.verbs4j.address, ' 127.9.0.0 / 8 '",
    "spark.verbs4j.interface, ' LO '"
  })
  void anAddressASubnetOrAnInterfaceChoosesTheAddress(String key, String value) throws IOException {
    Network network =
        Network.of(new SparkConf(false).set(key, value).set(Network.PORTS, "7000 - 7099"));

    assertThat(network.address()).isEqualTo(InetAddress.ofLiteral("127.0.0.1"));
    assertThat(List.of(network.firstPort(), network.lastPort())).containsExactly(7000, 7099);
  }

  @ParameterizedTest
  @CsvSource({"spark.verbs4j.address, 127.9.0.0/16", "spark.verbs4j.interface, none0"})
  void aHostWithNoSuchAddressSaysWhatItHas(String key, String value) {
    Network network = Network.of(new SparkConf(false).set(key, value));

    assertThatThrownBy(network::address).hasMessageContainingAll(key, "lo 127.0.0.1");
  }
}
