package io.verbs4j.agent;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.harness.Jvm;
import io.verbs4j.harness.Network;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** The base of tests that run each {@link Way}, and expect the same of each. */
@ParameterizedClass
@EnumSource(Way.class)
abstract class Behaviour {
  static Network network;
  static Jvm clients;
  static Jvm servers;

  @Parameter Way way;
  private final List<Pair> pairs = new ArrayList<>();

  /** A skip in {@link #start} would still run {@link #stop}. */
  @BeforeAll
  static void needsNamespaces() {
    Network.assumeAllowed();
  }

  @BeforeParameterizedClassInvocation
  static void start(Way way) throws IOException {
    network = new Network();
    clients = way.start(network, true);
    servers = way.start(network, false);
  }

  @AfterParameterizedClassInvocation
  static void stop(Way way) throws Exception {
    try (var _ = network;
        Jvm one = clients;
        Jvm other = servers) {
      if (!way.moves()) {
        assertThat(one.call(() -> Agents.moved("connections"))).isZero();
        assertThat(other.call(() -> Agents.moved("connections"))).isZero();
      }
      assertThat(one.exit() + other.exit()).isEmpty();
    }
  }

  @AfterEach
  void closePairs() throws IOException {
    for (Pair pair : pairs) {
      pair.close();
    }
  }

  /** A connection that has moved, if it can. */
  Pair connect(End.Api api) throws Exception {
    return connect(api, clients, Pair.LOOPBACK);
  }

  Pair connect(End.Api api, Jvm client, String host) throws Exception {
    Pair pair = fresh(api, client, host);
    pair.chat();
    return way.moves() ? pair.move() : pair;
  }

  /** One that has not been used. */
  Pair fresh(End.Api api, Jvm client, String host) throws Exception {
    pairs.add(new Pair(client, servers));
    return pairs.getLast().connect(api, host);
  }
}
