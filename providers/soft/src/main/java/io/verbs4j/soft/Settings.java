package io.verbs4j.soft;

import io.verbs4j.Access;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.QueuePairState;
import java.time.Duration;
import java.util.Set;

/** The attributes of a queue pair that its data path reads, as plain numbers. */
public final class Settings {
  private static final int FETCHING = Access.REMOTE_READ.code() | Access.REMOTE_ATOMIC.code();

  private Attributes attributes = Attributes.NONE;
  private int servedRights;
  private int initiatorDepth;
  private int queueKey;
  private long rnrPauseNanos;
  private long retryNanos;

  Settings() {}

  /** All attributes that were set since the last reset. */
  public Attributes attributes() {
    return attributes;
  }

  /** The {@link Access#code} bits of the remote operations that it serves. */
  public int servedRights() {
    return servedRights;
  }

  /** How many reads and atomics may be in flight. */
  public int initiatorDepth() {
    return initiatorDepth;
  }

  /** The Q_Key of a datagram queue pair. */
  public int queueKey() {
    return queueKey;
  }

  /** How long the peer pauses each time that it finds no receive here. */
  public long rnrPauseNanos() {
    return rnrPauseNanos;
  }

  /** How long a request may go unanswered, all retries together; 0 for ever. */
  public long retryNanos() {
    return retryNanos;
  }

  void apply(QueuePairState to, Attributes changes) {
    attributes = to == QueuePairState.RESET ? Attributes.NONE : attributes.with(changes);
    servedRights = 0;
    for (Access right : attributes.getOrDefault(Attribute.ACCESS, Set.of())) {
      servedRights |= right.code();
    }
    if (attributes.getOrDefault(Attribute.RESPONDER_RESOURCES, 0) == 0) {
      servedRights &= ~FETCHING;
    }
    initiatorDepth = attributes.getOrDefault(Attribute.INITIATOR_DEPTH, 0);
    queueKey = attributes.getOrDefault(Attribute.QUEUE_KEY, 0);
    rnrPauseNanos = attributes.getOrDefault(Attribute.RNR_TIMER, Duration.ZERO).toNanos();
    retryNanos =
        attributes.getOrDefault(Attribute.ACK_TIMEOUT, Duration.ZERO).toNanos()
            * (1 + attributes.getOrDefault(Attribute.RETRY_COUNT, 0));
  }
}
