package io.verbs4j.cli.run;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.cli.Run;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the C programs of {@code src/test/c}. */
class CasesTest {
  @AutoClose final Host host = new Host();

  static List<String> processCases() throws IOException {
    return Host.casesOf("process");
  }

  @ParameterizedTest
  @ValueSource(strings = {"objects", "requests", "manager", "datagrams"})
  void cBehavesOnShm(String program) throws Exception {
    cBehavesOnTheNetwork("shm", program);
  }

  @Tag("long")
  @ParameterizedTest
  @CsvSource({
    "iwarp, objects",
    "iwarp, requests",
    "iwarp, manager",
    "roce, objects",
    "roce, requests",
    "roce, manager",
    "roce, datagrams"
  })
  void cBehavesOnTheNetwork(String provider, String program) throws Exception {
    passes(
        host.run("--provider " + provider + " -- " + Host.program(program)), Host.casesOf(program));
  }

  @ParameterizedTest
  @MethodSource("processCases")
  void theProgramKeepsItsProcess(String name) throws Exception {
    assertThat(host.run("-- " + Host.program("process") + " " + name).succeeds().out())
        .containsExactly("ok " + name);
  }

  @Tag("long")
  @ParameterizedTest
  @ValueSource(strings = {"iwarp", "roce"})
  void exitingAndCancellingAreSafeOnTheNetwork(String provider) throws Exception {
    for (String name :
        List.of(
            "threads_that_outlive_main_see_no_failure",
            "a_killed_peer_fails_requests_and_raises_no_signal",
            "a_wait_ends_on_a_signal_and_threads_can_be_cancelled")) {
      passes(
          host.run("--provider " + provider + " " + Host.program("process") + " " + name),
          List.of(name));
    }
  }

  /** A peer that had only vanished would be explained as lost. */
  @ParameterizedTest
  @ValueSource(strings = {"iwarp", "roce"})
  void anExitIsAnOrderlyDisconnect(String provider) throws Exception {
    String name = "what_has_completed_arrives_although_the_sender_exits_at_once";

    passes(
        host.run("--explain --provider " + provider + " " + Host.program("process") + " " + name),
        List.of(name));
  }

  @ParameterizedTest
  @CsvSource({
    "--fail-first --status ibv_wc_rem_access_err, the_first_request_is_refused",
    "--fail 100% --status=REMOTE_ACCESS_ERROR, the_first_request_is_refused",
    "--loss 1, every_try_is_lost",
    "--loss 0.05 --delay 0.1 --longest-delay 2ms --seed 7, all_arrives_in_the_end",
    "--strict, a_send_does_not_wait_for_its_receive",
    "--cut 1, the_connection_is_cut",
    "--remove-after 1.2s, a_listener_hears_that_its_device_has_gone",
    "--port-down-after 1s --port-up-after 1.1s --remove-after 1.2s, the_port_goes_down_and_up_and_the_device_away"
  })
  void flagsInjectFaults(String flags, String name) throws Exception {
    passes(host.run(flags + " -- " + Host.program("faults") + " " + name), List.of(name));
  }

  @Test
  void onRequestAFailureIsExplained() throws Exception {
    Run run =
        host.run("--explain -- " + Host.program("objects") + " an_illegal_move_changes_nothing");

    assertThat(run.succeeds().err())
        .containsExactly(
            "verbs4j: ibv_modify_qp: a queue pair cannot move from INIT to READY_TO_SEND");
  }

  @Test
  @Tag("long")
  void addressSanitizerFindsNothingToReport() throws Exception {
    passes(
        host.run("-- " + Host.program("requests", "-fsanitize=address")), Host.casesOf("requests"));
  }

  private static void passes(Run run, List<String> cases) throws InterruptedException {
    assertThat(run.succeeds().out())
        .isNotEmpty()
        .containsExactlyElementsOf(cases.stream().map("ok "::concat).toList());
    assertThat(run.err()).isEmpty();
  }
}
