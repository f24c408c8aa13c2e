package io.verbs4j;

import io.verbs4j.connecting.Patience;
import io.verbs4j.spi.TimerCodes;
import io.verbs4j.values.Checks;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Choices for one end of a connection. Immutable; each {@code with} method gives a copy. */
public final class ConnectionOptions {
  /** As a read depth: as many as the device, and when accepting the peer, allows. */
  public static final int MAXIMUM_DEPTH = 255;

  /**
   * No private data, and the greatest read depths. A software device probes an idle peer, and gives
   * a silent one its {@linkplain Device#patience patience}.
   */
  public static final ConnectionOptions DEFAULT = new ConnectionOptions();

  private byte[] privateData = {};
  private int initiatorDepth = MAXIMUM_DEPTH;
  private int responderResources = MAXIMUM_DEPTH;
  // Not 7, which Linux's rxe takes to mean for ever.
  private int retryCount = 6;
  private int rnrRetryCount = Attribute.UNLIMITED_RNR_RETRIES;
  private Duration rnrTimer = Duration.ofNanos(640_000);
  private Duration ackTimeout = TimerCodes.ackTimeout(18);
  private boolean choosesRetries;
  private @Nullable Duration keepalive;
  private boolean deliveryAtClose = true;
  private int typeOfService;
  private @Nullable InetSocketAddress source;
  private boolean manualTransitions;

  private ConnectionOptions() {}

  /** The bytes that go to the peer with the request or its acceptance. */
  public byte[] privateData() {
    return privateData.clone();
  }

  /** How many reads and atomics this end has in flight. */
  public int initiatorDepth() {
    return initiatorDepth;
  }

  /** How many reads and atomics this end serves at a time. */
  public int responderResources() {
    return responderResources;
  }

  /** Resends after a timeout, 0 to 7, for both ends. Ignored when accepting. */
  public int retryCount() {
    return retryCount;
  }

  /** How often the <em>peer</em> resends when this end has no receive; 7 is without limit. */
  public int rnrRetryCount() {
    return rnrRetryCount;
  }

  /** How long the peer pauses before each of those resends. */
  public Duration rnrTimer() {
    return rnrTimer;
  }

  /**
   * How long this end waits for an acknowledgement; zero is for ever. Unless this or the retry
   * count is set, a software device stretches it so that the retries last for its {@linkplain
   * Device#patience patience}, and {@link QueuePair#query} shows the result.
   */
  public Duration ackTimeout() {
    return ackTimeout;
  }

  /**
   * How long the peer may leave probes unanswered before a disconnect; zero is no probing. Unless
   * it is set, a device with {@link Feature#KEEPALIVE} takes its {@linkplain Device#patience
   * patience}, and {@link Connection#keepalive} shows the result.
   */
  public Duration keepalive() {
    return keepalive != null ? keepalive : DeviceOptions.DEFAULT.patience();
  }

  /**
   * Whether closing the device waits, and answers, for sends that have completed and may not have
   * reached the peer, as on {@code iwarp}. True unless it is set.
   */
  public boolean deliveryAtClose() {
    return deliveryAtClose;
  }

  /** The IP type of service, or traffic class. */
  public int typeOfService() {
    return typeOfService;
  }

  /** The local address to connect from, if one was chosen. */
  public @Nullable InetSocketAddress source() {
    return source;
  }

  /**
   * Whether the caller moves the queue pair itself, with {@link Connection#attributesFor}. If
   * nothing listens, a software device then leaves the queue pair as it was, with its receives, for
   * another try.
   */
  public boolean manualTransitions() {
    return manualTransitions;
  }

  /**
   * Returns a copy with these bytes as {@link #privateData}; the array is copied. Connecting or
   * accepting refuses more than the device's {@link Limit limit}.
   */
  public ConnectionOptions withPrivateData(byte[] value) {
    return copy(options -> options.privateData = value.clone());
  }

