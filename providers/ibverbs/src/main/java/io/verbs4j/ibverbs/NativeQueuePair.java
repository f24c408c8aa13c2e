package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_COMM_EST;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_QP_LAST_WQE_REACHED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_SQ_DRAINED;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.Gid;
import io.verbs4j.Limit;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.ibverbs.abi.ControlLayout.Qp;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.CompletionDetails;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.spi.Registration;
import io.verbs4j.spi.WorkQueue;
import org.jspecify.annotations.Nullable;

/** A device's queue pair: its creation and destruction, state transitions and events. */
final class NativeQueuePair implements QueuePairDriver {
  final Details details = new Details();

  // These two change when a reset replaces the C queue pair.
  long pointer;
  int nativeNumber;

  private final Sends sends;
  private final Receives receives;
  private final QueuePairStopper stopper;
  private final NativeCompletionQueue sendCompletions;
  private final NativeCompletionQueue receiveCompletions;
  private final NativeDomain domain;
  private final NativeDevice device;
  private final Adapter adapter;
  private final QueuePairContext context;
  private final @Nullable NativeSharedQueue shared;
  private final QueuePairShape shape;
  private long firstPointer;
  private final Memberships memberships = new Memberships();
  private volatile int number;
  private Attributes attributes = Attributes.NONE;
  private boolean notifyWhenDrained;
  private boolean closed;
  private volatile boolean tookLastReceive;
  private volatile @Nullable Runnable onFirstMessage;

  NativeQueuePair(NativeDomain domain, QueuePairContext context) throws RdmaException {
    this.domain = domain;
    this.context = context;
    device = domain.device;
    adapter = device.adapter;
    sendCompletions = (NativeCompletionQueue) context.sendCompletions();
    receiveCompletions = (NativeCompletionQueue) context.receiveCompletions();
    shared = (NativeSharedQueue) context.sharedQueue();
    QueuePairShape asked =
        new QueuePairShape(
            context.type(),
            sendCompletions.pointer,
            receiveCompletions.pointer,
            shared == null ? 0 : shared.pointer,
            context.sends().depth(),
            context.receives().depth(),
            context.sends().maxBuffers(),
            context.receives().maxBuffers(),
            context.sends().maxInline());
    stopper = new QueuePairStopper(this, context, device);
    int longestRun = Signals.longestRun(adapter, asked.type(), asked.sendDepth());
    // Beyond the user's depth, the send queue must hold a run of unsignalled requests that have
    // finished unseen, and a marker.
    QueuePairShape deeper = asked.withSendDepth(asked.sendDepth() + longestRun + 1);
    long deep = longestRun > 0 ? createIfAllowed(deeper) : 0;
    shape = deep != 0 ? deeper : asked;
    firstPointer = deep != 0 ? deep : create();
    boolean lazy = deep != 0 && context.addSpareSends(longestRun);
    Sends made = null;
    try {
      made = new Sends(this, context, domain, lazy ? longestRun : 0);
      sends = made;
      receives = new Receives(this, context, adapter);
    } catch (ErrnoException e) {
      if (made != null) {
        made.free();
      }
      Call.IBV_DESTROY_QP.quietly(firstPointer);
      throw Errors.of("create a queue pair on " + adapter.name, e);
    }
    number = Qp.NUMBER.getInt(firstPointer);
    adopt(firstPointer);
    reserve(1);
  }

  /** See {@link Signals#setPeerTakesWrites}. */
  void setPeerTakesWrites(boolean value) {
    sends.setPeerTakesWrites(value);
  }

  Sends sends() {
    return sends;
  }

  Receives receives() {
    return receives;
  }

  NativeCompletionQueue sendCompletions() {
    return sendCompletions;
  }

  NativeCompletionQueue receiveCompletions() {
    return receiveCompletions;
  }

  QueuePairStopper stopper() {
    return stopper;
  }

