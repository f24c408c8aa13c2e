package io.verbs4j.cli.perf;

import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.cli.support.Words;
import io.verbs4j.support.Sizes;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One test at one size, as both ends run it.
 *
 * @param depth how many requests may be outstanding
 * @param batch how many requests share a doorbell
 * @param tuned whether it departs from the plain program, as {@link #TUNING} says
 * @param length about how long the client will take
 */
record Plan(
    Benchmark test,
    int size,
    int depth,
    int batch,
    boolean events,
    boolean verify,
    boolean threadSafe,
    boolean tuned,
    Duration length) {
  static final int DEEPEST = 1 << 16;
  static final String TUNING = "unsignalled sends, late reposts, REMOTE_READ on the source";

  private static final long MOST_BUFFER_BYTES = 2L * MessageSizes.LARGEST;
  private static final int NAME_BYTES = 10;

  /** Checks what a client sent as well as what a user typed. */
  Plan {
    if (size < 1
        || size > MessageSizes.LARGEST
        || (test == Benchmark.ATOMIC_LAT && size != Long.BYTES)) {
      throw new IllegalArgumentException(test.label() + " cannot have size " + size);
    }
    if (depth < 1 || depth > DEEPEST) {
      throw new IllegalArgumentException("--depth " + depth + " is not from 1 to " + DEEPEST);
    }
    if (batch < 1 || batch > depth) {
      throw new IllegalArgumentException("--batch " + batch + " is not from 1 to --depth " + depth);
    }
    if (verify && 2L * depth * size > MOST_BUFFER_BYTES) {
      throw new IllegalArgumentException(
          "--verify needs a buffer for each request, and --depth %s of %s is above 1 GiB"
              .formatted(depth, Sizes.text(size)));
    }
  }

  /** How many receives the server keeps posted for a stream of sends. */
  int window() {
    return 2 * depth;
  }

  /** How many receives of that stream one credit stands for. */
  int creditSize() {
    return Math.max(1, depth / 2);
  }

  /** Like other benchmarks it reuses one buffer, unless the contents matter. */
  int buffers() {
    return verify ? window() : 1;
  }

  long offsetOf(long sequence) {
    return verify ? sequence % window() * size : 0;
  }

  /** Where a word follows the buffers, in a cache line of its own. */
  long wordOffset() {
    return ((long) buffers() * size + 63) & -64;
  }

  /** The size of each of an end's two regions. */
  long regionBytes() {
    return wordOffset() + Long.BYTES;
  }

  long bufferBytes() {
    return 2 * regionBytes();
  }

  List<Feature> features() {
    return switch (test.operation()) {
      case SEND -> List.of();
      case WRITE -> List.of(Feature.RDMA_WRITE);
      case READ -> List.of(Feature.RDMA_READ);
      case ATOMIC -> List.of(Feature.ATOMICS);
    };
  }

  /** Why a device cannot run it, or null if it can. */
  @Nullable String obstacle(DeviceInfo device) {
    for (Feature feature : features()) {
      if (!device.has(feature)) {
        return device.name() + " lacks " + Words.of(feature);
      }
    }
    if (events && test == Benchmark.WRITE_LAT) {
      return "a write raises no event at its target";
    }
    if (size > device.limit(Limit.MESSAGE_BYTES)) {
      return device.name() + " takes at most " + device.limit(Limit.MESSAGE_BYTES) + " bytes";
    }
    if (window() > device.limit(Limit.QUEUE_DEPTH)) {
      return device.name() + " takes a --depth of at most " + device.limit(Limit.QUEUE_DEPTH) / 2;
    }
    return null;
  }

  /** How the program differs from the first that a user would write. */
  String style() {
    if (!tuned) {
      return "plain program";
    }
    return "tuned: " + TUNING + (threadSafe ? "" : ", single-threaded queues");
  }

  String title() {
    return test.label() + " at " + Sizes.text(size);
  }

  void encode(ByteBuffer out) {
    out.put(("%-" + NAME_BYTES + "s").formatted(test.label()).getBytes(StandardCharsets.US_ASCII));
    out.putInt(size).putInt(depth).putInt(batch).putInt((int) length.toSeconds());
    out.put((byte) ((events ? 1 : 0) | (verify ? 2 : 0) | (threadSafe ? 4 : 0) | (tuned ? 8 : 0)));
  }

  static Plan decode(ByteBuffer in) {
    byte[] name = new byte[NAME_BYTES];
    in.get(name);
    Benchmark test = Benchmark.named(new String(name, StandardCharsets.US_ASCII).strip());
    int size = in.getInt();
    int depth = in.getInt();
    int batch = in.getInt();
    Duration length = Duration.ofSeconds(Integer.toUnsignedLong(in.getInt()));
    int flags = in.get();
    return new Plan(
        test,
        size,
        depth,
        batch,
        (flags & 1) != 0,
        (flags & 2) != 0,
        (flags & 4) != 0,
        (flags & 8) != 0,
        length);
  }
}
