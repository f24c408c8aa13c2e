package io.verbs4j.channel;

import static io.verbs4j.channel.Ends.bytes;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.DeviceOptions;
import io.verbs4j.MemoryRegion;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.lang.management.ManagementFactory;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class WaitingTest {
  /** There are as many carriers as cores, so the later threads run only if the earlier let go. */
  @OnEachProvider
  void tenThousandWaitingVirtualThreadsHoldNoCarrier(ChannelOptions options) throws Exception {
    int threads = 10_000;
    try (Ends ends = Ends.connect(options)) {
      var waiting =
          IntStream.range(0, threads).mapToObj(i -> Ends.start(ends.server()::receive)).toList();
      for (var call : waiting) {
        call.blocked();
      }
      assertThat(ManagementFactory.getThreadMXBean().getThreadCount()).isLessThan(300);

      var sending =
          IntStream.range(0, threads)
              .mapToObj(
                  i -> Ends.run(() -> ends.client().send(ByteBuffer.allocate(4).putInt(0, i))))
              .toList();

      Set<Integer> received = new HashSet<>();
      for (int i = 0; i < threads; i++) {
        sending.get(i).get();
        received.add(ByteBuffer.wrap(waiting.get(i).get()).getInt());
      }
      assertThat(received).hasSize(threads);
    }
  }

  @OnEachProvider
  void manyChannelsShareTheirThreadsAndLeaveNone(ChannelOptions options) throws Exception {
    ChannelOptions small = options.withWindowBytes(8192);
    Set<Thread> before = deviceThreads();
    List<Ends> all = new ArrayList<>();
    try (ChannelListener listener = ChannelListener.listen(Ends.ANY_PORT, small)) {
      for (int i = 0; i < 50; i++) {
        all.add(
            new Ends(
                MessageChannel.connect(listener.address(), small), listener.accept(Ends.PATIENCE)));
      }
    }
    var waiting = all.stream().map(ends -> Ends.start(ends.server()::receive)).toList();
    for (var call : waiting) {
      call.blocked();
    }
    assertThat(deviceThreads()).hasSizeLessThanOrEqualTo(before.size() + 2);

    for (int i = 0; i < all.size(); i++) {
      all.get(i).client().send(bytes(i));
      assertThat(waiting.get(i).get()).isEqualTo(bytes(i));
      all.get(i).close();
    }
    assertThat(before).containsAll(deviceThreads());
  }

  @OnEachProvider
  void aTimeoutOrInterruptThatMovedNothingIsHarmless(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options)) {
      var interrupted =
          Ends.start(() -> {
            assertThatThrownBy(ends.server()::receive)
                .isExactlyInstanceOf(InterruptedIOException.class);
            return Thread.interrupted();
          });
      interrupted.blocked().thread().interrupt();
      assertThat(interrupted.get()).isTrue();
      ends.server().setTimeout(Ends.PAUSE);
      assertThatThrownBy(ends.server()::receive).isInstanceOf(SocketTimeoutException.class);

      ends.server().setTimeout(Ends.PATIENCE);
      ends.client().send(bytes(3));
      assertThat(ends.server().receive()).isEqualTo(bytes(3));
    }
  }

  @OnEachProvider
  void aOneByteReadBehindAnotherCanBeInterrupted(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options)) {
      InputStream in = ends.server().inputStream();
      var first = Ends.start(in::read).blocked();
      var second = Ends.start(in::read);

      second.thread().interrupt();

      assertThat(second.thread().join(Duration.ofSeconds(10))).isTrue();
      assertThatThrownBy(second::get).isExactlyInstanceOf(InterruptedIOException.class);
      ends.client().outputStream().write(200);
      assertThat(first.get()).isEqualTo(200);
    }
  }

  @OnEachProvider
  void aTimeoutInMidMessageFailsBothEnds(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options)) {
      ends.client().setTimeout(Ends.PAUSE);

      assertThatThrownBy(() -> ends.client().send(bytes(2_000_000)))
          .isInstanceOf(SocketTimeoutException.class);

      assertThatIOException()
          .isThrownBy(() -> ends.client().send(bytes(1)))
          .withMessageContaining("mid-transfer");
      assertThatThrownBy(ends.server()::receive).isInstanceOf(RdmaException.class);
    }
  }

  @OnEachProvider
  void anInterruptedZeroCopySendLeavesThePeerNoWayToItsMemory(ChannelOptions options)
      throws Exception {
    try (Ends ends = Ends.connect(options)) {
      MemoryRegion source = ends.client().allocate(1 << 20);
      MemoryRegion target = ends.server().expose(1 << 20);
      var sending = Ends.run(() -> ends.client().send(source, 0, 1 << 20));
      assertThat(ends.server().nextLength()).isEqualTo(1 << 20);

      sending.blocked().thread().interrupt();
      assertThatThrownBy(sending::get).isInstanceOf(InterruptedIOException.class);
      source.segment().fill((byte) 1);

      assertThatThrownBy(() -> ends.server().receive(target, 0, 1 << 20))
          .isInstanceOf(RdmaException.class);
      assertThat(target.segment().toArray(JAVA_BYTE)).isEqualTo(new byte[1 << 20]);
    }
  }

  @OnEachProvider
  void closingWakesThoseWhoWait(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options)) {
      var first = Ends.start(ends.client()::receive).blocked();
      var second = Ends.start(ends.client()::receive).blocked();
      var sending = Ends.run(() -> ends.client().send(bytes(2_000_000)));
      assertThat(ends.server().nextLength()).isEqualTo(2_000_000);

      ends.client().close();

      for (var call : List.of(first, second, sending)) {
        assertThatThrownBy(call::get).isInstanceOf(ClosedChannelException.class);
      }
      assertThat(ends.client().isOpen()).isFalse();
      assertThatThrownBy(ends.server()::receive).isInstanceOf(RdmaException.class);
    }
  }

  @OnEachProvider
  void acceptEndsOnTimeoutAndOnClose(ChannelOptions options) throws Exception {
    ChannelListener listener = ChannelListener.listen(Ends.ANY_PORT, options);
    assertThatThrownBy(() -> listener.accept(Duration.ZERO))
        .isInstanceOf(SocketTimeoutException.class);
    var accepting = Ends.start(() -> listener.accept(Rdma.FOREVER)).blocked();

    listener.close();

    assertThatThrownBy(accepting::get).isInstanceOf(ClosedChannelException.class);
  }

  @OnEachProvider
  void busyCarriersStopNeitherAcceptingNorUpdates(ChannelOptions options) throws Exception {
    int carriers = Runtime.getRuntime().availableProcessors();
    CountDownLatch pinned = new CountDownLatch(carriers);
    AtomicBoolean over = new AtomicBoolean();
    for (int i = 0; i < carriers; i++) {
      Thread.startVirtualThread(() -> {
        pinned.countDown();
        while (!over.get()) {
          Thread.onSpinWait();
        }
      });
    }
    try {
      pinned.await();
      try (Ends ends =
          Ends.connect(options.withDeviceAtomics(false).withConnectTimeout(Ends.PATIENCE))) {
        RemoteRegion word = ends.server().expose(8).remote();
        assertThat(ends.client().fetchAndAdd(word, 0, 1)).isZero();
      }
    } finally {
      over.set(true);
    }
  }

  @Test
  void everyDefaultWaitIsThePatience() {
    Duration patience = Duration.ofSeconds(77);
    ChannelOptions options =
        ChannelOptions.DEFAULT.withDevices(DeviceOptions.DEFAULT.withPatience(patience));

    assertThat(
            List.of(
                options.timeout(), options.connectTimeout(), options.linger(), options.keepalive()))
        .containsOnly(patience);
    assertThat(options.withLinger(Duration.ZERO).linger()).isZero();
  }

  private static Set<Thread> deviceThreads() {
    Set<Thread> threads = new HashSet<>(Thread.getAllStackTraces().keySet());
    threads.removeIf(thread -> !thread.getName().matches("verbs4j-[a-z]+-[0-9]+"));
    return threads;
  }
}
