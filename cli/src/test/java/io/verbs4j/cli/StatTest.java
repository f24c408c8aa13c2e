package io.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Rdma;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class StatTest {
  @AutoClose final Commands verbs4j = new Commands();

  @Test
  void showsTheCountersOfAnotherProcessUntilItEnds() throws Exception {
    Run server = verbs4j.spawn("rping -s -P -a 127.0.0.1 -p 0 --provider shm");
    verbs4j.start("rping -c -a 127.0.0.1 -C 5 --provider shm -p " + server.port()).succeeds();
    long pid = server.process().pid();

    List<JsonNode> devices = new ArrayList<>();
    for (String line : verbs4j.start("stat --json --count 1 " + pid).succeeds().out()) {
      devices.add(new ObjectMapper().readTree(line));
    }
    // Each ping has the server receive twice.
    assertThat(devices)
        .singleElement()
        .satisfies(device -> {
          assertThat(device.at("/counters/receives_completed").asLong()).isEqualTo(10);
          assertThat(device.at("/counters/connections_established").asLong()).isOne();
        });

    Run live = verbs4j.start("stat " + pid);
    live.awaitLine(line -> line.matches("shm.* all +receives_completed +10 +0"));
    server.kill();
    assertThat(live.succeeds().err()).singleElement().asString().contains("has ended");
  }

  @Test
  void showsEachQueuePairsPeerAndTheTotalsOfTheProcess() throws Exception {
    Run server = verbs4j.spawn("rping -s -P -a 127.0.0.1 -p 0 --provider iwarp");
    InetSocketAddress address = server.address();
    try (Device device = Rdma.open(DeviceOptions.DEFAULT.withProviders("iwarp"))) {
      Connection idle = device.defaultDomain().queuePair().build().connect(address, Run.PATIENCE);
      String peer = "127.0.0.1:" + idle.route().source().getPort();
      String stat = "stat --queue-pairs --totals --count 1 " + server.process().pid();

      Run text = verbs4j.start(stat);
      Run json = verbs4j.start(stat + " --json");

      assertThat(text.succeeds().out())
          .anyMatch(line -> line.matches("iwarp0#1 +[0-9]+ +requests_completed +0 +" + peer))
          .anyMatch(line -> line.matches("iwarp +all +open_devices +1 *"));
      assertThat(json.succeeds().out())
          .anyMatch(line -> line.contains("\"peer\":\"" + peer + "\""))
          .anyMatch(
              line -> line.contains("\"provider\":\"iwarp\"") && line.contains("\"fallbacks\":0"));
    }
  }

  @Test
  void aProcessThatIsNoJvmIsRefusedAndLeftRunning() throws Exception {
    Process sleeper = new ProcessBuilder("sleep", "60").start();
    try {
      assertThat(verbs4j.start("stat " + sleeper.pid()).complaint()).contains("not a JVM");
      assertThat(sleeper.isAlive()).isTrue();
    } finally {
      sleeper.destroyForcibly().waitFor();
    }
    assertThat(verbs4j.start("stat " + sleeper.pid()).complaint()).contains("no process");
  }
}
