package io.verbs4j.spi;

/** The counters that a driver keeps for a queue pair. Users see these names in lower case. */
public enum DriverCounter {
  /** Packets that were sent again. */
  RETRANSMISSIONS,
  /** Times that a message had to wait for a receive. */
  RNR_WAITS,
  /** Unreliable messages that found no receive. */
  DROPPED_NO_RECEIVE,
  /** Unreliable messages that were longer than their receive. */
  DROPPED_TOO_LONG,
  /** Unreliable messages with a wrong key, Q_Key, range or right. */
  DROPPED_NO_ACCESS,
  /** Unreliable messages that were given up before they left, for lack of a destination. */
  DROPPED_UNDELIVERABLE
}
