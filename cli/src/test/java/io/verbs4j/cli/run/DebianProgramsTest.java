package io.verbs4j.cli.run;

import static io.verbs4j.harness.Prerequisites.needsProgram;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.cli.Run;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The programs of rdma-core and perftest, as Debian ships them. */
class DebianProgramsTest {
  private static final String RPING = "ping data: rdma-ping-4";
  private static final String TRANSFERRED = "data transfers complete";

  @AutoClose final Host host = new Host();

  @Test
  void theDevicesAreListedAndDescribed() throws Exception {
    needsProgram("ibv_devinfo", "ibverbs-utils");
    List<String> listed = host.run("ibv_devices").succeeds().out();
    String described =
        String.join(" ", host.run("ibv_devinfo -v").succeeds().out()).replaceAll("\\s+", " ");

    assertThat(listed.subList(2, listed.size()))
        .map(line -> line.strip().split("\\s+", -1)[0])
        .containsExactly("shm0", "iwarp0", "roce0");
    assertThat(described)
        .containsSubsequence(
            "hca_id: shm0 transport: InfiniBand",
            "max_qp_wr: 32768",
            "max_mcast_grp: 0",
            "PORT_ACTIVE",
            "GID[ 0]: fd76:6572",
            "hca_id: iwarp0 transport: iWARP",
            "max_ah: 0",
            "PORT_ACTIVE",
            "hca_id: roce0 transport: InfiniBand",
            "max_mcast_grp: 65536",
            "PORT_ACTIVE",
            "link_layer: Ethernet",
            "GID[ 0]: ::ffff:127.",
            "RoCE v2")
        .doesNotContainIgnoringCase("invalid")
        .doesNotContainIgnoringCase("unknown");
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "iwarp", "roce"})
  void rpingInCTalksToRpingInJava(String provider) throws Exception {
    needsProgram("rping", "rdmacm-utils");
    String c = "exec verbs4j run --provider " + provider + " rping -a 127.0.0.1 -v ";
    String java = "exec verbs4j rping --provider " + provider + " -a 127.0.0.1 -v ";

    pair(c + "-s -p 7001", 7001, java + "-c -V -C 5 -p 7001", RPING);
    pair(java + "-s -p 7002", 7002, c + "-c -V -C 5 -p 7002", RPING);
  }

  @Tag("long")
  @ParameterizedTest
  @ValueSource(strings = {"shm", "iwarp", "roce"})
  void theConnectionManagersProgramsPass(String provider) throws Exception {
    needsProgram("rping", "rdmacm-utils");
    String run = under(provider);

    pair(run + "rping -s -v", 7174, run + "rping -c -a 127.0.0.1 -v -V -C 5", RPING);
    pair(
        run + "rping -s -v -q -p 7001", 7001, run + "rping -c -a ::1 -v -V -C 5 -q -p 7001", RPING);
    pair(
        run + "ucmatose -c 3 -m -p 7002",
        7002,
        run + "ucmatose -c 3 -m -p 7002 -s 127.0.0.1",
        TRANSFERRED);
    // Both ends name one address, which on roce only one process can have.
    pair(
        run + "rping -s -v -a 127.0.0.2 -p 7003",
        7003,
        run + "rping -c -v -C 5 -I 127.0.0.2 -a 127.0.0.2 -p 7003",
        RPING);
    pair(run + "rdma_server", 7471, run + "rdma_client", "end 0");
    if (!provider.equals("iwarp")) {
      pair(run + "udaddy -c 2", 7174, run + "udaddy -c 2 -s 127.0.0.1", TRANSFERRED);
    }
  }

  static Stream<String> perftests() {
    Stream<String> managed =
        Stream.of("shm", "iwarp", "roce")
            .flatMap(provider ->
                Stream.of("send_lat", "send_bw", "write_lat", "write_bw", "read_lat", "read_bw")
                    .map(test -> provider + " ib_" + test + " -R"));
    return Stream.concat(managed, Stream.of("shm ib_atomic_lat", "roce ib_atomic_lat"));
  }

  @Tag("long")
  @ParameterizedTest
  @MethodSource("perftests")
  void perftestPasses(String providerAndProgram) throws Exception {
    needsProgram("ib_send_lat", "perftest");
    String line = under(providerAndProgram) + "-F -n 200";

    assertThat(pair(line, 18515, line + " 127.0.0.1", "remote address").out())
        .anyMatch(result -> result.matches(" \\d+\\s+200\\s.*"));
  }

  static Stream<String> pingPongs() {
    return Stream.of("shm", "roce")
        .flatMap(provider ->
            Stream.of("rc", "uc", "ud", "srq")
                .flatMap(type ->
                    Stream.of("", " -e")
                        .map(events -> provider + " ibv_" + type + "_pingpong" + events)));
  }

  @Tag("long")
  @ParameterizedTest
  @MethodSource("pingPongs")
  void pingPongPasses(String providerAndProgram) throws Exception {
    needsProgram("ibv_rc_pingpong", "ibverbs-utils");
    String line = under(providerAndProgram) + "-g 0 -n 200";

    pair(line, 18515, line + " 127.0.0.1", "200 iters in");
  }

  private static String under(String provider) {
    return "exec verbs4j run --provider " + provider + " ";
  }

  /** Both ends must succeed, and print the proof. Returns the client. */
  private Run pair(String serverLine, int port, String clientLine, String proof) throws Exception {
    Run server = host.shell(serverLine);
    host.awaitPort(server, port);
    Run client = host.shell(clientLine);

    assertThat(client.succeeds().out()).anyMatch(line -> line.contains(proof));
    assertThat(server.succeeds().out()).anyMatch(line -> line.contains(proof));
    return client;
  }
}
