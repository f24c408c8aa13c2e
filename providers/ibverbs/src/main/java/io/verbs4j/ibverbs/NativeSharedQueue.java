package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_SRQ_LIMIT_REACHED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SRQ_LIMIT;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SRQ_MAX_WR;

import io.verbs4j.RdmaException;
import io.verbs4j.ibverbs.abi.ControlLayout.SrqAttr;
import io.verbs4j.ibverbs.abi.ControlLayout.SrqInit;
import io.verbs4j.ibverbs.abi.DataLayout.RecvWr;
import io.verbs4j.ibverbs.abi.DeviceLayout.Context;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.SharedQueueContext;
import io.verbs4j.spi.SharedQueueDriver;
import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.Arena;
import java.util.Arrays;
import java.util.function.LongConsumer;

/**
 * A shared receive queue. Its receives complete in any order, so each has a slot that holds the
 * user's id while the device has it.
 */
final class NativeSharedQueue implements SharedQueueDriver {
  final long pointer;
  final int firstDepth;

  private final Adapter adapter;
  private final NativeDevice device;
  private final SharedQueueContext context;
  private RequestList list;
  private long[] ids = {};
  private boolean[] taken = {};
  private int[] freeSlots = {};
  private int freeCount;
  private volatile int limit;

  NativeSharedQueue(NativeDomain domain, SharedQueueContext context) throws RdmaException {
    device = domain.device;
    adapter = device.adapter;
    this.context = context;
    firstDepth = context.receives().depth();
    String action = "create a shared receive queue on " + adapter.name;
    list = newList(firstDepth, action);
    try (Arena arena = Arena.ofConfined()) {
      long init = SrqInit.STRUCT.allocate(arena);
      SrqInit.DEPTH.set(init, firstDepth);
      SrqInit.ENTRIES.set(init, context.receives().maxBuffers());
      pointer = Call.IBV_CREATE_SRQ.pointer(domain.pointer, init);
    } catch (ErrnoException e) {
      list.free();
      throw Errors.ofPinning(action, e);
    }
    addSlots(firstDepth);
    adapter.routeEvents(pointer, this::raised);
  }

  @Override
  public void receivesPosted() {
    WorkQueue queue = context.receives();
    int count = queue.size();
    if (count == 0) {
      return;
    }
    for (int i = 0; i < count; i++) {
      int at = queue.at(queue.finished() + i);
      int slot = freeSlots[freeCount - 1 - i];
      ids[slot] = queue.id(at);
      list.writeReceive(i, RequestIds.ofReceive(slot), queue, at);
    }
    int errno = list.post(pointer, count);
    int accepted = errno == 0 ? count : list.accepted();
    for (int i = 0; i < accepted; i++) {
      taken[freeSlots[--freeCount]] = true;
    }
    queue.clear();
    if (errno != 0) {
      // No queue pair has taken the refused receives, so there is no completion queue to fail them
      // on.
      throw new IllegalStateException(
          "%s took only the first %s of %s shared receives: %s"
              .formatted(adapter.name, accepted, count, Errno.describe(errno)));
    }
  }

  /** Moves the receive in a slot to the queue pair that completes it, if there is one. */
  boolean moveTo(WorkQueue receives, long slot) {
    HeldLock held = context.lock().acquire();
    try {
      if (slot >= taken.length || !taken[(int) slot]) {
        return false;
      }
      taken[(int) slot] = false;
      freeSlots[freeCount++] = (int) slot;
      receives.setHeader(receives.at(receives.posted()), ids[(int) slot], 0, 0, 0, 0);
      receives.publish();
      return true;
    } finally {
      held.release();
    }
  }

  @Override
  public int held() {
    return ids.length - freeCount;
  }

  @Override
  public void releaseHeld(LongConsumer released) {
    for (int slot = 0; slot < taken.length; slot++) {
      if (taken[slot]) {
        taken[slot] = false;
        freeSlots[freeCount++] = slot;
        released.accept(ids[slot]);
      }
    }
  }

  @Override
  public void arm(int newLimit) throws RdmaException {
    // Keeps an earlier event from clearing the new limit, and a prompt one from being overwritten.
    synchronized (adapter.eventLock()) {
      adapter.readEvents();
      modify(SrqAttr.LIMIT, IBV_SRQ_LIMIT, newLimit, "arm");
      limit = newLimit;
    }
  }

  /** The current limit. Not every driver can be queried, so this tracks the limit event instead. */
  @Override
  public int limit() {
    adapter.readEvents();
    return limit;
  }

  @Override
  public void resize(int depth) throws RdmaException {
    RequestList resized = newList(depth, "resize a shared receive queue");
    try {
      modify(SrqAttr.DEPTH, IBV_SRQ_MAX_WR, depth, "resize");
    } catch (RdmaException e) {
      resized.free();
      throw e;
    }
    list.free();
    list = resized;
    addSlots(Math.max(depth, ids.length));
  }

  @Override
  public void close() {
    adapter.forgetEvents(pointer);
    list.free();
    device.dispose(() -> Call.IBV_DESTROY_SRQ.quietly(pointer));
  }

  private void raised(int type) {
    if (type == IBV_EVENT_SRQ_LIMIT_REACHED) {
      limit = 0;
    }
    context.raise(type);
  }

  private RequestList newList(int depth, String action) throws RdmaException {
    try {
      return new RequestList(
          adapter, Context.POST_SHARED_RECEIVE, RecvWr.STRUCT, context.receives(), depth);
    } catch (ErrnoException e) {
      throw Errors.of(action, e);
    }
  }

  private void addSlots(int total) {
    int known = ids.length;
    ids = Arrays.copyOf(ids, total);
    taken = Arrays.copyOf(taken, total);
    freeSlots = Arrays.copyOf(freeSlots, total);
    for (int slot = total - 1; slot >= known; slot--) {
      freeSlots[freeCount++] = slot;
    }
  }

  private void modify(Field field, int mask, int value, String verb) throws RdmaException {
    try (Arena arena = Arena.ofConfined()) {
      long attributes = SrqAttr.STRUCT.allocate(arena);
      field.set(attributes, value);
      Call.IBV_MODIFY_SRQ.status(pointer, attributes, mask);
    } catch (ErrnoException e) {
      throw Errors.of(verb + " a shared receive queue of " + adapter.name, e);
    }
  }
}
