package io.verbs4j.harness;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * What a test needs beyond a JDK and Maven. A machine that lacks it skips the test. CI must have
 * it, and so goes on and fails.
 */
public final class Prerequisites {
  private static final boolean IS_CI = System.getenv("CI") != null;

  private Prerequisites() {}

  public static void needs(boolean isPresent, String what) {
    assumeTrue(isPresent || IS_CI, "needs " + what);
  }

  public static void needsFile(String file, String debianPackage) {
    needs(Files.exists(Path.of(file)), debianPackage);
  }

  /** Looks where {@link Network#run} does: an ordinary user's PATH leaves out the sbin folders. */
  public static void needsProgram(String name, String debianPackage) {
    Stream<String> folders =
        Stream.concat(
            Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1)),
            Stream.of("/usr/sbin", "/sbin"));
    needs(folders.anyMatch(folder -> Files.isExecutable(Path.of(folder, name))), debianPackage);
  }
}
