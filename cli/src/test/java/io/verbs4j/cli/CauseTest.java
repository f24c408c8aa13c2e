package io.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.harness.Network;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A command that cannot connect gives the cause in one short line. */
class CauseTest {
  @AutoClose final Commands verbs4j = new Commands();

  @Test
  void nothingListens() throws Exception {
    try (Network here = new Network();
        Network _ = here.neighbour("10.9.0.1", "10.9.0.2")) {
      Run perf = verbs4j.spawn(here.prefix(), "perf --connect 10.9.0.2");
      Run rping = verbs4j.spawn(here.prefix(), "rping -c -a 127.0.0.1 --verbose");

      assertThat(perf.complaint())
          .isEqualTo("verbs4j perf: nothing listens at 10.9.0.2:18515; start the server first");
      assertThat(rping.status()).isNotZero();
      assertThat(rping.err())
          .contains("verbs4j rping: nothing listens at 127.0.0.1:7174; start the server first")
          .anyMatch(line -> line.startsWith("  shm0: "))
          .anyMatch(line -> line.startsWith("  ibverbs: "));
    }
  }

  @Test
  void natIsInTheWayOfRoce() throws Exception {
    try (Network here = new Network();
        Network there = here.neighbour("10.9.0.1", "10.9.0.2")) {
      here.run("ip address add 10.9.0.7/24 dev link0");
      here.nft(
          "add table ip nat; add chain ip nat out { type nat hook postrouting priority 100; };"
              + " add rule ip nat out udp dport 4791 snat to 10.9.0.7");
      verbs4j.spawn(there.prefix(), "perf --server --bind 10.9.0.2 --provider roce").port();

      assertThat(
              verbs4j.spawn(here.prefix(), "perf --connect 10.9.0.2 --provider roce").complaint())
          .startsWith("verbs4j perf: NAT rewrites the packets to 10.9.0.2:18515")
          .hasSizeLessThan(200);
    }
  }

  @Test
  void noRoceDeviceAnswers() throws Exception {
    try (Network here = new Network();
        Network _ = here.neighbour("10.9.0.1", "10.9.0.2")) {
      List<String> impatient = new ArrayList<>(here.prefix());
      impatient.addAll(List.of("env", "JDK_JAVA_OPTIONS=-Dverbs4j.patience=1s"));

      Run rping = verbs4j.spawn(impatient, "rping -c -a 10.9.0.2 --provider roce");

      assertThat(rping.status()).isNotZero();
      assertThat(rping.err().getLast())
          .startsWith("verbs4j rping: nothing answers RoCE at 10.9.0.2:7174")
          .hasSizeLessThan(200);
    }
  }
}
