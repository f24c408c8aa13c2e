package io.verbs4j.channel;

import static io.verbs4j.channel.Ends.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The calls that never wait, and the selector that waits for them. */
class NonBlockingTest {
  private static final int WINDOW = ChannelOptions.DEFAULT.windowBytes();

  /** Echoes messages, and stops reading while an answer waits. */
  private static final class Echo {
    final ByteBuffer message = ByteBuffer.allocate(2 << 20);
    final ChannelSelector selector;
    final MessageChannel channel;

    Echo(ChannelSelector selector, MessageChannel channel) {
      this.selector = selector;
      this.channel = channel;
      selector.onReadable(channel, this::read);
    }

    void read() throws IOException {
      int length = channel.tryReceive(message.clear());
      if (length == -1) {
        channel.close();
      } else if (length != MessageChannel.NOTHING_YET) {
        message.flip();
        answer();
      }
    }

    void answer() throws IOException {
      boolean sent = channel.trySend(message);
      selector.onReadable(channel, sent ? this::read : null);
      if (!sent) {
        selector.onWritable(channel, this::answer);
      }
    }
  }

  @OnEachProvider
  void oneThreadAcceptsAndEchoesForManyClients(ChannelOptions options) throws Exception {
    int[] sizes = {0, 7, 600, 20_000, 3 * WINDOW, 3 * WINDOW, 1, WINDOW};
    try (ChannelListener listener = ChannelListener.listen(Ends.ANY_PORT, options);
        ChannelSelector selector = ChannelSelector.open()) {
      List<Echo> echoes = new ArrayList<>();
      selector.onAcceptable(listener, () -> echoes.add(new Echo(selector, listener.tryAccept())));
      List<Ends.Call<Boolean>> clients = new ArrayList<>();
      for (int i = 0; i < 6; i++) {
        clients.add(
            Ends.run(() -> {
              try (MessageChannel channel = MessageChannel.connect(listener.address(), options)) {
                var sending =
                    Ends.run(() -> {
                      for (int size : sizes) {
                        channel.send(bytes(size));
                      }
                    });
                for (int size : sizes) {
                  assertThat(Arrays.mismatch(channel.receive(), bytes(size))).isEqualTo(-1);
                }
                sending.get();
              }
            }));
      }
      while (echoes.size() < clients.size() || echoes.stream().anyMatch(e -> e.channel.isOpen())) {
        assertThat(selector.select(Ends.PATIENCE)).isPositive();
      }
      for (var client : clients) {
        client.get();
      }
      assertThat(listener.tryAccept()).isNull();
    }
  }

  @OnEachProvider
  void aStreamFillsTheWindowAndAvailableCountsEveryByte(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options);
        ChannelSelector selector = ChannelSelector.open()) {
      ByteBuffer source = ByteBuffer.wrap(bytes(3 * WINDOW));
      ByteBuffer target = ByteBuffer.allocate(source.capacity());
      assertThat(ends.server().tryRead(target)).isZero();
      assertThat(ends.server().inputStream().available()).isZero();

      while (source.position() < WINDOW * 3 / 4) {
        ends.client().tryWrite(source);
        selector.onWritable(ends.client(), () -> {});
        selector.select(Duration.ofMillis(10));
      }
      assertThat(source.position()).isLessThan(WINDOW + 8192);
      selector.onReadable(ends.server(), () -> {});
      while (ends.server().inputStream().available() < source.position()) {
        assertThat(selector.select(Ends.PATIENCE)).isPositive();
      }
      assertThat(ends.server().available()).isEqualTo(source.position());
      assertThat(ends.server().tryRead(target.limit(5))).isEqualTo(5);
      assertThat(ends.server().available()).isEqualTo(source.position() - 5);

      target.limit(target.capacity());
      while (target.hasRemaining()) {
        ends.client().tryWrite(source);
        ends.server().tryRead(target);
      }
      assertThat(target.flip()).isEqualTo(source.flip());
    }
  }

  @OnEachProvider
  void aMessageThatIsHeldLeavesWithNoFurtherCallAndAheadOfTheNext(ChannelOptions options)
      throws Exception {
    try (Ends ends = Ends.connect(options)) {
      ByteBuffer message = ByteBuffer.wrap(bytes(4 * WINDOW));
      ByteBuffer refused = ByteBuffer.allocate(1);
      assertThat(ends.client().trySend(message)).isTrue();
      Arrays.fill(message.array(), (byte) 0);
      assertThat(ends.client().trySend(refused)).isFalse();
      assertThat(refused.remaining()).isOne();
      assertThat(Arrays.mismatch(ends.server().receive(), bytes(4 * WINDOW))).isEqualTo(-1);

      assertThat(ends.client().trySend(ByteBuffer.wrap(bytes(2 * WINDOW)))).isTrue();
      var closing =
          Ends.run(() -> {
            ends.client().send(bytes(3));
            ends.client().trySend(ByteBuffer.wrap(bytes(3 * WINDOW)));
            ends.client().close();
          });
      for (int size : new int[] {2 * WINDOW, 3, 3 * WINDOW}) {
        assertThat(Arrays.mismatch(ends.server().receive(), bytes(size))).isEqualTo(-1);
      }
      closing.get();
    }
  }

  @OnEachProvider
  void closingThrowsIfAHeldMessageCannotLeave(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options.withLinger(Ends.PAUSE), options)) {
      assertThat(ends.client().trySend(ByteBuffer.allocate(4 * WINDOW))).isTrue();

      assertThatIOException().isThrownBy(ends.client()::close);
      assertThatThrownBy(ends.server()::receive).isInstanceOf(RdmaException.class);
    }
  }

  @OnEachProvider
  void aSelectEndsOnTimeoutWakeupInterruptAndClose(ChannelOptions options) throws Exception {
    ChannelSelector selector = ChannelSelector.open();
    try (Ends ends = Ends.connect(options);
        ChannelSelector other = ChannelSelector.open()) {
      selector.onReadable(ends.server(), () -> ends.server().receive());
      assertThatIllegalStateException().isThrownBy(() -> other.onReadable(ends.server(), () -> {}));
      assertThat(selector.select(Duration.ZERO)).isZero();

      var woken = Ends.start(() -> selector.select(Rdma.FOREVER)).blocked();
      selector.wakeup();
      assertThat(woken.get()).isZero();
      var served = Ends.start(() -> selector.select(Rdma.FOREVER)).blocked();
      ends.client().send(bytes(1));
      assertThat(served.get()).isOne();
      var interrupted = Ends.start(() -> selector.select(Rdma.FOREVER)).blocked();
      interrupted.thread().interrupt();
      assertThatThrownBy(interrupted::get).isInstanceOf(InterruptedIOException.class);
      var closed = Ends.start(() -> selector.select(Rdma.FOREVER)).blocked();
      selector.close();
      assertThatThrownBy(closed::get).isInstanceOf(IllegalStateException.class);

      other.onReadable(ends.server(), () -> {});
    }
  }
}
