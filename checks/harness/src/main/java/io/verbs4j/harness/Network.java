package io.verbs4j.harness;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A network namespace with loopback alone, which needs no root and ends with its test. */
public final class Network implements AutoCloseable {
  private static final List<String> AS_ROOT = List.of("unshare", "--user", "--map-root-user");

  private final Process holder;

  /** Skips the test on a host that does not let a user make one. */
  public Network() throws IOException {
    assumeAllowed();
    this(AS_ROOT);
  }

  private Network(List<String> unshare) throws IOException {
    List<String> command = new ArrayList<>(unshare);
    command.addAll(List.of("--net", "sh", "-c", "echo ready; read line"));
    holder = new ProcessBuilder(command).redirectErrorStream(true).start();
    String said = holder.inputReader().readLine();
    if (!"ready".equals(said)) {
      throw new IOException("cannot make a network namespace: " + said);
    }
    run("ip link set lo up");
  }

  /** For a test that makes its own namespaces. */
  public static void assumeAllowed() {
    Prerequisites.needsProgram("ip", "iproute2");
    try {
      new Network(AS_ROOT).close();
    } catch (IOException refused) {
      Prerequisites.needs(
          false, "a host that lets a user make namespaces: " + refused.getMessage());
    }
  }

  /** Makes another, with a link between the two that has these addresses in a /24. */
  public Network neighbour(String here, String there) throws IOException {
    List<String> unshare = new ArrayList<>(prefix());
    unshare.add("unshare");
    Network other = new Network(unshare);
    run("ip link add link0 type veth peer name link0 netns " + other.holder.pid());
    run("ip address add " + here + "/24 dev link0 && ip link set link0 up");
    other.run("ip address add " + there + "/24 dev link0 && ip link set link0 up");
    return other;
  }

  /** What runs a command in it. */
  public List<String> prefix() {
    return List.of(
        "nsenter", "--target", "" + holder.pid(), "--user", "--net", "--preserve-credentials");
  }

  /** Runs a line of shell in it, and returns the output. */
  public String run(String line) throws IOException {
    List<String> command = new ArrayList<>(prefix());
    command.addAll(List.of("sh", "-c", "PATH=$PATH:/usr/sbin:/sbin; " + line));
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String said = process.inputReader().readAllAsString();
    if (process.onExit().join().exitValue() != 0) {
      throw new IOException(line + ": " + said);
    }
    return said;
  }

  /** Runs nftables' commands in it, and returns the output. */
  public String nft(String commands) throws IOException {
    Prerequisites.needsProgram("nft", "nftables");
    return run("nft '" + commands + "'");
  }

  @Override
  public void close() {
    holder.destroy();
  }
}
