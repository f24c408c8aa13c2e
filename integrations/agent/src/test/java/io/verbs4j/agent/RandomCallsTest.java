package io.verbs4j.agent;

import static java.nio.channels.SelectionKey.OP_READ;
import static java.nio.channels.SelectionKey.OP_WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.harness.Jvm;
import io.verbs4j.harness.Network;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Makes the same seeded calls on both ends of a connection, with the agent and without, and
 * compares every result. Loopback delivers a small write, a FIN or a reset within the call that
 * sends it.
 */
class RandomCallsTest {
  private static final int SEEDS = Integer.getInteger("agent.seeds", 1000);
  private static final int CALLS = 60;

  @Test
  void everyResultIsTheJdks() throws Exception {
    try (Network network = new Network();
        Jvm plain = Agents.plain(network);
        Jvm agent = Agents.with(network, "eager")) {
      for (int next = 0; next < SEEDS; next++) {
        int seed = next;
        assertThat(agent.<List<String>>call(() -> play(seed)))
            .as("seed %s", seed)
            .containsExactlyElementsOf(plain.call(() -> play(seed)));
      }
      assertThat(agent.<Long>call(() -> Agents.counter("shm", "bytes_received")))
          .isGreaterThan(1000L * SEEDS);
      assertThat(agent.output()).isEmpty();
    }
  }

  private static List<String> play(int seed) throws IOException {
    Random random = new Random(seed);
    List<String> results = new ArrayList<>();
    try (ServerSocketChannel listener =
            ServerSocketChannel.open()
                .bind(new InetSocketAddress(InetAddress.ofLiteral(Pair.LOOPBACK), 0));
        SocketChannel client = SocketChannel.open(listener.getLocalAddress());
        SocketChannel server = listener.accept();
        Selector selector = Selector.open()) {
      for (SocketChannel end : List.of(client, server)) {
        end.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
      }
      for (int i = 0; i < CALLS; i++) {
        SocketChannel end = random.nextBoolean() ? client : server;
        int call = random.nextInt(100);
        String result;
        try {
          result = String.valueOf(call(call, end, selector, new Random(random.nextLong())));
        } catch (IOException | CancelledKeyException e) {
          result = e.toString();
        }
        results.add((end.equals(client) ? "client " : "server ") + call + ": " + result);
      }
    }
    return results;
  }

  private static Object call(int call, SocketChannel end, Selector selector, Random random)
      throws IOException {
    if (call < 20) {
      return "wrote " + end.write(buffer(random));
    } else if (call < 32) {
      return "gathered "
          + end.write(new ByteBuffer[] {buffer(random), buffer(random), buffer(random)});
    } else if (call < 52) {
      ByteBuffer into = buffer(random);
      return "read " + end.read(into) + " " + into.clear().hashCode();
    } else if (call < 62) {
      ByteBuffer[] into = {buffer(random), buffer(random), buffer(random)};
      return "scattered "
          + end.read(into)
          + " "
          + Stream.of(into).map(ByteBuffer::clear).toList().hashCode();
    } else if (call < 72) {
      return "available " + end.socket().getInputStream().available();
    } else if (call < 94) {
      SelectionKey key =
          end.register(
              selector,
              (random.nextBoolean() ? OP_READ : 0) | (random.nextBoolean() ? OP_WRITE : 0));
      selector.selectedKeys().clear();
      return "selected "
          + selector.selectNow()
          + " "
          + (selector.selectedKeys().contains(key) ? key.readyOps() : 0);
    } else if (call < 96) {
      return "shut output " + end.shutdownOutput().isOpen();
    } else if (call < 97) {
      return "shut input " + end.shutdownInput().isOpen();
    } else if (call < 98) {
      return "no linger " + end.setOption(StandardSocketOptions.SO_LINGER, 0).isOpen();
    }
    end.close();
    return "closed " + selector.selectNow(_ -> {});
  }

  private static ByteBuffer buffer(Random random) {
    byte[] bytes = new byte[random.nextInt(1 << random.nextInt(13))];
    random.nextBytes(bytes);
    return random.nextBoolean()
        ? ByteBuffer.wrap(bytes)
        : ByteBuffer.allocateDirect(bytes.length).put(bytes).flip();
  }
}
