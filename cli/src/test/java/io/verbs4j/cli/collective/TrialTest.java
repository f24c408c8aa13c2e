package io.verbs4j.cli.collective;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Group;
import io.verbs4j.fabric.GroupOptions;
import io.verbs4j.fabric.Job;
import io.verbs4j.fabric.Reduction;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Exchanger;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

class TrialTest {
  private final Exchanger<String> cards = new Exchanger<>();

  @Test
  void everyOperationAndTypeVerifiesAndAWrongSumFailsEveryRank() throws Exception {
    try (ExecutorService threads = Executors.newFixedThreadPool(2)) {
      for (Future<String> complaint : threads.invokeAll(List.of(rank(0), rank(1)))) {
        assertThat(complaint.get()).startsWith("rank 0 got a wrong result at element");
      }
    }
  }

  @Test
  void oneWrongBitIsFound() {
    Task task = new Task(Workload.ALLREDUCE, DataType.FLOAT, Reduction.SUM, 100, 1);
    Vectors vectors = new Vectors(Arena.ofAuto(), task, 0);
    vectors.prepare(1);
    MemorySegment output = vectors.output.segment().copyFrom(vectors.input.segment());
    assertThat(vectors.firstWrong(1)).isEqualTo(-1);
    assertThat(vectors.firstWrong(2)).isZero();

    output.set(JAVA_BYTE, 396, (byte) (output.get(JAVA_BYTE, 396) ^ 1));

    assertThat(vectors.firstWrong(1)).isEqualTo(99);
  }

  private Callable<String> rank(int rank) {
    return () -> {
      Job job = Job.of(rank, 2, own -> new String[] {own, cards.exchange(own)});
      try (Group group =
          Group.open(job, GroupOptions.DEFAULT.withHost(InetAddress.getLoopbackAddress()))) {
        for (Workload workload : Workload.values()) {
          for (DataType type : DataType.values()) {
            for (Reduction reduction :
                workload.reduces() ? Vectors.REDUCTIONS : List.of(Reduction.SUM)) {
              run(group, new Task(workload, type, reduction, 64, 2), rank);
            }
          }
        }
        try {
          // Rank 1 puts in another's numbers, so the root's sum is not the one that it expects.
          run(
              group,
              new Task(Workload.REDUCE, DataType.DOUBLE, Reduction.SUM, 8, 2),
              rank == 0 ? 0 : 2);
          return "no complaint";
        } catch (CommandFailure e) {
          return e.getMessage();
        }
      }
    };
  }

  private static void run(Group group, Task task, int posingAs) throws Exception {
    Vectors vectors = new Vectors(Arena.ofAuto(), task, posingAs);
    assertThat(new Trial(group, task, vectors, true).run(Duration.ZERO).operations()).isOne();
  }
}
