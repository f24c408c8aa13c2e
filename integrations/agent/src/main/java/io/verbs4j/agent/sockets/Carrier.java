package io.verbs4j.agent.sockets;

/** A path other than TCP, through shared memory or a NIC, for the bytes of one connection. */
public interface Carrier {
  /** Returned by {@link #inputStart} while the offset is not known. */
  long UNKNOWN = -1;

  /** The name of this path in the counters. */
  String path();

  Lane input();

  Lane output();

  /** How many bytes come over TCP before those of {@link #input}. */
  long inputStart();

  /**
   * Tells the peer that {@link #output} starts after {@code tcpBytes} bytes on TCP, not all of
   * which are written yet. A later call replaces the number.
   *
   * @return false if the output cannot move in this way, or not yet
   */
  boolean announce(long tcpBytes);

  /** Tells the peer that nothing more will be read. */
  void stopReading();

  /** Starts to deliver what the JVM's exit would lose. */
  default void beforeExit() {}

  /** Frees the carrier. Call once both lanes are stopped and no thread is using them. */
  void close();
}
