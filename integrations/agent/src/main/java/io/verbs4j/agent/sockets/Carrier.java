package io.verbs4j.agent.sockets;

/** Another path for the bytes of one connection. */
public interface Carrier {
  /** From {@link #inputStart}: not known yet. */
  long UNKNOWN = -1;

  /** Its name in the counters. */
  String path();

  Lane input();

  Lane output();

  /** How many bytes come over TCP before those of {@link #input}. */
  long inputStart();

  /**
   * Tells the peer that {@link #output} follows so many bytes on TCP, which are not all written
   * yet. A later call replaces the number.
   *
   * @return false if the output cannot move in this way, or not yet
   */
  boolean announce(long tcpBytes);

  /** Tells the peer that nothing more will be read. */
  void stopReading();

  /** Starts to deliver what the JVM's exit would lose. */
  default void beforeExit() {}

  /** Frees it, once both lanes are stopped and no thread is in them. */
  void close();
}
