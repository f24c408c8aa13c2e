package io.verbs4j.testkit;

import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionStatus;
import io.verbs4j.DeviceOptions;
import java.time.Duration;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * The faults to inject on one host of a {@link Testbed}: on every device that was opened with its
 * {@link #options}. Thread-safe.
 *
 * <p>A probability applies to each request of a send queue as it is posted. Which requests get a
 * fault depends only on the seed and on the order in which hosts and queue pairs are made.
 */
public final class Faults {
  /** The probability of each kind of fault, for every request. */
  record Probabilities(
      double delay,
      long longestDelayNanos,
      double loss,
      double failure,
      CompletionStatus status,
      double cut) {
    static final Probabilities NONE =
        new Probabilities(0, 0, 0, 0, CompletionStatus.GENERAL_ERROR, 0);
  }

  private final Testbed testbed;
  private final Set<InjectingDevice> devices = ConcurrentHashMap.newKeySet();
  private volatile Probabilities probabilities = Probabilities.NONE;
  private volatile boolean portIsDown;
  private volatile boolean deviceIsRemoved;
  private final DeviceOptions options;
  private final SplittableRandom random;
  private final AtomicReference<@Nullable CompletionStatus> nextFailure = new AtomicReference<>();

  Faults(Testbed testbed, DeviceOptions devices, SplittableRandom random) {
    this.testbed = testbed;
    this.random = random;
    options = devices.withInterceptor(provider -> new InjectingProvider(provider, this));
  }

  /** The device options that put a device on this host. Open, connect or listen with them. */
  public DeviceOptions options() {
    return options;
  }

  /**
   * Delays requests, and those queued behind them, by a random time up to {@code longest}. Replaces
   * the previous delay, and returns this.
   *
   * @throws IllegalArgumentException if the probability is not from 0 to 1, or the time is negative
   *     or a day or more
   */
  public synchronized Faults delay(double probability, Duration longest) {
    if (longest.isNegative() || longest.toDays() > 0) {
      throw new IllegalArgumentException("a delay is from 0 to under a day, not " + longest);
    }
    Probabilities now = probabilities;
    probabilities =
        new Probabilities(
            checked(probability), longest.toNanos(), now.loss, now.failure, now.status, now.cut);
    return this;
  }

  /**
   * Loses messages, and returns this. A lost unreliable request still completes successfully. A
   * reliable one is sent again after a millisecond, and ends with {@code RETRY_EXCEEDED} once the
   * retry count is spent.
   *
   * @throws IllegalArgumentException if the probability is not from 0 to 1
   */
  public synchronized Faults lose(double probability) {
    Probabilities now = probabilities;
    probabilities =
        new Probabilities(
            now.delay,
            now.longestDelayNanos,
            checked(probability),
            now.failure,
            now.status,
            now.cut);
    return this;
  }

  /**
   * Makes requests complete with a status, without running them, and returns this. The queue pair
   * fails with them.
   *
   * @throws IllegalArgumentException if the probability is not from 0 to 1, or the status is {@code
   *     SUCCESS} or {@code FLUSHED}
   */
  public synchronized Faults fail(double probability, CompletionStatus status) {
    Probabilities now = probabilities;
    probabilities =
        new Probabilities(
            now.delay,
            now.longestDelayNanos,
            now.loss,
            checked(probability),
            checked(status),
            now.cut);
    return this;
  }

  /**
   * Makes the next request that is posted fail as in {@link #fail}, and returns this.
   *
   * @throws IllegalArgumentException if the status is {@code SUCCESS} or {@code FLUSHED}
   */
  public Faults failNext(CompletionStatus status) {
    nextFailure.set(checked(status));
    return this;
  }

  /**
   * Cuts a request's connection, as {@link #cutConnections} does, just before the request runs.
   * Returns this.
   *
   * @throws IllegalArgumentException if the probability is not from 0 to 1
   */
  public synchronized Faults cut(double probability) {
    Probabilities now = probabilities;
    probabilities =
        new Probabilities(
            now.delay,
            now.longestDelayNanos,
            now.loss,
            now.failure,
            now.status,
            checked(probability));
    return this;
  }

  /** Ends the host's connections with {@code PEER_LOST}, also at a peer of the same testbed. */
  public void cutConnections() {
    devices.forEach(device -> device.connections().forEach(InjectingConnection::cut));
  }

  /**
   * Takes the ports down, raising {@code PORT_ERROR}. New connections fail. Reliable requests, also
   * those of a peer of the same testbed, wait for as long as their retries would last. Unreliable
   * ones are lost.
   */
  public void portDown() {
    setPortDown(true);
  }

  /** Brings the ports up again, raising {@code PORT_ACTIVE}. */
  public void portUp() {
    setPortDown(false);
  }

  /**
   * Removes the devices, raising {@code DEVICE_FATAL} and for each connection {@code
   * DEVICE_REMOVAL}. Queue pairs are flushed, and the handles are good only for closing.
   */
  public void removeDevice() {
    deviceIsRemoved = true;
    devices.forEach(InjectingDevice::remove);
  }

  /** Ends every fault for what is posted or opened from now on. What has failed stays failed. */
  public synchronized void heal() {
    probabilities = Probabilities.NONE;
    nextFailure.set(null);
    deviceIsRemoved = false;
    portUp();
  }

  synchronized SplittableRandom newRandom() {
    return random.split();
  }

  @Nullable CompletionStatus takeNextFailure() {
    return nextFailure.getAndSet(null);
  }

  Probabilities probabilities() {
    return probabilities;
  }

  boolean isPortDown() {
    return portIsDown;
  }

  boolean isDeviceRemoved() {
    return deviceIsRemoved;
  }

  boolean isStrict() {
    return testbed.isStrict();
  }

  /** Starts the leak check of an object that was opened on this host. */
  Leaks.Entry track(String kind) {
    return testbed.track(this, kind);
  }

  Set<InjectingConnection> testbedConnections() {
    return testbed.connections();
  }

  void add(InjectingDevice opened) {
    devices.add(opened);
  }

  void remove(InjectingDevice closed) {
    devices.remove(closed);
  }

  private synchronized void setPortDown(boolean down) {
    if (portIsDown != down) {
      portIsDown = down;
      devices.forEach(device ->
          device.raiseOnPorts(down ? AsyncEvent.Type.PORT_ERROR : AsyncEvent.Type.PORT_ACTIVE));
    }
  }

  private static double checked(double probability) {
    if (!(probability >= 0 && probability <= 1)) {
      throw new IllegalArgumentException("a probability is from 0 to 1, not " + probability);
    }
    return probability;
  }

  private static CompletionStatus checked(CompletionStatus status) {
    if (status == CompletionStatus.SUCCESS || status == CompletionStatus.FLUSHED) {
      throw new IllegalArgumentException(status + " is not a failure that a request can start");
    }
    return status;
  }
}
