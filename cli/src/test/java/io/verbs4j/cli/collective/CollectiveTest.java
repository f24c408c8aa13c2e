package io.verbs4j.cli.collective;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.verbs4j.cli.Commands;
import io.verbs4j.cli.Run;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CollectiveTest {
  private final Commands verbs4j = new Commands();

  @AfterEach
  void endCommands() throws InterruptedException {
    verbs4j.close();
  }

  @ParameterizedTest
  @CsvSource({
    "alltoallv, '', software",
    "allreduce, --offload --type bfloat16 --reduction avg, aggregation"
  })
  void itStartsTheRanksAndSaysWhatCarriedThem(String operation, String flag, String carrier)
      throws Exception {
    Run run =
        verbs4j.start(
            "collective "
                + operation
                + " --ranks 2 --size 100k --verify --json --warmup 0 --duration 50ms "
                + flag);

    assertThat(run.succeeds().out()).hasSize(1);
    JsonNode result = new ObjectMapper().readTree(run.out().getFirst());
    assertThat(List.of("operation", "ranks", "size", "carried_by"))
        .map(field -> result.get(field).asText())
        .containsExactly(operation, "2", "102400", carrier);
    assertThat(result.get("mean_us").asDouble()).isPositive();
  }

  @Test
  void aRankThatIsKilledEndsTheRunAndAllItsProcesses() throws Exception {
    Run run = verbs4j.spawn("collective barrier --ranks 2 --duration 30s");
    long deadline = System.nanoTime() + Run.PATIENCE.toNanos();
    List<ProcessHandle> ranks;
    do {
      Thread.sleep(20);
      ranks = run.process().children().toList();
    } while (ranks.size() < 2 && System.nanoTime() - deadline < 0);

    ranks.getFirst().destroyForcibly();

    assertThat(run.complaint()).containsPattern("rank [01] ");
    assertThat(ranks).noneMatch(ProcessHandle::isAlive);
  }

  @ParameterizedTest
  @CsvSource({
    "collective sum --ranks 2, 'sum'",
    "collective gather --ranks 2 --reduction max, does not apply",
    "collective scan --ranks 2 --reduction MinLoc --type double, pairs of double",
    "collective scan --ranks 2 --reduction median, 'median'",
    "collective barrier --ranks 0, --ranks",
    "collective barrier, without --ranks",
    "collective barrier --offload, VERBS4J_AGGREGATORS",
    "collective reduce --ranks 2 --size 6 --type float, whole number",
    "collective all-to-all --ranks 256 --size 1GiB, memory",
    "aggregator --max-jobs 0, --max-jobs",
    "aggregator --bind 127.0.0.1:0 --types quad, quad"
  })
  void badInputIsNamed(String line, String culprit) throws Exception {
    assertThat(verbs4j.start(line).complaint()).contains(culprit);
  }
}
