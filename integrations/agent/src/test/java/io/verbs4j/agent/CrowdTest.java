package io.verbs4j.agent;

import static java.nio.channels.SelectionKey.OP_ACCEPT;
import static java.nio.channels.SelectionKey.OP_READ;
import static java.nio.channels.SelectionKey.OP_WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.agent.End.Api;
import io.verbs4j.harness.Jvm;
import java.io.IOException;
import java.net.Socket;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Many connections move at once, while they are in use. With no spin, every wait depends on its
 * bell, so one that is lost hangs the test.
 */
class CrowdTest extends Scene {
  private static final int CONNECTIONS = 40;
  private static final int ROUNDS = Integer.getInteger("agent.rounds", 300);

  private static volatile boolean allHaveMoved;

  @ParameterizedTest
  @ValueSource(strings = {"spin=0", "eager", "spin=0," + Agents.NIC})
  void everyByteComesBackThroughOneSelector(String options) throws Exception {
    Jvm server = agent(options);
    Jvm clients = agent(options);
    int port = server.call(() -> End.held(0).listen(Api.CHANNEL, Pair.LOOPBACK, 0));
    Callable<Boolean> served = server.start(() -> echo(End.held(0).listener.getChannel()));
    clients.run(() -> {
      List<End> threads = new ArrayList<>();
      for (int i = 0; i < CONNECTIONS; i++) {
        int seed = i;
        threads.add(new End());
        threads.getLast().inBackground(i % 2 == 0, () -> ask(port, new Random(seed), seed % 4 < 2));
      }
      Agents.until(() -> Agents.moved("connections") == CONNECTIONS);
      allHaveMoved = true;
      for (End thread : threads) {
        thread.background.join();
        assertThat(thread.outcome()).isEqualTo(true);
      }
    });
    served.call();

    assertThat(server.exit() + clients.exit()).isEmpty();
  }

  private static boolean ask(int port, Random random, boolean channel) throws Exception {
    End end = new End();
    end.connect(channel ? Api.CHANNEL : Api.SOCKET, Pair.LOOPBACK, port);
    try (Socket socket = end.socket) {
      for (int i = 0; i < ROUNDS || !allHaveMoved; i++) {
        int size = 1 + random.nextInt(1 << random.nextInt(15));
        end.send(size);
        end.expect(size);
      }
      // More than any buffer holds, so that both writers wait for room.
      int burst = random.nextInt(10) == 0 ? 20 << 20 : 100;
      end.inBackground(
          random.nextBoolean(),
          () -> {
            end.send(burst);
            socket.shutdownOutput();
            return true;
          });
      Thread.sleep(50);
      end.expect(burst);
      return end.in.read() == -1 && end.outcome().equals(true);
    }
  }

  /** It asks for one thing at a time, as Kafka's broker does. */
  private static boolean echo(ServerSocketChannel listener) throws IOException {
    try (Selector selector = Selector.open()) {
      listener.configureBlocking(false).register(selector, OP_ACCEPT);
      for (int ended = 0; ended < CONNECTIONS; selector.selectedKeys().clear()) {
        selector.select();
        for (SelectionKey key : selector.selectedKeys()) {
          if (key.isAcceptable()) {
            listener
                .accept()
                .setOption(StandardSocketOptions.TCP_NODELAY, true)
                .configureBlocking(false)
                .register(selector, OP_READ, ByteBuffer.allocateDirect(100_000));
          } else if (!step(key, (SocketChannel) key.channel(), (ByteBuffer) key.attachment())) {
            key.channel().close();
            ended++;
          }
        }
      }
    }
    return true;
  }

  private static boolean step(SelectionKey key, SocketChannel channel, ByteBuffer bytes)
      throws IOException {
    if (key.isReadable()) {
      if (channel.read(bytes.clear()) < 0) {
        return false;
      }
      bytes.flip();
    } else {
      channel.write(bytes);
    }
    key.interestOps(bytes.hasRemaining() ? OP_WRITE : OP_READ);
    return true;
  }
}
