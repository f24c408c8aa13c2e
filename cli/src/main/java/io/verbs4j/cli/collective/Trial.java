package io.verbs4j.cli.collective;

import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.Data;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Group;
import java.lang.foreign.MemorySegment;
import java.time.Duration;

/**
 * One rank's part in a measurement. Operations run back to back in batches, and a batch takes as
 * long as its slowest rank. Filling, checking and agreeing on that time happen between batches.
 */
final class Trial {
  private static final long BATCH_NANOS = 10_000_000;

  /** The operations that were timed, and how long they took. */
  record Timing(long operations, long nanos) {
    double meanMicros() {
      return nanos / 1e3 / operations;
    }
  }

  private final Group group;
  private final Task task;
  private final Vectors vectors;
  private final boolean verify;
  private int batch = 1;
  private int round;

  Trial(Group group, Task task, Vectors vectors, boolean verify) {
    this.group = group;
    this.task = task;
    this.vectors = vectors;
    this.verify = verify;
    vectors.prepare(round);
  }

  /** Runs batches for about this long, and at least one. */
  Timing run(Duration time) throws CollectiveException, InterruptedException {
    long start = System.nanoTime();
    long operations = 0;
    long nanos = 0;
    while (true) {
      if (verify) {
        vectors.prepare(++round);
      }
      group.barrier();
      long took = timeBatch();
      long wrong = verify ? vectors.firstWrong(round) : -1;
      long[] greatest = {
        took, System.nanoTime() - start, wrong < 0 ? -1 : wrong * group.size() + group.rank()
      };
      agree(greatest);
      if (greatest[2] >= 0) {
        throw new CommandFailure(
            "rank %s got a wrong result at element %s"
                .formatted(greatest[2] % group.size(), greatest[2] / group.size()));
      }
      operations += batch;
      nanos += greatest[0];
      batch = greatest[0] < BATCH_NANOS ? 2 * batch : batch;
      if (greatest[1] >= time.toNanos()) {
        return new Timing(operations, nanos);
      }
    }
  }

  private long timeBatch() throws CollectiveException, InterruptedException {
    long start = System.nanoTime();
    for (int i = 0; i < batch; i++) {
      runOnce(vectors.input, vectors.output);
    }
    return System.nanoTime() - start;
  }

  private void runOnce(Data input, Data output) throws CollectiveException, InterruptedException {
    Collective collective = task.workload().collective;
    if (collective != null) {
      group.run(collective, input, output, task.reduction(), Task.ROOT);
      return;
    }
    int rank = group.rank();
    int next = (rank + 1) % group.size();
    int previous = Math.floorMod(rank - 1, group.size());
    if (task.workload() == Workload.SPLIT) {
      try (Group reversed = group.split(0, -rank)) {
        output.segment().copyFrom(input.segment());
        reversed.broadcast(output, 0);
      }
    } else if (task.workload() == Workload.SENDRECV || next == rank) {
      group.sendReceive(input, next, 0, output, previous, 0);
    } else if (rank == 0) {
      group.send(input, next, 0);
      group.receive(output, previous, 0);
    } else {
      group.receive(output, previous, 0);
      group.send(input, next, 0);
    }
  }

  /**
   * Agrees on the greatest values with a gather, so that a faulty reduction cannot hide its own
   * error.
   */
  private void agree(long[] greatest) throws CollectiveException, InterruptedException {
    long[] all = new long[greatest.length * group.size()];
    group.allgather(MemorySegment.ofArray(greatest), MemorySegment.ofArray(all), DataType.INT64);
    for (int i = 0; i < all.length; i++) {
      greatest[i % greatest.length] = Math.max(greatest[i % greatest.length], all[i]);
    }
  }
}
