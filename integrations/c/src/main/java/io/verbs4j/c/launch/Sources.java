package io.verbs4j.c.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbs4j.c.bridge.FixedVerbs;
import io.verbs4j.c.bridge.Results;
import io.verbs4j.c.bridge.Verb;
import java.io.IOException;
import java.io.InputStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringTokenizer;

/** The C part's files: those that are written by hand, and the two that list the functions. */
final class Sources {
  static final List<String> UNITS = List.of("calls.c", "jvm.c", "loading.c", "signals.c");
  static final String VERSIONS = "versions.map";

  static final List<String> JVM_OPTIONS =
      List.of(
          "--enable-native-access=ALL-UNNAMED",
          "-Xrs",
          "-Xms32m",
          "-XX:+UseSerialGC",
          // Saves the memory fences in each call from C.
          "-XX:+UseSystemMemoryBarrier",
          "-XX:-UsePerfData",
          "-XX:+DisableAttachMechanism",
          "-XX:+DisplayVMOutputToStderr",
          "-Xlog:all=off:stdout",
          // Without this, the JVM cuts the main thread's stack down to that of a Java thread.
          "-Dsun.java.launcher=SUN_STANDARD");

  private Sources() {}

  /** The text of every file, by name. */
  static Map<String, String> all() throws IOException {
    Map<String, String> files = new LinkedHashMap<>();
    files.put("preload.h", resource("preload.h"));
    for (String unit : UNITS) {
      files.put(unit, resource(unit));
    }
    Map<String, StringBuilder> versions = new LinkedHashMap<>();
    files.put("verbs.h", header(versions));
    StringBuilder script = new StringBuilder();
    for (Map.Entry<String, StringBuilder> version : versions.entrySet()) {
      script.append(version.getKey() + " { global:" + version.getValue() + " };\n");
    }
    files.put(VERSIONS, script.toString());
    return files;
  }

  private static String header(Map<String, StringBuilder> versions) {
    StringBuilder text = new StringBuilder();
    text.append(
        "#define AWAIT ("
            + Results.AWAIT
            + "L)\n#define AGAIN "
            + Verb.AGAIN
            + "\n#define EXIT "
            + Verb.EXIT);
    text.append("\n#define LAST_DATA_VERB " + Verb.WR_SET_INLINE_DATA_LIST.number());
    text.append("\n#define JVM_OPTIONS(X)");
    JVM_OPTIONS.forEach(option -> line(text, '"' + option + '"'));
    text.append("\n#define JAVA_VERBS(X)");
    for (Verb verb : Verb.values()) {
      String version = verb.version();
      line(
          text,
          verb.number()
              + ", "
              + verb.symbol()
              + ", "
              + (version == null ? "static" : "EXPORTED")
              + ", "
              + verb.convention());
      if (version != null && !version.equals(Verb.ANY_VERSION)) {
        export(versions, version, verb.symbol());
      }
    }
    text.append("\n#define FIXED_VERBS(X)");
    for (FixedVerbs.Constant group : FixedVerbs.CONSTANT) {
      for (StringTokenizer names = new StringTokenizer(group.names()); names.hasMoreTokens(); ) {
        line(
            text,
            export(versions, group.version(), names.nextToken())
                + ", "
                + group.convention()
                + ", "
                + group.result());
      }
    }
    text.append("\n#define FORWARDED_VERBS(X)");
    for (FixedVerbs.Forwarded group : FixedVerbs.FORWARDED) {
      for (StringTokenizer names = new StringTokenizer(group.names()); names.hasMoreTokens(); ) {
        line(
            text,
            export(versions, group.version(), names.nextToken())
                + ", \""
                + group.library()
                + "\", "
                + group.absent());
      }
    }
    return text.append('\n').toString();
  }

  private static void line(StringBuilder text, String arguments) {
    text.append(" \\\n  X(").append(arguments).append(')');
  }

  private static String export(Map<String, StringBuilder> versions, String version, String name) {
    versions
        .computeIfAbsent(version, _ -> new StringBuilder())
        .append(' ')
        .append(name)
        .append(';');
    return name;
  }

  private static String resource(String name) throws IOException {
    try (InputStream in = Objects.requireNonNull(Sources.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }
}
