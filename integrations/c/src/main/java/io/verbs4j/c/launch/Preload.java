package io.verbs4j.c.launch;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import io.verbs4j.c.bridge.RunOptions;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.StringTokenizer;
import org.jspecify.annotations.Nullable;

/** The preloaded library, and the environment that puts a program under it. */
public final class Preload {

  // The JVM unblocks this signal in every thread, and would otherwise choose SIGUSR2.
  private static final String SPARE_SIGNAL = "61";

  private final Path library;
  private final List<Path> classPath;

  private final @Nullable Path archive;

  private Preload(Path folder, List<Path> classPath) throws IOException, InterruptedException {
    library = Library.in(folder);
    archive = Archive.in(folder, classPath);
    this.classPath = classPath;
  }

  /** The library in the user's cache, built there if it is missing. */
  public static Preload cached() throws IOException, InterruptedException {
    Preload cached = new Preload(Cache.folder(), ownClassPath());
    // The loader would only warn, and the program would run on the real libraries.
    if (!Files.isExecutable(cached.library)) {
      throw new IOException(
          cached.library + " is on a file system that runs no code; set XDG_CACHE_HOME");
    }
    return cached;
  }

  /**
   * Puts the library and the jars, all but the JVM, into a folder. Needs no compiler if the library
   * is there already.
   */
  public static Preload exported(Path folder) throws IOException, InterruptedException {
    Path to = folder.toAbsolutePath().normalize();
    if (!Cache.fitsInPreload(to)) {
      throw new IOException("LD_PRELOAD cannot name " + to + ", which has a space or a colon");
    }
    Files.createDirectories(to);

    List<Path> copies = new ArrayList<>();
    for (Path jar : ownClassPath()) {
      Path copy = Files.isDirectory(jar) ? jar : to.resolve(jar.getFileName());
      if (!Files.exists(copy) || Files.mismatch(jar, copy) >= 0) {
        // Replace by renaming, so that a running program keeps the jar that it has open.
        Path next =
            Files.copy(
                jar,
                to.resolve(copy.getFileName() + "." + ProcessHandle.current().pid()),
                REPLACE_EXISTING);
        Files.move(next, copy, ATOMIC_MOVE);
      }
      copies.add(copy);
    }
    return new Preload(to, copies);
  }

  /** The variables to set, on top of those of this process. */
  public Map<String, String> environment(RunOptions options) {

    Map<String, String> variables = new LinkedHashMap<>();
    variables.put("LD_PRELOAD", prepended("LD_PRELOAD", library.toString()));
    variables.put(
        "VERBS4J_LIBJVM",
        Path.of(System.getProperty("java.home"), "lib", "server", "libjvm.so").toString());
    variables.put("VERBS4J_CLASSPATH", joined(classPath));
    variables.put("VERBS4J_ARCHIVE", archive == null ? "" : archive.toString());
    variables.put(RunOptions.VARIABLE, options.text());
    variables.put("_JAVA_SR_SIGNUM", SPARE_SIGNAL);
    // AddressSanitizer otherwise refuses to run behind any preloaded library.
    variables.put("ASAN_OPTIONS", prepended("ASAN_OPTIONS", "verify_asan_link_order=0"));
    return variables;
  }

  static String joined(List<Path> classPath) {
    StringJoiner text = new StringJoiner(File.pathSeparator);
    classPath.forEach(entry -> text.add(entry.toString()));
    return text.toString();
  }

  static List<Path> ownClassPath() {
    List<Path> entries = new ArrayList<>();
    for (StringTokenizer names =
            new StringTokenizer(System.getProperty("java.class.path"), File.pathSeparator);
        names.hasMoreTokens(); ) {
      entries.add(Path.of(names.nextToken()).toAbsolutePath().normalize());
    }
    return entries;
  }

  private static String prepended(String variable, String ours) {
    String theirs = Objects.requireNonNullElse(System.getenv(variable), "");
    return theirs.isEmpty() ? ours : theirs.startsWith(ours) ? theirs : ours + ":" + theirs;
  }
}
