package io.verbs4j.benchmarks.rows;

import static io.verbs4j.benchmarks.conductor.Work.ECHO;
import static io.verbs4j.benchmarks.conductor.Work.STREAM;
import static io.verbs4j.benchmarks.report.Relation.NO_TARGET;
import static io.verbs4j.benchmarks.rows.Comparison.BRIEF;
import static io.verbs4j.benchmarks.rows.Programs.verbs;

import io.verbs4j.benchmarks.conductor.Contender;
import io.verbs4j.benchmarks.conductor.Program;
import io.verbs4j.benchmarks.conductor.Work;
import io.verbs4j.benchmarks.ends.ChannelEnd;
import io.verbs4j.benchmarks.ends.NettyEnd;
import io.verbs4j.benchmarks.ends.ViaEnd;
import java.util.List;

/** The layers against the verbs beneath them and Netty's own transport. */
final class LayerRows {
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
            .sizes(64 << 10));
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
}
