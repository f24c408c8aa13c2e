package io.verbs4j.fabric;

import static io.verbs4j.fabric.Group.ANY_SOURCE;
import static io.verbs4j.fabric.Group.ANY_TAG;
import static io.verbs4j.fabric.Group.NO_RANK;
import static io.verbs4j.harness.Prerequisites.needs;
import static io.verbs4j.harness.Prerequisites.needsProgram;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Makes the calls of src/test/c/sample.c, and compares each rank's results with Open MPI's. */
class OpenMpiTest {
  private static final int RANKS = 5;
  private static final int N = 24;

  private static final class Sample {
    final List<String> lines = new ArrayList<>();
    final Group world;
    final int rank;
    final int[] results = new int[N];
    final Data out = Data.of(results);
    final Data in;

    Sample(Group world) throws Exception {
      this.world = world;
      rank = world.rank();
      in =
          Data.of(
              IntStream.range(0, N)
                  .map(i -> (rank * rank * 5 + i * (rank + 3) + i * i) % 7 + 1)
                  .toArray());
      uneven();
      reductions();
      messages();
    }

    void uneven() throws Exception {
      int[] counts = {3, 0, 5, 1, 2};
      int[] starts = {12, 0, 1, 20, 8};
      int[] places = {0, 4, 8, 12, 16};
      int[] sent = IntStream.range(0, RANKS).map(peer -> (rank + 2 * peer) % 4).toArray();
      int[] got = IntStream.range(0, RANKS).map(peer -> (peer + 2 * rank) % 4).toArray();
      world.gather(in.range(0, counts[rank]), out.sliced(counts, starts), 3);
      show("gatherv");
      world.scatter(in.sliced(counts, starts), out.range(0, counts[rank]), 1);
      show("scatterv");
      world.allgather(in.range(0, counts[rank]), out.sliced(counts, starts));
      show("allgatherv");
      world.allToAll(in.sliced(sent, places), out.sliced(got, places));
      show("alltoallv");
      world.reduceScatter(in.sliced(counts), out.range(0, counts[rank]), Reduction.SUM);
      show("reduce_scatter");
    }

    void reductions() throws Exception {
      Operator ordered = Operator.ordered(2, OpenMpiTest::compose);
      world.scan(in, out, Reduction.SUM);
      show("scan");
      world.exclusiveScan(in, out, Reduction.PRODUCT);
      show("exscan");
      world.allreduce(in, out, Reduction.MIN_LOCATION);
      show("minloc");
      world.reduce(in, out, Reduction.MAX_LOCATION, 2);
      show("maxloc");
      world.allreduce(in, out, ordered);
      show("ordered");
      world.scan(in, out, ordered);
      show("ordered_scan");
    }

    void messages() throws Exception {
      int next = (rank + 1) % RANKS;
      int previous = (rank + RANKS - 1) % RANKS;
      int[] wanted = {2, ANY_TAG, 0, ANY_TAG, 1, ANY_TAG};
      List<CompletableFuture<Void>> sends =
          IntStream.range(0, 6)
              .mapToObj(i -> world.async().send(in.range(i, 1 + i % 2), next, i % 3))
              .toList();
      for (int i = 0; i < 6; i++) {
        results[4 * i + 2] = (int) world.probe(ANY_SOURCE, wanted[i]).count();
        results[4 * i + 3] = world.receive(out.range(4L * i, 2), previous, wanted[i]).tag();
      }
      sends.forEach(CompletableFuture::join);
      show("matching");
      world.barrier();
      world.sendReceive(in, next > 0 ? next : NO_RANK, 0, out, rank > 0 ? previous : NO_RANK, 0);
      show("sendrecv");
      try (Group part = world.split(rank % 2, rank < 2 ? 1 : 0)) {
        part.allgather(Data.of(new int[] {rank}), out.range(0, part.size()));
      }
      show("split");
    }

    void show(String name) {
      lines.add(
          "= "
              + name
              + " "
              + rank
              + IntStream.of(results).mapToObj(i -> " " + i).collect(joining()));
      Arrays.fill(results, 0);
    }
  }

  /** The command that starts so many ranks. Outside CI, it skips the test if there is none. */
  static List<String> mpirun(int ranks) {
    needsProgram("mpirun", "openmpi-bin");
    String line =
        "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo"
            + " --mca plm isolated --mca pml ob1 --mca btl self,vader -n ";
    return List.of((line + ranks).split(" ", -1));
  }

  @Test
  @Tag("long")
  void everyRankGetsWhatItWouldFromOpenMpi(@TempDir Path folder) throws Exception {
    String program = folder.resolve("sample").toString();
    List<String> launch = Stream.concat(mpirun(RANKS).stream(), Stream.of(program)).toList();
    boolean hasHeader =
        Stream.of(linesOf(List.of("mpicc", "--showme:incdirs")).getFirst().split(" ", -1))
            .anyMatch(headers -> Files.exists(Path.of(headers, "mpi.h")));
    needs(hasHeader, "libopenmpi-dev");
    linesOf(List.of("mpicc", "-o", program, "src/test/c/sample.c"));
    List<String> theirs = linesOf(launch);

    try (Ranks ranks = new Ranks(RANKS, Ranks.OPTIONS)) {
      assertThat(ranks.call(Sample::new).stream().flatMap(sample -> sample.lines.stream()))
          .hasSize(14 * RANKS)
          .containsExactlyInAnyOrderElementsOf(theirs);
    }
  }

  private static List<String> linesOf(List<String> command) throws Exception {
    Process process =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    try {
      List<String> lines = process.inputReader().lines().toList();
      assertThat(process.waitFor()).as("%s", command).isZero();
      return lines;
    } finally {
      process.destroy();
    }
  }

  private static void compose(MemorySegment left, MemorySegment right) {
    for (long i = 0; i < left.byteSize() / Integer.BYTES; i += 2) {
      int factor = right.getAtIndex(JAVA_INT, i);
      int term = right.getAtIndex(JAVA_INT, i + 1);
      left.setAtIndex(JAVA_INT, i, factor * left.getAtIndex(JAVA_INT, i) % 101);
      left.setAtIndex(JAVA_INT, i + 1, (factor * left.getAtIndex(JAVA_INT, i + 1) + term) % 101);
    }
  }
}
