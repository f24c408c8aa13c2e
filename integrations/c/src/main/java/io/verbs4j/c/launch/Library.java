package io.verbs4j.c.launch;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The C part, compiled. */
final class Library {
  private static final List<String> FLAGS =
      List.of(
          "-std=gnu11",
          "-O2",
          "-Wall",
          "-Wextra",
          "-shared",
          "-fPIC",
          "-fexceptions",
          "-fvisibility=hidden",
          "-pthread");

  private Library() {}

  /**
   * The library in a folder, built if it is missing. Its name changes with its sources, since they
   * number the verbs.
   */
  static Path in(Path folder) throws IOException, InterruptedException {
    Map<String, String> sources = Sources.all();
    Path library =
        folder.resolve(
            "libverbs4j-"
                + System.getProperty("os.arch")
                + "-"
                + Build.checksum(sources.values())
                + ".so");
    if (!Files.exists(library)) {
      try (Build build = new Build(library)) {
        for (Map.Entry<String, String> source : sources.entrySet()) {
          Files.writeString(build.file(source.getKey()), source.getValue());
        }
        compile(build);
        build.install();
      }
    }
    return library;
  }

  private static void compile(Build build) throws IOException, InterruptedException {
    // Not CC, which in a project's CI may name a cross compiler or bring a sanitizer.
    List<String> command = new ArrayList<>(List.of("cc"));
    command.addAll(FLAGS);
    command.addAll(Sources.UNITS);
    command.addAll(
        List.of("-Wl,--version-script=" + Sources.VERSIONS, "-o", Build.PRODUCT, "-ldl"));
    boolean built;
    try {
      built = build.run(command);
    } catch (IOException e) {
      throw new IOException(
          "the first run needs a C compiler, and there is no cc; install gcc, or use --export on a machine that has one",
          e);
    }
    System.err.print(build.output());
    if (!built) {
      throw new IOException("cc could not build the library; it needs glibc's headers (libc6-dev)");
    }
  }
}
