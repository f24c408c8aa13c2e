package io.verbs4j.agent;

import io.verbs4j.harness.Jvm;
import io.verbs4j.harness.Network;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** The base of tests that start their own JVMs, in a network of their own. */
abstract class Scene {
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();
  Network network;

  @BeforeEach
  void makeNetwork() throws IOException {
    network = keep(new Network());
  }

  @AfterEach
  void closeAll() throws Exception {
    while (!opened.isEmpty()) {
      opened.pop().close();
    }
  }

  <T extends AutoCloseable> T keep(T part) {
    opened.push(part);
    return part;
  }

  Jvm agent(String options, String... more) throws IOException {
    return keep(Agents.with(network, options, more));
  }

  Jvm plain() throws IOException {
    return keep(Agents.plain(network));
  }
}
