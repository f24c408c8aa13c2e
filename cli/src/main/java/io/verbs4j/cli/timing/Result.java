package io.verbs4j.cli.timing;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.math.BigDecimal;
import java.math.MathContext;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * What one run measured.
 *
 * @param size the bytes of a message
 * @param messagesPerOperation 2 in a ping-pong, and otherwise 1
 * @param operations requests that arrived, or round trips
 * @param allocatedBytes heap that any thread of the client took meanwhile
 * @param samples the nanoseconds of each round trip, in a latency test
 */
public record Result(
    int size,
    int messagesPerOperation,
    long operations,
    long nanos,
    long allocatedBytes,
    @Nullable Histogram samples) {
  private static final MathContext DIGITS = new MathContext(6);

  /** In a ping-pong, both directions count. */
  public double messagesPerSecond() {
    return 1e9 * operations * messagesPerOperation / nanos;
  }

  /** Payload bytes moved each second. */
  public double bytesPerSecond() {
    return messagesPerSecond() * size;
  }

  /** Heap bytes allocated for each operation. */
  public double allocatedBytesPerOperation() {
    return (double) allocatedBytes / operations;
  }

  /** The time for each message. */
  public double meanMicros() {
    return 1e6 / messagesPerSecond();
  }

  /** Not a number in a bandwidth test. */
  public double percentileMicros(double percentile) {
    return samples == null
        ? Double.NaN
        : samples.getValueAtPercentile(percentile) / 1e3 / messagesPerOperation;
  }

  /** By the names that {@code perf --json} prints. */
  public ObjectNode figures() {
    ObjectNode line = JsonNodeFactory.instance.objectNode().put("size", size);
    if (samples != null) {
      line.put("mean_us", rounded(meanMicros()))
          .put("p50_us", rounded(percentileMicros(50)))
          .put("p99_us", rounded(percentileMicros(99)))
          .put("p999_us", rounded(percentileMicros(99.9)));
    }
    return line.put("messages_per_second", rounded(messagesPerSecond()))
        .put("bytes_per_second", rounded(bytesPerSecond()))
        .put("allocated_bytes_per_op", rounded(allocatedBytesPerOperation()));
  }

  /** Six digits, and no exponent on a large number. */
  private static BigDecimal rounded(double value) {
    BigDecimal digits = BigDecimal.valueOf(value).round(DIGITS);
    return digits.scale() < 0 ? digits.setScale(0) : digits;
  }
}