  @Override
  public int number() {
    return number;
  }

  @Override
  public CompletionDetails details() {
    return details;
  }

  @Override
  public boolean startSend(int flags, Registration memory, long offset, int length) {
    return prepareToSend() && sends.start(Opcodes.SEND, flags, memory, offset, length, 0, 0);
  }

  @Override
  public boolean startInline(int flags, byte[] data, int offset, int length) {
    return prepareToSend() && sends.startInline(flags, data, offset, length);
  }

  @Override
  public Start startTransfer(
      int opcode, Registration memory, long offset, int length, long address, int key) {
    return prepareToSend()
            && sends.start(opcode, PostFlags.NONE, memory, offset, length, address, key)
        ? Start.STARTED
        : Start.DECLINED;
  }

  @Override
  public boolean startAll(WorkQueue staged) {
    return prepareToSend() && sends.startAll(staged);
  }

  @Override
  public boolean hasCopied(long sequence) {
    return sends.hasCopied(sequence);
  }

  @Override
  public void sendsPosted() {
    if (prepareToSend()) {
      sends.submit();
    }
  }

  @Override
  public void draining() {
    if (stopper.takesSends()) {
      sends.mark();
    }
  }

  @Override
  public void receivesPosted() {
    if (stopper.takesReceives()) {
      receives.submit();
    }
  }

  @Override
  public void modify(QueuePairState from, QueuePairState to, Attributes changes)
      throws RdmaException {
    try {
      if (to == QueuePairState.RESET) {
        reset(from);
      } else if (!adapter.iwarp) {
        int port = attributes.getOrDefault(Attribute.PORT, 1);
        if (to == QueuePairState.READY_TO_RECEIVE) {
          adapter.checkActive(port, port);
        } else if (from == QueuePairState.SEND_QUEUE_DRAINED) {
          // Even an empty queue takes a moment to drain, and until then the device refuses a move.
          stopper.awaitFlush(() -> !QueuePairCalls.isDraining(pointer));
        } else if (to == QueuePairState.SEND_QUEUE_DRAINED) {
          // Afterwards the device would hold a marker too.
          stopper.awaitFlush(sends::hasPassedMarkers);
        }
        move(to, changes);
      } else if (to == QueuePairState.INIT) {
        // The kernel makes an iWARP queue pair's later transitions itself, as it connects.
        move(to, changes.without(Attribute.PARTITION_INDEX));
      }
    } catch (ErrnoException e) {
      throw Errors.of("move queue pair " + number + " from " + from + " to " + to, e);
    }
    attributes = to == QueuePairState.RESET ? Attributes.NONE : attributes.with(changes);
    if (from == QueuePairState.READY_TO_SEND && to == QueuePairState.SEND_QUEUE_DRAINED) {
      notifyWhenDrained = changes.getOrDefault(Attribute.NOTIFY_WHEN_DRAINED, false);
    }
    sends.setRunning(to == QueuePairState.READY_TO_SEND);
    if (from == QueuePairState.SEND_QUEUE_ERROR) {
      sends.discard();
    }
  }

  /**
   * Queries the attributes. This also finds a queue pair that the device has failed without
   * reporting it.
   */
  @Override
  public Attributes query(Attributes set) throws RdmaException {
    stopper.uncoverFailure();
    // iWARP has only the depths, which its handshake settles and which siw and erdma give swapped.
    try {
      return isWorking() && !adapter.iwarp && !adapter.has(Quirk.NO_QUERY)
          ? QueuePairCalls.inEffect(pointer, set)
          : set;
    } catch (ErrnoException e) {
      throw Errors.of("query queue pair " + number, e);
    }
  }

  @Override
  public void halt() {
    stopper.halt();
  }

  @Override
  public void attach(Gid group, int lid) throws RdmaException {
    try {
      memberships.attach(pointer, group, lid);
    } catch (ErrnoException e) {
      throw Errors.of("attach to the multicast group " + group + " on " + adapter.name, e);
    }
  }

