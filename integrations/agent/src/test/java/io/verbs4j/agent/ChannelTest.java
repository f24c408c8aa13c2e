package io.verbs4j.agent;

import static java.nio.channels.SelectionKey.OP_CONNECT;
import static java.nio.channels.SelectionKey.OP_READ;
import static java.nio.channels.SelectionKey.OP_WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.agent.End.Api;
import io.verbs4j.harness.Jvm;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousSocketChannel;
import java.nio.channels.Channels;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.channels.Pipe;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Channels and selectors. */
class ChannelTest extends Behaviour {
  @Test
  void blockingWritesTakeEverything() throws Exception {
    int size = 12 << 20;
    connect(Api.CHANNEL)
        .both(
            end -> {
              assertThat(end.channel.write(ByteBuffer.wrap(end.next(size)))).isEqualTo(size);
              ByteBuffer[] parts = {
                ByteBuffer.wrap(end.next(3)),
                ByteBuffer.allocate(0),
                ByteBuffer.allocateDirect(size).put(end.next(size)).flip(),
                ByteBuffer.wrap(end.next(5))
              };
              assertThat(end.channel.write(parts)).isEqualTo(size + 8);
            },
            end -> {
              Thread.sleep(50);
              end.expect(2L * size + 8);
            });
  }

  @Test
  void readsScatter() throws Exception {
    Pair pair = connect(Api.CHANNEL);
    pair.client.run(end -> end.send(100));
    pair.server.run(end -> {
      ByteBuffer[] parts = {
        ByteBuffer.allocate(30), ByteBuffer.allocate(0), ByteBuffer.allocate(200)
      };
      assertThat(end.channel.read(parts)).isEqualTo(100);
      end.check(parts[0].array(), 30);
      end.check(parts[2].array(), 70);
    });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void sendsAFile(boolean blocking, @TempDir File folder) throws Exception {
    int size = 9_000_000;
    File name = new File(folder, "file");
    connect(Api.CHANNEL)
        .both(
            end -> {
              Files.write(name.toPath(), new byte[7]);
              Files.write(name.toPath(), end.next(size), StandardOpenOption.APPEND);
              try (FileChannel file = FileChannel.open(name.toPath())) {
                if (blocking) {
                  assertThat(file.transferTo(7, Long.MAX_VALUE, end.channel)).isEqualTo(size);
                  return;
                }
                Selector selector = end.register(OP_WRITE).selector();
                for (long done = 0; done < size; selector.selectedKeys().clear()) {
                  selector.select();
                  done += file.transferTo(7 + done, size - done, end.channel);
                }
              }
            },
            end -> end.expect(size));
  }

  @Test
  void mappedFileThatWasCutShortFailsOnlyTheWrite(@TempDir File folder) throws Exception {
    File name = new File(folder, "file");
    Pair pair = connect(Api.CHANNEL);
    pair.client.run(end -> {
      try (RandomAccessFile file = new RandomAccessFile(name, "rw")) {
        ByteBuffer mapped = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 1 << 16);
        file.setLength(0);
        assertThatThrownBy(() -> end.channel.write(mapped))
            .isInstanceOf(IOException.class)
            .hasMessage("Bad address");
      }
    });
    pair.chat();
  }

  @Test
  void writerIsHeldBackAndSelectedAgain() throws Exception {
    Pair pair = connect(Api.CHANNEL);
    long taken = pair.client.call(End::fill);
    pair.client.run(end -> end.inBackground(false, end.register(OP_WRITE).selector()::select));
    pair.server.run(end -> end.expect(taken));
    pair.client.run(end -> assertThat(end.outcome()).isEqualTo(1));
  }

