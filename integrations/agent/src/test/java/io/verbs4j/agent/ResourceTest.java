package io.verbs4j.agent;

import static io.verbs4j.linux.Pages.ALL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.harness.HeapFiller;
import io.verbs4j.harness.Jvm;
import io.verbs4j.harness.Processes;
import java.io.File;
import java.io.IOException;
import java.net.SocketException;
import java.nio.channels.SelectionKey;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What connections cost, and that it comes back. */
@Tag("long")
class ResourceTest extends Scene {
  @Test
  void idleConnectionGivesABurstsMemoryBackAndRunsNoThread() throws Exception {
    Pair pair = new Pair(agent(""), agent("")).connect().move();
    pair.both(end -> end.send(2 << 20), end -> end.send(2 << 20));
    long pid = pair.client.jvm().pid();
    assertThat(sharedKib(pid)).isGreaterThan(2000);
    pair.both(end -> end.expect(2 << 20), end -> end.expect(2 << 20));
    Agents.until(() -> sharedKib(pid) <= 2 * 16 + 4);
    pair.chat();
    pair.client.run(end -> end.begin(false, end.in::read));
    Agents.until(() -> {
      String before = switches(pid);
      Thread.sleep(1200);
      return switches(pid).equals(before);
    });
    pair.server.run(end -> end.out.write(5));
    pair.client.run(end -> assertThat(end.outcome()).isEqualTo(5));
  }

  @ParameterizedTest
  @ValueSource(strings = {"eager", "eager," + Agents.NIC})
  void closedConnectionsLeaveNothingBehind(String options) throws Exception {
    Jvm clients = agent(options);
    Jvm servers = agent(options);
    List<Long> pids = List.of(clients.pid(), servers.pid());
    List<Long> before = new ArrayList<>();
    for (int i = 0; i < 20; i++) {
      try (Pair pair = new Pair(clients, servers).connect(End.Api.CHANNEL, Pair.LOOPBACK).move()) {
        pair.server.run(end -> end.register(SelectionKey.OP_READ).selector().selectNow());
        if (i == 0) {
          before.addAll(List.of(descriptors(pids.get(0)), descriptors(pids.get(1))));
        }
      }
    }
    for (int i = 0; i < 2; i++) {
      long pid = pids.get(i);
      long most = before.get(i);
      Agents.until(() -> descriptors(pid) < most && sharedKib(pid) == 0);
    }
    Agents.until(() -> !network.run("cat /proc/net/unix").contains("verbs4j-agent"));
  }

  @Test
  void briefConnectionsAreNeverOffered() throws Exception {
    Jvm program = agent("");
    program.run(() -> {
      End server = new End();
      int port = server.listen(End.Api.SOCKET, Pair.LOOPBACK, 0);
      for (int i = 0; i < 50; i++) {
        End client = new End();
        client.connect(End.Api.SOCKET, Pair.LOOPBACK, port);
        server.accept();
        client.out.write(1);
        server.out.write(server.in.read());
        assertThat(client.in.read()).isOne();
        client.socket.close();
        server.socket.close();
      }
      assertThat(Agents.counter("tcp", "stayed_little_used")).isEqualTo(50);
      assertThat(Agents.counter("tcp", "stayed_not_offered")).isEqualTo(50);
    });
  }

