package io.verbs4j.ibverbs;

import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.RdmaException;
import io.verbs4j.ibverbs.abi.ControlLayout.Cq;
import io.verbs4j.ibverbs.abi.DataLayout.Wc;
import io.verbs4j.ibverbs.abi.DeviceLayout.Context;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.CompletionContext;
import io.verbs4j.spi.CompletionDriver;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.support.NumberMap;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A device's completion queue, which is emptied into core's. Core counts the user's entries and
 * reports their overrun. The device's queue also takes flushes and signals that the user never
 * sees, so it is kept large enough for all its work queues where the driver can resize.
 */
final class NativeCompletionQueue implements CompletionDriver {
  private enum Armed {
    NO,
    SOLICITED,
    ANY
  }

  private static final int SPARE_ENTRIES = 512;

  final long pointer;

  /** Belongs to the {@link UnarmedQueues}. */
  @Nullable NativeCompletionQueue nextInSweep;

  private final CompletionPump pump;
  private final Adapter adapter;
  private final NativeDevice device;
  private final CompletionContext context;
  private final int number;
  private final NativeChannel channel;
  private final int mostEntries;
  private final MemorySegment notify;
  private final PolledEntries entries;
  private final NumberMap<NativeQueuePair> queuePairs = new NumberMap<>();
  private final Map<NativeSharedQueue, Integer> sharedQueueUsers = new HashMap<>(0);
  private final ArrayDeque<QueuePairStopper> failing = new ArrayDeque<>(0);
  private final Runnable settleFailing = this::settleFailing;
  private @Nullable NativeQueuePair recent;
  private Armed armed = Armed.NO;
  private long demand;
  private int hiddenSignals;
  private boolean receivedWhileArmed;
  // The range of polled entries that a full heap has kept from being delivered.
  private int firstUndelivered;
  private int undeliveredEnd;
  private boolean closed;

  // The pump reads and clears this without the lock. A stale view costs it one more sweep.
  private boolean polled;

  // Set while an event is being handled, so that the sweep finishes the job if a full heap cuts it
  // short.
  private volatile boolean unserved;

  NativeCompletionQueue(NativeDevice device, CompletionContext context) throws RdmaException {
    this.device = device;
    adapter = device.adapter;
    pump = device.pump();
    this.context = context;
    number = pump.nextNumber();
    mostEntries = (int) adapter.limit(Limit.COMPLETION_QUEUE_DEPTH);
    notify = Context.NOTIFY.function(adapter.context);
    channel = pump.takeChannel();
    long made = 0;
    try {
      int size = sizeFor(context.capacity());
      boolean extended = ExtendedPoll.isNeededFor(context.fields());
      made =
          extended
              ? ExtendedPoll.createQueue(
                  adapter.context,
                  size,
                  number,
                  channel.pointer,
                  context.vector(),
                  context.fields())
              : Call.IBV_CREATE_CQ.pointer(
                  adapter.context, size, number, channel.pointer, context.vector());
      pointer = made;
      entries =
          new PolledEntries(
              adapter, pointer, extended ? new ExtendedPoll(pointer, context.fields()) : null);
    } catch (ErrnoException e) {
      if (made != 0) {
        Call.IBV_DESTROY_CQ.quietly(made);
      }
      pump.giveBack(channel);
      throw Errors.ofPinning("create a completion queue on " + adapter.name, e);
    }
    adapter.routeEvents(pointer, type -> pump.execute(this::failed));
    pump.add(number, this);
  }

  @Override
  public void progress() {
    polled = true;
    drain();
  }

  @Override
  public boolean hasOwnQueue() {
    return true;
  }

  /** Takes what the device has, leaving failed queue pairs until the lock is released. */
  void drain() {
    hiddenSignals = 0;
    if (undeliveredEnd > 0) {
      int end = undeliveredEnd;
      undeliveredEnd = 0;
      deliver(firstUndelivered, end);
    }
    int count = entries.poll();
    deliver(0, count);
    if (count == PolledEntries.CAPACITY) {
      drainRest();
    }
  }

  @Override
  public void watch() {
    arm(context.isWatchedForSolicitedOnly() ? Armed.SOLICITED : Armed.ANY);
    drain();
  }

  @Override
  public void resize(int capacity) throws RdmaException {
    try {
      grow(sizeFor(capacity));
    } catch (ErrnoException e) {
      throw Errors.ofPinning("resize a completion queue of " + adapter.name, e);
    }
  }

  @Override
  public void close() {
    closed = true;
    pump.remove(number);
    adapter.forgetEvents(pointer);
    entries.free();
    device.dispose(() -> Call.IBV_DESTROY_CQ.quietly(pointer));
    pump.giveBack(channel);
  }

  boolean isBroken() {
    return context.hasOverrun();
  }

  void route(int queuePairNumber, NativeQueuePair queuePair) {
    queuePairs.add(queuePairNumber, queuePair);
  }

  void forget(int queuePairNumber) {
    queuePairs.remove(queuePairNumber);
    recent = null;
  }

  /** Makes room for the entries that a work queue may add. A negative depth gives the room up. */
  void reserve(int depth) {
    demand += depth;
    if (demand > Cq.SIZE.get(pointer) && adapter.has(Feature.COMPLETION_QUEUE_RESIZE)) {
      try {
        grow((int) Math.min(mostEntries, 2 * demand));
      } catch (ErrnoException e) {
        // The queue still has the capacity that the user asked for.
        Errors.log(e);
      }
    }
  }

