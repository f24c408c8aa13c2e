package io.verbs4j.benchmarks.rows;

import static io.verbs4j.benchmarks.conductor.Work.ECHO;
import static io.verbs4j.benchmarks.conductor.Work.STREAM;
import static io.verbs4j.benchmarks.report.Relation.NO_TARGET;

import io.verbs4j.benchmarks.conductor.BenchContext;
import io.verbs4j.benchmarks.conductor.Effort;
import io.verbs4j.benchmarks.conductor.Program;
import io.verbs4j.benchmarks.conductor.Program.Place;
import io.verbs4j.benchmarks.conductor.Work;
import io.verbs4j.benchmarks.ends.PlainSocketEnd;
import io.verbs4j.benchmarks.ends.ServiceEnd;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** Unchanged programs with the agent at both ends, against the same on loopback TCP. */
final class AgentRows {
  private static final int CROWD = 8;
  private static final double NO_WORSE = 1.1;
  private static final double FASTER = 0.7;

  // Large programs take long to compile, and their threads to settle after a pause.
  private static final Effort THOROUGH =
      new Effort(1, 40, Duration.ofMillis(50), Duration.ofSeconds(1), Duration.ofSeconds(40));

  private AgentRows() {}

  static List<Row> all() {
    return List.of(
        sockets("agent-lat", "8 B, half a round trip", ECHO, plain -> plain, 0.1).byPlacement(),
        sockets("agent-rate", "64 KiB writes", STREAM, plain -> plain, 0.4)
            .sizes(64 << 10)
            .byPlacement(),
        sockets(
            "agent-crowd", CROWD + " connections at once, 8 B", ECHO, AgentRows::crowded, NO_WORSE),
        sockets(
            "agent-fresh",
            "a connection for each 8 B",
            ECHO,
            plain -> plain.with("FRESH"),
            NO_WORSE),
        service("grpc", "gRPC", FASTER),
        service("http1", "HTTP/1.1", FASTER),
        service("http2", "HTTP/2 with TLS", FASTER),
        service("kafka", "Kafka", FASTER),
        service("zookeeper", "ZooKeeper", NO_TARGET),
        crowd("grpc", "gRPC"),
        crowd("http1", "HTTP/1.1"),
        crowd("kafka", "Kafka"),
        service(
            "grpc",
            "-fresh",
            "gRPC, a connection for each call",
            plain -> plain.with("FRESH"),
            NO_WORSE),
        service(
            "http1",
            "-fresh",
            "HTTP/1.1, a connection for each request",
            plain -> plain.with("FRESH"),
            NO_WORSE));
  }

  private static Comparison sockets(
      String name, String title, Work work, UnaryOperator<Program> change, double most) {
    return pair(
        new Comparison(name, "Sockets: " + title, work).taking(Comparison.BRIEF),
        PlainSocketEnd.class,
        change,
        most);
  }

  private static Row service(String name, String title, double most) {
    return service(name, "", title, plain -> plain, most);
  }

  private static Row crowd(String name, String title) {
    return service(
        name, "-crowd", title + ", " + CROWD + " clients at once", AgentRows::crowded, NO_WORSE);
  }

  private static Row service(
      String name, String variant, String title, UnaryOperator<Program> change, double most) {
    return pair(
        new Comparison("agent-" + name + variant, title + ", 100 B there and back", STREAM)
            .sizes(100)
            .taking(THOROUGH)
            .onlyByName(),
        ServiceEnd.class,
        plain -> change.apply(plain.at(Place.UNPINNED).with("SERVICE", name)),
        most);
  }

  private static Program crowded(Program plain) {
    return plain.at(Place.UNPINNED).with("THREADS", CROWD);
  }

  private static Comparison pair(
      Comparison row, Class<?> main, UnaryOperator<Program> change, double most) {
    return row.of(change.apply(Program.of(context -> command(context, main, true))).named("agent"))
        .against(
            change.apply(Program.of(context -> command(context, main, false))).named("TCP"), most);
  }

  private static List<String> command(BenchContext context, Class<?> main, boolean agent) {
    Path programs = context.root().resolve("checks/programs/target");
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED"));
    if (agent) {
      command.add("-javaagent:" + System.getenv("VERBS4J_BENCH_AGENT"));
    }
    String classes =
        String.join(
            File.pathSeparator,
            programs.resolve("classes").toString(),
            programs.resolve("lib/*").toString(),
            System.getProperty("java.class.path"));
    command.addAll(List.of("-cp", classes, main.getName()));
    return command;
  }
}
