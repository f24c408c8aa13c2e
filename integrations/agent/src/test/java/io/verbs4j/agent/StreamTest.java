package io.verbs4j.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.agent.End.Api;
import io.verbs4j.harness.Jvm;
import java.io.IOException;
import java.io.OutputStream;
import java.net.SocketAddress;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SelectionKey;
import java.util.Random;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Blocking sockets, and the adaptors of channels. */
class StreamTest extends Behaviour {
  @ParameterizedTest
  @CsvSource({"SOCKET, 127.0.0.1", "CHANNEL, ::1"})
  void keepsItsAddressesAndOptions(Api api, String host) throws Exception {
    Pair pair = connect(api, clients, host);
    assertThat(pair.client.<SocketAddress>call(end -> end.socket.getLocalSocketAddress()))
        .isEqualTo(pair.server.call(end -> end.socket.getRemoteSocketAddress()));
    pair.client.run(end -> {
      end.socket.setTcpNoDelay(false);
      end.socket.setKeepAlive(true);
      end.socket.setSendBufferSize(32_768);
      assertThat(end.socket.getTcpNoDelay()).isFalse();
      assertThat(end.socket.getKeepAlive()).isTrue();
      assertThat(end.socket.getSendBufferSize()).isEqualTo(32_768);
    });
    pair.chat();
  }

  /** The move comes at some point of the streams, while each reader waits or lags. */
  @ParameterizedTest
  @CsvSource({"SOCKET, false", "SOCKET, true", "CHANNEL, false", "CHANNEL, true"})
  void streamsBothWaysFromItsFirstByte(Api api, boolean virtual) throws Exception {
    Pair pair = fresh(api, clients, Pair.LOOPBACK);
    long before = pair.client.moved("bytes_sent");
    int total = 4 << 20;
    Pair.Step stream =
        end -> {
          end.begin(
              virtual,
              () -> {
                end.expect(total + 1);
                return true;
              });
          Random random = new Random(total);
          for (int left = total, size; left > 0; left -= size) {
            size = Math.min(left, 1 + random.nextInt(1 << random.nextInt(18)));
            end.send(size);
          }
        };
    Agents.until(() -> {
      pair.both(stream, stream);
      pair.both(end -> end.send(1), end -> end.send(1));
      pair.both(
          end -> assertThat(end.outcome()).isEqualTo(true),
          end -> assertThat(end.outcome()).isEqualTo(true));
      return !way.moves() || pair.client.moved("bytes_sent") > before + total;
    });
  }

  @ParameterizedTest
  @CsvSource({"SOCKET, false", "SOCKET, true", "CHANNEL, false", "CHANNEL, true"})
  void readTimesOutAndGoesOn(Api api, boolean virtual) throws Exception {
    Pair pair = connect(api);
    pair.client.run(end -> {
      end.socket.setSoTimeout(150);
      long start = System.nanoTime();
      end.inBackground(virtual, end.in::read);
      assertThat(end.outcome()).isInstanceOf(SocketTimeoutException.class);
      assertThat(System.nanoTime() - start).isGreaterThanOrEqualTo(150_000_000);
      end.socket.setSoTimeout(30_000);
    });
    pair.chat();
  }

  @ParameterizedTest
  @EnumSource(Api.class)
  void availableCountsWhatOneReadGets(Api api) throws Exception {
    Pair pair = connect(api);
    pair.server.run(end -> assertThat(end.in.available()).isZero());
    pair.client.run(end -> end.send(3000));
    pair.server.run(end -> {
      Agents.until(() -> end.in.available() == 3000);
      end.expect(1000);
      assertThat(end.in.available()).isEqualTo(2000);
      byte[] rest = new byte[5000];
      assertThat(end.in.read(rest)).isEqualTo(2000);
      end.check(rest, 2000);
    });
  }

