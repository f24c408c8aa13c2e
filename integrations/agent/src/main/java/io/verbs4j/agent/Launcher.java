package io.verbs4j.agent;

import java.lang.instrument.Instrumentation;
import java.lang.module.Configuration;
import java.lang.module.ModuleFinder;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Loads the agent's jar again, as a module of its own. What the JDK opens to the agent is then not
 * opened to the program, whose class path the jar is on as well.
 */
public final class Launcher {
  private static final String MODULE = "io.verbs4j.agent";

  private Launcher() {}

  /** Starts the agent in its own module. Returns why it cannot start, or null if it has started. */
  public static @Nullable String launch(String options, Instrumentation instrumentation)
      throws ReflectiveOperationException, URISyntaxException {
    Path jar = Path.of(Launcher.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    ModuleLayer boot = ModuleLayer.boot();
    Configuration alone =
        boot.configuration().resolve(ModuleFinder.of(jar), ModuleFinder.of(), Set.of(MODULE));
    ClassLoader loader =
        boot.defineModulesWithOneLoader(alone, ClassLoader.getPlatformClassLoader())
            .findLoader(MODULE);
    return (String)
        loader
            .loadClass(MODULE + ".Agent")
            .getMethod("start", String.class, Instrumentation.class)
            .invoke(null, options, instrumentation);
  }
}