  @Override
  public void detach(Gid group, int lid) throws RdmaException {
    try {
      memberships.detach(pointer, group, lid);
    } catch (ErrnoException e) {
      throw Errors.of("detach from the multicast group " + group + " on " + adapter.name, e);
    }
  }

  @Override
  public void close() {
    closed = true;
    abandon();
    device.dispose(() -> Call.IBV_DESTROY_QP.quietly(firstPointer));
    // Drain its completions now, before another queue pair gets its number.
    drainCompletions();
    reserve(-1);
    sends.free();
    receives.free();
  }

  boolean hasSharedQueue() {
    return shared != null;
  }

  /** Sets what to run when a message arrives before the peer's last word of the handshake. */
  void onFirstMessage(@Nullable Runnable task) {
    onFirstMessage = task;
  }

  boolean isWorking() {
    return !closed
        && context.state() != QueuePairState.ERROR
        && context.state() != QueuePairState.RESET;
  }

  /** Whether the device will take no more receives from the shared queue for this queue pair. */
  boolean hasLeftSharedQueue() {
    if (shared != null && !adapter.iwarp && !adapter.has(Quirk.NO_LAST_RECEIVE_EVENT)) {
      adapter.readEvents();
      return tookLastReceive;
    }
    return true;
  }

  /**
   * Notes that the device has flushed the queue pair, which has thus left its shared queue, whether
   * or not an event said so.
   */
  void flushed() {
    if (shared != null) {
      raised(pointer, IBV_EVENT_QP_LAST_WQE_REACHED);
    }
  }

  void drainCompletions() {
    sendCompletions.drain();
    if (hasTwoCompletionQueues()) {
      receiveCompletions.drain();
    }
  }

  /** Tells whether the device is to be given more sends. */
  private boolean prepareToSend() {
    sendCompletions.makeRoom();
    return stopper.takesSends();
  }

  private boolean hasTwoCompletionQueues() {
    return sendCompletions.pointer != receiveCompletions.pointer;
  }

  private void reset(QueuePairState from) throws ErrnoException, RdmaException {
    if (from == QueuePairState.RESET) {
      return;
    }
    drainCompletions();
    // An iWARP queue pair serves one connection.
    long fresh = adapter.iwarp || adapter.has(Quirk.NO_REUSE) ? create() : 0;
    // Stop the queue pair first, or the reset could erase the completion of a receive that it took
    // from the shared queue.
    boolean borrows = shared != null && !adapter.iwarp && from != QueuePairState.ERROR;
    if (borrows || stopper.isFailing()) {
      stopper.stop();
    }
    if (fresh != 0) {
      replaceWith(fresh);
    } else {
      if (from == QueuePairState.SEND_QUEUE_DRAINED) {
        // rxe moves a queue pair that is still draining only to the error state.
        moveQuietly(QueuePairState.ERROR);
      }
      move(QueuePairState.RESET, Attributes.NONE);
    }
    receives.settle();
    sends.discard();
    sends.setPeerTakesWrites(false);
    receives.discard();
    stopper.forgetFailure();
    tookLastReceive = false;
  }

  private void replaceWith(long fresh) throws ErrnoException {
    try {
      memberships.move(pointer, fresh);
    } catch (ErrnoException e) {
      Call.IBV_DESTROY_QP.quietly(fresh);
      throw e;
    }
    moveQuietly(QueuePairState.ERROR);
    // An iWARP queue pair's number means nothing to a peer, and so can stay.
    if (!adapter.iwarp) {
      firstPointer = fresh;
      number = Qp.NUMBER.getInt(fresh);
    }
    abandon();
    adopt(fresh);
  }