  /** The server reads nothing while the move is agreed on, or else nothing while it happens. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void availableCountsAcrossTheMove(boolean keepsUpAtFirst) throws Exception {
    Pair pair = fresh(Api.SOCKET, clients, Pair.LOOPBACK);
    long before = pair.client.moved("bytes_sent");
    Agents.until(() -> {
      pair.client.run(end -> {
        for (int i = 0; i < 200; i++) {
          end.send(10);
          Thread.sleep(keepsUpAtFirst ? 0 : 1);
        }
      });
      pair.server.run(end -> {
        Agents.until(() -> end.in.available() == 2000);
        byte[] all = new byte[2000];
        assertThat(end.in.read(all)).isEqualTo(2000);
        end.check(all, 2000);
      });
      return !way.moves() || pair.client.moved("bytes_sent") > before;
    });
  }

  @ParameterizedTest
  @EnumSource(Api.class)
  void halfCloseLeavesTheOtherDirectionOpen(Api api) throws Exception {
    Pair pair = connect(api);
    pair.client.run(end -> {
      end.send(100);
      end.socket.shutdownOutput();
      assertThatThrownBy(() -> end.out.write(1))
          .isInstanceOf(api == Api.SOCKET ? SocketException.class : ClosedChannelException.class);
    });
    pair.both(
        end -> {
          end.expect(10 << 20);
          assertThat(end.in.read()).isEqualTo(-1);
        },
        end -> {
          end.expect(100);
          assertThat(end.in.read()).isEqualTo(-1);
          end.send(10 << 20);
          end.socket.close();
        });
  }

  @ParameterizedTest
  @CsvSource({"SOCKET, false", "SOCKET, true", "CHANNEL, false", "CHANNEL, true"})
  void shutdownWakesAReaderAndAWriter(Api api, boolean virtual) throws Exception {
    connect(api)
        .client
        .run(end -> {
          end.begin(virtual, end.in::read);
          end.socket.shutdownInput();
          assertThat(end.outcome()).isEqualTo(-1);
          end.begin(virtual, end::flood);
          end.socket.shutdownOutput();
          // The JDK throws one of several, by where it finds the writer.
          assertThat(end.outcome())
              .isInstanceOf(api == Api.SOCKET ? SocketException.class : IOException.class);
        });
  }

  @ParameterizedTest
  @CsvSource({
    "SOCKET, false, false", "SOCKET, true, false", "CHANNEL, false, false", "CHANNEL, true, false",
    "SOCKET, false, true", "SOCKET, true, true", "CHANNEL, false, true", "CHANNEL, true, true"
  })
  void closeWakesAnotherThread(Api api, boolean virtual, boolean writing) throws Exception {
    Pair pair = connect(api);
    pair.client.run(end -> {
      end.begin(virtual, writing ? end::flood : end.in::read);
      end.socket.close();
      assertThat(end.outcome())
          .isInstanceOf(api == Api.SOCKET ? SocketException.class : ClosedChannelException.class);
    });
    pair.server.run(end -> end.in.transferTo(OutputStream.nullOutputStream()));
  }

  @ParameterizedTest
  @CsvSource({"SOCKET, true", "CHANNEL, false", "CHANNEL, true"})
  void interruptClosesIt(Api api, boolean virtual) throws Exception {
    Pair pair = connect(api);
    pair.client.run(end -> {
      end.begin(virtual, end.in::read);
      end.background.interrupt();
      assertThat(end.outcome())
          .isInstanceOf(
              api == Api.SOCKET ? SocketException.class : ClosedByInterruptException.class);
      assertThat(end.socket.isClosed()).isTrue();
    });
    pair.server.run(end -> assertThat(end.in.read()).isEqualTo(-1));
  }

  @Test
  void plainSocketIgnoresThePlatformThreadsInterruptAndKeepsIt() throws Exception {
    Pair.Step interrupted =
        end -> {
          Thread.currentThread().interrupt();
          end.send(100_000);
          end.expect(100_000);
          end.socket.shutdownOutput();
          assertThat(end.in.read()).isEqualTo(-1);
          end.socket.close();
          assertThat(Thread.interrupted()).isTrue();
        };
    connect(Api.SOCKET).both(interrupted, interrupted);
  }

  @ParameterizedTest
  @CsvSource({"SOCKET, -1", "CHANNEL, -1", "SOCKET, 5"})
  void bytesWrittenBeforeCloseArriveAndThenWritesFail(Api api, int linger) throws Exception {
    Pair pair = connect(api);
    pair.client.run(end -> {
      end.socket.setSoLinger(linger >= 0, Math.max(0, linger));
      end.send(30_000);
      end.socket.close();
    });
    pair.server.run(end -> {
      end.expect(30_000);
      assertThat(end.in.read()).isEqualTo(-1);
      assertThat(end.trickle())
          .isExactlyInstanceOf(api == Api.SOCKET ? SocketException.class : IOException.class);
    });
  }

  @ParameterizedTest
  @EnumSource(Api.class)
  void lingerOfZeroResets(Api api) throws Exception {
    Pair pair = connect(api);
    pair.server.run(end -> end.begin(false, end.in::read));
    pair.client.run(end -> {
      end.socket.setSoLinger(true, 0);
      end.socket.close();
    });
    pair.server.run(end -> assertReset(end.outcome()));
  }

  @Test
  void closeWithBytesUnreadResets() throws Exception {
    Pair pair = connect(Api.CHANNEL);
    pair.server.run(end -> end.send(10));
    pair.client.run(end -> {
      Agents.until(() -> end.in.available() == 10);
      end.socket.close();
    });
    pair.server.run(end -> assertReset(catchThrowable(end.in::read)));
  }

  @Test
  void clientMovesAfterTheServerHasHalfClosed() throws Exception {
    Pair pair = fresh(Api.SOCKET, clients, Pair.LOOPBACK);
    long before = pair.client.moved("bytes_sent");
    pair.server.run(end -> end.socket.shutdownOutput());
    Agents.until(() -> {
      pair.both(end -> end.send(1 << 20), end -> end.expect(1 << 20));
      return !way.moves() || pair.client.moved("bytes_sent") > before;
    });
    pair.client.run(end -> assertThat(end.in.read()).isEqualTo(-1));
  }

  @Test
  void urgentDataIsDropped() throws Exception {
    Pair pair = connect(Api.SOCKET);
    pair.client.run(end -> end.socket.sendUrgentData(7));
    pair.chat();
  }

  @Test
  void urgentDataComesInlineIfAskedFor() throws Exception {
    Pair pair = fresh(Api.SOCKET, clients, Pair.LOOPBACK);
    pair.server.run(end -> end.socket.setOOBInline(true));
    if (way.moves()) {
      pair.stay("urgent_data");
    }
    pair.client.run(end -> end.socket.sendUrgentData(7));
    pair.server.run(end -> assertThat(end.in.read()).isEqualTo(7));
    pair.chat();
  }

  @Test
  void bytesWrittenByAShutdownHookArrive() throws Exception {
    try (Jvm leaving = way.start(network, true)) {
      Pair pair = connect(Api.SOCKET, leaving, Pair.LOOPBACK);
      pair.client.run(end ->
          Runtime.getRuntime()
              .addShutdownHook(
                  new Thread(
                      new FutureTask<>(() -> {
                        Thread.sleep(50);
                        end.send(30_000);
                        return true;
                      }))));
      assertThat(leaving.exit()).isEmpty();
      pair.server.run(end -> {
        end.expect(30_000);
        assertThat(end.in.read()).isEqualTo(-1);
      });
    }
  }

  @Test
  void killedPeerIsNoticedByAllWhoUseIt() throws Exception {
    Pair reading;
    Pair ignored;
    Pair flooding;
    Pair trickling;
    Pair selecting;
    try (Jvm doomed = way.start(network, true)) {
      reading = connect(Api.SOCKET, doomed, Pair.LOOPBACK);
      ignored = connect(Api.SOCKET, doomed, Pair.LOOPBACK);
      flooding = connect(Api.SOCKET, doomed, Pair.LOOPBACK);
      trickling = connect(Api.SOCKET, doomed, Pair.LOOPBACK);
      selecting = connect(Api.CHANNEL, doomed, Pair.LOOPBACK);
      reading.server.run(end -> end.begin(false, end.in::read));
      ignored.server.run(end -> end.send(10));
      ignored.server.run(end -> end.begin(true, end.in::read));
      flooding.server.run(end -> end.begin(false, end::flood));
      selecting.server.run(
          end -> end.begin(false, end.register(SelectionKey.OP_READ).selector()::select));
    }
    if (way == Way.BOTH_AS_ON_A_NIC) {
      // Its last bytes may have died with it, so the stream must not seem whole.
      reading.server.run(end -> assertReset(end.outcome()));
    } else {
      reading.server.run(end -> assertThat(end.outcome()).isEqualTo(-1));
    }
    ignored.server.run(end -> assertReset(end.outcome()));
    flooding.server.run(end -> assertThat(end.outcome()).isInstanceOf(SocketException.class));
    trickling.server.run(end -> assertThat(end.trickle()).isInstanceOf(SocketException.class));
    selecting.server.run(end -> assertThat(end.outcome()).isEqualTo(1));
  }

  @Test
  void socketThatIsCollectedEnds() throws Exception {
    Pair pair = connect(Api.SOCKET);
    pair.client.run(end -> {
      end.socket = null;
      end.in = null;
      end.out = null;
      System.gc();
    });
    pair.server.run(end -> assertThat(end.in.read()).isEqualTo(-1));
  }

  private static void assertReset(Object outcome) {
    assertThat((Throwable) outcome)
        .isExactlyInstanceOf(SocketException.class)
        .hasMessage("Connection reset");
  }
}
