package io.verbs4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.RdmaException.Reason;
import io.verbs4j.scripted.ScriptedProvider;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** When an automatic choice takes a NIC, and when it goes on. The devices are scripted. */
class UnusableNicTest {
  private static final DeviceOptions EITHER =
      DeviceOptions.DEFAULT.withProviders("kernel", "software");
  private static final InetSocketAddress SERVER =
      new InetSocketAddress(InetAddress.ofLiteral("192.0.2.2"), 7471);
  private static final InetSocketAddress LOOPBACK =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 7471);

  @AfterEach
  void liftTheLimit() {
    ScriptedProvider.Kernel.lockedBytes = Long.MAX_VALUE;
  }

  @ParameterizedTest
  @EnumSource(names = {"OUT_OF_RESOURCES", "DEVICE_ERROR"})
  void aNicThatFailsIsPassedOverUnlessItWasChosen(Reason reason) throws Exception {
    DeviceOptions failing = EITHER.withSetting("kernel.connect", reason.name());

    assertThat(providerFor(SERVER, EITHER)).isEqualTo("kernel");
    assertThat(providerFor(SERVER, failing)).isEqualTo("software");
    assertThat(Failure.of(() -> providerFor(SERVER, failing.withDevice("kernel0"))))
        .hasMessage("connect gave " + reason);
  }

  @Test
  void ifNothingListensBehindTheNicItsFailureIsTheReason() {
    DeviceOptions failing =
        EITHER
            .withSetting("kernel.connect", "OUT_OF_RESOURCES")
            .withSetting("software.connect", "NO_LISTENER");

    assertThat(Failure.of(() -> providerFor(SERVER, failing)).reason())
        .isEqualTo(Reason.OUT_OF_RESOURCES);
  }

  @Test
  void aRejectionThroughANicIsFinal() {
    DeviceOptions rejecting = EITHER.withSetting("kernel.connect", "REJECTED");

    assertThat(Failure.of(() -> providerFor(SERVER, rejecting)).reason())
        .isEqualTo(Reason.REJECTED);
  }

  @Test
  void aNicThatMayLockTooLittleIsPassedOverUnlessItWasChosen() throws Exception {
    ScriptedProvider.Kernel.lockedBytes = 64 << 10;

    try (Device device = Rdma.deviceFor(SERVER, EITHER)) {
      assertThat(device.choice().passedOver()).singleElement().asString().contains("ulimit -l");
    }
    assertThat(providerFor(SERVER, EITHER.withProviders("kernel"))).isEqualTo("kernel");
  }

  @Test
  void loopbackTakesANicOnlyIfItWasChosen() throws Exception {
    assertThat(providerFor(LOOPBACK, EITHER)).isEqualTo("software");
    assertThat(providerFor(LOOPBACK, EITHER.withProviders("kernel"))).isEqualTo("kernel");
    try (Listener automatic = Rdma.listen(LOOPBACK, EITHER);
        Listener chosen = Rdma.listen(LOOPBACK, EITHER.withDevice("kernel0"))) {
      assertThat(automatic.devices()).map(d -> d.info().name()).containsExactly("software0");
      assertThat(chosen.devices()).map(d -> d.info().name()).containsExactly("kernel0");
    }
  }

  private static String providerFor(InetSocketAddress server, DeviceOptions options)
      throws RdmaException, InterruptedException {
    try (Connection connection =
        Rdma.connect(
            server,
            options,
            Duration.ofSeconds(10),
            (device, share) ->
                device.defaultDomain().queuePair().depth(4).build().connect(server, share))) {
      return connection.device().info().provider();
    }
  }
}
