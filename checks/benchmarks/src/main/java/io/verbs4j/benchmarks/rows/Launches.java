package io.verbs4j.benchmarks.rows;

import io.verbs4j.benchmarks.conductor.Contender;
import io.verbs4j.benchmarks.conductor.Contender.Unavailable;
import io.verbs4j.benchmarks.conductor.Launch;
import io.verbs4j.benchmarks.conductor.ProcessGroup;
import io.verbs4j.benchmarks.conductor.Program;
import io.verbs4j.benchmarks.conductor.RunningContender;
import io.verbs4j.benchmarks.ends.FirstReply;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Contenders whose turn is a new JVM. Both versions run from the jars that a user would have. */
final class Launches {
  private static final String BUILT_JAR =
      "(core|providers/[^/]+)/target/verbs4j[^/]*([0-9]|-SNAPSHOT)\\.jar";
  private static final String ABOVE_THE_PROVIDERS =
      "verbs4j-(channel|cli|fabric|netty|spark|testkit|via)\\.jar";

  private Launches() {}

  static Contender ofThisCheckout(String provider) {
    return new Contender(
        provider,
        (rig, size) -> start(rig, size, provider, files(rig.context().root(), 4, BUILT_JAR)));
  }

  static Contender ofTheRelease(String provider) {
    return new Contender(
        provider + ", last release",
        (rig, size) -> {
          String folder = System.getenv().getOrDefault("VERBS4J_BENCH_RELEASE", "");
          if (folder.isEmpty()) {
            throw new Unavailable("bin/api-baseline found no release in this checkout's history");
          }
          List<String> jars = files(Path.of(folder), 1, "(?!" + ABOVE_THE_PROVIDERS + ").*\\.jar");
          return start(rig, size, provider, jars);
        });
  }

  private static RunningContender start(Launch rig, int size, String provider, List<String> jars)
      throws IOException, InterruptedException {
    List<String> classPath = new ArrayList<>(jars);
    classPath.add(rig.context().root().resolve("checks/benchmarks/target/classes").toString());
    List<String> command =
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--enable-native-access=ALL-UNNAMED",
            "-cp",
            String.join(":", classPath),
            FirstReply.class.getName());
    Program end =
        Program.of(_ -> command)
            .at(Program.Place.UNPINNED)
            .with("PROVIDER", provider)
            .with("SIZE", size);
    ProcessGroup group = rig.newCrew();
    Program client = end.with("PORT", group.answer(end.startEnd(rig, group, true)));
    return (_, _, _) -> {
      long start = System.nanoTime();
      Process process = client.startEnd(rig, group, false);
      group.answer(process);
      double nanos = (double) (System.nanoTime() - start);
      process.waitFor();
      return nanos;
    };
  }

  private static List<String> files(Path top, int depth, String pattern) throws IOException {
    try (Stream<Path> found =
        Files.find(top, depth, (file, _) -> top.relativize(file).toString().matches(pattern))) {
      return found.map(Path::toString).sorted().toList();
    }
  }
}
