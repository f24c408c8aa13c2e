package io.verbs4j.benchmarks.rows;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.verbs4j.benchmarks.conductor.BenchContext;
import io.verbs4j.benchmarks.conductor.Launch;
import io.verbs4j.benchmarks.conductor.ProcessGroup;
import io.verbs4j.benchmarks.conductor.Round;
import io.verbs4j.benchmarks.conductor.Round.Placement;
import io.verbs4j.benchmarks.report.Relation;
import io.verbs4j.benchmarks.report.Tables;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The RDMA shuffle against Spark's own. Two clusters do not fit, so each run has a new one. */
final class Spark implements Row {
  private static final Duration PATIENCE = Duration.ofMinutes(15);
  private static final String OWN = "Spark's own";
  private static final String CPU = ", CPU in fetching";
  private static final String JOB = ", job time";
  private static final String LOCAL = ", local files read directly";

  private record Trial(String provider, boolean readsLocalFiles) {
    String name() {
      return (provider.equals("spark") ? OWN : provider) + (readsLocalFiles ? LOCAL : "");
    }
  }

  private static final List<Trial> TRIALS =
      List.of(
          new Trial("shm", false),
          new Trial("iwarp", false),
          new Trial("spark", false),
          new Trial("shm", true),
          new Trial("spark", true));
  private static final List<Relation> RELATIONS =
      List.of(
          new Relation("shm" + CPU, OWN + CPU, false, 0.5),
          new Relation("iwarp" + CPU, OWN + CPU, false, Relation.NO_TARGET),
          new Relation("shm" + JOB, OWN + JOB, false, 1),
          new Relation("iwarp" + JOB, OWN + JOB, false, 1.1),
          new Relation("shm" + LOCAL + JOB, OWN + LOCAL + JOB, false, Relation.NO_TARGET));

  @Override
  public String name() {
    return "spark";
  }

  @Override
  public String title() {
    return "A shuffle of 2 GiB";
  }

  @Override
  public boolean byDefault() {
    return false;
  }

  @Override
  public Outcome run(BenchContext context, Options options)
      throws IOException, InterruptedException {
    List<Round> rounds = new ArrayList<>();
    while (rounds.size() < Objects.requireNonNullElse(options.launches(), 3)) {
      Map<String, Double> times = new HashMap<>();
      for (Trial trial : rounds.size() % 2 == 0 ? TRIALS : TRIALS.reversed()) {
        JsonNode figures = shuffle(context, trial, 2);
        times.put(trial.name() + CPU, 1e6 * figures.required("fetch_cpu_ms").asDouble());
        times.put(trial.name() + JOB, 1e6 * figures.required("job_ms").asDouble());
      }
      rounds.add(new Round(0, 0, Placement.ANY, Double.NaN, times, Map.of()));
    }
    List<String> names = new ArrayList<>();
    RELATIONS.forEach(relation -> names.addAll(List.of(relation.ours(), relation.peer())));
    Tables tables = new Tables(names.stream().distinct().toList(), RELATIONS);
    String memory =
        "An executor's peak memory on shm is %s MiB, and %s MiB in a shuffle of 20 GiB"
            .formatted(peakMemory(context, 2), peakMemory(context, 20));
    String report =
        "**%s** (`bin/bench %s`, %s rounds)\n\n%s\n%s.\n"
            .formatted(title(), name(), rounds.size(), tables.ofOneSize(rounds, 0, false), memory);
    return new Outcome(
        report, tables.forManual(title() + ". " + memory, rounds, 0, false), true, rounds, "");
  }

  private static long peakMemory(BenchContext context, int gib)
      throws IOException, InterruptedException {
    return shuffle(context, TRIALS.getFirst(), gib).required("executor_peak_mib").asLong();
  }

  private static JsonNode shuffle(BenchContext context, Trial trial, int gib)
      throws IOException, InterruptedException {
    String provider = trial.provider;
    List<String> command =
        List.of(
            "bin/example", "SparkTrial", "" + (gib << 10), provider, "" + trial.readsLocalFiles);
    try (Launch rig = new Launch(context)) {
      ProcessGroup group = rig.newCrew(PATIENCE);
      Process process = group.start(command, Map.of());
      JsonNode figures = new ObjectMapper().readTree(group.line(process, "{"));
      process.waitFor(PATIENCE);
      boolean usesRdma = !provider.equals("spark") && !trial.readsLocalFiles;
      if (usesRdma
          && figures.path(provider + "_bytes").asLong()
              < figures.required("remote_bytes").asLong()) {
        throw new IOException("not all remote blocks came over " + provider);
      }
      return figures;
    }
  }
}
