package io.verbs4j.agent;

import io.verbs4j.harness.Jvm;
import io.verbs4j.harness.Network;
import java.io.IOException;

/** Which ends of a connection have the agent. */
enum Way {
  /** The control: what a test expects is what the JDK does. */
  NEITHER(null, null),
  BOTH("", ""),
  BOTH_AS_ON_A_NIC(Agents.NIC, Agents.NIC),
  CLIENT("", null),
  SERVER(null, "");

  private final String clientOptions;
  private final String serverOptions;

  Way(String clientOptions, String serverOptions) {
    this.clientOptions = clientOptions;
    this.serverOptions = serverOptions;
  }

  boolean moves() {
    return clientOptions != null && serverOptions != null;
  }

  Jvm start(Network network, boolean client) throws IOException {
    String options = client ? clientOptions : serverOptions;
    return options == null ? Agents.plain(network) : Agents.with(network, options);
  }
}
