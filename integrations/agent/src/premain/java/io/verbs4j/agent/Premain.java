package io.verbs4j.agent;

import java.lang.instrument.Instrumentation;
import org.jspecify.annotations.Nullable;

/** The entry point. Any JVM can load it, since one {@code JAVA_TOOL_OPTIONS} may serve many. */
public final class Premain {
  private static final String KNOWN_JAVA = "25";

  private static boolean started;

  private Premain() {}

  /** Starts the agent, or says why not. The program runs either way. */
  @SuppressWarnings("SystemOut") // Starting the JDK's logging now would pre-empt the program's.
  public static void premain(@Nullable String options, Instrumentation instrumentation) {
    String problem = start(options == null ? "" : options, instrumentation);
    if (problem != null) {
      System.err.println("verbs4j agent: staying out, since " + problem);
    }
  }

  private static @Nullable String start(String options, Instrumentation instrumentation) {
    String java = System.getProperty("java.specification.version");
    if (!KNOWN_JAVA.equals(java)) {
      return "it knows the internals of Java " + KNOWN_JAVA + ", and this is Java " + java;
    }
    if (started) {
      return "it was named twice, and the first is in force";
    }
    started = true;
    try {
      return (String)
          Class.forName("io.verbs4j.agent.Launcher")
              .getMethod("launch", String.class, Instrumentation.class)
              .invoke(null, options, instrumentation);
    } catch (ReflectiveOperationException | LinkageError e) {
      Throwable cause = e;
      while (cause.getCause() != null) {
        cause = cause.getCause();
      }
      return "it could not start: " + cause;
    }
  }
}
