package io.verbs4j.testkit;

import io.verbs4j.AsyncEvent;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Gid;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.spi.CompletionDetails;
import io.verbs4j.spi.Delivery;
import io.verbs4j.spi.DriverCounter;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.spi.Registration;
import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Holds each posted request until its {@link DrawnFault} lets it run or fail. Guarded by the queue
 * lock, except the volatile fields, which the peer reads.
 */
final class InjectingQueuePair implements QueuePairDriver {
  private static final long TICK_NANOS = 1_000_000;

  /** How long a strict device delays a request or a placement while nobody polls for it. */
  private static final long LATENESS_NANOS = 5_000_000;

  private static final String NO_RECEIVE =
      "a message came before its receive was posted, and a strict device does not wait";

  private record Held(long sequence, DrawnFault fault, long postedAt) {}

  final QueuePairDriver real;
  volatile @Nullable InjectingConnection connection;
  private final ShadowQueues shadow;
  private final QueuePairContext core;
  private final InjectingDevice device;
  private final Leaks.Entry entry;
  private final SplittableRandom random;
  private final boolean reliable;
  private final ArrayDeque<Held> held = new ArrayDeque<>();
  private ShadowQueues.@Nullable LatePiece late;
  private long lateSince;
  private Attributes attributes = Attributes.NONE;
  private long admitted;
  private long receivesAtReset;
  private volatile long receivesOffered;
  private long receivesUsedAtPeer;
  private boolean cutting;
  private boolean sendErrorIsInjected;
  private boolean ticking;
  private boolean closed;

  InjectingQueuePair(QueuePairDriver real, ShadowQueues shadow, InjectingDevice device) {
    this.real = real;
    this.shadow = shadow;
    this.device = device;
    core = shadow.core;
    entry = device.track("queue pair");
    random = device.newRandom();
    reliable = core.type() == QueuePairType.RELIABLE_CONNECTED;
  }

  void join() {
    // The driver calls these in the middle of a step, so their consequences are deferred.
    shadow.onEmptied =
        () -> {
          if (!held.isEmpty()) {
            core.lock().defer(() -> release(false));
          }
        };
    shadow.onFailed = this::forgetHeld;
    if (device.isStrict()) {
      shadow.onMissingReceive = () -> core.lock().defer(this::refuseToWait);
    }
    device.add(this);
    completionQueues().forEach(queue -> queue.add(this));
  }

  void polled() {
    release(true);
  }

  /** Fails the queue pair because its device was removed. Takes the queue lock itself. */
  void removed(RdmaException cause) {
    locked(() -> abort(cause));
  }

  private Stream<InjectingCompletions> completionQueues() {
    return Stream.of(core.sendCompletions(), core.receiveCompletions())
        .distinct()
        .map(InjectingCompletions.class::cast);
  }

  // Every fast path is declined, so that each request reaches sendsPosted whole and has its fault
  // drawn.
  @Override
  public boolean startSend(int flags, Registration memory, long offset, int length) {
    return false;
  }

  @Override
  public boolean startInline(int flags, byte[] data, int offset, int length) {
    return false;
  }

  @Override
  public Start startTransfer(
      int opcode, Registration memory, long offset, int length, long address, int key) {
    return Start.DECLINED;
  }

  @Override
  public boolean startAll(WorkQueue staged) {
    return false;
  }

  @Override
  public boolean copyTo(MemorySegment source, long offset, int length, long address, int key) {
    return false;
  }

  @Override
  public boolean hasCopied(long sequence) {
    return false;
  }

  @Override
  public void sendsPosted() {
    WorkQueue posted = core.sends();
    for (admitted = Math.max(admitted, posted.finished()); admitted < posted.posted(); admitted++) {
      held.add(
          new Held(admitted, drawFault(posted.opcode(posted.at(admitted))), System.nanoTime()));
    }
    release(false);
  }

