package io.verbs4j.cli.timing;

import com.sun.management.OperatingSystemMXBean;
import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;

/** Runs a workload for a time. It reads the clock between chunks of work, not for each message. */
public final class Meter {
  private static final ThreadMXBean THREADS =
      ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
  private static final OperatingSystemMXBean SYSTEM =
      ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
  private static final int SLICES_IN_A_LOOK = 10;
  private static final long STEADY_LOOKS = 2;
  private static final double STALLED_SHARE = 0.2;
  private static final double BUSY_SHARE = 0.12;
  private static final long CHUNK_NANOS = 100_000;
  private static final int LARGEST_CHUNK = 4096;

  private final int size;
  private final int messagesPerOperation;
  private final Workload workload;

  /** An operation of a ping-pong is two messages, and any other is one. */
  public Meter(Workload workload, int size, int messagesPerOperation) {
    this.size = size;
    this.messagesPerOperation = messagesPerOperation;
    this.workload = workload;
  }

  /**
   * Runs until it has been steady for the first time given, but no longer than the second. Returns
   * how long that took.
   */
  public Duration warmUp(Duration steady, Duration most) throws IOException, InterruptedException {
    long start = System.nanoTime();
    Duration slice = steady.dividedBy(STEADY_LOOKS * SLICES_IN_A_LOOK);
    int looks = 0;
    while (looks < STEADY_LOOKS && System.nanoTime() - start < most.toNanos()) {
      looks = looksSteady(slice, start + most.toNanos()) ? looks + 1 : 0;
    }
    return Duration.ofNanos(System.nanoTime() - start);
  }

  /**
   * Whether both JVMs have finished compiling. This JVM's compiler shows in the CPU time of other
   * threads. The server's shows only as stalls, which lift a mean above its median. Slices are
   * short, so that both compilers also see how a measurement begins and ends.
   */
  private boolean looksSteady(Duration slice, long deadline)
      throws IOException, InterruptedException {
    long start = System.nanoTime();
    long othersBefore = nanosOfOtherThreads();
    double stalled = 0;
    for (int i = 0; i < SLICES_IN_A_LOOK && deadline - System.nanoTime() > 0; i++) {
      Result result = measure(slice);
      if (result.samples() != null) {
        stalled += result.nanos() * (1 - result.percentileMicros(50) / result.meanMicros());
      }
    }
    double nanos = (double) (System.nanoTime() - start);
    return stalled < STALLED_SHARE * nanos
        && nanosOfOtherThreads() - othersBefore < BUSY_SHARE * nanos;
  }

  // The JVM's own compiler time leaves out a method until it is compiled, which can take a second.
  private static long nanosOfOtherThreads() {
    return SYSTEM.getProcessCpuTime() - THREADS.getCurrentThreadCpuTime();
  }

  /** Runs for at least this long, and until all that was started has arrived. */
  public Result measure(Duration time) throws IOException, InterruptedException {
    long wanted = time.toNanos();
    workload.begin();
    long allocatedBefore = THREADS.getTotalThreadAllocatedBytes();
    long start = System.nanoTime();
    long now = start;
    long operations = 0;
    int chunk = 1;
    do {
      long chunkStart = now;
      operations += workload.run(chunk);
      now = System.nanoTime();
      chunk =
          now - chunkStart < CHUNK_NANOS
              ? Math.min(2 * chunk, LARGEST_CHUNK)
              : Math.max(chunk / 2, 1);
    } while (now - start < wanted);
    workload.settle();
    long nanos = System.nanoTime() - start;
    long allocated = THREADS.getTotalThreadAllocatedBytes() - allocatedBefore;
    return new Result(size, messagesPerOperation, operations, nanos, allocated, workload.samples());
  }
}
