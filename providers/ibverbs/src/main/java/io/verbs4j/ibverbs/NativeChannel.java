package io.verbs4j.ibverbs;

import io.verbs4j.ibverbs.abi.ControlLayout.Channel;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.LendableDescriptor;
import java.util.function.IntConsumer;

/** A completion channel, whose events the pump reads or lends to a sleeping thread. Thread-safe. */
final class NativeChannel {
  private static final int NO_EVENT = 0;

  final long pointer;

  private final Adapter adapter;
  private final IntConsumer onEvent;
  private final LendableDescriptor descriptor;

  // Where ibv_get_cq_event leaves the queue, and after that the queue's number.
  private final long event;
  private boolean closed;

  /** The handler takes the number of a queue, which is never 0, and runs under no lock. */
  NativeChannel(Adapter adapter, EventThread thread, IntConsumer onEvent) throws ErrnoException {
    this.adapter = adapter;
    this.onEvent = onEvent;
    event = Native.allocate(2 * Long.BYTES);
    long made = 0;
    try {
      made = Call.IBV_CREATE_COMP_CHANNEL.pointer(adapter.context);
      pointer = made;
      synchronized (this) {
        descriptor = thread.watchLendably(Channel.DESCRIPTOR.getInt(pointer), this::readable);
      }
    } catch (ErrnoException e) {
      if (made != 0) {
        Call.IBV_DESTROY_COMP_CHANNEL.quietly(made);
      }
      Native.free(event);
      throw e;
    }
  }

  /** Closes the channel. Its queues must have been handed to {@link Disposal} first. */
  void close(Disposal disposal) {
    descriptor.cancel();
    synchronized (this) {
      closed = true;
    }
    Native.free(event);
    disposal.run(() -> Call.IBV_DESTROY_COMP_CHANNEL.quietly(pointer));
  }

  private void readable() {
    int queue = takeEvent();
    if (queue != NO_EVENT) {
      onEvent.accept(queue);
    } else if (adapter.noticeRemoval()) {
      // The descriptors of a device that has been removed stay readable for ever.
      descriptor.cancel();
    }
  }

  private synchronized int takeEvent() {
    if (closed || Call.IBV_GET_CQ_EVENT.plain(pointer, event, event + Long.BYTES) != 0) {
      return NO_EVENT;
    }
    // Acknowledge before handling: destroying the queue waits for this with the queue lock held.
    Call.IBV_ACK_CQ_EVENTS.plain(Native.readPointer(event), 1, 0);
    return (int) Native.readPointer(event + Long.BYTES);
  }
}
