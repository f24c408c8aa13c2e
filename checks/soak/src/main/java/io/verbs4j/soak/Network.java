package io.verbs4j.soak;

import io.verbs4j.Device;
import io.verbs4j.Transport;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Puts the client and the server in network namespaces of their own, and has nftables drop some or
 * all of what passes between them. The namespaces end with the processes.
 */
final class Network {
  static final InetAddress SERVER = InetAddress.ofLiteral("192.0.2.1");
  static final InetAddress CLIENT = InetAddress.ofLiteral("192.0.2.2");
  private static final Pattern DROPPED = Pattern.compile("packets (\\d+)");

  private Network() {}

  static Object run(Trial trial, int rounds) throws IOException, InterruptedException {
    if (!applies(trial)) {
      return "does not apply, since its traffic does not pass through this host's firewall";
    }

    Tally seen = new Tally();
    WorkerProcess server = new WorkerProcess("server", trial, seen, "unshare", "--net");
    WorkerProcess client = new WorkerProcess("client", trial, seen, "unshare", "--net");
    join(server, client);
    client.use(SERVER, server.use(SERVER, 0));
    for (int round = 0; round < rounds; round++) {
      Verdict.reached(round);
      Kills.awaitRecovery(seen);
      disturb(
          trial.random().nextBoolean() ? server : client,
          client,
          round % 2 == 0,
          trial.random(),
          seen);
    }
    Kills.awaitRecovery(seen);
    client.finish();
    server.finish();
    Verdict.require(seen.of("packets dropped") > 0, "the firewall saw no traffic");
    return seen;
  }

  static boolean applies(Trial trial) throws IOException {
    try (Device device = trial.open()) {
      return !device.info().isHardware() && device.info().transport() != Transport.SHARED_MEMORY;
    }
  }

  /** Puts a wire between two processes that have namespaces of their own. */
  static void join(WorkerProcess server, WorkerProcess client)
      throws IOException, InterruptedException {
    Programs.run(
        "ip",
        "link",
        "add",
        "name",
        "soak",
        "netns",
        server.pid(),
        "type",
        "veth",
        "peer",
        "name",
        "soak",
        "netns",
        client.pid());
    configure(server, SERVER);
    configure(client, CLIENT);
  }

  /** Lets nothing in or out of a namespace for a spell. */
  static void partition(WorkerProcess at, Tally seen, WorkerProcess.Spell spell)
      throws IOException, InterruptedException {
    drop(at, List.of("input", "output"), "counter drop", seen, spell);
  }

  /** Limits the rate at which a namespace sends, for a spell. */
  static void slowDown(WorkerProcess at, WorkerProcess.Spell spell)
      throws IOException, InterruptedException {
    inside(at, "sh", "-ec", "tc qdisc add dev soak root tbf rate 20mbit burst 64k limit 1m");
    spell.pass();
    inside(at, "sh", "-ec", "tc qdisc delete dev soak root");
  }

  private static void drop(
      WorkerProcess at, List<String> hooks, String rule, Tally seen, WorkerProcess.Spell spell)
      throws IOException, InterruptedException {
    StringBuilder script = new StringBuilder("add table inet soak");
    for (String hook : hooks) {
      script.append(
          "; add chain inet soak %1$s { type filter hook %1$s priority 0; }; add rule inet soak %1$s %2$s"
              .formatted(hook, rule));
    }
    inside(at, "nft", script.toString());
    spell.pass();
    DROPPED
        .matcher(inside(at, "nft", "list table inet soak"))
        .results()
        .forEach(count -> seen.add("packets dropped", Long.parseLong(count.group(1))));
    inside(at, "nft", "delete table inet soak");
  }

  private static void configure(WorkerProcess at, InetAddress address)
      throws IOException, InterruptedException {
    inside(
        at,
        "sh",
        "-ec",
        "ip address add "
            + address.getHostAddress()
            + "/24 dev soak; ip link set soak up; ip link set lo up");
  }

  private static void disturb(
      WorkerProcess at,
      WorkerProcess client,
      boolean partition,
      SplittableRandom random,
      Tally seen)
      throws IOException, InterruptedException {
    String rule =
        (partition ? "" : "numgen random mod 100 < " + (1 + random.nextInt(20))) + " counter drop";
    // A drop on the way out is an error of the sender's system call; one on the way in is silent.
    List<String> hooks =
        List.of(List.of("input"), List.of("output"), List.of("input", "output"))
            .get(random.nextInt(3));
    Duration length = Duration.ofMillis(50 + random.nextInt(1500));
    int failures = client.failures();
    drop(
        at,
        hooks,
        rule,
        seen,
        () -> {
          Thread.sleep(Watchdog.scaled(length));
          if (partition && length.compareTo(Worker.LONG_SILENCE) > 0) {
            client.awaitFailureAfter(failures);
          }
        });

    seen.count(partition ? "partitions" : "spells of loss");
  }

  private static String inside(WorkerProcess at, String... command)
      throws IOException, InterruptedException {
    return Programs.run(
        Stream.concat(Stream.of("nsenter", "--net", "--target", at.pid()), Stream.of(command))
            .toArray(String[]::new));
  }
}
