package io.verbs4j.channel;

import io.verbs4j.Rdma;
import io.verbs4j.WaitSet;
import io.verbs4j.link.Link;
import io.verbs4j.link.work.Deadlines;
import java.io.IOException;
import java.nio.channels.Channel;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Lets one thread serve many channels and listeners, with the calls that never wait. Channels that
 * stay idle cost it nothing.
 *
 * {@snippet :
 * selector.onReadable(channel, () -> answer(channel));
 * while (serving) {
 *   selector.select(Rdma.FOREVER);
 * }
 * }
 *
 * <p>One thread at a time may select, and handlers run on it under no lock. Any thread may make the
 * other calls. A channel or listener is in one selector at a time, and leaves it when it is closed.
 */
public final class ChannelSelector implements AutoCloseable {
  /** What to do with a channel or listener that is ready. */
  @FunctionalInterface
  public interface Handler {
    /**
     * Serves the channel or listener. An exception comes out of {@link #select}, and the remaining
     * handlers run in the next select.
     */
    void run() throws IOException;
  }

  /**
   * The registration of a channel or listener. It is queued, under {@link #due}, whenever its
   * member may be ready.
   */
  private abstract class Key implements Runnable {
    volatile @Nullable Handler onReady;
    boolean queued;
    @Nullable Key next;

    /** Runs the handlers whose condition holds, and returns how many ran. */
    abstract int serve() throws IOException;

    abstract void detach();

    @Override
    public final void run() {
      if (enqueue(this)) {
        waits.wakeup();
      }
    }
  }

  private final class ChannelKey extends Key {
    final AtomicReference<@Nullable Handler> onWritable = new AtomicReference<>();
    private final MessageChannel channel;
    private final Driver driver;

    ChannelKey(MessageChannel channel) {
      this.channel = channel;
      driver = channel.driver;
      try (var _ = driver.hold()) {
        if (!channel.isOpen()) {
          throw new IllegalStateException(channel + " is closed");
        }
        driver.watch(this);
        waits.add(driver.waitable(), this);
      }
    }

    @Override
    int serve() throws IOException {
      Link link = driver.link();
      boolean readable;
      boolean writable;
      try (var _ = driver.hold()) {
        try {
          driver.pollForCaller();
        } finally {
          release(this);
        }
        readable = channel.isOpen() && link.reader().isReadable();
        writable = channel.isOpen() && (!link.takesData() || link.writer().isWritable());
      }
      if (!channel.isOpen()) {
        remove(channel);
      }
      Handler reading = readable ? onReady : null;
      if (reading != null) {
        enqueue(this);
      }
      return call(writable ? onWritable.getAndSet(null) : null)
          + call(reading != null && channel.isOpen() ? onReady : null);
    }

    @Override
    void detach() {
      try (var _ = driver.hold()) {
        driver.watch(null);
        waits.remove(driver.waitable());
        onWritable.set(null);
      }
    }
  }

  private final class ListenerKey extends Key {
    private final ChannelListener listener;

    ListenerKey(ChannelListener listener) {
      this.listener = listener;
      if (!listener.trySetSelector(this)) {
        throw new IllegalStateException("the listener is in another selector");
      }
    }

    @Override
    int serve() throws IOException {
      release(this);
      if (!listener.isOpen()) {
        remove(listener);
      }
      Handler handler = listener.hasNews() ? onReady : null;
      if (handler != null) {
        enqueue(this);
      }
      return call(handler);
    }

    @Override
    void detach() {
      listener.clearSelector();
    }
  }

  private final WaitSet waits;
  private final WaitSet.Handler enqueue = (_, key) -> enqueue((Key) Objects.requireNonNull(key));
  private final Map<Channel, Key> keys = new ConcurrentHashMap<>();
  private final AtomicBoolean woken = new AtomicBoolean();

  // Guards the queue of keys to serve. The keys are linked by hand, so that queueing one works on a
  // full heap.
  private final Object due = new Object();
  private @Nullable Key first;
  private @Nullable Key last;
  private int dueCount;
  private volatile boolean closed;

  private ChannelSelector(Duration spin) {
    waits = Rdma.newWaitSet(spin);
  }

  /**
   * Opens a selector that polls for the default {@link ChannelOptions#spin} before it sleeps. The
   * caller must close it.
   */
  public static ChannelSelector open() {
    return open(ChannelOptions.DEFAULT.spin());
  }

