package io.verbs4j.agent.jdk;

import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Set;

/** What the agent's module needs of the JDK beyond its API, apart from sockets. */
public final class JdkAccess {
  // Of ten slots, the JDK uses the first three, and the second runs the program's hooks.
  private static final int LAST_SHUTDOWN_SLOT = 9;

  private JdkAccess() {}

  /** Opens the JDK packages that the agent uses to its module, and to no other. */
  public static void open(Instrumentation instrumentation) {
    Set<Module> agent = Set.of(JdkAccess.class.getModule());
    instrumentation.redefineModule(
        Object.class.getModule(),
        Set.of(),
        Map.of(),
        Map.of(
            "java.io",
            agent,
            "java.lang",
            agent,
            "jdk.internal.module",
            agent,
            "sun.nio.ch",
            agent,
            "sun.net",
            agent),
        Set.of(),
        Map.of());
  }

  /**
   * Lets the agent call C with no flag beside {@code -javaagent}, unless the command line denies
   * that to the class path.
   */
  public static void takeNativeAccess() throws ReflectiveOperationException {
    Object policy =
        Class.forName("jdk.internal.module.ModuleBootstrap")
            .getMethod("illegalNativeAccess")
            .invoke(null);
    if (!policy.toString().equals("DENY")
        || ClassLoader.getSystemClassLoader().getUnnamedModule().isNativeAccessEnabled()) {
      Method enable = Module.class.getDeclaredMethod("implAddEnableNativeAccess");
      enable.setAccessible(true);
      enable.invoke(JdkAccess.class.getModule());
    }
  }

  /** Runs a task at exit, once the program's own hooks have ended and can write no more. */
  public static void afterShutdownHooks(Runnable task) throws ReflectiveOperationException {
    Method add =
        Class.forName("java.lang.Shutdown")
            .getDeclaredMethod("add", int.class, boolean.class, Runnable.class);
    add.setAccessible(true);
    add.invoke(null, LAST_SHUTDOWN_SLOT, false, task);
  }

  /** Finds a class of {@code sun.nio.ch}, without initialising it. */
  static Class<?> nio(String name) throws ClassNotFoundException {
    return Class.forName("sun.nio.ch." + name, false, null);
  }

  static MethodHandles.Lookup inside(Class<?> type) throws IllegalAccessException {
    return MethodHandles.privateLookupIn(type, MethodHandles.lookup());
  }
}
