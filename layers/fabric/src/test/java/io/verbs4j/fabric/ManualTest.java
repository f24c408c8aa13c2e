package io.verbs4j.fabric;

import static io.verbs4j.fabric.Ranks.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;

/** The code of docs/collectives.md. */
class ManualTest {
  @Test
  void everyExampleRuns() throws Exception {
    IntFunction<Job> jobs = Ranks.jobs(4);
    Ranks.inParallel(4, rank -> train(jobs.apply(rank), Ranks.OPTIONS));
  }

  private static boolean train(Job job, GroupOptions options) throws Exception {
    float[] gradients = {1, 2};
    try (Group world = Group.open(job, options)) {
      world.allreduce(gradients, Reduction.AVERAGE);
      assertThat(gradients).containsExactly(1, 2);

      long[] stamps = {world.rank()};
      Operator later = Operator.ordered(1, (left, right) -> left.copyFrom(right));
      world.allreduce(stamps, later);
      assertThat(stamps).containsExactly(3);

      Data layer = Data.of(new float[] {world.rank()});
      CompletableFuture<Void> averaged = world.async().allreduce(layer, layer, Reduction.AVERAGE);
      averaged.join();
      assertThat(layer.segment().get(ValueLayout.JAVA_FLOAT, 0)).isEqualTo(1.5f);

      try (Group row = world.split(world.rank() / 2, world.rank())) {
        row.allreduce(gradients, Reduction.SUM);
      }
      assertThat(gradients).containsExactly(2, 4);

      MemorySegment vector = MemorySegment.ofArray(gradients);

      Completions.Handler handler = (_, _, failure) -> assertThat(failure).isNull();
      world.postAllreduce(1, vector, vector, DataType.FLOAT, Reduction.SUM);
      world.endpoint().completions().await(handler, 16, PATIENCE);
      assertThat(gradients).containsExactly(8, 16);

      Endpoint endpoint = world.endpoint();
      try (AddressSet half = endpoint.ranks(world.rank() % 2, world.size() - 1, 2);
          Group group = endpoint.join(half, "my half")) {
        group.awaitJoin();
        group.allreduce(vector, vector, DataType.FLOAT, Reduction.SUM);
      }
    }
    assertThat(gradients).containsExactly(16, 32);
    return true;
  }
}
