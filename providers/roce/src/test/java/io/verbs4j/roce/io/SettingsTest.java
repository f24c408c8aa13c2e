package io.verbs4j.roce.io;

import static io.verbs4j.Attribute.PATH_MTU;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.DeviceOptions;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  private static final DeviceOptions ROCE = DeviceOptions.DEFAULT.withProviders("roce");

  @Test
  void aPortThatIsTakenGetsAMessageThatSaysWhatToDo() throws IOException {
    try (RawPeer holder = new RawPeer("127.0.0.2", 0)) {
      assertThatThrownBy(() -> Rdma.open(holder.options().withSetting("roce.address", "127.0.0.2")))
          .isInstanceOf(RdmaException.class)
          .hasMessageContainingAll(
              "UDP port " + holder.port() + " of 127.0.0.2",
              "verbs4j.roce.address",
              "verbs4j.roce.port",
              "rxe");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "port, 0",
    "port, http",
    "mtu, 1500",
    "offload, maybe",
    "loss, 2",
    "loss, NaN",
    "address, localhost",
    "address, 239.1.1.1"
  })
  void aBadSettingIsNamed(String name, String value) {
    assertThatThrownBy(() -> Rdma.open(ROCE.withSetting("roce." + name, value)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("roce." + name, value);
  }

  @ParameterizedTest
  @CsvSource({
    "mtu, 256",
    "mtu, 512",
    "mtu, 1024",
    "mtu, 2048",
    "mtu, 4096",
    "offload, OFF",
    "loss, 0.05"
  })
  void aLongWriteAndReadArriveIntactWith(String name, String value) throws Exception {
    DeviceOptions options = ROCE.withSetting("roce." + name, value);
    try (ByHandEnd near = ByHandEnd.on(Rdma.open(options));
        ByHandEnd far = ByHandEnd.on(Rdma.open(options))) {
      near.connect(far);

      near.writeAndReadBack(far.memory().remote());

      assertThat(near.pair().query().get(PATH_MTU))
          .isEqualTo(name.equals("mtu") ? Integer.parseInt(value) : 4096);
      assertThat(far.device().counters().get("dropped_on_purpose") > 0)
          .isEqualTo(name.equals("loss"));
    }
  }
}
