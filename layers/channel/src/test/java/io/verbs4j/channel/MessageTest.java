package io.verbs4j.channel;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.REMOTE_WRITE;
import static io.verbs4j.channel.Ends.bytes;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.MemoryRegion;
import io.verbs4j.Rdma;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

class MessageTest {
  private static final int WINDOW = ChannelOptions.DEFAULT.windowBytes();

  @OnEachProvider
  void messagesOfEverySizeKeepTheirBytesAndOrder(ChannelOptions options) throws Exception {
    int frame = WINDOW / 32;
    int[] sizes = {0, 1, frame - 1, frame, frame + 1, 0, 4 * frame, WINDOW, 3, 5_000_001, 0};
    try (Ends ends = Ends.connect(options)) {
      var sending =
          Ends.run(() -> {
            for (int size : sizes) {
              ends.client().send(bytes(size));
            }
            ends.client().shutdownOutput();
          });
      for (int size : sizes) {
        assertThat(ends.server().receive()).isEqualTo(bytes(size));
      }
      assertThat(ends.server().receive()).isNull();
      assertThat(ends.server().nextLength()).isEqualTo(-1);
      sending.get();
    }
  }

  @OnEachProvider
  void buffersAndSegmentsCarryMessages(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options);
        Arena arena = Arena.ofConfined()) {
      ByteBuffer source = ByteBuffer.wrap(bytes(100)).position(10).limit(60).asReadOnlyBuffer();
      ends.server().send(source);
      ends.server().send(arena.allocateFrom(JAVA_BYTE, bytes(40_000)));
      ByteBuffer direct = ByteBuffer.allocateDirect(64).position(4);
      MemorySegment segment = arena.allocate(40_000);

      assertThat(ends.client().receive(direct)).isEqualTo(50);
      assertThat(ends.client().receive(segment)).isEqualTo(40_000);

      assertThat(source.hasRemaining()).isFalse();
      assertThat(direct.flip().position(4)).isEqualTo(source.position(10));
      assertThat(segment.toArray(JAVA_BYTE)).isEqualTo(bytes(40_000));
    }
  }

  @OnEachProvider
  void aMessageThatDoesNotFitCanStillBeReceived(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options)) {
      ends.client().send(bytes(9));

      assertThatIOException()
          .isThrownBy(() -> ends.server().receive(ByteBuffer.allocate(8)))
          .withMessageContaining("9 bytes");

      assertThat(ends.server().nextLength()).isEqualTo(9);
      assertThat(ends.server().receive()).isEqualTo(bytes(9));
    }
  }

  @OnEachProvider
  void aMessageAboveThePeersLimitIsNotSent(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options, options.withMaxMessageBytes(1000))) {
      assertThatIOException()
          .isThrownBy(() -> ends.client().send(bytes(1001)))
          .withMessageContaining("limit of 1000");

      ends.client().send(bytes(1000));
      assertThat(ends.server().receive()).isEqualTo(bytes(1000));
    }
  }

  @OnEachProvider
  void aSlowReaderStopsTheWriterAndSmallMessagesFillTheWindow(ChannelOptions options)
      throws Exception {
    try (Ends ends = Ends.connect(options)) {
      ends.client().setTimeout(Duration.ofSeconds(1));
      AtomicInteger sent = new AtomicInteger();
      assertThatThrownBy(
              () -> {
                while (sent.get() < WINDOW) {
                  ends.client().send(ByteBuffer.allocate(100).putInt(0, sent.get()));
                  sent.incrementAndGet();
                }
              })
          .isInstanceOf(SocketTimeoutException.class);
      assertThat(sent.get()).isBetween(WINDOW / 110, WINDOW / 100);

      for (int i = 0; i < sent.get(); i++) {
        assertThat(ByteBuffer.wrap(ends.server().receive()).getInt()).isEqualTo(i);
      }
      ends.client().setTimeout(Ends.PATIENCE);
      ends.client().send(bytes(5));
      assertThat(ends.server().receive()).isEqualTo(bytes(5));
    }
  }

  @OnEachProvider
  void aMessageThatWasHeldBackLeavesWithNoFurtherCall(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options)) {
      for (int i = 0; i < 24; i++) {
        ends.client().send(bytes(i));
      }
      for (int i = 0; i < 24; i++) {
        assertThat(ends.server().receive()).isEqualTo(bytes(i));
      }
    }
  }

  @OnEachProvider
  void bothEndsFloodAtOnceThroughTheSmallerWindow(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options.withWindowBytes(8192).withSpin(Duration.ZERO), options)) {
      List<Ends.Call<Boolean>> calls = new ArrayList<>();
      for (MessageChannel end : List.of(ends.client(), ends.server())) {
        calls.add(
            Ends.run(() -> {
              for (int i = 0; i < 2000; i++) {
                end.send(bytes(i));
              }
            }));
        calls.add(
            Ends.run(() -> {
              for (int i = 0; i < 2000; i++) {
                assertThat(end.receive()).isEqualTo(bytes(i));
              }
            }));
      }
      for (var call : calls) {
        call.get();
      }
    }
  }

  @OnEachProvider
  void aLargeMessageGoesFromRegionToRegion(ChannelOptions options) throws Exception {
    int size = 3_000_000;
    try (Ends ends = Ends.connect(options)) {
      MemoryRegion source = ends.client().allocate(size + 7);
      source.asByteBuffer(7, size).put(bytes(size));
      MemoryRegion open = ends.server().allocate(size + 3, LOCAL_WRITE, REMOTE_WRITE);
      MemoryRegion closed = ends.server().allocate(size + 3, LOCAL_WRITE);
      var sending =
          Ends.run(() -> {
            for (int i = 0; i < 4; i++) {
              ends.client().send(source, 7, size);
            }
            ends.client().send(source, 7, 10);
          });

      for (MemoryRegion target : List.of(open, closed)) {
        assertThat(ends.server().receive(target, 3, size)).isEqualTo(size);
        assertThat(target.asByteBuffer(3, size)).isEqualTo(ByteBuffer.wrap(bytes(size)));
      }
      assertThat(ends.server().receive()).isEqualTo(bytes(size));
      assertThat(ends.server().inputStream().readNBytes(size)).isEqualTo(bytes(size));
      assertThat(ends.server().receive(open, 0, 10)).isEqualTo(10);
      sending.get();
    }
  }

  @OnEachProvider
  void aLargeMessageStaysInItsRegionUntilItIsReceived(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options)) {
      MemoryRegion source = ends.client().allocate(1 << 16);
      var sending = Ends.run(() -> ends.client().send(source, 0, 1 << 16));
      assertThat(ends.server().nextLength()).isEqualTo(1 << 16);

      source.segment().fill((byte) 7);

      assertThat(ends.server().receive()).containsOnly(7);
      sending.get();
    }
  }

  @OnEachProvider
  void anotherChannelsRegionIsRefused(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options)) {
      MemoryRegion foreign = ends.server().allocate(16);

      assertThatIllegalArgumentException()
          .isThrownBy(() -> ends.client().send(foreign, 0, 16))
          .withMessageContaining("not of this channel");
    }
  }

  @OnEachProvider
  void smallMessagesAllocateNothing(ChannelOptions options) throws Exception {
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    try (Ends ends = Ends.connect(options.withSpin(Rdma.FOREVER))) {
      ByteBuffer buffer = ByteBuffer.allocateDirect(64);
      long least = Long.MAX_VALUE;
      for (int round = 0; round < 200 && least > 0; round++) {
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int i = 0; i < 1000; i++) {
          ends.client().send(buffer.clear());
          ends.server().receive(buffer.clear());
        }
        least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
      }
      assertThat(least).isZero();
    }
  }
}