  /** Programs that do this work on TCP by the grace of its buffers. */
  @Test
  void bothEndsCanWriteALotBeforeEitherReads() throws Exception {
    int size = way == Way.BOTH_AS_ON_A_NIC ? 400_000 : 1_500_000;
    Pair pair = connect(Api.CHANNEL);
    pair.both(end -> end.send(size), end -> end.send(size));
    pair.both(end -> end.expect(size), end -> end.expect(size));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void selectsAmongOrdinaryChannels(boolean virtual) throws Exception {
    Pair pair = connect(Api.CHANNEL);
    pair.server.run(end -> {
      end.register(OP_READ);
      assertThat(end.selector.select(20)).isZero();
      assertThat(end.channel.read(ByteBuffer.allocate(1))).isZero();
      end.begin(virtual, end.selector::select);
      end.selector.wakeup();
      assertThat(end.outcome()).isEqualTo(0);
      Pipe pipe = Pipe.open();
      SelectionKey piped = pipe.source().configureBlocking(false).register(end.selector, OP_READ);
      end.begin(virtual, end.selector::select);
      pipe.sink().close();
      assertThat(end.outcome()).isEqualTo(1);
      assertThat(end.selector.selectedKeys()).containsExactly(piped);
      end.selector.selectedKeys().clear();
      pipe.source().close();
      end.selector.selectNow();
      end.begin(virtual, end.selector::select);
    });
    pair.client.run(end -> end.send(5));
    pair.server.run(end -> {
      assertThat(end.outcome()).isEqualTo(1);
      SelectionKey key = end.register(OP_READ | OP_WRITE);
      for (int i = 0; i < 200; i++) {
        assertThat(
                end.selector.selectNow(
                    ready -> assertThat(ready.readyOps()).isEqualTo(OP_READ | OP_WRITE)))
            .isOne();
      }
      key.interestOps(0);
      assertThat(end.selector.select(_ -> {}, 20)).isZero();
      key.interestOps(OP_READ);
      assertThat(end.selector.selectNow(_ -> {})).isOne();
    });
  }

  @Test
  void channelThatWasLongIdleIsSelected() throws Exception {
    Pair pair = connect(Api.CHANNEL);
    pair.server.run(end -> {
      end.register(OP_READ);
      for (int i = 0; i < 1000; i++) {
        assertThat(end.selector.selectNow()).isZero();
      }
    });
    pair.client.run(end -> end.socket.close());
    pair.server.run(end -> {
      Agents.until(() -> end.selector.selectNow() == 1);
      Agents.until(() -> end.channel.read(ByteBuffer.allocate(1)) == -1);
      assertThat(end.selector.select(_ -> {})).isOne();
    });
  }

  @Test
  void peerThatDiedWhileNothingWasAskedIsSelectedLater() throws Exception {
    Pair pair;
    try (Jvm doomed = way.start(network, true)) {
      pair = connect(Api.CHANNEL, doomed, Pair.LOOPBACK);
      pair.server.run(end -> {
        end.register(OP_READ).selector().selectNow();
        end.register(0).selector().selectNow();
      });
    }
    pair.server.run(end -> {
      assertThat(end.selector.select(20)).isZero();
      assertThat(end.register(OP_READ).selector().select(30_000)).isOne();
    });
  }

  @Test
  void interruptEndsAFileTransferThatIsHeldBack(@TempDir File folder) throws Exception {
    File name = new File(folder, "file");
    connect(Api.CHANNEL)
        .client
        .run(end -> {
          try (RandomAccessFile file = new RandomAccessFile(name, "rw")) {
            file.setLength(1 << 30);
            end.begin(false, () -> file.getChannel().transferTo(0, 1 << 30, end.channel));
            end.background.interrupt();
            assertThat(end.outcome())
                .satisfiesAnyOf(
                    thrown -> assertThat(thrown).isInstanceOf(ClosedChannelException.class),
                    sent -> assertThat((Long) sent).isLessThan(1 << 30));
          }
        });
  }

  @Test
  void everySelectorOfAChannelWakes() throws Exception {
    Pair pair = connect(Api.CHANNEL);
    for (int round = 0; round < 5; round++) {
      pair.server.run(end -> {
        end.channel.configureBlocking(false);
        Callable<Integer> select =
            () -> {
              try (Selector own = Selector.open()) {
                end.channel.register(own, OP_READ);
                return own.select();
              }
            };
        end.begin(
            false,
            () -> {
              try (ExecutorService threads = Executors.newCachedThreadPool()) {
                return threads.invokeAll(Collections.nCopies(3, select)).stream()
                    .map(Future::resultNow)
                    .toList();
              }
            });
      });
      pair.client.run(end -> end.send(1));
      pair.server.run(end -> {
        assertThat(end.outcome()).isEqualTo(List.of(1, 1, 1));
        end.channel.configureBlocking(true);
        end.expect(1);
      });
    }
  }

  @Test
  void channelCanBlockWhileItsCancelledKeyIsInASleepingSelector() throws Exception {
    Pair pair = connect(Api.CHANNEL);
    for (int round = 0; round < 5; round++) {
      pair.server.run(end -> {
        Selector old = Selector.open();
        SelectionKey key = end.channel.configureBlocking(false).register(old, OP_READ);
        end.begin(false, old::select);
        key.cancel();
        end.channel.configureBlocking(true);
        end.begin(
            false,
            () -> {
              try (old) {
                end.expect(1);
                return true;
              }
            });
      });
      pair.client.run(end -> end.send(1));
      pair.server.run(end -> assertThat(end.outcome()).isEqualTo(true));
    }
  }

  /** The selector knows the channel before it connects, and sleeps while other threads read it. */
  @Test
  void selectorFollowsAChannelFromBeforeItsConnect() throws Exception {
    Pair pair = new Pair(clients, servers);
    long before = pair.client.moved("bytes_received");
    try (pair) {
      int port = pair.server.call(end -> end.listen(Api.SOCKET, Pair.LOOPBACK, 0));
      pair.client.run(end -> {
        end.channel = SocketChannel.open();
        end.socket = end.channel.socket();
        end.register(OP_READ | OP_CONNECT).selector().selectNow(_ -> {});
        end.channel.connect(new InetSocketAddress(InetAddress.ofLiteral(Pair.LOOPBACK), port));
        Agents.until(end.channel::finishConnect);
        end.register(OP_READ);
      });
      pair.server.run(End::accept);
      Agents.until(() -> {
        pair.both(
            ChannelTest::askWithOtherThreadReading,
            end -> {
              for (int i = 0; i < 100; i++) {
                end.expect(1);
                end.send(1);
              }
            });
        return !way.moves() || pair.client.moved("bytes_received") > before + 100;
      });
    }
  }

  @Test
  void asynchronousChannelsWorkAsBefore() throws Exception {
    try (Pair pair = new Pair(clients, servers)) {
      int port = pair.server.call(end -> end.listen(Api.SOCKET, Pair.LOOPBACK, 0));
      pair.client.run(end -> {
        AsynchronousSocketChannel channel = AsynchronousSocketChannel.open();
        channel.connect(new InetSocketAddress(InetAddress.ofLiteral(Pair.LOOPBACK), port)).get();
        end.in = Channels.newInputStream(channel);
        end.out = Channels.newOutputStream(channel);
      });
      pair.server.run(End::accept);
      pair.chat();
      pair.chat();
      pair.client.run(end -> end.in.close());
    }
  }

  private static void askWithOtherThreadReading(End end) throws Exception {
    try (ExecutorService other = Executors.newSingleThreadExecutor()) {
      for (int i = 0; i < 100; i++) {
        Agents.until(() -> end.channel.write(ByteBuffer.wrap(end.next(1))) == 1);
        ByteBuffer reply = ByteBuffer.allocate(1);
        while (reply.hasRemaining()) {
          end.selector.select(_ -> {});
          other.submit(() -> end.channel.read(reply)).get();
        }
        end.check(reply.array(), 1);
      }
    }
  }
}
