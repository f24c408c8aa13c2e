package io.verbs4j.agent;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.harness.Jvm;
import io.verbs4j.harness.Network;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Starts JVMs with the agent, and reads its counters within one. */
final class Agents {
  static final String JAR = System.getProperty("agent.jar");

  /** Where the agents make their secret. */
  static final String HOME = "target/home";

  /** The path for NICs, on a provider that needs none. */
  static final String NIC = "providers=iwarp";

  private Agents() {}

  static Jvm plain(Network network) throws IOException {
    return new Jvm(network.prefix(), List.of());
  }

  static Jvm with(Network network, String options, String... more) throws IOException {
    List<String> all = new ArrayList<>(List.of("-Duser.home=" + HOME));
    all.addAll(List.of(more));
    all.add("-javaagent:" + JAR + "=" + options);
    return new Jvm(network.prefix(), all);
  }

  /** The agent's own copy of a class, once it has started a thread; else null. */
  static Class<?> inside(String name) throws ClassNotFoundException {
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getName().startsWith("verbs4j-agent")) {
        return thread.getContextClassLoader().loadClass("io.verbs4j.agent." + name);
      }
    }
    return null;
  }

  @SuppressWarnings("unchecked")
  static long counter(String path, String name) throws ReflectiveOperationException {
    Class<?> counters = inside("sockets.Counters");
    return counters == null
        ? 0
        : ((Map<String, Map<String, Long>>) counters.getMethod("read").invoke(null))
            .get(path)
            .getOrDefault(name, 0L);
  }

  /** The bytes that have gone past TCP, such as {@code bytes_sent}. */
  static long moved(String name) throws ReflectiveOperationException {
    return counter("shm", name) + counter("nic", name);
  }

  static void until(Jvm.Task<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + SECONDS.toNanos(30);
    while (!condition.call()) {
      assertThat(deadline - System.nanoTime()).as("the time left for a condition").isPositive();
      Thread.sleep(1);
    }
  }
}
