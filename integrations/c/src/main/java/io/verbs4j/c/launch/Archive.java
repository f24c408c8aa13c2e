package io.verbs4j.c.launch;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The JDK's ahead-of-time cache of our classes, with which a program's JVM starts sooner. */
final class Archive {
  private static final String SUFFIX = ".aot";
  private static final int KEPT = 4;
  private static final Duration RETRY = Duration.ofHours(1);

  private Archive() {}

  /**
   * The archive for this JVM and these jars, created if it is missing. Null if there can be none.
   */
  static @Nullable Path in(Path folder, List<Path> classPath)
      throws IOException, InterruptedException {
    // The name covers the jars' sizes and times, since the JVM ignores an archive whose jars have
    // changed.
    StringBuilder identity =
        new StringBuilder(
            System.getProperty("java.home")
                + System.getProperty("java.vm.version")
                + Sources.JVM_OPTIONS);
    for (Path jar : classPath) {
      if (!Files.isRegularFile(jar)) {
        return null;
      }
      identity
          .append(jar)
          .append(Files.size(jar))
          .append(' ')
          .append(jar.toFile().lastModified() / 1000);
    }
    Path archive =
        folder.resolve("classes-" + Build.checksum(List.of(identity.toString())) + SUFFIX);
    File file = archive.toFile();
    if (file.length() == 0
        && System.currentTimeMillis() - file.lastModified() > RETRY.toMillis()
        && Files.isWritable(folder)) {
      make(archive, classPath);
      removeOld(folder);
    }
    return file.length() > 0 ? archive : null;
  }

  private static void make(Path archive, List<Path> classPath)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(Sources.JVM_OPTIONS);
    command.addAll(
        List.of(
            "-XX:AOTCacheOutput=" + Build.PRODUCT,
            "-cp",
            Preload.joined(classPath),
            "io.verbs4j.c.entry.ArchiveTraining"));
    classPath.forEach(jar -> command.add(jar.toString()));
    try (Build build = new Build(archive)) {
      if (!build.run(command) || !Files.exists(build.file(Build.PRODUCT))) {
        // An empty archive records the failure, so that the next runs do not each wait for another
        // attempt.
        Files.writeString(build.file(Build.PRODUCT), "");
      }
      build.install();
    }
  }

  /** Deletes all but the newest archives, since each takes tens of megabytes. */
  private static void removeOld(Path folder) {
    Stream.of(
            Objects.requireNonNull(
                folder
                    .toFile()
                    .listFiles((_, name) -> name.startsWith("classes-") && name.endsWith(SUFFIX))))
        .sorted(Comparator.comparingLong(File::lastModified).reversed())
        .skip(KEPT)
        .forEach(File::delete);
  }
}
