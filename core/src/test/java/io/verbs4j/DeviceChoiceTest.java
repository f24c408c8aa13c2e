package io.verbs4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbs4j.RdmaException.Reason;
import io.verbs4j.devices.PassedOver;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The choice among several providers, which are scripted and send nothing. */
class DeviceChoiceTest {
  private static final String PROPERTY = "verbs4j.provider";
  private static final DeviceOptions ANY = DeviceOptions.DEFAULT;
  private static final Duration TIMEOUT = Duration.ofSeconds(10);
  private static final InetSocketAddress SERVER =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 7471);

  private final List<Device> tried = new ArrayList<>();
  private final List<Duration> shares = new ArrayList<>();

  @BeforeEach
  void hideTheEnvironmentsDefault() {
    System.setProperty(PROPERTY, "");
  }

  @AfterEach
  void clearTheDefault() {
    System.clearProperty(PROPERTY);
  }

  @Test
  @Tag("F-4")
  void aMissingProviderSaysWhyAndTheNextIsUsed() throws RdmaException {
    assertThat(Rdma.providers())
        .extracting(ProviderInfo::name)
        .containsExactly("missing", "software", "nic", "spare", "kernel");
    assertThat(Rdma.provider("missing").devices()).isEmpty();
    assertThat(Rdma.provider("missing").problems())
        .containsExactly("its library was not found; install it");
    try (Device device = Rdma.deviceFor(SERVER)) {
      assertThat(device.choice().device().name()).isEqualTo("software0");
      assertThat(device.choice().passedOver())
          .containsExactly("missing: its library was not found; install it");
    }
  }

  @Test
  void eachOptionPassesADeviceOverWithItsReason() throws RdmaException {
    assertNicIsChosen(ANY.withHardwareOnly(true), "it is not hardware");
    assertNicIsChosen(ANY.withFeatures(Feature.ATOMICS), "it lacks [ATOMICS]");
    assertNicIsChosen(ANY.withPortSpace(PortSpace.DATAGRAM), "it lacks [UNRELIABLE_DATAGRAM]");
    assertNicIsChosen(ANY.withDevice("nic0"), "it is not nic0");
    assertNicIsChosen(ANY.withDevice("nic:nic0"), "it is not nic:nic0");
    assertNicIsChosen(ANY.withSetting("software.reach", "UNREACHABLE"), "reach gave UNREACHABLE");
    assertNicIsChosen(ANY.withSetting("software.open", "DEVICE_ERROR"), "open gave DEVICE_ERROR");
  }

  @Test
  void namedProvidersWinOverThePropertyWhichWinsOverTheOrderOfPreference() throws RdmaException {
    System.setProperty(PROPERTY, " spare, nic");
    try (Device byProperty = Rdma.deviceFor(SERVER);
        Device named = Rdma.deviceFor(SERVER, ANY.withProviders("nic", "software"))) {
      assertThat(byProperty.info().provider()).isEqualTo("spare");
      assertThat(named.info().provider()).isEqualTo("nic");
    }
  }

  @Test
  void anUnknownProviderOrHostIsNamed() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Rdma.open(ANY.withProviders("nick")))
        .withMessageContainingAll("'nick'", "software, nic");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Rdma.deviceFor(InetSocketAddress.createUnresolved("db.invalid", 1)))
        .withMessage("unknown host db.invalid");
  }

  @Test
  void whenNoneFitsTheErrorSaysWhyForEachDefaultProvider() {
    DeviceOptions options = ANY.withHardwareOnly(true).withSetting("nic.reach", "UNREACHABLE");

    RdmaException failure = Failure.of(() -> Rdma.deviceFor(SERVER, options));

    assertThat(failure.reason()).isEqualTo(Reason.NO_DEVICE);
    assertThat(failure)
        .hasMessageContainingAll("127.0.0.1:7471", "missing: ", "software0: ", "nic0: reach")
        .hasMessageNotContaining("spare");
  }

  @ParameterizedTest
  @EnumSource(names = {"NO_LISTENER", "TIMED_OUT", "UNREACHABLE", "UNSUPPORTED"})
  void connectMovesOnWhenNothingListensOrAnswers(Reason reason) throws Exception {
    try (Connection connection = connect(ANY.withSetting("software.connect", reason.name()))) {
      assertThat(connection.isConnected()).isTrue();
      assertThat(connection.device().choice().passedOver())
          .contains("software0: connect gave " + reason);
      assertThat(tried).extracting(Device::isOpen).containsExactly(false, true);
      assertThat(shares.getFirst()).isLessThanOrEqualTo(TIMEOUT.dividedBy(2));
    }
    assertThat(tried).noneMatch(Device::isOpen);
  }

  @ParameterizedTest
  @EnumSource(names = {"REJECTED", "PERMISSION_DENIED", "OUT_OF_RESOURCES"})
  void connectStopsAtARefusal(Reason reason) {
    RdmaException failure =
        Failure.of(() -> connect(ANY.withSetting("software.connect", reason.name())));

    assertThat(failure.reason()).isEqualTo(reason);
    assertThat(tried).extracting(Device::isOpen).containsExactly(false);
  }

  @Test
  @Tag("F-8")
  void whenEveryAttemptFailsTheErrorGivesTheLastCauseAndSuppressesTheOthers() {
    DeviceOptions options =
        ANY.withSetting("software.connect", "NO_LISTENER").withSetting("nic.route", "TIMED_OUT");

    RdmaException failure = Failure.of(() -> connect(options));

    assertThat(failure.reason()).isEqualTo(Reason.TIMED_OUT);
    assertThat(failure).hasMessage("cannot connect to 127.0.0.1:7471: route gave TIMED_OUT");
    assertThat(details(failure))
        .contains("missing: ", "software0: connect gave", "nic0: route gave");
  }

  @Test
  void aDeviceWithNoWayToTheAddressDoesNotHideWhatAnAttemptFound() {
    DeviceOptions options =
        ANY.withSetting("software.connect", "NO_LISTENER").withSetting("nic.reach", "UNREACHABLE");

    assertThat(Failure.of(() -> connect(options)))
        .hasMessage("cannot connect to 127.0.0.1:7471: connect gave NO_LISTENER");
  }

  @Test
  void aFallbackIsCountedOnlyAfterADeviceHasFailed() throws Exception {
    long before = Rdma.counters().get("nic").get("fallbacks");

    connect(ANY.withSetting("software.reach", "UNREACHABLE")).close();
    assertThat(Rdma.counters().get("nic")).containsEntry("fallbacks", before);

    connect(ANY.withSetting("software.connect", "TIMED_OUT")).close();
    assertThat(Rdma.counters().get("nic")).containsEntry("fallbacks", before + 1);
  }

  @Test
  @Tag("CM-3")
  void aListenerHoldsOnePortOnAllItsDevicesAndClosesThem() throws RdmaException {
    List<Device> devices;
    try (Listener listener = Rdma.listen(new InetSocketAddress(SERVER.getAddress(), 0))) {
      devices = listener.devices();
      assertThat(devices).extracting(d -> d.info().name()).containsExactly("software0", "nic0");
      // Each scripted provider would pick another port: this is the first one's.
      assertThat(listener.address().getPort()).isEqualTo(40_008);
    }
    assertThat(devices).noneMatch(Device::isOpen);
  }

  @Test
  void aListenerReportsTheDevicesThatItCouldNotBindAndFailsIfThatIsAll() throws RdmaException {
    DeviceOptions one = ANY.withSetting("nic.listen", "ADDRESS_IN_USE");
    try (Listener listener = Rdma.listen(SERVER, one)) {
      assertThat(listener.devices()).hasSize(1);
      assertThat(listener.unbound()).contains("nic0: listen gave ADDRESS_IN_USE");
    }

    DeviceOptions none = one.withSetting("software.listen", "ADDRESS_IN_USE");
    RdmaException failure = Failure.of(() -> Rdma.listen(SERVER, none));
    assertThat(failure.reason()).isEqualTo(Reason.ADDRESS_IN_USE);
    assertThat(failure).hasMessage("cannot listen on 127.0.0.1:7471: listen gave ADDRESS_IN_USE");
    assertThat(details(failure)).contains("software0: ", "nic0: ", "missing: ");
  }

  @Test
  void aCauseThatNamesTheAddressNeedsNoPrefix() {
    RdmaException cause = new RdmaException(Reason.ADDRESS_IN_USE, "127.0.0.1:7471 is taken");
    assertThat(PassedOver.prefix("cannot listen on", SERVER, cause)).isEmpty();
  }

  @Test
  void aFailedListenLeadsWithTheNicThatMayHaveTheAddress() throws RdmaException {
    DeviceOptions nic = ANY.withProviders("nic");
    try (Device lacking =
            Rdma.deviceFor(SERVER, nic.withSetting("nic.listen", "ADDRESS_UNAVAILABLE"));
        Device down = Rdma.deviceFor(SERVER, nic.withSetting("nic.listen", "DEVICE_ERROR"))) {
      assertThat(Failure.of(() -> Rdma.listener(SERVER).on(lacking, down).listen()).reason())
          .isEqualTo(Reason.DEVICE_ERROR);
      assertThat(Failure.of(() -> Rdma.listener(SERVER).on(down, lacking).listen()).reason())
          .isEqualTo(Reason.DEVICE_ERROR);
    }
  }

  @Test
  void inASearchOfPortsTheFirstDeviceDecides() throws RdmaException {
    int last = SERVER.getPort() + 20;
    DeviceOptions later = ANY.withSetting("nic.listen", "ADDRESS_IN_USE");
    try (Listener listener = Rdma.listener(SERVER).devices(later).lastPort(last).listen()) {
      assertThat(listener.address()).isEqualTo(SERVER);
      assertThat(listener.devices()).hasSize(1);
    }

    DeviceOptions first = ANY.withSetting("software.listen", "ADDRESS_IN_USE");
    RdmaException failure =
        Failure.of(() -> Rdma.listener(SERVER).devices(first).lastPort(last).listen());
    assertThat(failure.reason()).isEqualTo(Reason.ADDRESS_IN_USE);
    assertThat(failure).hasMessageContaining(" to " + last + " are all in use");
    assertThat(details(failure)).contains("software0: ");
  }

  @Test
  void takingARequestThatNeverComesTimesOut() throws RdmaException {
    try (Listener listener = Rdma.listen(SERVER)) {
      RdmaException failure = Failure.of(() -> listener.take(Duration.ofMillis(1)));
      assertThat(failure.reason()).isEqualTo(Reason.TIMED_OUT);
      assertThat(failure).hasMessageContaining(listener.toString());
    }
  }

  private Connection connect(DeviceOptions options) throws RdmaException, InterruptedException {
    return Rdma.connect(
        SERVER,
        options,
        TIMEOUT,
        (device, share) -> {
          tried.add(device);
          shares.add(share);
          return device.defaultDomain().queuePair().depth(4).build().connect(SERVER, share);
        });
  }

  private static void assertNicIsChosen(DeviceOptions options, String why) throws RdmaException {
    try (Device device = Rdma.deviceFor(SERVER, options)) {
      assertThat(device.info().name()).isEqualTo("nic0");
      assertThat(device.choice().passedOver()).last().isEqualTo("software0: " + why);
    }
  }

  private static String details(RdmaException failure) {
    return List.of(failure.getSuppressed()).toString();
  }
}