  @Test
  void movedConnectionGoesOnWhileTheHeapIsFull() throws Exception {
    Pair pair =
        new Pair(agent("", "-Xmx24m", "-XX:-UseTLAB", "-XX:+UseSerialGC"), agent(""))
            .connect()
            .move();
    int warmUps = 20;
    // Past the 128th, at which the JVM allocates for a method handle.
    int trips = 200;
    pair.both(
        end -> {
          byte[] sent = End.pattern(0, sizeOfTrip(0));
          byte[] received = new byte[sent.length];
          int same = 0;
          try {
            for (int i = 0; i < trips; i++) {
              if (i == warmUps) {
                HeapFiller.fillAllBut(0);
              }
              int size = sizeOfTrip(i);
              end.out.write(sent, 0, size);
              end.in.readNBytes(received, 0, size);
              same += Arrays.equals(sent, 0, size, received, 0, size) ? 1 : 0;
              Arrays.fill(received, (byte) 0);
            }
          } catch (OutOfMemoryError _) {
            // It shows in the count.
          }
          HeapFiller.drop();
          assertThat(same).isEqualTo(trips);
        },
        end -> {
          for (int i = 0; i < trips; i++) {
            byte[] bytes = end.in.readNBytes(sizeOfTrip(i));
            Thread.sleep(1);
            end.out.write(bytes);
          }
        });
  }

  @Test
  void peerThatDamagesTheSharedMemoryCostsOnlyItsConnection() throws Exception {
    Jvm servers = agent("");
    Pair sound = new Pair(agent(""), servers).connect().move();
    Pair damaged =
        new Pair(agent("", "--enable-native-access=ALL-UNNAMED"), servers).connect().move();
    damaged.client.run(_ -> {
      String line =
          Files.readAllLines(Path.of("/proc/self/maps")).stream()
              .filter(each -> each.contains("memfd:verbs4j-agent"))
              .findAny()
              .orElseThrow();
      ALL.asSlice(Long.parseLong(line.substring(0, line.indexOf('-')), 16), 2048).fill((byte) 0x55);
    });
    damaged.server.run(end -> {
      assertThatThrownBy(end.in::read)
          .isInstanceOf(SocketException.class)
          .hasMessageContaining("damaged");
      assertThatThrownBy(end::flood).isInstanceOf(SocketException.class);
    });
    sound.chat();
  }

  @Test
  void frozenServerDelaysNoOtherMove() throws Exception {
    Jvm clients = agent("");
    Jvm other = agent("");
    other.run(() -> {});
    Pair stuck = new Pair(clients, agent("")).connect();
    Processes.freeze(stuck.server.jvm().pid());
    stuck.client.run(end -> {
      for (int i = 0; i < 200; i++) {
        end.send(1);
      }
    });
    new Pair(clients, other).connect().move();
    assertThat(stuck.client.counter("tcp", "stayed_busy"))
        .as("offers that have timed out")
        .isZero();
    Processes.thaw(stuck.server.jvm().pid());
    stuck.server.run(end -> end.expect(200));
    stuck.move();
  }

  private static int sizeOfTrip(int trip) {
    return trip % 50 == 0 ? 40_000 : 100;
  }

  private static long sharedKib(long pid) throws IOException {
    long total = 0;
    boolean ours = false;
    for (String line : Files.readAllLines(Path.of("/proc/" + pid + "/smaps"))) {
      ours |= line.contains("memfd:verbs4j-agent");
      if (ours && line.startsWith("Rss:")) {
        total += Math.max(1, Long.parseLong(line.replaceAll("\\D", "")));
        ours = false;
      }
    }
    return total;
  }

  private static long descriptors(long pid) {
    return new File("/proc/" + pid + "/fd").list().length;
  }

  /** How often the agent's threads and the program's unnamed ones have run. */
  private static String switches(long pid) throws IOException {
    List<String> counts = new ArrayList<>();
    for (File thread : new File("/proc/" + pid + "/task").listFiles()) {
      try {
        List<String> status = Files.readAllLines(thread.toPath().resolve("status"));
        if (status.getFirst().matches("Name:\\s(verbs4j|Thread-).*")) {
          status.stream()
              .filter(line -> line.matches("State.*|.*ctxt_switches.*"))
              .forEach(counts::add);
        }
      } catch (IOException ended) {
        counts.add("ended");
      }
    }
    assertThat(counts).hasSizeGreaterThanOrEqualTo(6);
    return counts.contains("State:\tR (running)") ? "" + System.nanoTime() : counts.toString();
  }
}
