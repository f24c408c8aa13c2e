package io.verbs4j.ibverbs;

import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Poller;
import io.verbs4j.support.Headroom;
import io.verbs4j.support.NumberMap;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The thread that takes a handle's completion and asynchronous events. It moves completions into
 * core for a caller who sleeps, unless that caller has borrowed the queue's channel. It also looks
 * after queues that nobody polls, so that a failure or an overrun shows without a poll.
 */
final class CompletionPump {
  // Enough for a queue for each event loop, and not a descriptor for each connection.
  static final int MOST_OWN_CHANNELS = 64;

  private static final int MOST_PERCENT_OF_DESCRIPTORS = 50;

  private final Adapter adapter;
  private final Disposal disposal;
  private final EventThread thread;
  private final NativeChannel sharedChannel;
  private final NumberMap<NativeCompletionQueue> queues = new NumberMap<>();
  private final UnarmedQueues sweep = new UnarmedQueues();
  private Poller.@Nullable Registration adapterWatch;

  // Guarded by the control lock.
  private int ownChannels;
  private int lastNumber;

  CompletionPump(Adapter adapter, Disposal disposal) throws ErrnoException {
    this.adapter = adapter;
    this.disposal = disposal;
    thread = new EventThread(NativeDevice.threadName(adapter, "completions"), sweep::run);
    try {
      adapterWatch = thread.watch(adapter.eventDescriptor(), this::readAdapterEvents);
      sharedChannel = new NativeChannel(adapter, thread, this::notified);
    } catch (ErrnoException e) {
      thread.close();
      throw e;
    }
    thread.start();
  }

  /** A number for a queue's events to carry. Needs the control lock. */
  int nextNumber() {
    return ++lastNumber;
  }

  /**
   * A completion channel for a new queue: its own if descriptors are plenty, and otherwise the
   * shared one. Needs the control lock.
   */
  NativeChannel takeChannel() {
    if (ownChannels < MOST_OWN_CHANNELS
        && Headroom.DESCRIPTORS.isBelowPercent(MOST_PERCENT_OF_DESCRIPTORS)
        && Headroom.DESCRIPTORS.take(1) == null) {
      try {
        NativeChannel own = new NativeChannel(adapter, thread, this::notified);
        ownChannels++;
        return own;
      } catch (ErrnoException e) {
        Errors.log(e);
      }
    }
    return sharedChannel;
  }

  /** Releases a channel whose queue has been handed to {@link Disposal}. Needs the control lock. */
  void giveBack(NativeChannel channel) {
    if (!channel.equals(sharedChannel)) {
      ownChannels--;
      channel.close(disposal);
    }
  }

  void add(int number, NativeCompletionQueue queue) {
    queues.add(number, queue);
    sweepSoon(queue);
  }

  void remove(int number) {
    queues.remove(number);
  }

  void execute(Runnable task) {
    thread.execute(task);
  }

  void schedule(Duration delay, Runnable task) {
    thread.schedule(delay, task);
  }

  void close() {
    sharedChannel.close(disposal);
    thread.close();
  }

  private void readAdapterEvents() {
    HeapHeadroom.checkRoom();
    adapter.readEvents();
    // The descriptors of a device that has been removed stay readable for ever.
    if (adapter.noticeRemoval()) {
      Objects.requireNonNull(adapterWatch).cancel();
    }
  }

  private void notified(int number) {
    NativeCompletionQueue queue = queues.get(number);
    if (queue != null) {
      try {
        queue.notified();
      } catch (OutOfMemoryError _) {
        // The sweep will finish handling the event.
      } finally {
        sweepSoon(queue);
      }
    }
  }

  private void sweepSoon(NativeCompletionQueue queue) {
    if (sweep.add(queue)) {
      thread.wake();
    }
  }
}
