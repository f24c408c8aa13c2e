package io.verbs4j.benchmarks.rows;

import static io.verbs4j.benchmarks.conductor.Work.ECHO;
import static io.verbs4j.benchmarks.conductor.Work.STREAM;
import static io.verbs4j.benchmarks.rows.Comparison.BRIEF;
import static io.verbs4j.benchmarks.rows.Programs.MIB;
import static io.verbs4j.benchmarks.rows.Programs.verbs;

import io.verbs4j.benchmarks.conductor.Contender;
import io.verbs4j.benchmarks.conductor.Effort;
import io.verbs4j.benchmarks.conductor.Program;
import io.verbs4j.benchmarks.conductor.Program.Place;
import io.verbs4j.benchmarks.ends.ChannelEnd;
import io.verbs4j.benchmarks.ends.PollingThreads;
import io.verbs4j.benchmarks.ends.Registering;
import io.verbs4j.benchmarks.ends.SocketEnd;
import java.util.List;

/** What blocking, more connections, more threads, registering and starting cost. */
final class CostRows {
  private static final List<String> PROVIDERS = List.of("shm", "iwarp", "roce");

  private CostRows() {}

  static List<Row> all() {
    return List.of(
        blockingApart(),
        blocking("blocking-one-cpu", "both ends on one CPU", Place.ONE_CPU, 1),
        blocking("blocking-crowded", "four connections on two CPUs", Place.UNPINNED, 4),
        pairs("shm"),
        pairs("iwarp"),
        pairs("roce"),
        threads(),
        registering(),
        launch());
  }

  private static Row blockingApart() {
    Contender tcp = Program.java(SocketEnd.class).named("blocking TCP");
    Comparison row =
        new Comparison("blocking-apart", "Blocking calls, a CPU for each end", ECHO).taking(BRIEF);
    for (String provider : PROVIDERS) {
      row.of(verbs(provider).with("BLOCKS").named(provider + ", `await`")).against(tcp);
    }
    return row;
  }

  private static Row blocking(String name, String where, Place place, int threads) {
    Contender tcp =
        Program.java(SocketEnd.class).at(place).with("THREADS", threads).named("blocking TCP");
    // A slice must span many of the scheduler's. Ten JVMs take long to warm up, so it has one
    // launch.
    Comparison row =
        new Comparison(name, "Blocking calls, " + where, ECHO).taking(Effort.of(1, 30, 20));
    for (String provider : List.of("shm", "iwarp")) {
      Program await = verbs(provider).with("BLOCKS");
      Program channel = Program.java(ChannelEnd.class).with("PROVIDER", provider);
      row.of(await.at(place).with("THREADS", threads).named(provider + ", `await`"))
          .against(tcp, 1.2)
          .of(channel.at(place).with("THREADS", threads).named(provider + ", channel"))
          .against(tcp, 1.2);
    }
    return row;
  }

  /** Connecting takes most of the time, so there is one launch. */
  private static Row pairs(String provider) {
    return new Comparison(
            provider + "-pairs", "8 B send on " + provider + " among idle pairs", ECHO)
        .taking(Effort.of(1, 60, 10))
        .byPlacement()
        .of(verbs(provider).with("IDLE", 9_999).named("10,000 queue pairs"))
        .against(verbs(provider).named("one queue pair"), 1.5);
  }

  private static Row threads() {
    Comparison row =
        new Comparison("threads", "8 B sends of all threads together", STREAM).taking(BRIEF);
    for (String provider : PROVIDERS) {
      Program one = Program.java(PollingThreads.class).withNoServer().with("PROVIDER", provider);
      row.of(one.with("THREADS", 2).named(provider + ", two threads"))
          .against(one.named(provider + ", one thread"));
    }
    return row;
  }

  private static Row registering() {
    Comparison row =
        new Comparison("register", "Make a region with remote rights and close it", STREAM)
            .sizes(4 << 10, 64 * MIB)
            .taking(Effort.of(1, 12, 10));
    for (String provider : PROVIDERS) {
      Program register = Program.java(Registering.class).withNoServer().with("PROVIDER", provider);
      row.of(register.named(provider + ", `register`"))
          .of(register.with("ALLOCATES").named(provider + ", `allocate`"));
    }
    return row;
  }

  private static Row launch() {
    Comparison row =
        new Comparison("launch", "From the launch of a JVM to the reply to its first send", STREAM)
            .taking(Effort.of(1, 6, 0));
    for (String provider : PROVIDERS) {
      row.of(Launches.ofThisCheckout(provider)).against(Launches.ofTheRelease(provider), 0.5);
    }
    return row;
  }
}
