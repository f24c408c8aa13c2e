package io.verbs4j.cli.selftest;

import com.fasterxml.jackson.databind.JsonNode;
import io.verbs4j.conformance.harness.Arrangement;
import io.verbs4j.conformance.harness.Checks;
import io.verbs4j.conformance.harness.Checks.Verdict;
import io.verbs4j.conformance.harness.Host;
import io.verbs4j.support.Text;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One run: finds the devices, runs the checks and the speed test, and reports. */
final class Selftest {
  /** As the limit of a job that the supervisor bounds. */
  private static final Duration SUPERVISED = Duration.ofDays(1);

  private final Choice choice;
  private final Checks checks;
  private final boolean runsSuite;
  private final boolean measuresSpeed;
  private final Report report;
  private final List<Result> held = new ArrayList<>();
  private boolean hostsShown;

  /** The words select checks, and none selects all. */
  Selftest(Choice choice, List<String> words, Report report) {
    this.choice = choice;
    this.report = report;
    checks = new Checks(words);
    for (String word : checks.unmatched()) {
      if (!word.equalsIgnoreCase(Speed.NAME)) {
        throw new IllegalArgumentException(
            "unknown check %s; try %s or %s"
                .formatted(
                    Text.quoted(word), String.join(", ", Checks.namesNear(word)), Speed.NAME));
      }
    }
    runsSuite = words.isEmpty() || !words.stream().allMatch(Speed.NAME::equalsIgnoreCase);
    measuresSpeed = words.isEmpty() || words.stream().anyMatch(Speed.NAME::equalsIgnoreCase);
  }

  /** Returns whether the device passed, between two processes of this host. */
  boolean runHere(int slowdown) {
    try (LocalJvm a = new LocalJvm();
        LocalJvm b = new LocalJvm()) {
      Supervisor supervisor = supervise(a, b, slowdown);
      Found here = new Found();
      supervisor.check(
          "open",
          () -> {
            here.machine = Machine.here();
            return here.find(supervisor.a(), choice);
          });
      if (here.target != null && !here.target.servesBothEnds()) {
        throw new IllegalArgumentException(
            "two ends of roce cannot share UDP port 4791 of one address; leave out --address, or use --server and --connect");
      }
      show(List.of("this host"), List.of(here));
      run(supervisor, here.target, here.target, slowdown);
      return report.finish(here.targets(), supervisor.notRun());
    }
  }

  /** Returns whether the devices of this host and a server passed together. */
  boolean runAgainst(InetSocketAddress server, String secret, int ownSlowdown) throws IOException {
    try (LocalJvm a = new LocalJvm()) {
      checkNames(a, ownSlowdown);
      return runAgainst(a, server, secret, ownSlowdown);
    }
  }

  /**
   * Checks the provider's and device's names first, since a server serves one run and a typo must
   * not use that up.
   */
  private void checkNames(LocalJvm end, int slowdown) {
    try {
      if (choice.namesAnything()) {
        choice.checkNamesAt(end, Supervisor.CHECK_LIMIT.multipliedBy(slowdown));
      }
    } catch (IllegalArgumentException mistake) {
      throw mistake;
    } catch (Exception | AssertionError e) {
      // A fault of the device belongs in the report, and "open" meets it again in a new JVM.
      end.kill();
    }
  }

  private boolean runAgainst(LocalJvm a, InetSocketAddress server, String secret, int ownSlowdown)
      throws IOException {
    try (RemoteJvm b = RemoteJvm.connect(server, secret, ownSlowdown)) {
      Supervisor supervisor = supervise(a, b, b.slowdown());
      Found here = new Found();
      Found there = new Found();
      supervisor.check(
          "open",
          () -> {
            here.machine = Machine.here();
            there.machine = (Machine) supervisor.b().call(Machine::here, SUPERVISED);
            Target ours = here.find(supervisor.a(), choice.inPair(b.ownAddress()));
            return there.find(supervisor.b(), b.choice(ours.transport()));
          });
      show(List.of("client", "server"), List.of(here, there));
      run(supervisor, here.target, there.target, b.slowdown());
      List<Target> tested =
          Stream.concat(here.targets().stream(), there.targets().stream()).toList();
      return report.finish(tested, supervisor.notRun());
    }
  }

  private Supervisor supervise(EndJvm a, EndJvm b, int slowdown) {
    return new Supervisor(
        a,
        b,
        Supervisor.CHECK_LIMIT.multipliedBy(slowdown),
        Supervisor.RUN_LIMIT.multipliedBy(slowdown),
        result -> {
          if (hostsShown) {
            report.add(result);
          } else {
            held.add(result);
          }
        });
  }

  private void show(List<String> roles, List<Found> hosts) {
    for (Found host : hosts) {
      if (host.mistake != null) {
        throw host.mistake;
      }
      if (host.machine != null) {
        report.hide(host.machine.identity());
      }
    }
    for (int i = 0; i < hosts.size(); i++) {
      report.host(roles.get(i), hosts.get(i).facts());
    }
    hostsShown = true;
    held.forEach(report::add);
  }

  private void run(Supervisor supervisor, @Nullable Target a, @Nullable Target b, int slowdown) {
    if (a != null && b != null) {
      Arrangement ends =
          Arrangement.of(
              a.place("a", slowdown), supervisor.a(), b.place("b", slowdown), supervisor.b());
      if (runsSuite && !checks.run(ends, supervisor)) {
        report.add(new Result("suite", Verdict.FAILED, Duration.ZERO, "it started no test"));
      }
      List<JsonNode> figures =
          measuresSpeed ? supervisor.check(Speed.NAME, () -> Speed.measure(ends)) : null;
      if (figures != null) {
        report.speed(figures);
      }
    }
  }

  /** As much of one host as could be found before a failure. */
  private static final class Found {
    @Nullable Machine machine;
    @Nullable Target target;
    Map<String, Object> device = Map.of();
    @Nullable IllegalArgumentException mistake;

    Target find(Host end, Choice choice) throws Exception {
      try {
        target = choice.resolveAt(end, SUPERVISED);
        device = target.facts();
        return target;
      } catch (Unusable e) {
        device = e.facts();
        throw e;
      } catch (IllegalArgumentException e) {
        mistake = e;
        throw e;
      }
    }

    List<Target> targets() {
      return target == null ? List.of() : List.of(target);
    }

    Map<String, Object> facts() {
      Map<String, Object> facts = new LinkedHashMap<>(machine == null ? Map.of() : machine.facts());
      facts.putAll(device);
      return facts;
    }
  }
}