  /** Opens a selector that polls for {@code spin} before it sleeps. The caller must close it. */
  public static ChannelSelector open(Duration spin) {
    return new ChannelSelector(spin);
  }

  /**
   * Runs a handler in each select for as long as the channel has something to receive, has ended or
   * has failed. The handler replaces the channel's previous one; null pauses reading.
   *
   * @throws IllegalStateException if the selector or the channel is closed, or the channel is in
   *     another selector
   */
  public void onReadable(MessageChannel channel, @Nullable Handler handler) {
    Key key = keyOf(channel);
    key.onReady = handler;
    key.run();
  }

  /**
   * Runs a handler once, when the channel has room for more data or has failed. Call this after
   * {@link MessageChannel#trySend} or {@link MessageChannel#tryWrite} has refused.
   *
   * @throws IllegalStateException as {@link #onReadable} does
   */
  public void onWritable(MessageChannel channel, Handler handler) {
    ChannelKey key = keyOf(channel);
    key.onWritable.set(Objects.requireNonNull(handler));
    key.run();
  }

  /**
   * Runs a handler in each select for as long as {@link ChannelListener#tryAccept} has a channel.
   *
   * @throws IllegalStateException if the selector is closed, or the listener is in another selector
   */
  public void onAcceptable(ChannelListener listener, Handler handler) {
    checkOpen();
    Key key = keys.computeIfAbsent(listener, _ -> new ListenerKey(listener));
    key.onReady = Objects.requireNonNull(handler);
    key.run();
  }

  /**
   * Removes a channel or listener and its handlers, without closing it. Does nothing if it is not
   * in this selector.
   */
  public void remove(Channel member) {
    Key key = keys.remove(member);
    if (key != null) {
      key.onReady = null;
      key.detach();
    }
  }

  /**
   * Waits until a channel or listener is ready, and runs the handlers of all the ready ones on the
   * calling thread.
   *
   * @return how many handlers ran; 0 after the timeout or a {@link #wakeup}
   * @throws IllegalStateException if the selector is, or gets, closed
   * @throws java.io.InterruptedIOException if the thread is interrupted; the interrupt stays set
   * @throws IOException if a handler throws it
   */
  public int select(Duration timeout) throws IOException {
    long deadline = Deadlines.deadline(ChannelOptions.notNegative("the timeout", timeout));
    waits.poll(enqueue);
    for (boolean late = false; ; ) {
      int handled = serveDue();
      if (woken.getAndSet(false) || handled > 0 || late) {
        return handled;
      }
      Duration left = Deadlines.left(deadline);
      late = left.isZero();
      try {
        waits.await(enqueue, left);
      } catch (InterruptedException e) {
        throw Driver.interrupted();
      }
    }
  }

  /** Makes the select under way, or else the next one, return without waiting. */
  public void wakeup() {
    woken.set(true);
    waits.wakeup();
  }

  /** Closes the selector, but not its channels and listeners. Closing twice is harmless. */
  @Override
  public void close() {
    closed = true;
    keys.keySet().forEach(this::remove);
    waits.close();
  }

  private ChannelKey keyOf(MessageChannel channel) {
    checkOpen();
    return (ChannelKey) keys.computeIfAbsent(channel, _ -> new ChannelKey(channel));
  }

  private int serveDue() throws IOException {
    int count;
    synchronized (due) {
      count = dueCount;
    }
    int handled = 0;
    for (; count > 0; count--) {
      Key key;
      synchronized (due) {
        key = Objects.requireNonNull(first);
        first = key.next;
        key.next = null;
        last = --dueCount == 0 ? null : last;
      }
      handled += key.serve();
    }
    return handled;
  }

  private boolean enqueue(Key key) {
    synchronized (due) {
      if (key.queued) {
        return false;
      }
      key.queued = true;
      if (last == null) {
        first = key;
      } else {
        last.next = key;
      }
      last = key;
      dueCount++;
      return true;
    }
  }

  /** Marks the key as not queued, so that the next change queues it again. */
  private void release(Key key) {
    synchronized (due) {
      key.queued = false;
    }
  }

  private static int call(@Nullable Handler handler) throws IOException {
    if (handler != null) {
      handler.run();
    }
    return handler == null ? 0 : 1;
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the selector is closed");
    }
  }
}
