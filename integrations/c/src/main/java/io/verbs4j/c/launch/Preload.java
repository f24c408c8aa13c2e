package io.verbs4j.c.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import io.verbs4j.c.bridge.RunOptions;
import io.verbs4j.support.Text;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.StringTokenizer;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** The preloaded library, and the environment that puts a program under it. */
public final class Preload {
  private static final Duration LONGEST_BUILD = Duration.ofMinutes(5);
  // One that the JVM takes, in place of SIGUSR2.
  private static final String SPARE_SIGNAL = "61";

  private final Path library;
  private final List<Path> classPath;

  private Preload(Path library, List<Path> classPath) {
    this.library = library;
    this.classPath = classPath;
  }

  /** The one in the user's cache, built there if it is missing. */
  public static Preload cached() throws IOException, InterruptedException {
    return new Preload(libraryIn(Cache.folder()), ownClassPath());
  }

  /** One in a folder that then has all but the JVM. It needs no compiler if it is there already. */
  public static Preload exported(Path folder) throws IOException, InterruptedException {
    Path to = folder.toAbsolutePath().normalize();
    if (!Cache.fitsInPreload(to)) {
      throw new IOException("LD_PRELOAD cannot name " + to + ", which has a space or a colon");
    }
    Files.createDirectories(to);
    Path library = libraryIn(to);
    List<Path> copies = new ArrayList<>();
    for (Path jar : ownClassPath()) {
      Path copy = Files.isDirectory(jar) ? jar : to.resolve(jar.getFileName());
      if (!Files.exists(copy) || Files.mismatch(jar, copy) >= 0) {
        // A running program keeps the jar that it has open.
        Path next =
            Files.copy(
                jar,
                to.resolve(copy.getFileName() + "." + ProcessHandle.current().pid()),
                REPLACE_EXISTING);
        Files.move(next, copy, ATOMIC_MOVE);
      }
      copies.add(copy);
    }
    return new Preload(library, copies);
  }

  /** The variables to set, on top of those of this process. */
  public Map<String, String> environment(RunOptions options) {
    StringJoiner classes = new StringJoiner(File.pathSeparator);
    classPath.forEach(entry -> classes.add(entry.toString()));
    Map<String, String> variables = new LinkedHashMap<>();
    variables.put("LD_PRELOAD", prepended("LD_PRELOAD", library.toString()));
    variables.put(
        "VERBS4J_LIBJVM",
        Path.of(System.getProperty("java.home"), "lib", "server", "libjvm.so").toString());
    variables.put("VERBS4J_CLASSPATH", classes.toString());
    variables.put(RunOptions.VARIABLE, options.text());
    variables.put("_JAVA_SR_SIGNUM", SPARE_SIGNAL);
    // AddressSanitizer otherwise refuses to run behind any preloaded library.
    variables.put("ASAN_OPTIONS", prepended("ASAN_OPTIONS", "verify_asan_link_order=0"));
    return variables;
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

  /**
   * Its name changes with its sources, so that no JVM meets a library that numbers verbs otherwise.
   */
  private static Path libraryIn(Path folder) throws IOException, InterruptedException {
    Map<String, String> sources = Sources.all();
    CRC32C sum = new CRC32C();
    sources.values().forEach(text -> sum.update(text.getBytes(UTF_8)));
    Path library =
        folder.resolve(
            "libverbs4j-"
                + System.getProperty("os.arch")
                + "-"
                + Long.toHexString(sum.getValue())
                + ".so");
    if (!Files.exists(library)) {
      build(sources, library);
    }
    return library;
  }

  /** Several commands may do this at once. */
  private static void build(Map<String, String> sources, Path library)
      throws IOException, InterruptedException {
    Path work = Files.createTempDirectory(Objects.requireNonNull(library.getParent()), "build");
    try {
      for (Map.Entry<String, String> source : sources.entrySet()) {
        Files.writeString(work.resolve(source.getKey()), source.getValue());
      }
      compile(work);
      Files.move(work.resolve("library.so"), library, ATOMIC_MOVE);
    } finally {
      try (Stream<Path> left = Files.list(work)) {
        for (Path file : left.toList()) {
          Files.delete(file);
        }
      }
      Files.delete(work);
    }
  }

  private static void compile(Path work) throws IOException, InterruptedException {
    String chosen = Objects.requireNonNullElse(System.getenv("CC"), "").strip();
    List<String> command =
        new ArrayList<>(List.of((chosen.isEmpty() ? "cc" : chosen).split("\\s+")));
    command.addAll(
        List.of(
            "-std=gnu11",
            "-O2",
            "-Wall",
            "-Wextra",
            "-shared",
            "-fPIC",
            "-fexceptions",
            "-fvisibility=hidden",
            "-pthread"));
    command.addAll(Sources.UNITS);
    command.addAll(List.of("-Wl,--version-script=" + Sources.VERSIONS, "-o", "library.so", "-ldl"));
    Path log = work.resolve("log");
    Process compiler;
    try {
      compiler =
          new ProcessBuilder(command)
              .directory(work.toFile())
              .redirectErrorStream(true)
              .redirectOutput(log.toFile())
              .start();
    } catch (IOException e) {
      throw new IOException(
          "the first run needs a C compiler, and "
              + Text.quoted(command.getFirst())
              + " cannot be started; install gcc and the C library's headers, name a compiler in CC, or use --export on a machine that has one",
          e);
    }
    boolean ended = compiler.waitFor(LONGEST_BUILD);
    compiler.destroyForcibly();
    String output = new String(Files.readAllBytes(log), UTF_8);
    System.err.print(output);
    if (!ended || compiler.exitValue() != 0) {
      throw new IOException(
          command.getFirst()
              + " could not build the library; it needs the C library's headers (libc6-dev)");
    }
  }
}
