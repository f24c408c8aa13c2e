package io.verbs4j.benchmarks.rows;

import static io.verbs4j.benchmarks.conductor.Work.ECHO;
import static io.verbs4j.benchmarks.conductor.Work.STREAM;
import static io.verbs4j.benchmarks.report.Relation.NO_TARGET;
import static io.verbs4j.benchmarks.rows.Comparison.BRIEF;
import static io.verbs4j.benchmarks.rows.Programs.MIB;
import static io.verbs4j.benchmarks.rows.Programs.PLAIN;
import static io.verbs4j.benchmarks.rows.Programs.verbs;

import io.verbs4j.benchmarks.conductor.Contender;
import io.verbs4j.benchmarks.conductor.Program;
import io.verbs4j.benchmarks.conductor.Work;
import io.verbs4j.benchmarks.ends.AllreduceEnd;
import io.verbs4j.benchmarks.ends.ChannelEnd;
import io.verbs4j.benchmarks.ends.NettyEnd;
import io.verbs4j.benchmarks.ends.ReduceEnd;
import io.verbs4j.benchmarks.ends.ViaEnd;
import java.util.List;
import java.util.stream.Stream;

/** The layers against the verbs beneath them, Netty's own transport and Open MPI. */
final class LayerRows {
  private static final String MPIRUN =
      "mpirun --allow-run-as-root --oversubscribe --bind-to none -n 2";

  private LayerRows() {}

  static List<Row> all() {
    Contender verbs = verbs("shm").named("plain verbs");
    return List.of(
        new Comparison("layers-lat", "8 B message on shm, half a round trip", ECHO)
            .taking(BRIEF)
            .byPlacement()
            .of(Program.java(ChannelEnd.class).with("PROVIDER", "shm").named("channel"))
            .against(verbs)
            .of(Program.java(ViaEnd.class).with("PROVIDER", "shm").named("VIPL"))
            .against(verbs, 1.5),
        netty("netty-default", "8 B, half a round trip", ECHO, "default", NO_TARGET, NO_TARGET),
        netty("netty-sleeping", "8 B, half a round trip", ECHO, "sleeping", 1, 1.15),
        netty("netty-loops", "8 B, half a round trip", ECHO, "sleeping", 4, 1, 1.15),
        netty("netty-polling", "8 B, half a round trip", ECHO, "polling", NO_TARGET, 1.15),
        netty("netty-stream", "64 KiB writes", STREAM, "sleeping", 1 / 1.5, 1 / 0.7)
            .sizes(64 << 10),
        allreduce("allreduce-small", "8 B", 8, 1),
        allreduce("allreduce-large", "1 MiB", MIB, 0.8),
        reduce());
  }

  /** Shows that the JIT vectorises the loops, by forbidding it to. */
  private static Row reduce() {
    Comparison row =
        new Comparison("reduce", "Reducing a message of 32 KiB", ECHO)
            .sizes(32 << 10)
            .taking(BRIEF);
    for (String work :
        List.of("FLOAT SUM", "DOUBLE MAX", "INT64 SUM", "INT32 MIN", "INT8 BITWISE_OR")) {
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

  private static Comparison netty(
      String name, String title, Work work, String waiting, double mostOnShm, double mostOnIwarp) {
    return netty(name, title, work, waiting, 1, mostOnShm, mostOnIwarp);
  }

  private static Comparison netty(
      String name,
      String title,
      Work work,
      String waiting,
      int loops,
      double mostOnShm,
      double mostOnIwarp) {
    Program netty = Program.java(NettyEnd.class).with("WAITING", waiting).with("LOOPS", loops);
    Contender epoll = netty.named("epoll");
    return new Comparison(
            name,
            "Netty, " + waiting + (loops > 1 ? ", " + loops + " loops: " : ": ") + title,
            work)
        .taking(BRIEF)
        .of(netty.with("PROVIDER", "shm").named("shm"))
        .against(epoll, mostOnShm)
        .of(netty.with("PROVIDER", "iwarp").named("iwarp"))
        .against(epoll, mostOnIwarp);
  }

  private static Row allreduce(String name, String vector, int size, double most) {
    Program mpi =
        Program.of(
                workshop -> {
                  String ranks = workshop.program("mpi", "mpicc", List.of());
                  return Stream.concat(Stream.of(MPIRUN.split(" ", -1)), Stream.of(ranks)).toList();
                })
            .withNoServer()
            // Both ranks are local, so it need not look for ssh; and each has a CPU to spin on.
            .withVariable("OMPI_MCA_plm", "isolated")
            .withVariable("OMPI_MCA_mpi_yield_when_idle", 0);
    return new Comparison(name, vector + " allreduce on two ranks", ECHO)
        .sizes(size)
        .taking(BRIEF)
        .byPlacement()
        .of(Program.java(AllreduceEnd.class).with("PROVIDER", "shm").named(PLAIN))
        .against(mpi.named("Open MPI"), most);
  }
}
