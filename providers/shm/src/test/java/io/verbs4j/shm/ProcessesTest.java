package io.verbs4j.shm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Listener;
import io.verbs4j.RdmaException;
import io.verbs4j.harness.Network;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What only shows between separate processes. */
class ProcessesTest {
  private static final String TWO_CONTAINERS =
      """
      PATH=$PATH:/usr/sbin:/sbin
      ip link set lo up
      container() {
        unshare --pid --fork --kill-child --mount --mount-proc --ipc --uts \
          sh -c 'mount -t tmpfs -o ro none /dev/shm && exec "$@"' sh "$@"
      }
      container "$@" server 7000 | { read -r port && container "$@" greeter "$port" && cat; }
      """;

  @Test
  void containersThatShareOnlyANetworkNamespaceConnectAndUseTheDirectPath() throws Exception {
    Network.assumeAllowed();
    List<String> command =
        new ArrayList<>(List.of("unshare", "--user", "--map-root-user", "--net"));
    command.addAll(List.of("sh", "-ec", TWO_CONTAINERS, "sh"));
    command.addAll(Peer.java(Peer.class));
    try (Peer containers = new Peer(command)) {
      assertThat(containers.line()).isEqualTo((Peer.GREETING + 1) + " " + Peer.GREETING);
      assertThat(containers.exitCode()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"server", "client"})
  void aKilledPeerIsReportedAndLeavesNoSharedMemory(String part) throws Exception {
    try (End end = new End();
        Listener listener = end.device.listen(End.ANY_PORT);
        Peer peer = Peer.start(part, part.equals("server") ? 0 : listener.address().getPort())) {
      if (part.equals("server")) {
        end.connect(Integer.parseInt(peer.line()));
      } else {
        end.accept(listener);
      }
      end.takeDirectPath();
      end.queuePair.postSend(0, end.region, 0, 8);
      assertThat(end.next()).isEqualTo(CompletionStatus.SUCCESS);
      // The peer has no second receive, so this send is still outstanding.
      end.queuePair.postSend(1, end.region, 0, 8);
      end.queuePair.postReceive(2, end.region, 0, 8);

      peer.kill();

      assertThat(end.connection.awaitDisconnect(Duration.ofSeconds(1))).isTrue();
      assertThat(end.queuePair.failure().reason()).isEqualTo(RdmaException.Reason.PEER_LOST);
      assertThat(List.of(end.next(), end.next())).containsOnly(CompletionStatus.FLUSHED);
      assertThat(End.mappings("verbs4j-link")).isZero();
      assertThat(End.mappings("verbs4j-region")).as("only this end's own region").isOne();
    }
    assertThat(End.mappings("verbs4j-")).isZero();
    assertThat(openFiles()).noneMatch(name -> name.contains("memfd:verbs4j"));
  }

  @Test
  void oneSidedRequestsNeedNoWorkAtTheTarget() throws Exception {
    try (End end = new End();
        Peer peer = Peer.start("server", 0)) {
      end.connect(Integer.parseInt(peer.line()));
      end.takeDirectPath();
      peer.freeze();

      end.region.segment().set(JAVA_LONG, 0, 40);
      assertThat(end.write(End.BYTES)).isEqualTo(CompletionStatus.SUCCESS);
      end.queuePair.postFetchAndAdd(0, end.region, 8, end.peer, 0, 2);
      end.queuePair.postRead(0, end.region, 16, 8, end.peer, 0);

      assertThat(List.of(end.next(), end.next())).containsOnly(CompletionStatus.SUCCESS);
      assertThat(end.region.segment().asSlice(8, 16).toArray(JAVA_LONG)).containsExactly(40, 42);
    }
  }

  @Test
  void aWriterThatIsFrozenInMidCopyCannotChangeMemoryAfterItsKeyIsRevoked() throws Exception {
    try (End end = new End();
        Listener listener = end.device.listen(End.ANY_PORT);
        Peer writer = Peer.start("writer", listener.address().getPort())) {
      end.accept(listener);
      assertThat(writer.line()).isEqualTo("writing");
      writer.freeze();

      end.region.reregister(Access.LOCAL_WRITE);
      MemorySegment memory = end.region.segment();
      assertThat(memory.toArray(JAVA_BYTE))
          .as("the contents, which are kept")
          .containsOnly((byte) 1);
      memory.fill((byte) 0);
      writer.thaw();

      assertThat(writer.line()).isEqualTo("REMOTE_ACCESS_ERROR");
      assertThat(memory.mismatch(MemorySegment.ofArray(new byte[End.BYTES]))).isEqualTo(-1);
    }
  }

  @Test
  void anIdleConnectionUsesUnderOnePercentOfACore() throws Exception {
    try (End end = new End();
        Peer peer = Peer.start("server", 0)) {
      end.connect(Integer.parseInt(peer.line()));
      end.takeDirectPath();
      // Polling makes the background thread keep watch, which it must stop doing by itself.
      for (int poll = 0; poll < 1000; poll++) {
        end.completions.poll(_ -> {}, 1);
      }
      Thread.sleep(200);

      Duration window = Duration.ofSeconds(1);
      Duration before = libraryCpuTime();
      Thread.sleep(window);

      assertThat(before).isPositive();
      assertThat(libraryCpuTime().minus(before)).isLessThan(window.dividedBy(1000));
    }
  }

  private static Duration libraryCpuTime() {
    return Duration.ofNanos(
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> thread.getName().startsWith("verbs4j-"))
            .mapToLong(
                thread -> ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.threadId()))
            .sum());
  }

  private static List<String> openFiles() throws IOException {
    List<String> names = new ArrayList<>();
    try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
      for (Path descriptor : descriptors.toList()) {
        try {
          names.add(Files.readSymbolicLink(descriptor).toString());
        } catch (IOException closedMeanwhile) {
          names.add("closed");
        }
      }
    }
    return names;
  }
}
