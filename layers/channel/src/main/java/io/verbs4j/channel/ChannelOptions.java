package io.verbs4j.channel;

import io.verbs4j.DeviceOptions;
import io.verbs4j.Rdma;
import io.verbs4j.support.SpinPolicy;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Choices for one end of a channel. Immutable; each {@code with} method returns a changed copy. */
public final class ChannelOptions {
  /** Any default device, no secret, and the limits that each accessor names. */
  public static final ChannelOptions DEFAULT = new ChannelOptions();

  private DeviceOptions devices = DeviceOptions.DEFAULT;
  private @Nullable SharedSecret secret;
  private long maxMessageBytes = 64 << 20;
  private int windowBytes = 512 << 10;
  private int backlog = 128;
  private @Nullable Duration timeout;
  private @Nullable Duration connectTimeout;
  private @Nullable Duration linger;
  private @Nullable Duration keepalive;
  private Duration spin = SpinPolicy.USUAL;
  private boolean deviceAtomics = true;

  private ChannelOptions() {}

  /** Which devices to use. Channels that connect with equal ones share a device handle. */
  public DeviceOptions devices() {
    return devices;
  }

  /**
   * The secret that both ends must prove they know before the channel opens; null if there is none.
   */
  public @Nullable SharedSecret secret() {
    return secret;
  }

  /** The longest message that this end takes; 64 MiB unless set. */
  public long maxMessageBytes() {
    return maxMessageBytes;
  }

  /**
   * How much the peer may send ahead of this end's reading; 512 KiB unless set. The smaller of the
   * two ends' values holds. A channel takes that memory, at both ends, only while it is busy.
   */
  public int windowBytes() {
    return windowBytes;
  }

  /** How many channels a listener sets up ahead of {@code accept}; 128 unless set. */
  public int backlog() {
    return backlog;
  }

  /**
   * The longest that a call on the channel waits; the {@linkplain DeviceOptions#patience patience}
   * unless set. May be {@link Rdma#FOREVER}.
   */
  public Duration timeout() {
    return orPatience(timeout);
  }

  /** The longest that setting a channel up takes, at either end; the patience unless set. */
  public Duration connectTimeout() {
    return orPatience(connectTimeout);
  }

  /**
   * The longest that closing waits for sent data to reach the peer's device; the patience unless
   * set.
   */
  public Duration linger() {
    return orPatience(linger);
  }

  /**
   * How long a silent peer is probed before it counts as lost; the patience unless set. Zero turns
   * probing off.
   */
  public Duration keepalive() {
    return orPatience(keepalive);
  }

  /** The longest that a waiting call polls before it sleeps; 50 microseconds unless set. */
  public Duration spin() {
    return spin;
  }

  /** Whether remote updates use the devices' atomics where both have them; true unless set. */
  public boolean deviceAtomics() {
    return deviceAtomics;
  }

  /** Sets {@link #devices}. */
  public ChannelOptions withDevices(DeviceOptions value) {
    return copy(options -> options.devices = Objects.requireNonNull(value));
  }

  /** Restricts {@link #devices} to the providers with these names. */
  public ChannelOptions withProviders(String... names) {
    return withDevices(devices.withProviders(names));
  }

  /** Sets {@link #secret}. */
  public ChannelOptions withSecret(SharedSecret value) {
    return copy(options -> options.secret = Objects.requireNonNull(value));
  }

  /**
   * Sets {@link #maxMessageBytes}.
   *
   * @throws IllegalArgumentException if the value is negative
   */
  public ChannelOptions withMaxMessageBytes(long value) {
    checkRange("the message limit", value, 0, Long.MAX_VALUE);
    return copy(options -> options.maxMessageBytes = value);
  }

  /**
   * Sets {@link #windowBytes}, from 8 KiB to 64 MiB.
   *
   * @throws IllegalArgumentException if the value is out of range
   */
  public ChannelOptions withWindowBytes(int value) {
    checkRange("the window", value, 8 << 10, 64 << 20);
    return copy(options -> options.windowBytes = value);
  }

  /**
   * Sets {@link #backlog}, from 1 to 1,048,576.
   *
   * @throws IllegalArgumentException if the value is out of range
   */
  public ChannelOptions withBacklog(int value) {
    checkRange("the backlog", value, 1, 1 << 20);
    return copy(options -> options.backlog = value);
  }

  /**
   * Sets {@link #timeout}.
   *
   * @throws IllegalArgumentException if the time is negative
   */
  public ChannelOptions withTimeout(Duration value) {
    return copy(options -> options.timeout = notNegative("the timeout", value));
  }

  /**
   * Sets {@link #connectTimeout}.
   *
   * @throws IllegalArgumentException if the time is negative
   */
  public ChannelOptions withConnectTimeout(Duration value) {
    return copy(options -> options.connectTimeout = notNegative("the connect timeout", value));
  }

  /**
   * Sets {@link #linger}.
   *
   * @throws IllegalArgumentException if the time is negative
   */
  public ChannelOptions withLinger(Duration value) {
    return copy(options -> options.linger = notNegative("the linger time", value));
  }

  /**
   * Sets {@link #keepalive}.
   *
   * @throws IllegalArgumentException if the time is negative
   */
  public ChannelOptions withKeepalive(Duration value) {
    return copy(options -> options.keepalive = notNegative("the keepalive time", value));
  }

  /**
   * Sets {@link #spin}. {@link Rdma#FOREVER} is busy polling, during which a virtual thread keeps
   * its carrier.
   *
   * @throws IllegalArgumentException if the time is negative
   */
  public ChannelOptions withSpin(Duration value) {
    return copy(options -> options.spin = notNegative("the spin time", value));
  }

  /** Sets {@link #deviceAtomics}. Without them, the CPU that owns the memory does the update. */
  public ChannelOptions withDeviceAtomics(boolean value) {
    return copy(options -> options.deviceAtomics = value);
  }

  static Duration notNegative(String what, Duration value) {
    if (value.isNegative()) {
      throw new IllegalArgumentException(what + " cannot be negative: " + value);
    }
    return value;
  }

  private Duration orPatience(@Nullable Duration chosen) {
    return chosen != null ? chosen : devices.patience();
  }

  private static void checkRange(String what, long value, long least, long most) {
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          "%s must be from %s to %s, not %s".formatted(what, least, most, value));
    }
  }

  private ChannelOptions copy(Consumer<ChannelOptions> change) {
    ChannelOptions copy = new ChannelOptions();
    copy.devices = devices;
    copy.secret = secret;
    copy.maxMessageBytes = maxMessageBytes;
    copy.windowBytes = windowBytes;
    copy.backlog = backlog;
    copy.timeout = timeout;
    copy.connectTimeout = connectTimeout;
    copy.linger = linger;
    copy.keepalive = keepalive;
    copy.spin = spin;
    copy.deviceAtomics = deviceAtomics;
    change.accept(copy);
    return copy;
  }
}
