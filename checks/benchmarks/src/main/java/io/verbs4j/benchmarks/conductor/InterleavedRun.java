package io.verbs4j.benchmarks.conductor;

import io.verbs4j.benchmarks.conductor.Contender.Unavailable;
import io.verbs4j.benchmarks.conductor.Round.Placement;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Contenders that are all alive at once and take short turns, in a new order in each round. Two
 * times from one round therefore saw the same machine.
 *
 * @param ruler if present, a cache line that is timed before and after each round
 */
public record InterleavedRun(
    List<Contender> contenders,
    Work work,
    List<Integer> sizes,
    Effort effort,
    @Nullable Contender ruler) {
  private static final Duration RULER_SLICE = Duration.ofNanos(500_000);
  private static final int RULER_WARM_UPS = 8;
  private static final int ROUNDS_PER_TAIL = 3;
  private static final int CALMS_PER_LOOK = 3;
  private static final double BUSY_SHARE = 0.03;

  /**
   * What a match found.
   *
   * @param remarks what contenders had to add, by their names
   * @param absences why contenders did not run, by their names
   */
  public record Result(
      List<Round> rounds, Map<String, String> remarks, Map<String, String> absences) {}

  /** Whether some rounds also time each message, in slices of their own. */
  public boolean hasTails() {
    return work == Work.ECHO && sizes.size() == 1;
  }

  /** Plays every launch. */
  public Result play(BenchContext context) throws IOException, InterruptedException {
    Result result = new Result(new ArrayList<>(), new LinkedHashMap<>(), new LinkedHashMap<>());
    for (int launch = 0; launch < effort.launches(); launch++) {
      try (Launch rig = new Launch(context)) {
        Map<String, RunningContender> players = start(rig, result);
        rehearse(players);
        RunningContender line = ruler == null ? null : startRuler(ruler, rig);
        for (int number = 0; number < effort.rounds(); number++) {
          result.rounds().addAll(playRound(launch, number, players, line));
        }
      }
    }
    return result;
  }

  private Map<String, RunningContender> start(Launch rig, Result result)
      throws IOException, InterruptedException {
    Map<String, RunningContender> players = new LinkedHashMap<>();
    for (Contender contender : contenders) {
      try {
        RunningContender player = contender.starter().start(rig, Collections.max(sizes));
        player.warmUp(this);
        players.put(contender.name(), player);
        if (!player.remark().isEmpty()) {
          result.remarks().put(contender.name(), player.remark());
        }
      } catch (Unavailable e) {
        result.absences().put(contender.name(), String.valueOf(e.getMessage()));
      } catch (IOException e) {
        throw blame(contender.name(), e);
      }
    }
    return players;
  }

  private static RunningContender startRuler(Contender ruler, Launch rig)
      throws IOException, InterruptedException {
    RunningContender line = ruler.starter().start(rig, Long.BYTES);
    for (int i = 0; i < RULER_WARM_UPS; i++) {
      crossing(line);
    }
    return line;
  }

  /**
   * Runs untimed rounds until the compilers are quiet. A contender that warmed up alone has never
   * paused between slices, and the code that it runs on waking makes the JIT recompile.
   */
  private void rehearse(Map<String, RunningContender> players)
      throws IOException, InterruptedException {
    long deadline = System.nanoTime() + effort.longestWarmUp().toNanos();
    long compiled = compilerNanos(players);
    boolean calm = compiled == 0;
    for (int number = 0; !calm && deadline - System.nanoTime() > 0; ) {
      long start = System.nanoTime();
      do {
        playRound(0, number++, players, null);
      } while (System.nanoTime() - start < CALMS_PER_LOOK * effort.calm().toNanos());
      long before = compiled;
      compiled = compilerNanos(players);
      calm = Math.abs(compiled - before) < BUSY_SHARE * (double) (System.nanoTime() - start);
    }
  }

  private static long compilerNanos(Map<String, RunningContender> players) {
    return players.values().stream().mapToLong(RunningContender::compilerNanos).sum();
  }

  /** Gives a round for each size. */
  private List<Round> playRound(
      int launch,
      int number,
      Map<String, RunningContender> players,
      @Nullable RunningContender line)
      throws IOException, InterruptedException {
    List<Round> rounds = new ArrayList<>();
    List<Map.Entry<String, RunningContender>> order = new ArrayList<>(players.entrySet());
    double before = crossing(line);
    for (int size : sizes) {
      Collections.shuffle(order);
      Map<String, Double> times = new LinkedHashMap<>();
      Map<String, double[]> tails = new LinkedHashMap<>();
      for (Map.Entry<String, RunningContender> next : order) {
        try {
          times.put(next.getKey(), next.getValue().time(work, size, effort.slice()));
          if (hasTails() && number % ROUNDS_PER_TAIL == 0) {
            tails.put(next.getKey(), next.getValue().timeEach(size));
          }
        } catch (IOException e) {
          throw blame(next.getKey(), e);
        }
      }
      double after = crossing(line);
      Placement placement = line == null ? Placement.ANY : Placement.of(before, after);
      rounds.add(new Round(launch, size, placement, after, times, tails));
      before = after;
    }
    return rounds;
  }

  private static double crossing(@Nullable RunningContender line)
      throws IOException, InterruptedException {
    return line == null ? Double.NaN : line.time(Work.ECHO, Long.BYTES, RULER_SLICE);
  }

  private static IOException blame(String contender, IOException failure) {
    return new IOException(contender + ": " + failure.getMessage(), failure);
  }
}
