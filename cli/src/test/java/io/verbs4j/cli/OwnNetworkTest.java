package io.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.harness.Network;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Default ports, wildcard addresses and missing routes, in a namespace that has only loopback. */
class OwnNetworkTest {
  @AutoClose final Commands verbs4j = new Commands();
  @AutoClose private Network network;

  @BeforeEach
  void makeNamespace() throws IOException {
    network = new Network();
  }

  @Test
  @Tag("RPING-1")
  @Tag("CMAT-1")
  @Tag("UDAD-1")
  void serversListenOnEveryAddressAtRdmaCoresPorts() throws Exception {
    Run rping = run("rping -s -d");
    Run ucmatose = run("ucmatose");
    Run udaddy = run("udaddy");
    assertThat(rping.port()).isEqualTo(7174);
    ucmatose.awaitLine("cmatose: starting server"::equals);
    udaddy.awaitLine("udaddy: starting server"::equals);

    List<Run> clients =
        List.of(
            run("rping -c -a 127.0.0.1 -C 1"),
            run("ucmatose -s 127.0.0.2 -p 7471"),
            run("udaddy -s localhost --port 7174"));

    for (Run client : clients) {
      client.succeeds();
    }
    for (Run server : List.of(rping, ucmatose, udaddy)) {
      server.succeeds();
    }
  }

  @Test
  @Tag("F-15")
  void theCommandsWorkOnAHostWithOnlyIpv6() throws Exception {
    network.run("ip address del 127.0.0.1/8 dev lo");
    Run rping = run("rping -s -d");
    Run perf = run("perf send-lat --duration 50ms");
    rping.port();

    assertThat(run("rping -c -a ::1 -C 2 -v -V").succeeds().out()).hasSize(2);
    rping.succeeds();
    assertThat(perf.succeeds().out()).anyMatch(line -> line.contains("server [::1]:"));
  }

  @Test
  void anAddressWithNoRouteIsNamed() throws Exception {
    Run perf = run("perf send-lat --connect 192.0.2.1");
    Run query = run("query 192.0.2.1");
    Run server = run("perf --server --bind 192.0.2.1");

    assertThat(perf.complaint()).contains("192.0.2.1:18515");
    assertThat(query.complaint()).contains("192.0.2.1");
    assertThat(server.complaint()).contains("192.0.2.1");
  }

  private Run run(String line) throws IOException {
    return verbs4j.spawn(network.prefix(), line);
  }
}