  private DrawnFault drawFault(int opcode) {
    boolean local = opcode == Opcodes.BIND_WINDOW || opcode == Opcodes.LOCAL_INVALIDATE;
    DrawnFault drawn =
        DrawnFault.draw(
            device.probabilities(),
            random.split(),
            reliable || local,
            attributes.getOrDefault(Attribute.RETRY_COUNT, 7));
    CompletionStatus chosen = device.takeNextFailure();
    if (chosen != null) {
      return DrawnFault.failure(chosen, "injected");
    }
    if (Opcodes.isSend(opcode) || opcode == Opcodes.WRITE_WITH_IMMEDIATE) {
      receivesUsedAtPeer++;
      if (device.isStrict() && peerLacksReceive()) {
        return DrawnFault.failure(CompletionStatus.RNR_RETRY_EXCEEDED, NO_RECEIVE);
      }
    }
    return drawn;
  }

  /**
   * Whether the peer has no receive for this message. Checked at the post, as the fastest NIC
   * would, so that the answer does not depend on timing.
   */
  private boolean peerLacksReceive() {
    InjectingConnection otherEnd = otherEnd();
    InjectingQueuePair peer = otherEnd == null ? null : otherEnd.queuePair;
    return peer != null && peer.hasFewerReceivesThan(receivesUsedAtPeer);
  }

  private boolean hasFewerReceivesThan(long needed) {
    return core.sharedQueue() == null
        && core.state() == QueuePairState.READY_TO_SEND
        && receivesOffered < needed;
  }

  private @Nullable InjectingConnection otherEnd() {
    InjectingConnection own = connection;
    return own == null ? null : own.otherEnd;
  }

  private boolean isCutOff() {
    InjectingConnection otherEnd = otherEnd();
    return device.isPortDown() || (otherEnd != null && otherEnd.isPortDown());
  }

  /** Starts or ends each held request whose time has come, in order. */
  private void release(boolean awaited) {
    long before = shadow.sends().posted();
    boolean moved = true;
    while (moved && !cutting) {
      moved = releaseOne(awaited);
    }
    if (shadow.sends().posted() != before && !shadow.isIdle()) {
      real.sendsPosted();
    }
    if ((late != null || !held.isEmpty()) && !ticking) {
      ticking = true;
      device.later(TICK_NANOS, () -> locked(this::tick));
    }
  }

  private boolean releaseOne(boolean awaited) {
    long now = System.nanoTime();
    Held next = held.peek();
    long lateness = device.isStrict() && !awaited ? LATENESS_NANOS : 0;
    boolean due =
        next != null && now - next.postedAt >= Math.max(lateness, next.fault.delayNanos());
    if (late != null) {
      return (due || now - lateSince >= LATENESS_NANOS) && placeLatePiece();
    }
    if (next == null || !due) {
      return false;
    }
    if (isCutOff()) {
      return reliable
          ? hasSpentRetries(now - next.postedAt)
              && fail(CompletionStatus.RETRY_EXCEEDED, "a port is down (injected)")
          : drop();
    }
    return switch (next.fault.kind()) {
      case RUN -> run(next, now);
      case DROP -> drop();
      case FAIL -> fail(next.fault.status(), next.fault.why());
      case CUT -> cut();
    };
  }

  private boolean hasSpentRetries(long waitedNanos) {
    long timeout = attributes.getOrDefault(Attribute.ACK_TIMEOUT, Duration.ZERO).toNanos();
    return timeout != 0
        && waitedNanos >= timeout * (1 + attributes.getOrDefault(Attribute.RETRY_COUNT, 0));
  }

  private boolean run(Held next, long now) {
    if (!shadow.hasRoom()) {
      return false;
    }
    takeOldest();
    late = shadow.add(next.sequence);
    lateSince = now;
    return true;
  }

  private boolean placeLatePiece() {
    if (late == null || !shadow.hasRoom()) {
      return false;
    }
    shadow.add(late);
    late = null;
    return true;
  }

  // Requests complete in order, so drop and fail wait until the driver is idle.
  private boolean drop() {
    if (!shadow.isIdle()) {
      return false;
    }
    takeOldest();
    core.count(DriverCounter.DROPPED_UNDELIVERABLE);
    core.completeSend();
    return true;
  }

  private boolean fail(CompletionStatus status, String why) {
    if (shadow.isIdle()) {
      takeOldest();
      RdmaException cause =
          new RdmaException(
              Reason.REQUEST_FAILED,
              "queue pair " + number() + " failed with " + status + ": " + why);
      core.failSend(status.code(), 0);
      if (reliable) {
        abort(cause);
      } else {
        sendErrorIsInjected = true;
        shadow.failSends(cause);
      }
    }
    return false;
  }