  private long create() throws RdmaException {
    try {
      return shape.create(domain.pointer, adapter.has(Quirk.COPIES_IN_POLL));
    } catch (ErrnoException e) {
      String action = "create a queue pair of type " + shape.type() + " on " + adapter.name;
      throw e.errno() == Errno.EINVAL
          ? Errors.of(
              action, e, "its limits hold one at a time: ask for less depth, or less inline")
          : Errors.ofPinning(action, e);
    }
  }

  /** Creates a C queue pair; returns 0 if the device's limits, or the process's, rule it out. */
  private long createIfAllowed(QueuePairShape wanted) {
    if (wanted.sendDepth() > adapter.limit(Limit.QUEUE_DEPTH)) {
      return 0;
    }
    try {
      return wanted.create(domain.pointer, adapter.has(Quirk.COPIES_IN_POLL));
    } catch (ErrnoException _) {
      return 0;
    }
  }

  private void adopt(long created) {
    pointer = created;
    nativeNumber = Qp.NUMBER.getInt(created);
    sendCompletions.route(nativeNumber, this);
    if (hasTwoCompletionQueues()) {
      receiveCompletions.route(nativeNumber, this);
    }
    adapter.routeEvents(created, type -> raised(created, type));
  }

  /**
   * Stops using the current C queue pair. The first one is kept to the end, to reserve its number.
   */
  private void abandon() {
    long old = pointer;
    adapter.forgetEvents(old);
    sendCompletions.forget(nativeNumber);
    receiveCompletions.forget(nativeNumber);
    if (old != firstPointer) {
      device.dispose(() -> Call.IBV_DESTROY_QP.quietly(old));
      drainCompletions();
    }
  }

  private void reserve(int sign) {
    sendCompletions.reserve(sign * shape.sendDepth());
    if (shared == null) {
      receiveCompletions.reserve(sign * shape.receiveDepth());
    } else {
      receiveCompletions.reserve(shared, sign);
    }
  }

  /** Runs on whichever thread read the event, which may hold any queue lock. */
  private void raised(long source, int type) {
    Runnable firstMessage = onFirstMessage;
    if (type == IBV_EVENT_COMM_EST && firstMessage != null) {
      firstMessage.run();
    } else if (type == IBV_EVENT_QP_LAST_WQE_REACHED) {
      // rxe repeats this event with every packet.
      if (tookLastReceive) {
        return;
      }
      tookLastReceive = true;
    }
    device.pump().execute(() -> report(source, type));
  }

  /**
   * Reports an event. The state is brought up to date first, so that the thread that takes the
   * event sees it.
   */
  private void report(long source, int type) {
    HeldLock held = context.lock().acquire();
    try {
      if (closed || source != pointer) {
        return;
      }
      drainCompletions();
      // rxe raises this event whether or not it was asked to.
      if (type == IBV_EVENT_SQ_DRAINED && !notifyWhenDrained) {
        return;
      }
      RdmaException cause = QueuePairFailures.ofEvent(adapter.name, type);
      // The event may be older than a reset. siw fails a moment after its event.
      if (cause != null
          && isWorking()
          && (adapter.iwarp || adapter.has(Quirk.NO_QUERY) || isNatively(QueuePairState.ERROR))) {
        stopper.failNow(cause);
      }
      if (stopper.holdsBack(type)) {
        return;
      }
    } finally {
      held.release();
    }
    context.raise(type);
  }

  private void move(QueuePairState to, Attributes changes) throws ErrnoException {
    QueuePairCalls.move(pointer, to, changes, attributes.with(changes));
  }

  boolean moveQuietly(QueuePairState to) {
    try {
      move(to, Attributes.NONE);
      return true;
    } catch (ErrnoException e) {
      Errors.log(e);
      return false;
    }
  }

  /**
   * Whether the device has the queue pair in this state. A device that should answer the query and
   * does not counts as being in error.
   */
  boolean isNatively(QueuePairState state) {
    return !adapter.has(Quirk.NO_QUERY) && QueuePairCalls.state(pointer) == state.code();
  }
}
