package io.verbs4j.fabric;

import io.verbs4j.DeviceOptions;
import io.verbs4j.channel.SharedSecret;
import io.verbs4j.fabric.aggregation.AggregationProvider;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Choices for an endpoint and its groups. Immutable; each {@code with} method returns a changed
 * copy.
 */
public final class GroupOptions {
  /**
   * The default devices, a timeout of twice their patience, the secret in {@code VERBS4J_SECRET}
   * and the aggregators in {@code VERBS4J_AGGREGATORS}.
   */
  public static final GroupOptions DEFAULT = new GroupOptions();

  private static final Duration LONGEST = Duration.ofDays(20);

  private DeviceOptions devices = DeviceOptions.DEFAULT;
  private @Nullable Duration timeout;
  private @Nullable SharedSecret secret = Environment.SYSTEM.secret();
  private @Nullable InetAddress host;
  private int firstPort;
  private int lastPort;
  private @Nullable List<InetSocketAddress> aggregators;
  private @Nullable String offload;

  private GroupOptions() {}

  /**
   * The devices to listen and connect on. Each connection takes the first that reaches its peer.
   */
  public DeviceOptions devices() {
    return devices;
  }

  /**
   * How long forming a job, a join or an operation may go with nothing moving. A rank that does not
   * even answer is given up after half of that time. Unless set, it is twice the {@linkplain
   * DeviceOptions#patience patience}.
   */
  public Duration timeout() {
    return timeout != null ? timeout : devices.patience().multipliedBy(2);
  }

  /** The address to listen on and to give to the other ranks, if one was chosen. */
  public @Nullable InetAddress host() {
    return host;
  }

  /** The leaves of an aggregation tree. Ranks are spread over them in blocks. */
  public List<InetSocketAddress> aggregators() {
    return aggregators != null ? aggregators : Environment.SYSTEM.aggregators();
  }

  /**
   * The name of the offload provider; empty for none. Unless set, it is the aggregation provider if
   * there are {@link #aggregators}.
   */
  public String offload() {
    if (offload != null) {
      return offload;
    }
    return aggregators().isEmpty() ? "" : AggregationProvider.NAME;
  }

  /** Sets {@link #devices}. */
  public GroupOptions withDevices(DeviceOptions value) {
    return copy(options -> options.devices = Objects.requireNonNull(value));
  }

  /**
   * Sets {@link #timeout}. One above twenty days counts as twenty days.
   *
   * @throws IllegalArgumentException if the value is not positive
   */
  public GroupOptions withTimeout(Duration value) {
    if (!value.isPositive()) {
      throw new IllegalArgumentException("the timeout must be positive, not " + value);
    }
    return copy(options -> options.timeout = value.compareTo(LONGEST) > 0 ? LONGEST : value);
  }

  /** Admits only ranks and aggregators that prove this secret. */
  public GroupOptions withSecret(SharedSecret value) {
    return copy(options -> options.secret = Objects.requireNonNull(value));
  }

  /**
   * Sets {@link #host}.
   *
   * @throws IllegalArgumentException for the wildcard address
   */
  public GroupOptions withHost(InetAddress value) {
    if (value.isAnyLocalAddress()) {
      throw new IllegalArgumentException("other ranks cannot connect to the wildcard address");
    }
    return copy(options -> options.host = value);
  }

  /**
   * Makes each rank listen on the first free port of a range, for a firewall. The rendezvous keeps
   * its own port.
   *
   * @throws IllegalArgumentException if the range is empty or not within 1 to 65535
   */
  public GroupOptions withPorts(int first, int last) {
    if (first < 1 || last < first || last > 65_535) {
      throw new IllegalArgumentException(first + " to " + last + " is not a range of ports");
    }
    return copy(options -> {
      options.firstPort = first;
      options.lastPort = last;
    });
  }

  /** Sets {@link #aggregators}. */
  public GroupOptions withAggregators(List<InetSocketAddress> leaves) {
    return copy(options -> options.aggregators = List.copyOf(leaves));
  }

  /** Sets {@link #offload}. */
  public GroupOptions withOffload(String provider) {
    return copy(options -> options.offload = Objects.requireNonNull(provider));
  }

  int firstPort() {
    return firstPort;
  }

  int lastPort() {
    return lastPort;
  }

  @Nullable SharedSecret secret() {
    return secret;
  }

  private GroupOptions copy(Consumer<GroupOptions> change) {
    GroupOptions copy = new GroupOptions();
    copy.devices = devices;
    copy.timeout = timeout;
    copy.secret = secret;
    copy.host = host;
    copy.firstPort = firstPort;
    copy.lastPort = lastPort;
    copy.aggregators = aggregators;
    copy.offload = offload;
    change.accept(copy);
    return copy;
  }
}
