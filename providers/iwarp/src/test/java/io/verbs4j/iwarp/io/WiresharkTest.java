package io.verbs4j.iwarp.io;

import static io.verbs4j.harness.Prerequisites.needsProgram;
import static io.verbs4j.iwarp.support.Subject.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.MemoryRegion;
import io.verbs4j.MemoryWindow;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SendBatch;
import io.verbs4j.iwarp.support.Done;
import io.verbs4j.iwarp.support.Frames;
import io.verbs4j.iwarp.support.Subject;
import io.verbs4j.iwarp.support.Tap;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Has Wireshark's dissectors read every kind of message, including those that siw lacks. */
class WiresharkTest {
  private static final ConnectionOptions WITH_DATA =
      ConnectionOptions.DEFAULT.withPrivateData(Frames.pattern(4));

  @TempDir private Path folder;

  @BeforeAll
  static void needsWireshark() {
    needsProgram("tshark", "tshark");
  }

  @ParameterizedTest
  @ValueSource(strings = {"ready=write", "revision=1"})
  @Tag("IW-1")
  @Tag("IW-2")
  void everyMessageIsDissectedWithAGoodCrc(String setting) throws Exception {
    try (Subject subject = new Subject(setting, "frameBytes=1448");
        Tap tap = new Tap(subject.listener.address())) {
      QueuePair active = Subject.newPair(subject.device);
      QueuePair passive = Subject.newPair(subject.device);
      Connection connection = connect(subject, active, tap);
      subject.listener.await(PATIENCE).accept(passive, WITH_DATA, PATIENCE);
      Subject.until("the connection", connection::isConnected);

      exchangeEverything(active, passive, subject.region);

      String tree = dissect(tap);
      assertThat(values(tree, "iwarp_rdma.opcode").stream().map(Integer::decode).distinct())
          .containsExactlyInAnyOrder(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
      assertThat(tree.split("Good CRC32", -1))
          .hasSize(1 + values(tree, "iwarp_rdma.opcode").size());
      assertThat(values(tree, "iwarp_mpa.rev")).containsOnly(setting.endsWith("=1") ? "1" : "2");
      assertThat(values(tree, "iwarp_rdma.rdmardsz")).containsExactly("333", "8");
      assertThat(values(tree, "iwarp_rdma.atomic.add_data")).containsExactly("41");
      assertThat(values(tree, "iwarp_rdma.atomic.swap_data")).containsExactly("99");
      assertThat(values(tree, "iwarp_rdma.atomic.compare_data")).containsExactly("0", "41");
      assertThat(values(tree, "iwarp_rdma.atomic.original_remote_data_value"))
          .containsExactly("0", "41");
      assertThat(tree).contains("Remote Protection Error", "Base or bounds violation");
    }
  }

  /** Wireshark finds markers only in a packet that holds one frame, so each send is awaited. */
  @Test
  void markersAreDissectedInBothDirections() throws Exception {
    try (Subject subject = new Subject("markers=true", "revision=1");
        Tap tap = new Tap(subject.listener.address())) {
      List<QueuePair> pairs =
          List.of(Subject.newPair(subject.device), Subject.newPair(subject.device));
      Connection connection = connect(subject, pairs.get(0), tap);
      subject.listener.await(PATIENCE).accept(pairs.get(1), WITH_DATA, PATIENCE);
      Subject.until("the handshake and both hellos", () -> tap.packetCount() == 4);

      for (int i = 0; i < 40; i++) {
        // No frame ends where a marker is due, which Wireshark would count as a part of it.
        int length = i * 35;
        QueuePair receiver = pairs.get(1 - i % 2);
        receiver.postReceive(i, subject.region, 0, length);
        run(pairs.get(i % 2), batch -> batch.send(0).buffer(subject.region, 0, length));
        assertThat(Done.next(receiver.receiveCompletions())).isEqualTo(Done.success(i, length));
      }
      connection.disconnect();

      String tree = dissect(tap);
      assertThat(tree.split("Good CRC32", -1)).as("with two hellos and a goodbye").hasSize(1 + 43);
      assertThat(values(tree, "iwarp_ddp.msn")).hasSize(40).endsWith("20", "20");
      assertThat(values(tree, "iwarp_mpa.marker_fpduptr")).hasSize(57);
    }
  }

  @Test
  void aRejectionIsDissected() throws Exception {
    try (Subject subject = new Subject();
        Tap tap = new Tap(subject.listener.address())) {
      connect(subject, Subject.newPair(subject.device), tap);
      ConnectionRequest request = subject.listener.await(PATIENCE);

      request.reject(Frames.pattern(4));

      assertThat(values(dissect(tap), "iwarp_mpa.rej_flag")).containsExactly("0", "1");
    }
  }

  private static Connection connect(Subject subject, QueuePair pair, Tap tap) throws Exception {
    Connection connection = subject.device.newConnection(PortSpace.RELIABLE, WITH_DATA);
    connection.resolve(tap.address(), PATIENCE);
    connection.startConnect(pair, PATIENCE);
    return connection;
  }

  private static void exchangeEverything(QueuePair active, QueuePair passive, MemoryRegion region)
      throws Exception {
    RemoteRegion remote = region.remote();
    for (int id = 0; id < 6; id++) {
      passive.postReceive(id, region, 4096, 4096);
    }
    run(active, batch -> batch.send(0).buffer(region, 0, 101));
    run(active, batch -> batch.send(0).buffer(region, 0, 102).solicited());
    int first = bindWindow(passive, region);
    int second = bindWindow(passive, region);
    run(active, batch -> batch.send(0).buffer(region, 0, 103).invalidating(first));
    run(active, batch -> batch.send(0).buffer(region, 0, 104).invalidating(second).solicited());
    run(active, batch -> batch.write(0, remote, 4096).buffer(region, 0, 3000).immediate(1));
    run(active, batch -> batch.write(0, remote, 4096).immediate(2).solicited());
    run(active, batch -> batch.read(0, remote, 4096).buffer(region, 0, 333));
    run(active, batch -> batch.fetchAndAdd(0, remote, 8192, 41).buffer(region, 0, 8));
    run(active, batch -> batch.compareAndSwap(0, remote, 8192, 41, 99).buffer(region, 0, 8));
    active.postRead(0, region, 0, 8, remote.address() + remote.length(), remote.key());
    assertThat(Done.next(active.sendCompletions()).status())
        .isEqualTo(CompletionStatus.REMOTE_ACCESS_ERROR);
  }

  private static int bindWindow(QueuePair pair, MemoryRegion region) throws Exception {
    MemoryWindow window = region.domain().newWindow(MemoryWindow.Type.TWO);
    run(pair, batch -> batch.bind(0, window, region, 0, 8, Set.of(Access.REMOTE_READ)));
    return window.remoteKey();
  }

  private static void run(QueuePair pair, UnaryOperator<SendBatch> request) throws Exception {
    request.apply(pair.newSendBatch(1)).post();
    assertThat(Done.next(pair.sendCompletions())).isEqualTo(Done.success(0, 0));
  }

  /** Wireshark's tree of every packet, in which it must have found nothing wrong. */
  private String dissect(Tap tap) throws Exception {
    Files.writeString(folder.resolve("dump"), tap.dump());
    execute("text2pcap -D -T 50000,50001 dump capture");
    // The protocols that run over iWARP would claim our arbitrary payloads.
    String tree =
        execute(
            "tshark -n -r capture -T pdml"
                + " --disable-protocol rpcordma --disable-protocol smb_direct");
    assertThat(tree.lines()).noneMatch(line -> line.matches(".*(_ws.malformed|Bad CRC32).*"));
    return tree;
  }

  private String execute(String command) throws Exception {
    Process process =
        new ProcessBuilder(command.split(" ", -1))
            .directory(folder.toFile())
            .redirectOutput(folder.resolve("output").toFile())
            .redirectError(folder.resolve("errors").toFile())
            .start();
    try {
      assertThat(process.waitFor()).as(Files.readString(folder.resolve("errors"))).isZero();
    } finally {
      process.destroyForcibly();
    }
    return Files.readString(folder.resolve("output"));
  }

  private static List<String> values(String tree, String field) {
    return Pattern.compile("<field name=\"" + Pattern.quote(field) + "\".*? show=\"(.*?)\"")
        .matcher(tree)
        .results()
        .map(match -> match.group(1))
        .toList();
  }
}
