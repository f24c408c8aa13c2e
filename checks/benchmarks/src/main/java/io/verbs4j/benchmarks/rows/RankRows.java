package io.verbs4j.benchmarks.rows;

import static io.verbs4j.benchmarks.conductor.Work.ECHO;
import static io.verbs4j.benchmarks.rows.Comparison.BRIEF;
import static io.verbs4j.benchmarks.rows.Programs.MIB;
import static io.verbs4j.benchmarks.rows.Programs.PLAIN;

import io.verbs4j.benchmarks.conductor.Contender;
import io.verbs4j.benchmarks.conductor.Program;
import io.verbs4j.benchmarks.ends.RankEnd;
import io.verbs4j.benchmarks.ends.ReduceEnd;
import java.util.List;
import java.util.stream.Stream;

/** Messages and collectives on two ranks, mostly against Open MPI. */
final class RankRows {
  private static final String OPEN_MPI = "Open MPI";
  private static final String MPIRUN =
      "mpirun --allow-run-as-root --oversubscribe --bind-to none -n 2";

  private RankRows() {}

  static List<Row> all() {
    return List.of(
        againstMpi("tagged-small", "8 B tagged message, half a round trip", "TAGGED", 8, 1.1),
        taggedLarge(),
        matching(),
        againstMpi("sendrecv-small", "8 B sendReceive", "SEND_RECEIVE", 8, 1.1),
        inBothMemories("sendrecv-large", "1 MiB sendReceive", "SEND_RECEIVE"),
        againstMpi(
            "alltoallv-small", "Uneven all-to-all, 8 B to the other rank", "ALL_TO_ALL", 8, 1),
        inBothMemories(
            "alltoallv-large", "Uneven all-to-all, 1 MiB to the other rank", "ALL_TO_ALL"),
        againstMpi("allreduce-small", "8 B allreduce on two ranks", "ALLREDUCE", 8, 1),
        againstMpi("allreduce-large", "1 MiB allreduce on two ranks", "ALLREDUCE", MIB, 0.8),
        onTwoRanks("allreduce-bfloat16", "16 MiB allreduce on two ranks", 16 * MIB)
            .of(ours("BFLOAT16").named("BFLOAT16"))
            .against(ours("FLOAT").named("FLOAT"), 1.5),
        reduce());
  }

  /** Where no buffer that is sent ever changes, one copy can read it from the receiver's cache. */
  private static Row taggedLarge() {
    return onTwoRanks("tagged-large", "1 MiB tagged message, half a round trip", MIB)
        .of(ours("TAGGED").named(PLAIN))
        .against(mpi("TAGGED").named(OPEN_MPI), 1)
        .of(ours("TAGGED").with("ONE_BUFFER").named(PLAIN + ", one buffer"))
        .against(mpi("TAGGED").with("ONE_BUFFER").named(OPEN_MPI + ", one buffer"));
  }

  private static Row matching() {
    Contender alone = ours("TAGGED").named("none waiting");
    return new Comparison("tagged-crowded", "8 B tagged message, behind others that wait", ECHO)
        .taking(BRIEF)
        .byPlacement()
        .of(ours("TAGGED").with("POSTED", 10_000).named("10,000 receives"))
        .against(alone)
        .of(ours("TAGGED").with("WAITING", 10_000).named("10,000 messages"))
        .against(alone);
  }

  /** Shows that the JIT vectorises the loops, by forbidding it to. */
  private static Row reduce() {
    Comparison row =
        new Comparison("reduce", "Reducing a message of 32 KiB", ECHO)
            .sizes(32 << 10)
            .taking(BRIEF);
    for (String work :
        List.of(
            "FLOAT SUM",
            "DOUBLE MAX",
            "BFLOAT16 SUM",
            "FLOAT16 SUM",
            "INT64 SUM",
            "INT32 MIN",
            "INT8 BITWISE_OR")) {
      row.of(reducing(work, "-XX:+UseSuperWord").named(work))
          .against(reducing(work, "-XX:-UseSuperWord").named(work + ", not vectorised"), 0.67);
    }
    return row;
  }

  private static Program reducing(String work, String option) {
    String[] words = work.split(" ", -1);
    return Program.java(ReduceEnd.class, option)
        .withNoServer()
        .with("TYPE", words[0])
        .with("REDUCTION", words[1]);
  }

  private static Row againstMpi(
      String name, String title, String operation, int size, double most) {
    return onTwoRanks(name, title, size)
        .of(ours(operation).named(PLAIN))
        .against(mpi(operation).named(OPEN_MPI), most);
  }

  private static Row inBothMemories(String name, String title, String operation) {
    Contender mpi = mpi(operation).named(OPEN_MPI);
    return onTwoRanks(name, title, MIB)
        .of(ours(operation).named("arrays"))
        .against(mpi, 1)
        .of(ours(operation).with("ALLOCATED").named("group.allocate"))
        .against(mpi);
  }

  private static Comparison onTwoRanks(String name, String title, int size) {
    return new Comparison(name, title, ECHO).sizes(size).taking(BRIEF).byPlacement();
  }

  private static Program ours(String operation) {
    return Program.java(RankEnd.class).with("PROVIDER", "shm").with("OPERATION", operation);
  }

  private static Program mpi(String operation) {
    return Program.of(
            context -> {
              String ranks = context.program("mpi", "mpicc", List.of());
              return Stream.concat(Stream.of(MPIRUN.split(" ", -1)), Stream.of(ranks)).toList();
            })
        .withNoServer()
        .with("OPERATION", operation)
        // Both ranks are local, so it need not look for ssh; and each has a CPU to spin on.
        .withVariable("OMPI_MCA_plm", "isolated")
        .withVariable("OMPI_MCA_mpi_yield_when_idle", 0);
  }
}
