package io.verbs4j.roce.engine;

import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.Counters;
import io.verbs4j.soft.Endpoint;

/**
 * One of InfiniBand's transport services, for one queue pair, from when it is ready to receive
 * until it fails or is reset. Every call needs the queue lock. Times are in nanoseconds.
 */
public sealed interface Service permits ReliableService, UnacknowledgedService {
  /** The {@link #delay} when only a packet or a post can give the service more to do. */
  long IDLE = Long.MAX_VALUE;

  /**
   * The service of a queue pair that has just become ready to receive.
   *
   * @param earlyPackets holds what arrives after a gap; when it is used up, such packets are lost
   */
  static Service of(
      Endpoint endpoint, PacketSink sink, Counters<Counter> counters, PacketPool earlyPackets) {
    return switch (endpoint.queues().type()) {
      case RELIABLE_CONNECTED ->
          new ReliableService(new PacketPath(endpoint, sink, counters), earlyPackets);
      case UNRELIABLE_CONNECTED -> new UnreliableService(new PacketPath(endpoint, sink, counters));
      case UNRELIABLE_DATAGRAM -> new DatagramService(endpoint, sink, counters);
    };
  }

  /** The queue pair's state or attributes have changed. */
  void reconfigure();

  /** Takes a well-formed packet that names the queue pair. {@link #transmit} must follow. */
  void receive(Packet packet, long now);

  /**
   * Sends a bounded amount of what is due, and tells whether there was any.
   *
   * @param mayWait whether another call will follow so soon that an acknowledgement may wait for
   *     it, in the hope of travelling with a reply
   */
  boolean transmit(long now, boolean mayWait);

  /**
   * Notes that no thread polls, so the next {@link #transmit} must send what would otherwise need a
   * timer.
   */
  default void hurry() {}

  /** How long until {@link #transmit} has more to do. */
  long delay(long now);

  /**
   * Acknowledges what has been placed, and releases all that the service holds. It is not used
   * again.
   */
  void stop();
}
