package io.verbs4j;

import io.verbs4j.spi.TimerCodes;
import io.verbs4j.values.Checks;
import java.time.Duration;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * One attribute of a queue pair, as a typed key into {@link Attributes}. Each names its {@code
 * ibv_qp_attr} field.
 *
 * @param <T> the type of its value
 */
public final class Attribute<T> {
  /** As an {@link #RNR_RETRY_COUNT}: no limit. */
  public static final int UNLIMITED_RNR_RETRIES = 7;

  /** {@code cur_qp_state}: the move fails unless the queue pair is in this state. */
  public static final Attribute<QueuePairState> CURRENT_STATE = any("CURRENT_STATE");

  /** {@code en_sqd_async_notify}: raise an event once the send queue has drained. */
  public static final Attribute<Boolean> NOTIFY_WHEN_DRAINED = any("NOTIFY_WHEN_DRAINED");

  /** {@code qp_access_flags}: the remote operations that the queue pair serves. */
  public static final Attribute<Set<Access>> ACCESS = new Attribute<>("ACCESS", Set::copyOf);

  /** {@code pkey_index}. */
  public static final Attribute<Integer> PARTITION_INDEX = range("PARTITION_INDEX", 0, 0xFFFF);

  /** {@code port_num}, from 1. */
  public static final Attribute<Integer> PORT = range("PORT", 1, 255);

  /** {@code qkey}: what a datagram must carry to be received. */
  public static final Attribute<Integer> QUEUE_KEY = any("QUEUE_KEY");

  /** {@code ah_attr}: the way to the peer. */
  public static final Attribute<AddressPath> PATH = any("PATH");

  /** {@code alt_ah_attr}: the way to the peer after a path migration. */
  public static final Attribute<AddressPath> ALTERNATE_PATH = any("ALTERNATE_PATH");

  /** {@code path_mig_state}. */
  public static final Attribute<Migration> MIGRATION = any("MIGRATION");

  /** {@code path_mtu}, in bytes: 256, 512, 1024, 2048 or 4096. */
  public static final Attribute<Integer> PATH_MTU = new Attribute<>("PATH_MTU", Attribute::mtu);

  /** {@code dest_qp_num}: the number of the peer's queue pair. */
  public static final Attribute<Integer> PEER_NUMBER = range("PEER_NUMBER", 0, 0xFF_FFFF);

  /** {@code rq_psn}: the first sequence number expected from the peer. */
  public static final Attribute<Integer> RECEIVE_SEQUENCE = range("RECEIVE_SEQUENCE", 0, 0xFF_FFFF);

  /** {@code sq_psn}: the first sequence number sent. */
  public static final Attribute<Integer> SEND_SEQUENCE = range("SEND_SEQUENCE", 0, 0xFF_FFFF);

  /** {@code max_rd_atomic}: reads and atomics in flight; further ones wait. */
  public static final Attribute<Integer> INITIATOR_DEPTH = range("INITIATOR_DEPTH", 0, 255);

  /** {@code max_dest_rd_atomic}: reads and atomics served at a time. */
  public static final Attribute<Integer> RESPONDER_RESOURCES = range("RESPONDER_RESOURCES", 0, 255);

  /** {@code min_rnr_timer}: the peer's pause after finding no receive, rounded up to a code. */
  public static final Attribute<Duration> RNR_TIMER =
      new Attribute<>("RNR_TIMER", value -> TimerCodes.rnrTimer(TimerCodes.rnrCode(value)));

  /** {@code timeout}: the wait for an acknowledgement, rounded up to a code; zero is for ever. */
  public static final Attribute<Duration> ACK_TIMEOUT =
      new Attribute<>("ACK_TIMEOUT", value -> TimerCodes.ackTimeout(TimerCodes.ackCode(value)));

  /** {@code retry_cnt}: resends after a timeout, 0 to 7. */
  public static final Attribute<Integer> RETRY_COUNT = range("RETRY_COUNT", 0, 7);

  /** {@code rnr_retry}: resends for want of a receive, 0 to 6 or {@link #UNLIMITED_RNR_RETRIES}. */
  public static final Attribute<Integer> RNR_RETRY_COUNT = range("RNR_RETRY_COUNT", 0, 7);

  /** The values of {@link #MIGRATION}. */
  public enum Migration {
    /** No alternate path is ready. */
    MIGRATED,
    /** An alternate path was loaded and is being armed. */
    REARM,
    /** The alternate path takes over when the primary fails. */
    ARMED
  }

  private final String name;
  private final UnaryOperator<T> check;

  private Attribute(String name, UnaryOperator<T> check) {
    this.name = name;
    this.check = check;
  }

  private static <T> Attribute<T> any(String name) {
    return new Attribute<>(name, value -> value);
  }

  private static Attribute<Integer> range(String name, int least, int most) {
    return new Attribute<>(name, value -> Checks.inRange(name, value, least, most));
  }

  private static int mtu(int bytes) {
    if (bytes < 256 || bytes > 4096 || Integer.bitCount(bytes) != 1) {
      throw new IllegalArgumentException(
          "PATH_MTU must be 256, 512, 1024, 2048 or 4096, not " + bytes);
    }
    return bytes;
  }

  T checked(T value) {
    return check.apply(Objects.requireNonNull(value, name));
  }

  @Override
  public String toString() {
    return name;
  }
}
