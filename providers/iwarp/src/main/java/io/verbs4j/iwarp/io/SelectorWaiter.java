package io.verbs4j.iwarp.io;

import io.verbs4j.spi.Selection;
import io.verbs4j.support.Headroom;
import io.verbs4j.support.Logs;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayDeque;
import java.util.function.Consumer;

/** Waits for sockets. Each key's attachment is the {@link Runnable} that handles it. */
final class SelectorWaiter implements Selection {
  private static final System.Logger LOG = Logs.named("io.verbs4j");
  private static final long NANOS_IN_A_MILLISECOND = 1_000_000;

  private final Selector selector;
  // Handlers take locks, so they run after the selector's own have been released.
  private final ArrayDeque<SelectionKey> ready = new ArrayDeque<>();
  private final Consumer<SelectionKey> collect = ready::add;
  private final Object gate = new Object();
  private final boolean ownsSockets;

  // An id and not a Thread, since a thread that has ended keeps all that its task refers to.
  private volatile long waitingThread;

  /**
   * With {@code ownsSockets}, closing the selector closes its sockets, as a device's own does and a
   * borrower's does not.
   */
  SelectorWaiter(boolean ownsSockets) throws IOException {
    this.ownsSockets = ownsSockets;
    Headroom.DESCRIPTORS.takeOne();
    selector = Selector.open();
  }

  static void closeQuietly(Closeable closeable) {
    try {
      closeable.close();
    } catch (IOException e) {
      LOG.log(System.Logger.Level.DEBUG, "cannot close " + closeable, e);
    }
  }

  /** Adds a non-blocking channel, with no interest yet. */
  SelectionKey register(SelectableChannel channel) throws ClosedChannelException {
    return channel.register(selector, 0);
  }

  /** Changes the operations of one of its keys, unless that has been cancelled. */
  void watch(SelectionKey key, int before, int operations) {
    if (key.isValid()) {
      key.interestOps(operations);
      if ((operations & ~before) != 0) {
        refresh();
      }
    }
  }

  /** Makes a change to a key count now, and not after the current wait. */
  void refresh() {
    if (Thread.currentThread().threadId() != waitingThread) {
      selector.wakeup();
    }
  }

  /** Closes a channel and frees its port, which the JDK would put off until the next wait. */
  void closeAtOnce(SelectableChannel channel) {
    closeQuietly(channel);
    dropCancelledKeys();
  }

  /** Deregisters closed channels, which keep their descriptors until then. */
  void dropCancelledKeys() {
    synchronized (gate) {
      try {
        selector.wakeup();
        selector.selectNow(key -> {});
      } catch (IOException | ClosedSelectorException e) {
        LOG.log(System.Logger.Level.DEBUG, "cannot deregister a socket", e);
      }
      // That selection may have used up a wake-up that was meant for the thread that waits.
      selector.wakeup();
    }
  }

  @Override
  public void await(long timeoutNanos) throws IOException {
    synchronized (gate) {
      waitingThread = Thread.currentThread().threadId();
    }
    try {
      if (timeoutNanos == 0 || !ready.isEmpty()) {
        selector.selectNow(collect);
      } else {
        selector.select(
            collect, timeoutNanos < 0 ? 0 : Math.ceilDiv(timeoutNanos, NANOS_IN_A_MILLISECOND));
      }
    } catch (ClosedSelectorException lastLoanEnded) {
      return;
    }
    for (SelectionKey key = ready.poll(); key != null; key = ready.poll()) {
      ((Runnable) key.attachment()).run();
    }
  }

  @Override
  public long shortestWaitNanos() {
    return NANOS_IN_A_MILLISECOND;
  }

  @Override
  public void wakeup() {
    selector.wakeup();
  }

  @Override
  public void close() {
    if (ownsSockets) {
      selector.keys().forEach(key -> closeQuietly(key.channel()));
    }
    closeQuietly(selector);
  }
}
