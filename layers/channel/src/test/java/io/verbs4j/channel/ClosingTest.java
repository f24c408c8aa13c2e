package io.verbs4j.channel;

import static io.verbs4j.channel.Ends.bytes;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import java.nio.channels.Channels;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.Pipe;
import java.util.concurrent.FutureTask;

/** Closing a channel that other threads are using. */
class ClosingTest {
  /** More than there are credits for, so that the last go through a ring. */
  private static final int MESSAGES = 24;

  /** So many need no answer from the peer. */
  private static final int FRAMES = 6;

  @OnEachProvider
  void aRemoteAccessUnderWayCostsNoMessageAndNotTheEnd(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options.withDeviceAtomics(false))) {
      Ends.Call<Long> updating;
      // With its lock held, the server does not answer.
      try (var _ = ends.server().driver.hold()) {
        updating =
            Ends.start(() -> ends.client().fetchAndAdd(new RemoteRegion(0, 0, 8), 0, 1)).blocked();
        for (int i = 0; i < FRAMES; i++) {
          ends.client().send(bytes(i));
        }
        ends.client().close();
      }

      assertThatThrownBy(updating::get).isInstanceOf(ClosedChannelException.class);
      for (int i = 0; i < FRAMES; i++) {
        assertThat(ends.server().receive()).isEqualTo(bytes(i));
      }
      assertThat(ends.server().receive()).isNull();
    }
  }

  @OnEachProvider
  void aWriteThatIsCutShortDoesNotLookLikeTheEnd(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options)) {
      ends.client().send(bytes(5));
      var writing = Ends.run(() -> ends.client().outputStream().write(bytes(2_000_000))).blocked();

      ends.client().close();

      assertThatThrownBy(writing::get).isInstanceOf(ClosedChannelException.class);
      assertThat(ends.server().receive()).isEqualTo(bytes(5));
      assertThatThrownBy(ends.server().inputStream()::readAllBytes)
          .isInstanceOf(RdmaException.class);
    }
  }

  @OnEachProvider
  void aZeroCopyCallThrowsOnlyOnceItsRegionIsOutOfUse(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options)) {
      MemoryRegion source = ends.client().allocate(1 << 20);
      var sending =
          Ends.start(() -> {
            assertThatThrownBy(() -> ends.client().send(source, 0, 1 << 20))
                .isInstanceOf(ClosedChannelException.class);
            return source.isOpen();
          });
      assertThat(ends.server().nextLength()).isEqualTo(1 << 20);

      ends.client().close();

      assertThat(sending.get()).isFalse();
    }
  }

  @OnEachProvider
  void aRegionThatOtherIoHoldsIsFreedWhenThatEnds(ChannelOptions options) throws Exception {
    Pipe pipe = Pipe.open();
    try (Ends ends = Ends.connect(options);
        Pipe.SourceChannel source = pipe.source();
        Pipe.SinkChannel sink = pipe.sink()) {
      MemoryRegion region = ends.client().allocate(4 << 20);
      Device device = region.device();
      // A platform thread stays in the system call, and so holds the memory.
      var writing = new FutureTask<>(() -> sink.write(region.asByteBuffer(0, 4 << 20)));
      Thread.ofPlatform().daemon().start(writing);
      var in = Channels.newInputStream(source);
      assertThat(in.read()).isZero();

      ends.client().close();

      assertThat(ends.server().receive()).isNull();
      in.skipNBytes((4 << 20) - 1);
      assertThat(writing.get()).isEqualTo(4 << 20);
      long deadline = System.nanoTime() + Ends.PATIENCE.toNanos();
      while (device.isOpen() && deadline - System.nanoTime() > 0) {
        Thread.sleep(10);
      }
      assertThat(device.isOpen()).isFalse();
      assertThatThrownBy(() -> region.segment().get(JAVA_BYTE, 0))
          .isInstanceOf(IllegalStateException.class);
    }
  }

  @OnEachProvider
  void closingOnAnInterruptedThreadDeliversAndKeepsTheFlag(ChannelOptions options)
      throws Exception {
    try (Ends ends = Ends.connect(options)) {
      for (int i = 0; i < MESSAGES; i++) {
        ends.client().send(bytes(16_000));
      }
      Thread.currentThread().interrupt();
      try {
        ends.client().outputStream().close();
        ends.client().close();
      } finally {
        assertThat(Thread.interrupted()).isTrue();
      }

      assertThat(ends.server().inputStream().readAllBytes()).hasSize(MESSAGES * 16_000);
    }
  }

  @OnEachProvider
  void closeThrowsForAMessageThatCameAfterThePeerHadClosed(ChannelOptions options)
      throws Exception {
    try (Ends ends = Ends.connect(options)) {
      // With its lock held, the client learns nothing of the close.
      try (var _ = ends.client().driver.hold()) {
        ends.server().close();
        ends.client().send(bytes(1));
      }

      assertThatThrownBy(ends.client()::close).hasMessageContaining("may not have arrived");
    }
  }

  @OnEachProvider
  void closingSecondIsQuietIfThePeerHadTheData(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options)) {
      ends.server().shutdownOutput();
      ends.client().send(bytes(1));
      ends.client().shutdownOutput();
      assertThat(ends.server().nextLength()).isOne();
      ends.server().close();
      assertThat(ends.client().receive()).isNull();

      ends.client().close();
    }
  }
}
