package io.verbs4j.fabric;

import io.verbs4j.DeviceOptions;
import io.verbs4j.channel.SharedSecret;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Choices for an {@link Aggregator}. Immutable; each {@code with} method returns a changed copy.
 */
public final class AggregatorOptions {
  /** A root for every type and size, with the secret in {@code VERBS4J_SECRET}. */
  public static final AggregatorOptions DEFAULT = new AggregatorOptions();

  private DeviceOptions devices = DeviceOptions.DEFAULT;
  private @Nullable SharedSecret secret = Environment.SYSTEM.secret();
  private @Nullable InetSocketAddress parent;
  private int maxJobs = 16;
  private int maxConnections = 128;
  private long maxBytes = Long.MAX_VALUE;
  private Set<DataType> types = Set.of(DataType.values());

  private AggregatorOptions() {}

  /** The devices to listen and connect on. */
  public DeviceOptions devices() {
    return devices;
  }

  /** The aggregator above this one; null for the root. */
  public @Nullable InetSocketAddress parent() {
    return parent;
  }

  /** How many jobs the aggregator serves at once; 16 unless set. */
  public int maxJobs() {
    return maxJobs;
  }

  /** How many connections one job's groups may have, which bounds its memory; 128 unless set. */
  public int maxConnections() {
    return maxConnections;
  }

  /**
   * The size of the largest vector that the aggregator carries; unlimited unless set. The ranks run
   * larger operations in software.
   */
  public long maxBytes() {
    return maxBytes;
  }

  /**
   * The types that the aggregator carries; all unless set. The ranks run the others in software.
   */
  public Set<DataType> types() {
    return types;
  }

  /** Sets {@link #devices}. */
  public AggregatorOptions withDevices(DeviceOptions value) {
    return copy(options -> options.devices = Objects.requireNonNull(value));
  }

  /** Admits only ranks and aggregators that prove this secret. */
  public AggregatorOptions withSecret(SharedSecret value) {
    return copy(options -> options.secret = Objects.requireNonNull(value));
  }

  /**
   * Sets {@link #parent}.
   *
   * @throws IllegalArgumentException if the address is unresolved
   */
  public AggregatorOptions withParent(InetSocketAddress value) {
    if (value.isUnresolved()) {
      throw new IllegalArgumentException("unknown parent host " + value.getHostString());
    }
    return copy(options -> options.parent = value);
  }

  /**
   * Sets {@link #maxJobs}.
   *
   * @throws IllegalArgumentException if the value is not positive
   */
  public AggregatorOptions withMaxJobs(int value) {
    checkPositive("jobs", value);
    return copy(options -> options.maxJobs = value);
  }

  /**
   * Sets {@link #maxConnections}.
   *
   * @throws IllegalArgumentException if the value is not positive
   */
  public AggregatorOptions withMaxConnections(int value) {
    checkPositive("connections", value);
    return copy(options -> options.maxConnections = value);
  }

  /**
   * Sets {@link #maxBytes}.
   *
   * @throws IllegalArgumentException if the value is not positive
   */
  public AggregatorOptions withMaxBytes(long value) {
    checkPositive("bytes", value);
    return copy(options -> options.maxBytes = value);
  }

  /** Sets {@link #types}. */
  public AggregatorOptions withTypes(Set<DataType> value) {
    return copy(options -> options.types = Set.copyOf(value));
  }

  @Nullable SharedSecret secret() {
    return secret;
  }

  private static void checkPositive(String what, long value) {
    if (value < 1) {
      throw new IllegalArgumentException("the limit on " + what + " cannot be " + value);
    }
  }

  private AggregatorOptions copy(Consumer<AggregatorOptions> change) {
    AggregatorOptions copy = new AggregatorOptions();
    copy.devices = devices;
    copy.secret = secret;
    copy.parent = parent;
    copy.maxJobs = maxJobs;
    copy.maxConnections = maxConnections;
    copy.maxBytes = maxBytes;
    copy.types = types;
    change.accept(copy);
    return copy;
  }
}
