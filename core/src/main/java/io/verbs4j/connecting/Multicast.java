package io.verbs4j.connecting;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.DatagramPeer;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.MulticastDriver;
import io.verbs4j.support.Logs;
import io.verbs4j.waiting.Latch;
import java.net.InetAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The multicast groups that a connection has joined. Guarded by the device's control lock. */
public final class Multicast {
  /** One group, and the queue pair that is attached to it once it has been joined. */
  public static final class Membership {
    private final Latch settled = new Latch();
    private final QueuePair queuePair;
    private final boolean sendOnly;
    private @Nullable DatagramPeer peer;
    private @Nullable RdmaException failure;

    Membership(QueuePair queuePair, boolean sendOnly) {
      this.queuePair = queuePair;
      this.sendOnly = sendOnly;
    }

    /** Waits, with no lock, for the join to end. */
    public void await(long deadline) throws InterruptedException {
      settled.await(deadline);
    }

    public @Nullable DatagramPeer peer() {
      return peer;
    }

    public @Nullable RdmaException failure() {
      return failure;
    }

    /** Whether the event is the one that tells how this join ended. */
    @SuppressWarnings("ReferenceEquality") // Another join may have ended in an equal way.
    public boolean isOutcome(ConnectionEvent event) {
      return peer != null ? event.group() == peer : failure != null && event.failure() == failure;
    }
  }

  private final Handshake handshake;
  private final Connection connection;
  private final Map<InetAddress, Membership> groups = new HashMap<>(0);

  Multicast(Handshake handshake, Connection connection) {
    this.handshake = handshake;
    this.connection = connection;
  }

  public Membership join(InetAddress group, QueuePair queuePair, boolean sendOnly, Duration timeout)
      throws RdmaException {
    if (!handshake.space().isDatagram() || queuePair.type() != QueuePairType.UNRELIABLE_DATAGRAM) {
      throw new IllegalStateException(
          "multicast needs the datagram port space and a datagram queue pair");
    }
    if (handshake.state().compareTo(Handshake.State.ADDRESS_RESOLVED) < 0
        || handshake.state() == Handshake.State.ENDED) {
      throw new IllegalStateException(connection + " must resolve the group's address first");
    }
    if (handshake.cameToListener()) {
      throw new IllegalStateException(connection + " came to a listener, and cannot join a group");
    }
    if (groups.containsKey(group)) {
      throw new IllegalStateException(connection + " has already joined " + group.getHostAddress());
    }
    if (queuePair.state() == QueuePairState.INIT) {
      queuePair.activate();
    }
    Membership membership = new Membership(queuePair, sendOnly);
    groups.put(group, membership);
    try {
      driver().join(group, sendOnly, timeout);
    } catch (RdmaException e) {
      groups.remove(group);
      throw e;
    }
    return membership;
  }

  void joined(InetAddress group, DatagramPeer peer) {
    Membership membership = groups.get(group);
    if (membership == null) {
      return;
    }
    try {
      if (!membership.sendOnly && membership.queuePair.isOpen()) {
        membership.queuePair.attachMulticast(
            Objects.requireNonNull(peer.path().gid()), peer.path().lid());
      }
      membership.peer = peer;
      handshake.post(ConnectionEvent.Type.MULTICAST_JOIN, null, peer);
      membership.settled.reach();
    } catch (RdmaException e) {
      failed(group, e);
    }
  }

  void failed(InetAddress group, RdmaException cause) {
    Membership membership = groups.get(group);
    if (membership != null) {
      membership.failure = cause;
      handshake.post(ConnectionEvent.Type.MULTICAST_ERROR, cause, null);
      leaveQuietly(group);
    }
  }

  public void leave(InetAddress group) throws RdmaException {
    Membership membership = groups.remove(group);
    if (membership == null) {
      return;
    }
    membership.settled.reach();
    DatagramPeer peer = membership.peer;
    if (peer != null && membership.queuePair.isOpen()) {
      membership.queuePair.detachMulticast(
          Objects.requireNonNull(peer.path().gid()), peer.path().lid());
    }
    driver().leave(group);
  }

  void leaveAll() {
    List.copyOf(groups.keySet()).forEach(this::leaveQuietly);
  }

  public void leaveQuietly(InetAddress group) {
    try {
      leave(group);
    } catch (RdmaException e) {
      Logs.named("io.verbs4j").log(System.Logger.Level.DEBUG, "cannot leave " + group, e);
    }
  }

  private MulticastDriver driver() {
    return (MulticastDriver) handshake.driver();
  }
}