  void reserve(NativeSharedQueue shared, int usersAdded) {
    int before = sharedQueueUsers.getOrDefault(shared, 0);
    if (before + usersAdded == 0) {
      sharedQueueUsers.remove(shared);
    } else {
      sharedQueueUsers.put(shared, before + usersAdded);
    }
    if (before == 0 || before + usersAdded == 0) {
      reserve(usersAdded * shared.firstDepth);
    }
  }

  /**
   * Counts a completion that the user did not ask for and will not poll for, so that {@link
   * #makeRoom} polls.
   */
  void countHiddenSignal() {
    hiddenSignals++;
  }

  /**
   * Polls if hidden completions are filling the queue. Call before each post, not during one, when
   * core has yet to add the request that is starting.
   */
  void makeRoom() {
    if (hiddenSignals >= SPARE_ENTRIES / 4) {
      progress();
    }
  }

  /** Has a queue pair settle its failure once no poll or post is under way. */
  void settleLater(QueuePairStopper stopping) {
    if (failing.isEmpty()) {
      context.lock().defer(settleFailing);
    }
    failing.add(stopping);
  }

  /** Handles the event that the queue was armed for. */
  void notified() {
    HeldLock held = context.lock().acquire();
    try {
      serveEvent();
    } finally {
      held.release();
    }
  }

  /**
   * Arms the queue unless a thread has polled since the last call. Returns whether the sweep can
   * stop visiting it.
   */
  boolean takeOverIfIdle() {
    if (polled && !unserved) {
      polled = false;
      return false;
    }
    HeldLock held = context.lock().acquire();
    try {
      if (unserved) {
        serveEvent();
        return false;
      }
      // Do not arm a queue that the user arms: an arm cannot be narrowed, so ours would spoil an
      // arm for solicited entries.
      if (!closed && !context.hasChannel()) {
        arm(Armed.ANY);
        drain();
      }
      return true;
    } finally {
      held.release();
    }
  }

  private void serveEvent() {
    unserved = !closed;
    if (closed) {
      return;
    }
    boolean certain = armed == Armed.SOLICITED;
    armed = Armed.NO;
    drain();
    // No entry says whether it was solicited. After a wider arm, any receive may have been.
    announceIf(certain || receivedWhileArmed);
    if (context.isWatched()) {
      watch();
      announceIf(receivedWhileArmed);
    }
    unserved = false;
  }

  private void announceIf(boolean solicited) {
    if (solicited && context.isWatchedForSolicitedOnly()) {
      context.solicited();
    }
  }

  private void arm(Armed wanted) {
    if (armed.compareTo(wanted) >= 0) {
      return;
    }
    if (armed == Armed.NO) {
      receivedWhileArmed = false;
    }
    boolean narrow = wanted == Armed.SOLICITED && !adapter.has(Quirk.NO_SOLICITED_ARM);
    if (narrow && (int) Native.call(notify, pointer, 1, 0) == 0) {
      armed = Armed.SOLICITED;
    } else if ((int) Native.call(notify, pointer, 0, 0) == 0) {
      armed = Armed.ANY;
    } else {
      fail();
    }
  }

  private void drainRest() {
    int count = PolledEntries.CAPACITY;
    for (long left = Cq.SIZE.get(pointer);
        left > 0 && count == PolledEntries.CAPACITY;
        left -= count) {
      count = entries.poll();
      deliver(0, count);
    }
  }

  private void deliver(int first, int end) {
    int i = first;
    try {
      while (i < end) {
        long entry = entries.at(i);
        long id = Wc.ID.get(entry);
        int owner = (int) Wc.QUEUE_PAIR.get(entry);
        NativeQueuePair queuePair = queuePair(owner);
        if (queuePair == null) {
          i++;
        } else if (Wc.STATUS.get(entry) == 0
            && queuePair.sends().isNext(id)
            && !entries.hasTimes()) {
          int run = i + 1 < end ? entries.runOfSends(i, end, id, owner) : 1;
          queuePair.sends().succeeded(run);
          i += run;
        } else {
          deliverOne(queuePair, i, id);
          i++;
        }
      }
    } catch (OutOfMemoryError e) {
      // Only a failed entry needs the heap, and it allocates before it changes anything, so
      // delivery can resume here.
      firstUndelivered = i;
      undeliveredEnd = end;
      throw e;
    }
    if (end < 0) {
      fail();
    }
  }

  private void deliverOne(NativeQueuePair queuePair, int index, long id) {
    entries.copyTimes(index, queuePair.details);
    if (RequestIds.isSend(id)) {
      queuePair.sends().completed(id, entries.at(index));
    } else {
      receivedWhileArmed = true;
      queuePair.receives().completed(RequestIds.index(id), entries.at(index));
    }
  }

  private @Nullable NativeQueuePair queuePair(int wanted) {
    NativeQueuePair found = recent;
    if (found == null || found.nativeNumber != wanted) {
      found = queuePairs.get(wanted);
      recent = found;
    }
    return found;
  }

  private void settleFailing() {
    // A queue pair stays in the list while it settles, so that the failures that it uncovers join
    // this loop.
    for (; !failing.isEmpty(); failing.remove()) {
      try {
        failing.element().settleFailure();
      } catch (OutOfMemoryError e) {
        // The queue pair's timer tries again.
      }
    }
  }

  private void failed() {
    HeldLock held = context.lock().acquire();
    try {
      if (!closed) {
        drain();
        fail();
      }
    } finally {
      held.release();
    }
  }

  private void fail() {
    context.overrun();
  }

  private int sizeFor(int capacity) {
    return (int) Math.min(mostEntries, (long) capacity + SPARE_ENTRIES);
  }

  private void grow(int size) throws ErrnoException {
    if (size > Cq.SIZE.get(pointer)) {
      Call.IBV_RESIZE_CQ.status(pointer, size);
    }
  }
}
