package io.verbs4j.agent;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.agent.End.Api;
import io.verbs4j.harness.Jvm;
import io.verbs4j.harness.Network;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A connection moves only between its own two ends. */
class TrueEndsTest extends Scene {
  private static final String HERE = "10.7.0.1";
  private static final String THERE = "10.7.0.2";
  private static final int PORT = 7000;

  @ParameterizedTest
  @ValueSource(strings = {"", Agents.NIC})
  void relayOnTheSamePortSeesEveryByte(String options) throws Exception {
    Jvm relay = plain();
    Pair pair = new Pair(agent(options), agent(options));
    Callable<Long> relayed = connectThrough(relay, pair);
    pair.stay("peer_without_agent");
    long sent = pair.client.counter("tcp", "bytes_sent");
    pair.client.run(end -> end.socket.close());
    assertThat(relayed.call()).isEqualTo(sent);
  }

  @Test
  void relayWithTheAgentMovesEachHopAndSeesEveryByte() throws Exception {
    Pair pair = new Pair(agent(""), agent(""));
    Callable<Long> relayed = connectThrough(agent(""), pair);
    pair.move();
    long sent = pair.client.counter("tcp", "bytes_sent") + pair.client.moved("bytes_sent");
    pair.client.run(end -> end.socket.close());
    assertThat(relayed.call()).isEqualTo(sent);
  }

  @Test
  void portForwardOfTheKernelIsNotBypassed() throws Exception {
    network.nft(
        "add table ip t; add chain ip t c { type nat hook output priority 0; };"
            + " add rule ip t c ip daddr 127.0.0.2 dnat to 127.0.0.1");
    Pair pair = new Pair(agent(""), agent(""));
    pair.server.run(end -> end.listen(Api.SOCKET, "0.0.0.0", PORT));
    pair.client.run(end -> end.connect(Api.SOCKET, "127.0.0.2", PORT));
    pair.server.run(End::accept);
    pair.stay("no_path");
  }

  @Test
  void serverInAnotherNamespaceIsNotMistakenForOneHere() throws Exception {
    Network there = keep(network.neighbour(HERE, THERE));
    Jvm namesake = agent("");
    namesake.run(() -> End.held(0).listen(Api.SOCKET, "0.0.0.0", PORT));
    Pair pair = new Pair(agent(""), keep(Agents.with(there, "")));
    connect(pair, THERE);
    pair.stay("no_path");
  }

  @Test
  void containersThatShareOnlyANetworkMove() throws Exception {
    List<String> container = new ArrayList<>(network.prefix());
    container.addAll(
        List.of("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--ipc"));
    List<String> options = List.of("-javaagent:" + Agents.JAR, "-XX:-UsePerfData");
    new Pair(keep(new Jvm(container, options)), keep(new Jvm(container, options))).connect().move();
  }

  @Test
  void processesThatShareAPortEachGetTheirOwn() throws Exception {
    Jvm clients = agent("");
    for (String host : List.of("127.0.0.2", "127.0.0.3")) {
      Pair pair = new Pair(clients, agent(""));
      connect(pair, host);
      pair.server.run(end -> end.listener.close());
      pair.move();
    }
  }

  @Test
  @Tag("long")
  void hostsMoveToTheirNicsAndTcpFallsSilent() throws Exception {
    Network there = keep(network.neighbour(HERE, THERE));
    String both = "providers=shm,iwarp";
    Jvm other = keep(Agents.with(there, both));
    other.run(() -> End.held(0).listen(Api.SOCKET, THERE, PORT + 1));
    Pair pair = new Pair(agent(both), keep(Agents.with(there, both)));
    connect(pair, THERE);
    pair.move();
    network.nft(
        "add table ip t; add chain ip t c { type filter hook output priority 0; };"
            + " add rule ip t c tcp dport 7000 drop");
    pair.both(end -> end.send(20 << 20), end -> end.expect(20 << 20));
    assertThat(pair.server.counter("nic", "bytes_received")).isGreaterThan(20 << 20);
  }

  @Test
  @Tag("long")
  void hostWithoutTheAgentIsRemembered() throws Exception {
    Network there = keep(network.neighbour(HERE, THERE));
    Jvm clients = agent(Agents.NIC);
    Jvm servers = keep(Agents.plain(there));
    Pair first = new Pair(clients, servers);
    connect(first, THERE);
    first.stay("peer_without_agent").close();
    network.nft(
        "add table ip t; add chain ip t c { type filter hook output priority 0; };"
            + " add rule ip t c tcp dport != 7000 counter");
    Pair second = new Pair(clients, servers);
    connect(second, THERE);
    second.stay("peer_without_agent");
    assertThat(network.nft("list ruleset")).contains("packets 0 ");
  }

