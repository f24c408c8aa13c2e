package io.verbs4j.cli.selftest;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Identifies this build. Steps travel as references to their code, so both hosts of a pair must
 * have the same build.
 */
final class Build {
  private Build() {}

  /** The version, and a sum over the jar's classes, since a snapshot's version says little. */
  static String id() {
    String version = Build.class.getPackage().getImplementationVersion();
    try {
      Path jar = Path.of(Build.class.getProtectionDomain().getCodeSource().getLocation().toURI());
      if (version == null || !Files.isRegularFile(jar)) {
        return "(not packaged)";
      }
      int sum = 0;
      try (ZipFile classes = new ZipFile(jar.toFile())) {
        for (ZipEntry entry : Collections.list(classes.entries())) {
          sum += entry.getName().startsWith("io/verbs4j/") ? (int) entry.getCrc() : 0;
        }
      }
      return "%s, build %08x".formatted(version, sum);
    } catch (IOException | URISyntaxException e) {
      return version + ", build unknown";
    }
  }
}
