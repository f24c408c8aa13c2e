package io.verbs4j.benchmarks.rows;

import static io.verbs4j.benchmarks.conductor.Work.ECHO;
import static io.verbs4j.benchmarks.conductor.Work.STREAM;
import static io.verbs4j.benchmarks.rows.Comparison.BRIEF;
import static io.verbs4j.benchmarks.rows.Programs.AERON;
import static io.verbs4j.benchmarks.rows.Programs.COPY;
import static io.verbs4j.benchmarks.rows.Programs.MIB;
import static io.verbs4j.benchmarks.rows.Programs.PLAIN;
import static io.verbs4j.benchmarks.rows.Programs.SINGLE_THREADED;
import static io.verbs4j.benchmarks.rows.Programs.UCX;
import static io.verbs4j.benchmarks.rows.Programs.ucx;
import static io.verbs4j.benchmarks.rows.Programs.verbs;
import static io.verbs4j.benchmarks.rows.Programs.writes;

import io.verbs4j.benchmarks.conductor.Contender;
import io.verbs4j.benchmarks.conductor.Effort;
import io.verbs4j.benchmarks.conductor.Program;
import io.verbs4j.benchmarks.conductor.Program.Place;
import io.verbs4j.benchmarks.ends.MockNic;
import io.verbs4j.benchmarks.ends.SocketEnd;
import io.verbs4j.cli.support.ThisJvm;
import java.util.List;
import java.util.stream.Stream;

/** Each provider against its peers, and against the limit beneath it. */
final class ProviderRows {
  private static final Integer[] SIZES = {
    1, 8, 25, 64, 100, 256, 1000, 2048, 4096, 8193, 16384, 20_000, 32_768, 65_537, 262_144,
    1_000_000, 4 * MIB
  };
  private static final Effort SWEEP = Effort.of(1, 20, 4);
  private static final List<String> MOCK_DRIVER =
      List.of("providers/ibverbs/src/test/c/devices.c", "providers/ibverbs/src/test/c/queues.c");

  private ProviderRows() {}

  static List<Row> shm() {
    Program shm = verbs("shm");
    Program single = shm.with("SINGLE_THREADED");
    // By default UCX moves large messages with a system call, at a third of the speed of copying.
    Contender ucx = ucx("sm").withVariable("UCX_RNDV_THRESH", "inf").named(UCX);
    Contender untunedUcx = ucx("sm").named("UCX's defaults");
    return List.of(
        new Comparison("shm-lat", "8 B send on shm, half a round trip", ECHO)
            .byPlacement()
            .of(shm.named(PLAIN))
            .against(ucx, 1)
            .against(AERON, 1.1)
            .against(Program.limit("line").named("cache line"))
            .of(single.named(SINGLE_THREADED))
            .against(ucx),
        new Comparison("shm-rate", "8 B send on shm, in a stream", STREAM)
            .byPlacement()
            .of(shm.named(PLAIN))
            .against(ucx, 0.9)
            .against(AERON)
            .of(single.named(SINGLE_THREADED))
            .against(ucx, 0.6)
            .against(AERON, 1.5),
        new Comparison("shm-sizes-lat", "Sends on shm by size, half a round trip", ECHO)
            .sizes(SIZES)
            .taking(SWEEP)
            .byPlacement()
            .of(shm.named(PLAIN))
            .against(ucx, 1)
            .against(untunedUcx),
        new Comparison("shm-sizes", "Sends on shm by size, in a stream", STREAM)
            .sizes(SIZES)
            .taking(SWEEP)
            .byPlacement()
            .plotted()
            .of(shm.named(PLAIN))
            .against(ucx, 1)
            .against(untunedUcx)
            .of(shm.with("READABLE").named("with `REMOTE_READ`"))
            .against(ucx),
        new Comparison("shm-write", "1 MiB write on shm", STREAM)
            .sizes(MIB)
            .of(writes("shm").named(PLAIN))
            .against(COPY, 1 / 0.96)
            .against(ucx("posix").with("OPERATION", "WRITE").named(UCX)),
        new Comparison("shm-read", "1 MiB read on shm", STREAM)
            .sizes(MIB)
            .taking(BRIEF)
            .of(shm.with("OPERATION", "READ").named(PLAIN))
            .against(COPY)
            .against(ucx("posix").with("OPERATION", "READ").named(UCX)));
  }