  @Test
  @Tag("long")
  void hostsNeedTheSameSecret(@TempDir Path folder) throws Exception {
    Jvm servers = agent(Agents.NIC, "-Duser.home=" + folder.resolve("one"));
    Jvm stranger = agent(Agents.NIC, "-Duser.home=" + folder.resolve("other"));
    new Pair(stranger, servers).connect().stay("not_proved");
    Agents.until(() -> stranger.output().contains("both need the same '" + folder));
    Path secret = folder.resolve("one/.verbs4j/agent-secret");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(secret)))
        .isEqualTo("rw-------");
    new Pair(agent(Agents.NIC + ",secret-file=" + secret), servers).connect().move();
  }

  /** It even knows the secret, but does not hold the server's port, which the seals name. */
  @Test
  @Tag("long")
  void thirdProcessCannotComeBetweenTwoNics(@TempDir Path folder) throws Exception {
    String options =
        Agents.NIC + ",secret-file=" + Files.writeString(folder.resolve("secret"), Impostor.SECRET);
    Jvm between = impostor();
    between.run(Impostor::listenOnNic);
    Callable<Byte> answer = between.start(Impostor::passOnOverNic);
    new Pair(agent(options), agent(options)).connect().move();
    assertThat(answer.call()).as("a refusal").isEqualTo((byte) 7);
  }

  @Test
  void thirdProcessCannotClaimToBeTheClient() throws Exception {
    Pair pair = new Pair(agent(""), agent(""));
    connect(pair, Pair.LOOPBACK);
    int clientPort = pair.client.call(end -> end.socket.getLocalPort());
    assertThat(impostor().<List<Byte>>call(() -> Impostor.claimClient(clientPort, PORT)))
        .as("a refusal, for want of proof")
        .containsExactly((byte) 1, (byte) 7, (byte) 7);
    assertThat(pair.server.jvm().output()).contains("refused a process that claimed");
    pair.move();
  }

  @Test
  void thirdProcessCannotClaimToBeTheServer() throws Exception {
    impostor().run(() -> Impostor.claimServer(PORT, 1));
    Pair pair = new Pair(agent(""), plain());
    connect(pair, Pair.LOOPBACK);
    pair.stay("not_proved");
  }

  @Test
  void thirdProcessCannotPassTheClientsProofOnNorKeepItFromMoving() throws Exception {
    Jvm between = impostor();
    between.run(() -> Impostor.listen(PORT));
    Pair pair = new Pair(agent(""), agent(""));
    connect(pair, Pair.LOOPBACK);
    Callable<Byte> answer = between.start(() -> Impostor.passOn(PORT));
    pair.move();
    assertThat(answer.call()).as("a refusal").isEqualTo((byte) 7);
  }

  @Test
  void otherVersionIsRefusedByName() throws Exception {
    impostor().run(() -> Impostor.claimServer(PORT, 9));
    Pair pair = new Pair(agent(""), plain());
    connect(pair, Pair.LOOPBACK);
    pair.stay("other_version");
    Agents.until(() ->
        pair.client.jvm().output().contains("speaks version 9, and this one 1; upgrade both ends"));
  }

  @Test
  @Tag("long")
  void thirdProcessWithTheSecretCannotClaimAConnectionOrBreakIt(@TempDir Path folder)
      throws Exception {
    Path secret = Files.writeString(folder.resolve("secret"), Impostor.SECRET);
    Pair pair = new Pair(plain(), agent(Agents.NIC + ",secret-file=" + secret));
    connect(pair, Pair.LOOPBACK);
    int clientPort = pair.client.call(end -> end.socket.getLocalPort());
    Jvm third = impostor();
    third.run(() -> Impostor.claimOverNic(clientPort, PORT, 20));
    pair.chat();
    assertThat(third.<Byte>call(Impostor::nextOverNic)).as("a refusal").isEqualTo((byte) 7);
    pair.chat();
    assertThat(pair.server.moved("connections")).isZero();
  }

  private Jvm impostor() throws IOException {
    return keep(new Jvm(network.prefix(), List.of("--enable-native-access=ALL-UNNAMED")));
  }

  private static void connect(Pair pair, String host) throws Exception {
    pair.server.run(end -> end.listen(Api.SOCKET, host, PORT));
    pair.client.run(end -> end.connect(Api.SOCKET, host, PORT));
    pair.server.run(End::accept);
  }

  /** Returns how many bytes the relay passed to the server. */
  private static Callable<Long> connectThrough(Jvm relay, Pair pair) throws Exception {
    pair.server.run(end -> end.listen(Api.SOCKET, Pair.LOOPBACK, PORT));
    relay.run(() -> End.held(0).listen(Api.SOCKET, "127.0.0.2", PORT));
    Callable<Long> relayed =
        relay.start(() -> {
          End front = End.held(0);
          End back = new End();
          front.accept();
          back.connect(Api.SOCKET, Pair.LOOPBACK, PORT);
          back.inBackground(false, () -> back.in.transferTo(front.out));
          return front.in.transferTo(back.out);
        });
    pair.client.run(end -> end.connect(Api.SOCKET, "127.0.0.2", PORT));
    pair.server.run(End::accept);
    return relayed;
  }
}
