package io.verbs4j;

import io.verbs4j.queues.QueuePairShape;
import io.verbs4j.values.Checks;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Builds a {@link QueuePair}; by default a reliable one, 128 deep. For one thread. */
public final class QueuePairBuilder {
  /** The Q_Key that the connection manager uses for datagrams, and the default one. */
  public static final int DEFAULT_QUEUE_KEY = 0x0123_4567;

  private static final int DEFAULT_INLINE = 64;

  final ProtectionDomain domain;
  @Nullable SharedReceiveQueue sharedQueue;
  @Nullable Object attachment;

  private final Set<Feature> required = EnumSet.noneOf(Feature.class);
  private QueuePairType type = QueuePairType.RELIABLE_CONNECTED;
  private @Nullable CompletionQueue sendCompletions;
  private @Nullable CompletionQueue receiveCompletions;
  private int sendDepth = 128;
  private int receiveDepth = 128;
  private int sendEntries = 1;
  private int receiveEntries = 1;
  private int port = 1;
  private int queueKey = DEFAULT_QUEUE_KEY;
  private @Nullable Integer inlineBytes;

  QueuePairBuilder(ProtectionDomain domain) {
    this.domain = domain;
  }

  /** Sets the type. */
  public QueuePairBuilder type(QueuePairType value) {
    type = Objects.requireNonNull(value);
    return this;
  }

  /**
   * Sets where sends and receives complete. Without this, the queue pair gets one queue of its own
   * for both, which closes with it.
   */
  public QueuePairBuilder completions(CompletionQueue queue) {
    return completions(queue, queue);
  }

  /** Sets where sends complete, and where receives do. */
  public QueuePairBuilder completions(CompletionQueue sends, CompletionQueue receives) {
    sendCompletions = Objects.requireNonNull(sends);
    receiveCompletions = Objects.requireNonNull(receives);
    return this;
  }

  /** Sets how many sends, and how many receives, may be outstanding. */
  public QueuePairBuilder depth(int requests) {
    return depth(requests, requests);
  }

  /** Sets each depth. A request counts until its completion has been polled. */
  public QueuePairBuilder depth(int sends, int receives) {
    sendDepth = sends;
    receiveDepth = receives;
    return this;
  }

  /** Sets how many buffers a request may have; 1 unless set. */
  public QueuePairBuilder gatherEntries(int entries) {
    return gatherEntries(entries, entries);
  }

  /** Sets how many buffers a send, and a receive, may have. */
  public QueuePairBuilder gatherEntries(int sends, int receives) {
    sendEntries = sends;
    receiveEntries = receives;
    return this;
  }

  /** Sets how long an inline request may be; 64 bytes unless set, if the device has as many. */
  public QueuePairBuilder inlineBytes(int bytes) {
    inlineBytes = bytes;
    return this;
  }

  /** Asks for as much inline data as the device has; {@link QueuePair#inlineBytes} tells. */
  public QueuePairBuilder maxInline() {
    return inlineBytes((int) device().info().limit(Limit.INLINE_BYTES));
  }

  /** Takes receives from a shared queue. The queue pair's own receive settings are ignored. */
  public QueuePairBuilder sharedReceiveQueue(SharedReceiveQueue queue) {
    sharedQueue = Objects.requireNonNull(queue);
    return this;
  }

  /** States what it needs, so that {@link #build} fails on a device that lacks it. */
  public QueuePairBuilder require(Feature... features) {
    required.addAll(List.of(features));
    return this;
  }

  /** Sets the port; 1 unless set. The connection manager moves it to the port of its route. */
  public QueuePairBuilder port(int number) {
    port = number;
    return this;
  }

  /** Sets the Q_Key of a datagram queue pair. */
  public QueuePairBuilder queueKey(int key) {
    queueKey = key;
    return this;
  }

  /** Sets its first {@linkplain QueuePair#attachment attachment}. */
  public QueuePairBuilder attachment(Object value) {
    attachment = value;
    return this;
  }

  /**
   * Creates the queue pair, in {@link QueuePairState#INIT} and ready for receives.
   *
   * @throws RdmaException if the device lacks a feature or resources
   * @throws IllegalArgumentException if a size is beyond the device's limit
   */
  public QueuePair build() throws RdmaException {
    Device device = device();
    check(device.info());
    synchronized (device.control) {
      domain.checkOpen();
      CompletionQueue sends = sendCompletions;
      CompletionQueue receives = receiveCompletions;
      if (sends != null && receives != null) {
        return create(sends, receives, false);
      }
      int receiveRoom = sharedQueue != null ? sharedQueue.depth() : receiveDepth;
      CompletionQueue own = device.newCompletionQueue(Math.max(1, sendDepth + receiveRoom));
      try {
        return create(own, own, true);
      } catch (RdmaException | RuntimeException e) {
        own.close();
        throw e;
      }
    }
  }

  Device device() {
    return domain.device();
  }

  QueuePairShape shape(CompletionQueue sends, CompletionQueue receives) {
    return new QueuePairShape(
        type,
        Set.copyOf(required),
        sends.completions,
        receives.completions,
        sharedQueue == null ? null : sharedQueue.receives,
        sendDepth,
        receiveDepth,
        sendEntries,
        receiveEntries,
        inlineBytes(),
        port,
        queueKey);
  }

  private int inlineBytes() {
    long most = device().info().limit(Limit.INLINE_BYTES);
    return inlineBytes != null ? inlineBytes : (int) Math.min(DEFAULT_INLINE, most);
  }

  private QueuePair create(CompletionQueue sends, CompletionQueue receives, boolean own)
      throws RdmaException {
    sends.checkUsableOn(device());
    receives.checkUsableOn(device());
    if (sharedQueue != null) {
      sharedQueue.checkUsableOn(device());
    }
    device().checkRoom(Limit.QUEUE_PAIRS, Resource.Kind.QUEUE_PAIR);
    QueuePair queuePair = domain.create(() -> new QueuePair(this, sends, receives, own));
    try {
      queuePair.reset();
      return queuePair;
    } catch (RdmaException | RuntimeException e) {
      queuePair.close();
      throw e;
    }
  }

  private void check(DeviceInfo device) throws RdmaException {
    for (Feature feature : required) {
      Checks.supported(device, feature);
    }
    if (type == QueuePairType.UNRELIABLE_CONNECTED) {
      Checks.supported(device, Feature.UNRELIABLE_CONNECTED);
      if (sharedQueue != null) {
        throw new IllegalArgumentException(type + " cannot use a shared receive queue");
      }
    } else if (type == QueuePairType.UNRELIABLE_DATAGRAM) {
      Checks.supported(device, Feature.UNRELIABLE_DATAGRAM);
    }
    Checks.inRange("the port", port, 1, device.portCount());
    Checks.withinLimit("the send depth", sendDepth, 0, device, Limit.QUEUE_DEPTH);
    Checks.withinLimit("gather entries", sendEntries, 1, device, Limit.GATHER_ENTRIES);
    Checks.withinLimit("inline bytes", inlineBytes(), 0, device, Limit.INLINE_BYTES);
    if (sharedQueue == null) {
      Checks.withinLimit("the receive depth", receiveDepth, 0, device, Limit.QUEUE_DEPTH);
      Checks.withinLimit("scatter entries", receiveEntries, 1, device, Limit.GATHER_ENTRIES);
    }
  }
}
