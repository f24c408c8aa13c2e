package io.verbs4j.agent;

import io.verbs4j.agent.jdk.JdkAccess;
import io.verbs4j.agent.jdk.Patcher;
import io.verbs4j.agent.nic.NicCarrier;
import io.verbs4j.agent.sockets.Connection;
import io.verbs4j.agent.sockets.Connections;
import io.verbs4j.agent.sockets.Counters;
import io.verbs4j.agent.sockets.Hooks;
import io.verbs4j.linux.Linux;
import io.verbs4j.support.Subnet;
import io.verbs4j.support.Threads;
import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandles;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Starts the agent within its module. It must initialise none of the JDK's networking classes: they
 * read properties, such as {@code java.net.preferIPv4Stack}, that a program may yet set.
 */
public final class Agent {
  private Agent() {}

  /** Patches the JDK's sockets. Returns why the agent cannot start, or null if it has started. */
  public static @Nullable String start(String text, Instrumentation instrumentation)
      throws ReflectiveOperationException {
    Options options;
    try {
      options = Options.parse(text);
    } catch (IllegalArgumentException e) {
      return e.getMessage();
    }
    JdkAccess.open(instrumentation);
    JdkAccess.takeNativeAccess();
    String problem = Linux.unavailableReason();
    if (problem != null) {
      return problem;
    }
    Hooks.configure(new PathChooser(options), options.spin);
    problem = Patcher.divertTo(Hooks.class, instrumentation);
    if (problem == null) {
      preload();
      JdkAccess.afterShutdownHooks(() -> exit(options));
      if (ModuleLayer.boot().findModule("jdk.jfr").isPresent()) {
        CounterEvents.follow();
      }
    }
    return problem;
  }

  /**
   * Loads the classes that the program's first connect needs, to keep that time out of the connect.
   */
  private static void preload() throws ReflectiveOperationException {
    for (Class<?> type :
        List.of(PathChooser.Routes.class, Options.Peers.class, Subnet.class, Threads.class)) {
      MethodHandles.lookup().ensureInitialized(type);
    }
    Connections.preload();
  }

  @SuppressWarnings("SystemOut") // The JDK's logging has shut down.
  private static void exit(Options options) {
    if (options.report) {
      Counters.read()
          .forEach(
              (path, counters) -> System.err.println("verbs4j agent: " + path + " " + counters));
    }
    Connections.all().forEach(Connection::beforeExit);
    NicCarrier.awaitClosing();
  }
}