  private boolean cut() {
    InjectingConnection own = connection;
    if (own == null) {
      return reliable
          ? fail(CompletionStatus.RETRY_EXCEEDED, "the link was cut (injected)")
          : drop();
    }
    cutting = true;
    device.later(0, own::cut);
    return false;
  }

  private void takeOldest() {
    for (int resends = held.remove().fault.resends(); resends > 0; resends--) {
      core.count(DriverCounter.RETRANSMISSIONS);
    }
  }

  private void tick() {
    ticking = false;
    if (!shadow.isIdle()) {
      // Poll the driver here, since the program may not be polling for the requests ahead.
      real.draining();
      shadow.sendCompletions().progress();
    }
    release(false);
  }

  private void refuseToWait() {
    RdmaException cause =
        new RdmaException(
            Reason.REQUEST_FAILED, "queue pair " + number() + " failed: " + NO_RECEIVE);
    InjectingConnection own = connection;
    if (abort(cause)) {
      core.raise(AsyncEvent.Type.QUEUE_PAIR_FATAL.code());
      if (own != null) {
        device.later(0, () -> own.end(cause));
      }
    }
  }

  private boolean abort(RdmaException cause) {
    if (core.state() == QueuePairState.ERROR || core.state() == QueuePairState.RESET) {
      return false;
    }
    stop();
    core.fail(cause);
    return true;
  }

  private void stop() {
    forgetHeld();
    real.halt();
    shadow.clear();
  }

  private void forgetHeld() {
    held.clear();
    late = null;
    cutting = false;
  }

  private void locked(Runnable task) {
    HeldLock lock = core.lock().acquire();
    try {
      if (!closed) {
        task.run();
      }
    } finally {
      lock.release();
    }
  }

  @Override
  public void halt() {
    // A write that has completed must still arrive after a disconnect.
    if (placeLatePiece()) {
      real.sendsPosted();
    }
    stop();
  }

  @Override
  public void prepareHalt() {
    real.prepareHalt();
  }

  @Override
  public void draining() {
    release(true);
    real.draining();
  }

  @Override
  public long deliveryMark() {
    return real.deliveryMark();
  }

  @Override
  public Delivery delivery(long mark) {
    return real.delivery(mark);
  }

  @Override
  public void receivesPosted() {
    receivesOffered = core.receives().posted() - receivesAtReset;
    real.receivesPosted();
  }

  @Override
  public void modify(QueuePairState from, QueuePairState to, Attributes changes)
      throws RdmaException {
    device.checkPresent();
    if (sendErrorIsInjected && from == QueuePairState.SEND_QUEUE_ERROR) {
      real.modify(QueuePairState.READY_TO_SEND, to, changes.without(Attribute.CURRENT_STATE));
    } else {
      real.modify(from, to, changes);
    }
    sendErrorIsInjected = false;
    attributes = attributes.with(changes);
    if (to == QueuePairState.RESET) {
      forgetHeld();
      shadow.clear();
      attributes = Attributes.NONE;
      connection = null;
      receivesAtReset = core.receives().posted();
      receivesOffered = 0;
      receivesUsedAtPeer = 0;
    }
  }

  @Override
  public void modified() {
    real.modified();
  }

  @Override
  public Attributes query(Attributes set) throws RdmaException {
    return real.query(set);
  }

  @Override
  public int number() {
    return real.number();
  }

  @Override
  public long bytesServedToReads() {
    return real.bytesServedToReads();
  }

  @Override
  public long bytesServedToWrites() {
    return real.bytesServedToWrites();
  }

  @Override
  public CompletionDetails details() {
    return real.details();
  }

  @Override
  public void attach(Gid group, int lid) throws RdmaException {
    real.attach(group, lid);
  }

  @Override
  public void detach(Gid group, int lid) throws RdmaException {
    real.detach(group, lid);
  }

  @Override
  public void close() {
    closed = true;
    forgetHeld();
    device.forget(this);
    completionQueues().forEach(queue -> queue.remove(this));
    real.close();
    entry.closed();
  }
}