  static List<Row> sockets() {
    Contender ucx = ucx("tcp").named(UCX);
    Contender tcp = Program.limit("tcp").named("bare TCP");
    Contender udp = Program.limit("udp").named("bare UDP");
    Contender roceWrites = writes("roce").named(PLAIN);
    Program lossy = writes("roce").withVariable("JDK_JAVA_OPTIONS", "-Dverbs4j.roce.loss=0.01");
    Contender distantTcp = Program.java(SocketEnd.class).at(Place.DISTANT).named("blocking TCP");
    return List.of(
        new Comparison("iwarp-lat", "8 B send on iwarp, half a round trip", ECHO)
            .byPlacement()
            .of(verbs("iwarp").named(PLAIN))
            .against(tcp, 1.12)
            .against(ucx, 0.9),
        new Comparison("iwarp-rate", "8 B send on iwarp, in a stream", STREAM)
            .taking(BRIEF)
            .of(verbs("iwarp").named(PLAIN))
            .against(ucx)
            .of(verbs("iwarp").with("BATCH", 64).named("verbs4j, batches of 64"))
            .against(ucx),
        new Comparison("iwarp-write", "1 MiB write on iwarp, CRC on", STREAM)
            .sizes(MIB)
            .taking(Effort.of(2, 30, 20))
            .byPlacement()
            .of(writes("iwarp").named(PLAIN))
            .against(ucx("tcp").with("OPERATION", "WRITE").named(UCX), 1)
            .against(tcp),
        new Comparison("roce-lat", "8 B send on roce, half a round trip", ECHO)
            .byPlacement()
            .of(verbs("roce").named(PLAIN))
            .against(udp, 1.3)
            .against(ucx),
        new Comparison("roce-write", "1 MiB write on roce", STREAM)
            .sizes(MIB)
            .taking(Effort.of(2, 30, 20))
            .byPlacement()
            .of(roceWrites)
            .against(udp, 1.8)
            .of(lossy.named("verbs4j, 1% of packets lost"))
            .against(roceWrites, 2),
        new Comparison("long-path", "1 MiB writes over a round trip of 5 ms", STREAM)
            .sizes(MIB)
            .taking(Effort.of(2, 5, 250))
            .of(writes("iwarp").with("BLOCKS").at(Place.DISTANT).named("iwarp"))
            .against(distantTcp, 1.5)
            .of(writes("roce").with("BLOCKS").at(Place.DISTANT).named("roce"))
            .against(distantTcp, 1.5));
  }

  static List<Row> nic() {
    return List.of(
        mockNic("ibverbs-1", "Post and poll one request", 1, 40),
        mockNic("ibverbs-16", "Post and poll a batch of 16, for each request", 16, 20));
  }

  private static Row mockNic(String name, String title, int batch, double mostNanos) {
    List<String> library =
        Stream.concat(Stream.of("-shared", "-fPIC", "-Wl,-Bsymbolic"), MOCK_DRIVER.stream())
            .toList();
    Program java =
        Program.of(context -> {
          // A driver is known by the name of its library.
          String driver = context.build("libmlx5-mock.so", "gcc", library);
          return ThisJvm.command(List.of("-Dmock.driver=" + driver), MockNic.class.getName());
        });
    Program c = Program.of(context -> List.of(context.program("post_poll", "gcc", MOCK_DRIVER)));
    Contender peer = c.withNoServer().with("BATCH", batch).named("C");
    Program ours = java.withNoServer().with("BATCH", batch);
    return new Comparison(name, title, STREAM)
        .taking(Effort.of(3, 24, 10))
        .of(ours.named(PLAIN))
        .beyond(peer, mostNanos)
        .of(ours.with("SINGLE_THREADED").named(SINGLE_THREADED))
        .beyond(peer, mostNanos);
  }
}
