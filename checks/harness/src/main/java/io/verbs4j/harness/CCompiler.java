package io.verbs4j.harness;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Compiles C for this JVM: with gcc, or with the cross compiler that the property test.cc names.
 */
public final class CCompiler {
  private static final String CROSS = System.getProperty("test.cc", "");

  private CCompiler() {}

  /** Skips the test unless gcc and these headers are installed. A cross build brings its own. */
  public static void needsHeaders(String debianPackages, String... headers) {
    if (CROSS.isEmpty()) {
      Prerequisites.needsProgram("gcc", "gcc");
      for (String header : headers) {
        Prerequisites.needsFile("/usr/include/" + header, debianPackages);
      }
    }
  }

  /** Builds a library of this name in the module's target folder. */
  public static Path sharedLibrary(String name, String... arguments)
      throws IOException, InterruptedException {
    Path library = Path.of("target", name).toAbsolutePath();
    List<String> command = new ArrayList<>(List.of(CROSS.isEmpty() ? "gcc" : CROSS));
    command.addAll(List.of("-O1", "-Wall", "-shared", "-fPIC", "-o", library.toString()));
    command.addAll(List.of(arguments));
    Process compiler = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = compiler.inputReader().readAllAsString();
    if (compiler.waitFor() != 0) {
      throw new IOException(String.join(" ", command) + ": " + output);
    }
    return library;
  }

  /** The value of each constant expression, after a preamble that includes the headers. */
  @SuppressWarnings("restricted")
  public static Map<String, Long> evaluate(
      String name, String preamble, Collection<String> expressions, String... libraries)
      throws IOException, InterruptedException {
    StringBuilder text = new StringBuilder(preamble).append("const long values[] = {\n");
    expressions.forEach(expression -> text.append("(long)(").append(expression).append("),\n"));
    Path source = Files.writeString(Path.of("target", name + ".c"), text.append("};\n"));
    List<String> arguments = new ArrayList<>(List.of(source.toString()));
    arguments.addAll(List.of(libraries));
    Path library = sharedLibrary("lib" + name + ".so", arguments.toArray(String[]::new));
    MemorySegment values =
        SymbolLookup.libraryLookup(library, Arena.global())
            .findOrThrow("values")
            .reinterpret((long) Long.BYTES * expressions.size());
    Map<String, Long> found = new LinkedHashMap<>();
    for (String expression : expressions) {
      found.put(expression, values.getAtIndex(JAVA_LONG, found.size()));
    }
    return found;
  }
}
