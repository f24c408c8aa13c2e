package io.verbs4j;

import org.jspecify.annotations.Nullable;

/** A step in the life of a connection. Nothing is acknowledged, and an event may be kept. */
public interface ConnectionEvent {
  /** What happened. */
  Type type();

  /** The connection; for {@link Type#CONNECT_REQUEST}, the one that accepting would complete. */
  Connection connection();

  /** The request to answer, for {@link Type#CONNECT_REQUEST}. */
  @Nullable ConnectionRequest request();

  /** The listener that lost a device, if a {@link Type#DEVICE_REMOVAL} comes from one. */
  default @Nullable Listener listener() {
    return null;
  }

  /** The cause, for the events that report a failure and for a disconnect that was not orderly. */
  @Nullable RdmaException failure();

  /** The group, for {@link Type#MULTICAST_JOIN}. */
  @Nullable DatagramPeer group();

  /** The kinds of event. The codes are those of {@code rdma_cm_event_type}. */
  enum Type {
    /** The address was resolved. */
    ADDRESS_RESOLVED(0),
    /** The address could not be resolved. */
    ADDRESS_ERROR(1),
    /** The route was resolved. */
    ROUTE_RESOLVED(2),
    /** The route could not be resolved. */
    ROUTE_ERROR(3),
    /** A peer asks a listener for a connection. */
    CONNECT_REQUEST(4),
    /** The peer accepted, and the caller moves the queue pair and then establishes. */
    CONNECT_RESPONSE(5),
    /** Connecting failed. */
    CONNECT_ERROR(6),
    /** The peer did not answer, or refused a datagram look-up. */
    UNREACHABLE(7),
    /** The peer rejected the request, or nothing listens. */
    REJECTED(8),
    /** The connection is up. */
    ESTABLISHED(9),
    /** The connection is down, and its queue pair has been flushed. */
    DISCONNECTED(10),
    /**
     * The device is gone; close the connection. From a listener, the connection is a closed one
     * that stands for that device.
     */
    DEVICE_REMOVAL(11),
    /** A multicast group was joined. */
    MULTICAST_JOIN(12),
    /** A multicast group could not be joined, or was lost. */
    MULTICAST_ERROR(13),
    /** The network device's hardware address changed. */
    ADDRESS_CHANGE(14),
    /** No packet of the ended connection is still in the network. */
    TIMEWAIT_EXIT(15);

    private final int code;

    Type(int code) {
      this.code = code;
    }

    /** The {@code rdma_cm_event_type} value. */
    public int code() {
      return code;
    }
  }
}
