package io.verbs4j.cli.selftest;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class SupervisorTest {
  private static final class Stuck implements EndJvm {
    int jobs;
    int kills;

    @Override
    public CompletableFuture<byte[]> submit(byte[] job) {
      jobs++;
      return new CompletableFuture<>();
    }

    @Override
    public void kill() {
      kills++;
    }
  }

  @Test
  void aDeviceOnWhichEverythingHangsEndsTheRunAtItsLimit() {
    Stuck a = new Stuck();
    Stuck b = new Stuck();
    List<Result> results = new ArrayList<>();
    Duration limit = Duration.ofSeconds(1);
    Supervisor supervisor = new Supervisor(a, b, limit, limit, results::add);

    for (String name : List.of("first", "second")) {
      supervisor.check(name, () -> supervisor.a().submit(new byte[0]).get());
    }

    assertThat(results)
        .map(result -> result.verdict() + " " + result.detail())
        .containsExactly(
            "FAILED hung: no result after 1 s",
            "FAILED not run: earlier checks used up the run's time");
    assertThat(a.jobs).isEqualTo(1);
    assertThat(b.kills).isPositive();
  }

  @Test
  void aLostServerFailsOneCheckAndTheRestAreCounted() {
    Stuck a = new Stuck();
    EndJvm lost =
        new EndJvm() {
          @Override
          public CompletableFuture<byte[]> submit(byte[] job) {
            return CompletableFuture.failedFuture(new IOException("is out of reach"));
          }

          @Override
          public void kill() {}

          @Override
          public boolean isLost() {
            return true;
          }
        };
    List<Result> results = new ArrayList<>();
    Duration limit = Duration.ofSeconds(20);
    Supervisor supervisor = new Supervisor(a, lost, limit, limit, results::add);

    supervisor.check("first", () -> supervisor.b().submit(new byte[0]).get());
    supervisor.check("second", () -> supervisor.a().submit(new byte[0]).get());

    assertThat(results).map(Result::detail).containsExactly("the JVM that listens is out of reach");
    assertThat(supervisor.notRun()).isOne();
    assertThat(a.jobs).isZero();
  }
}
