package io.verbs4j.iwarp.engine;

import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.iwarp.support.Subject;
import io.verbs4j.soft.Counters;
import io.verbs4j.spi.HeldLock;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.function.Supplier;

/** A {@link Stream} on a real queue pair, whose bytes and time are all in a test's hands. */
final class PipedEnd implements AutoCloseable {
  static final Duration WAIT = Duration.ofSeconds(5);

  final QueuePair pair;
  private final PipedProvider.Plug plug;
  private final Stream stream;
  private ByteBuffer lastWords = ByteBuffer.allocate(0);
  private long now;

  PipedEnd(Device device, Agreement agreement, int frameBytes, Duration keepalive)
      throws IOException {
    pair = Subject.newPair(device);
    plug = PipedProvider.LATEST.get();
    pair.connect(pair.address());
    StreamLimits terms = new StreamLimits(frameBytes, frameBytes, WAIT, WAIT, keepalive);
    stream = new Stream(plug, agreement, terms, new Counters<>(Counter.class), now);
    plug.onStop = () -> lastWords = stream.close();
  }

  static Device openDevice() throws IOException {
    return Rdma.open(DeviceOptions.DEFAULT.withProviders(PipedProvider.NAME));
  }

  /** Offers it at most this many bytes, as one read of a socket would. */
  void feed(ByteBuffer bytes, int most) {
    step(() -> {
      if (stream.wantsInput() && bytes.hasRemaining()) {
        ByteBuffer room = stream.room();
        int count = Math.min(most, Math.min(room.remaining(), bytes.remaining()));
        room.put(bytes.slice().limit(count));
        bytes.position(bytes.position() + count);
        stream.received(count, now);
      }
      return stream.advance(now);
    });
  }

  /** Takes at most this many bytes, as one write to a socket would. */
  byte[] drain(int most) {
    return step(() -> {
      ByteBuffer output = stream.output();
      ByteBuffer source = output == null ? lastWords : output;
      byte[] bytes = new byte[Math.min(most, source.remaining())];
      source.get(bytes);
      if (output != null) {
        stream.sent(bytes.length, now);
      }
      return bytes;
    });
  }

  /** Takes a step in which nothing arrives, and returns the buffer that it offered for that. */
  ByteBuffer readNothing(boolean polled) {
    return step(() -> {
      stream.setPolled(polled);
      return stream.room();
    });
  }

  void endInput() {
    stream.endInput(null);
    pass(Duration.ZERO);
  }

  /** Resets the connection, which the stream notices only after a pause. */
  void resetInput(Duration pause) {
    stream.endInput("Connection reset");
    pause(pause);
  }

  /** Lets time pass, and meets each deadline on the way. */
  void pass(Duration time) {
    long end = now + time.toNanos();
    do {
      pause(Duration.ofNanos(Math.clamp(stream.nanosToDeadline(now), 0, end - now)));
    } while (now < end && pair.failure() == null);
  }

  /** Lets time pass as if the process were stopped. */
  void pause(Duration time) {
    now += time.toNanos();
    step(() -> stream.advance(now));
  }

  @Override
  public void close() {
    pair.close();
    pair.sendCompletions().close();
    pair.receiveCompletions().close();
  }

  private <T> T step(Supplier<T> work) {
    HeldLock held = plug.queues().lock().acquire();
    try {
      T result = work.get();
      stream.rest();
      return result;
    } finally {
      held.release();
    }
  }
}