  /**
   * Returns a copy with this {@link #initiatorDepth}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 255
   */
  public ConnectionOptions withInitiatorDepth(int value) {
    return copy(o -> o.initiatorDepth = Checks.inRange("initiator depth", value, 0, 255));
  }

  /**
   * Returns a copy with this {@link #responderResources}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 255
   */
  public ConnectionOptions withResponderResources(int value) {
    return copy(o -> o.responderResources = Checks.inRange("responder resources", value, 0, 255));
  }

  /**
   * Returns a copy with this {@link #retryCount}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 7
   */
  public ConnectionOptions withRetryCount(int value) {
    return copy(options -> {
      options.retryCount = Attribute.RETRY_COUNT.checked(value);
      options.choosesRetries = true;
    });
  }

  /**
   * Returns a copy with this {@link #rnrRetryCount}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 7
   */
  public ConnectionOptions withRnrRetryCount(int value) {
    return copy(options -> options.rnrRetryCount = Attribute.RNR_RETRY_COUNT.checked(value));
  }

  /**
   * Returns a copy with this {@link #rnrTimer}.
   *
   * @throws IllegalArgumentException if {@link Attribute#RNR_TIMER} cannot have that value
   */
  public ConnectionOptions withRnrTimer(Duration value) {
    return copy(options -> options.rnrTimer = Attribute.RNR_TIMER.checked(value));
  }

  /**
   * Returns a copy with this {@link #ackTimeout}.
   *
   * @throws IllegalArgumentException if {@link Attribute#ACK_TIMEOUT} cannot have that value
   */
  public ConnectionOptions withAckTimeout(Duration value) {
    return copy(options -> {
      options.ackTimeout = Attribute.ACK_TIMEOUT.checked(value);
      options.choosesRetries = true;
    });
  }

  /**
   * Returns a copy with this {@link #keepalive}, for a device with {@link Feature#KEEPALIVE}.
   *
   * @throws IllegalArgumentException if it is negative
   */
  public ConnectionOptions withKeepalive(Duration value) {
    return copy(options -> options.keepalive = Checks.notNegative("keepalive", value));
  }

  /**
   * Returns a copy with this value of {@link #deliveryAtClose}. False suits a protocol that
   * confirms its own messages.
   */
  public ConnectionOptions withDeliveryAtClose(boolean value) {
    return copy(options -> options.deliveryAtClose = value);
  }

  /**
   * Returns a copy with this {@link #typeOfService}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 255
   */
  public ConnectionOptions withTypeOfService(int value) {
    return copy(o -> o.typeOfService = Checks.inRange("type of service", value, 0, 255));
  }

  /**
   * Returns a copy with this {@link #source}.
   *
   * @throws IllegalArgumentException if it is an unresolved host name
   */
  public ConnectionOptions withSource(InetSocketAddress value) {
    return copy(options -> options.source = Checks.resolved(value));
  }

  /** Returns a copy with this value of {@link #manualTransitions}. */
  public ConnectionOptions withManualTransitions(boolean value) {
    return copy(options -> options.manualTransitions = value);
  }

  Patience patience(Device device) {
    return new Patience(device, this, choosesRetries, keepalive != null);
  }

  private ConnectionOptions copy(Consumer<ConnectionOptions> change) {
    ConnectionOptions copy = new ConnectionOptions();
    copy.privateData = privateData;
    copy.initiatorDepth = initiatorDepth;
    copy.responderResources = responderResources;
    copy.retryCount = retryCount;
    copy.rnrRetryCount = rnrRetryCount;
    copy.rnrTimer = rnrTimer;
    copy.ackTimeout = ackTimeout;
    copy.choosesRetries = choosesRetries;
    copy.keepalive = keepalive;
    copy.deliveryAtClose = deliveryAtClose;
    copy.typeOfService = typeOfService;
    copy.source = source;
    copy.manualTransitions = manualTransitions;
    change.accept(copy);
    return copy;
  }
}
