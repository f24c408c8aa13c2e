package io.verbs4j.queues;

import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.Gid;
import io.verbs4j.Limit;
import io.verbs4j.PortInfo;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.Transport;
import io.verbs4j.monitoring.DeviceMonitor;
import io.verbs4j.monitoring.EventReporter;
import io.verbs4j.monitoring.QueuePairCounts;
import io.verbs4j.spi.DomainDriver;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueueLock;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.support.Logs;
import io.verbs4j.support.Unpredictable;
import io.verbs4j.values.Checks;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The control path of a queue pair: its attributes, state moves, multicast groups and closing.
 * Guarded by the control lock, apart from its queues and the methods that only read their state.
 */
public final class QueuePairControl implements DeviceMonitor.Counted {
  // equals and hashCode are written out, since a record's generated ones keep our class loader
  // alive.
  private record Group(Gid gid, int lid) {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Group that && gid.equals(that.gid) && lid == that.lid;
    }

    @Override
    public int hashCode() {
      return 31 * gid.hashCode() + lid;
    }
  }

  /** The connection that the manager is making for this queue pair, or has made. */
  public @Nullable Connection connection;

  private final WorkQueues work;
  private final Device device;
  private final DeviceMonitor monitor;
  private final EventReporter reporter;
  private final int firstSequence = Unpredictable.nextInt(1 << 24);
  private final Attributes initial;
  private final Set<Group> groups = new HashSet<>(0);
  private Attributes attributes = Attributes.NONE;

  public QueuePairControl(
      QueuePair queuePair, QueuePairShape shape, DomainDriver domain, DeviceMonitor monitor)
      throws RdmaException {
    this.monitor = monitor;
    device = queuePair.device();
    reporter = new EventReporter(monitor, queuePair);
    initial = Transitions.initial(shape);
    work = new WorkQueues(queuePair, shape, domain, reporter);
    monitor.add(this);
  }

  @Override
  public QueuePair queuePair() {
    return work.queuePair;
  }

  @Override
  public @Nullable String peer() {
    return work.peer;
  }

  /** Names the peer that the manager connects it to. */
  public void setPeer(String address) {
    work.peer = address;
  }

  public QueuePairDriver driver() {
    return work.driver;
  }

  public SendQueue sends() {
    return work.sends;
  }

  public ReceiveQueue receives() {
    return work.receives;
  }

  public QueueLock lock() {
    return work.lock();
  }

  public QueuePairType type() {
    return work.type();
  }

  public QueuePairState state() {
    return work.state();
  }

  public @Nullable RdmaException failure() {
    return work.failure();
  }

  /** The device's port that the queue pair is on. */
  public int port() {
    return attributes.getOrDefault(Attribute.PORT, initial.get(Attribute.PORT));
  }

  public QueuePairAddress address() throws RdmaException {
    PortInfo port = device.port(port());
    int sequence = attributes.getOrDefault(Attribute.SEND_SEQUENCE, firstSequence);
    return new QueuePairAddress(
            Transitions.bestGid(port, null).gid(),
            port.lid(),
            driver().number(),
            sequence,
            port.mtu())
        .withResponderResources(
            attributes.getOrDefault(
                Attribute.RESPONDER_RESOURCES,
                (int) device.info().limit(Limit.RESPONDER_RESOURCES)));
  }

  public void activate() throws RdmaException {
    modify(QueuePairState.READY_TO_RECEIVE, Attributes.NONE);
    modify(QueuePairState.READY_TO_SEND, Attributes.of(Attribute.SEND_SEQUENCE, firstSequence));
  }

  public void reset() throws RdmaException {
    modify(QueuePairState.RESET, Attributes.NONE);
    modify(QueuePairState.INIT, initial);
  }

  public void modify(QueuePairState next, Attributes changes) throws RdmaException {
    Attributes checked = Transitions.checkValues(device, changes);
    if (next == QueuePairState.SEND_QUEUE_DRAINED) {
      Checks.supported(device.info(), Feature.SEND_QUEUE_DRAIN);
    }
    if (next == QueuePairState.RESET && connection != null) {
      Transitions.check(type(), state(), next, checked);
      connection.disconnect();
    }
    move(next, checked);
  }

  public Attributes query() throws RdmaException {
    HeldLock held = lock().acquire();
    try {
      Attributes inEffect = driver().query(attributes).with(Attribute.CURRENT_STATE, state());
      return device.info().transport() == Transport.IWARP && inEffect.has(Attribute.ACK_TIMEOUT)
          ? inEffect.with(Attribute.ACK_TIMEOUT, Duration.ZERO).with(Attribute.RETRY_COUNT, 0)
          : inEffect;
    } finally {
      held.release();
    }
  }

  /** Needs no lock. */
  public boolean drain(long deadline) throws InterruptedException {
    return Drain.await(work, deadline);
  }

  /** The multicast groups that it is attached to. */
  public Collection<?> groups() {
    return groups;
  }

  public void setMember(Gid gid, int lid, boolean member) throws RdmaException {
    Group group = new Group(gid, lid);
    HeldLock held = lock().acquire();
    try {
      if (member && !groups.contains(group)) {
        driver().attach(gid, lid);
        groups.add(group);
      } else if (!member && groups.remove(group)) {
        driver().detach(gid, lid);
      }
    } finally {
      held.release();
    }
  }

  public void halt(RdmaException cause) {
    HeldLock held = lock().acquire();
    try {
      work.halt(cause);
    } finally {
      held.release();
    }
  }

  /** Leaves the multicast groups and ends the connection, ahead of {@link #close}. */
  public void detach() {
    for (Group group : List.copyOf(groups)) {
      try {
        setMember(group.gid, group.lid, false);
      } catch (RdmaException e) {
        Logs.named("io.verbs4j")
            .log(System.Logger.Level.WARNING, "cannot detach " + queuePair(), e);
      }
    }
    if (connection != null) {
      connection.disconnect();
    }
  }

  public void close() {
    reporter.close();
    RdmaException cause =
        new RdmaException(RdmaException.Reason.DISCONNECTED, queuePair() + " was closed");
    HeldLock held = lock().acquire();
    try {
      work.close(cause);
    } finally {
      held.release();
    }
    monitor.retire(this);
  }

  @Override
  public void addTo(QueuePairCounts total) {
    HeldLock held = lock().acquireToObserve();
    try {
      work.addTo(total);
    } finally {
      held.release();
    }
  }

  private void move(QueuePairState next, Attributes changes) throws RdmaException {
    HeldLock held = lock().acquire();
    try {
      QueuePairState current = state();
      Transitions.check(type(), current, next, changes);
      if (next == QueuePairState.ERROR) {
        work.halt(
            new RdmaException(
                RdmaException.Reason.DISCONNECTED, queuePair() + " was moved to ERROR"));
        return;
      }
      driver().modify(current, next, changes);
      if (connection == null && changes.has(Attribute.PATH)) {
        work.peer = addressOf(changes.get(Attribute.PATH));
      }
      attributes =
          next == QueuePairState.RESET
              ? Attributes.NONE
              : attributes.with(changes).without(Attribute.CURRENT_STATE);
      work.enter(next);
      driver().modified();
    } finally {
      held.release();
    }
  }

  /** The address of a peer that is connected by hand. */
  private static String addressOf(AddressPath path) {
    Gid gid = path.gid();
    return gid == null ? "LID " + path.lid() : gid.toAddress().getHostAddress();
  }
}
