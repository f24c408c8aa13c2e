package io.verbs4j.cli.selftest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.verbs4j.Transport;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ChoiceTest {
  /** Kept for documentation, so no host has it. It is only bound, which sends nothing. */
  private static final InetAddress FOREIGN = InetAddress.ofLiteral("203.0.113.9");

  @Test
  void aNicThatIsNotListedFailsARunThatNamesNoDevice(@TempDir Path devices) throws IOException {
    Files.createDirectory(devices.resolve("unlisted_0"));
    Choice any = new Choice(List.of(), null, null, null, Transport.SHARED_MEMORY);
    Choice named = new Choice(List.of("shm"), null, null, null, null);

    assertThatIOException()
        .isThrownBy(() -> any.resolve(devices))
        .withMessageStartingWith("Linux has unlisted_0, which ibverbs does not list");
    assertThat(named.resolve(devices).title()).isEqualTo("shm0 (software)");
  }

  @Test
  void aDeviceThatCannotListenStillHasItsFacts() {
    Choice choice = new Choice(List.of("iwarp"), null, FOREIGN, null, null);

    assertThatExceptionOfType(Unusable.class)
        .isThrownBy(choice::resolve)
        .withMessageNotContaining("give --address")
        .satisfies(
            e -> assertThat(e.facts()).containsEntry("device", "iwarp0").containsKey("limits"));
  }

  @Test
  void oneActivePortIsEnough() {
    Port down = new Port(1, false, 1024);

    assertThat(Port.allDown(List.of(down))).isTrue();
    assertThat(Port.allDown(List.of(down, new Port(2, true, 1024)))).isFalse();
    assertThat(Port.allDown(List.of())).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"127.0.0.1, true", "::1, true", "127.0.0.2, false", "203.0.113.9, false"})
  void twoEndsOfRoceShareOnlyTheUsualLoopback(String address, boolean shared) {
    InetAddress local = InetAddress.ofLiteral(address);
    Target target = new Target("roce", "roce0", Transport.ROCE, false, local, Map.of());

    assertThat(target.servesBothEnds()).isEqualTo(shared);
  }
}
