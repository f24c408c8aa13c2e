package io.verbs4j.fabric;

import io.verbs4j.channel.SharedSecret;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.Numbers;
import io.verbs4j.support.Text;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The variables that launchers and users set. Errors name the variable. */
record Environment(Map<String, String> variables) {
  static final Environment SYSTEM = new Environment(System.getenv());

  private static final String RENDEZVOUS = "VERBS4J_RENDEZVOUS";
  private static final String AGGREGATORS = "VERBS4J_AGGREGATORS";
  // Innermost first: torchrun and mpirun are themselves often started by srun.
  private static final List<Map.Entry<String, String>> LAUNCHERS =
      List.of(
          Map.entry("VERBS4J_RANK", "VERBS4J_SIZE"),
          Map.entry("RANK", "WORLD_SIZE"),
          Map.entry("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
          Map.entry("PMI_RANK", "PMI_SIZE"),
          Map.entry("SLURM_PROCID", "SLURM_NTASKS"));

  Job job() {
    // Scripts sometimes set a size with no rank. That is harmless if the next launcher in the list
    // gives the same size.
    List<Map.Entry<String, String>> sizeOnly = new ArrayList<>();
    for (Map.Entry<String, String> names : LAUNCHERS) {
      boolean hasSize = variables.containsKey(names.getValue());
      if (!variables.containsKey(names.getKey())) {
        if (hasSize) {
          sizeOnly.add(names);
        }
        continue;
      }
      if (!hasSize) {
        throw incomplete(names.getKey(), names.getValue());
      }
      int size = number(names.getValue(), 1, Integer.MAX_VALUE);
      for (Map.Entry<String, String> inner : sizeOnly) {
        if (number(inner.getValue(), 1, Integer.MAX_VALUE) != size) {
          throw incomplete(inner.getValue(), inner.getKey());
        }
      }
      int rank = number(names.getKey(), 0, size - 1);
      return size == 1 ? Job.alone() : Job.of(rank, size, rendezvous());
    }
    if (!sizeOnly.isEmpty()) {
      throw incomplete(sizeOnly.getFirst().getValue(), sizeOnly.getFirst().getKey());
    }

    throw new IllegalArgumentException(
        "the environment has no rank and size; start this with mpirun, srun or torchrun, or set"
            + " VERBS4J_RANK and VERBS4J_SIZE");
  }

  @Nullable SharedSecret secret() {
    String text = variables.getOrDefault("VERBS4J_SECRET", "");
    return text.isEmpty() ? null : SharedSecret.of(text);
  }

  List<InetSocketAddress> aggregators() {
    return Stream.of(variables.getOrDefault(AGGREGATORS, "").split(",", -1))
        .filter(text -> !text.isBlank())
        .map(text -> address(AGGREGATORS, text))
        .toList();
  }

  private InetSocketAddress rendezvous() {
    String own = variables.get(RENDEZVOUS);
    if (own != null) {
      return definite(RENDEZVOUS, address(RENDEZVOUS, own));
    }
    boolean hasHost = variables.containsKey("MASTER_ADDR");
    if (!hasHost || !variables.containsKey("MASTER_PORT")) {
      throw new IllegalArgumentException(
          "set %s to a free HOST:PORT of rank 0, or set %s"
              .formatted(RENDEZVOUS, hasHost ? "MASTER_PORT" : "MASTER_ADDR and MASTER_PORT"));
    }
    // MASTER_PORT itself is held by torchrun's own store.
    int port = number("MASTER_PORT", 1, 65_534) + 1;
    return definite(
        "MASTER_ADDR", new InetSocketAddress(read("MASTER_ADDR", HostPort::resolve), port));
  }

  private int number(String name, int least, int most) {
    return read(name, text -> Numbers.parse(text, "a number", least, most));
  }

  private <T> T read(String name, Function<String, T> parser) {
    return read(name, variables.getOrDefault(name, ""), parser);
  }

  private static <T> T read(String name, String text, Function<String, T> parser) {
    try {
      return parser.apply(text);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          name + " is " + Text.quoted(text) + ": " + e.getMessage(), e);
    }
  }

  /** A host that is unknown stays unresolved: a group can do without an aggregator. */
  private static InetSocketAddress address(String name, String text) {
    HostPort parts = read(name, text, HostPort::parse);
    if (parts.name().isEmpty() || parts.port().orElse(0) == 0) {
      throw new IllegalArgumentException(
          name + " has " + Text.quoted(text) + ", which is not HOST:PORT");
    }
    try {
      return parts.orPort(0);
    } catch (IllegalArgumentException unknown) {
      return InetSocketAddress.createUnresolved(parts.name(), parts.port().getAsInt());
    }
  }

  private static InetSocketAddress definite(String name, InetSocketAddress address) {
    if (address.isUnresolved() || address.getAddress().isAnyLocalAddress()) {
      throw new IllegalArgumentException(
          "%s has %s, which is not a host that the other ranks can reach"
              .formatted(name, Text.quoted(address.getHostString())));
    }
    return address;
  }

  private static IllegalArgumentException incomplete(String set, String missing) {
    return new IllegalArgumentException(
        "%s is set, but %s is not; set both or neither".formatted(set, missing));
  }
}
