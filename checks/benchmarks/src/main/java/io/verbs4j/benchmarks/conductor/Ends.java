package io.verbs4j.benchmarks.conductor;

import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** The running processes of a {@link Program}. It learns how many operations fill a slice. */
final class Ends implements RunningContender {
  /** The untimed start of a slice, which wakes both ends and fills their caches. */
  private static final int COUNT_PER_LEAD = 8;

  private static final int FASTEST_GROWTH = 8;
  private static final int MOST_TIMED_SINGLY = 4000;
  private static final int LEAST_WARM_UP_PASSES = 8;
  private static final int HOT_OPERATIONS = 30_000;
  private static final int CALM_LOOKS_AT_SLOW_WORK = 3;
  private static final Duration GLANCE = Duration.ofNanos(200_000);
  private static final Duration LONGEST_UNREST = Duration.ofSeconds(1);
  private static final double BUSY_SHARE = 0.1;
  private static final Pattern SPACE = Pattern.compile(" ");

  private final ProcessGroup group;
  private final List<Process> clientFirst;
  private final String remark;
  private final Map<Integer, Integer> counts = new HashMap<>();
  private int passes;
  private long operations;

  Ends(ProcessGroup group, List<Process> clientFirst) throws IOException {
    this.group = group;
    this.clientFirst = clientFirst;
    remark = answer();
  }

  @Override
  public String remark() {
    return remark;
  }

  @Override
  public long compilerNanos() {
    return group.compilerNanos();
  }

  /** Goes on until the compilers stay nearly idle. */
  @Override
  public void warmUp(InterleavedRun match) throws IOException, InterruptedException {
    long deadline = System.nanoTime() + match.effort().longestWarmUp().toNanos();
    for (int calm = 0; !isWarm(calm) && deadline - System.nanoTime() > 0; ) {
      calm = looksCalm(match) ? calm + 1 : 0;
    }
  }

  /**
   * Slow work needs several quiet periods in a row, since one may be only the lull before the
   * optimising compiler starts.
   */
  private boolean isWarm(int calmLooks) {
    boolean hot = operations >= HOT_OPERATIONS || group.compilerNanos() == 0;
    return passes >= LEAST_WARM_UP_PASSES && calmLooks >= (hot ? 1 : CALM_LOOKS_AT_SLOW_WORK);
  }

  private boolean looksCalm(InterleavedRun match) throws IOException, InterruptedException {
    long start = System.nanoTime();
    long before = group.compilerNanos();
    do {
      for (int size : match.sizes()) {
        operations += counts.getOrDefault(size, 1);
        time(match.work(), size, match.effort().slice());
        if (match.hasTails()) {
          timeEach(size);
        }
      }
      passes++;
    } while (System.nanoTime() - start < match.effort().calm().toNanos());
    // A compiler's thread that ends takes its time out of the sum.
    long compiled = Math.abs(group.compilerNanos() - before);
    return compiled < BUSY_SHARE * (double) (System.nanoTime() - start);
  }

  @Override
  public double time(Work work, int size, Duration slice) throws IOException, InterruptedException {
    int count = counts.getOrDefault(size, 1);
    double each = Double.parseDouble(turn(work.name(), size, count, count)) / count;
    // One stall must not leave the next slice so short that its start and end dominate.
    long least = Math.max(1, count / 2);
    long most = Math.min((long) FASTEST_GROWTH * count, Integer.MAX_VALUE);
    counts.put(size, (int) Math.clamp((long) (slice.toNanos() / each), least, most));
    return work == Work.ECHO ? each / 2 : each;
  }

  @Override
  public double[] timeEach(int size) throws IOException, InterruptedException {
    int count = counts.getOrDefault(size, 1);
    String times = turn("EACH", size, count, Math.min(count, MOST_TIMED_SINGLY));
    return SPACE.splitAsStream(times).mapToDouble(time -> Long.parseLong(time) / 2.0).toArray();
  }

  private String turn(String work, int size, int usualCount, int count)
      throws IOException, InterruptedException {
    String order = work + " " + size + " " + Math.ceilDiv(usualCount, COUNT_PER_LEAD) + " " + count;
    for (Process end : clientFirst.reversed()) {
      group.order(end, order);
    }
    String answer = answer();
    // A compiler or collector that still runs would take a CPU in the next contender's slice.
    long deadline = System.nanoTime() + LONGEST_UNREST.toNanos();
    while (group.isBusy() && deadline - System.nanoTime() > 0) {
      Thread.sleep(GLANCE);
    }
    return answer;
  }

  /**
   * Reads the client's answer, which comes last, so that this process does not wake during a slice.
   */
  private String answer() throws IOException {
    String answer = group.answer(clientFirst.getFirst());
    for (Process server : clientFirst.subList(1, clientFirst.size())) {
      group.answer(server);
    }
    return answer;
  }
}
