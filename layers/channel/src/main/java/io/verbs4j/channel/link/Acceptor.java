package io.verbs4j.channel.link;

import io.verbs4j.CompletionQueue;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.WaitSet;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.support.Threads;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Listens, and keeps links that are ready to be taken. One thread runs all handshakes and waits for
 * none, so a peer that stalls holds up nobody else. Thread-safe.
 */
public final class Acceptor {
  private static final Duration BUSY_TICK = Duration.ofMillis(20);
  private static final Duration IDLE_TICK = Duration.ofSeconds(1);

  /** While the backlog is full, a handshake that has used this part of its time makes room. */
  private static final int STALLED_AFTER_ONE_IN = 6;

  /** A peer's handshake. It stays listed until it has been handed over or cleared away. */
  private final class Caller {
    final Handshake handshake = new Handshake(options);
    long since;
    @Nullable ConnectionRequest request;
    @Nullable InetSocketAddress peer;
    @Nullable CompletionQueue completions;
    @Nullable Throwable failure;
    boolean handedOver;
  }

  private final Listener listener;
  private final ChannelOptions options;
  private final Runnable onReady;
  private final long stalledNanos;
  private final WaitSet waits = Rdma.newWaitSet(Duration.ZERO);

  // Unlike an ArrayDeque, it stays sound if it cannot grow.
  @SuppressWarnings("JdkObsolete")
  private final Queue<Link> ready = new LinkedList<>();

  private volatile boolean closed;

  // Only its thread uses these.
  private final EventChannel events = Rdma.newEventChannel();
  private final WaitSet.Handler onCompletions = (_, attachment) -> advance(attachment);
  private final ArrayList<Caller> callers = new ArrayList<>();
  private final Set<RdmaException.Reason> reported = new HashSet<>();
  private boolean listening;
  private boolean newsDue;

  private Acceptor(Listener listener, ChannelOptions options, Runnable onReady) {
    this.listener = listener;
    this.options = options;
    this.onReady = onReady;
    stalledNanos = Times.nanos(options.connectTimeout()) / STALLED_AFTER_ONE_IN;
    waits.add(events);
  }

  /** Starts to listen. The callback runs, on any thread, when links have got ready. */
  public static Acceptor listen(InetSocketAddress address, ChannelOptions options, Runnable onReady)
      throws RdmaException {
    Listener listener = Rdma.listen(address, options.devices());
    try {
      Acceptor acceptor = new Acceptor(listener, options, onReady);
      String failure = listener + " met a failure, and goes on";
      BooleanSupplier step = acceptor::step;
      Threads.daemon("verbs4j-channel-acceptor", () -> Threads.repeat(Link.LOG, failure, step))
          .start();
      return acceptor;
    } catch (RuntimeException | Error e) {
      listener.close();
      throw e;
    }
  }

  /** The listener underneath. */
  public Listener listener() {
    return listener;
  }

  /** The oldest ready link, which the caller then owns, or null if none comes in time. */
  public synchronized @Nullable Link take(Duration timeout)
      throws ClosedChannelException, InterruptedException {
    long deadline = Times.deadline(timeout);
    while (!closed && ready.isEmpty()) {
      long left = deadline - System.nanoTime();
      if (left <= 0) {
        return null;
      }
      TimeUnit.NANOSECONDS.timedWait(this, left);
    }
    if (closed) {
      throw new ClosedChannelException();
    }
    waits.wakeup();
    return ready.remove();
  }

  /** Whether {@link #take} would not wait. */
  public synchronized boolean hasNews() {
    return closed || !ready.isEmpty();
  }

  /** Whether it has not been closed. */
  public boolean isOpen() {
    return !closed;
  }

  /** Stops listening, and disconnects the links that nobody has taken, ready or not. */
  public void close() {
    List<Link> untaken;
    synchronized (this) {
      closed = true;
      untaken = List.copyOf(ready);
      ready.clear();
      notifyAll();
    }
    waits.wakeup();
    listener.close();
    untaken.forEach(Link::destroy);
  }

  private boolean step() {
    try {
      if (!closed && !listener.isOpen()) {
        newsDue = true;
        closeUnexpectedly();
      }
      if (newsDue) {
        onReady.run();
        newsDue = false;
      }
      if (closed) {
        return clearAway();
      }
      watchListener(hasRoom() || isOldestStalled());
      waits.await(onCompletions, callers.isEmpty() ? IDLE_TICK : BUSY_TICK);
      takeEvents();
      if (listening) {
        takeRequest();
      }
      clearEnded();
    } catch (InterruptedException _) {
      // Only closing ends it.
    } catch (IllegalStateException e) {
      if (listener.isOpen() && !closed) {
        throw e;
      }
    }
    return true;
  }

  private void closeUnexpectedly() {
    if (!closed) {
      close();
      Link.LOG.log(Level.ERROR, listener + " has lost its devices");
    }
  }

  private synchronized boolean hasRoom() {
    return ready.size() + callers.size() < options.backlog();
  }

  private boolean isOldestStalled() {
    return !callers.isEmpty() && System.nanoTime() - callers.getFirst().since > stalledNanos;
  }

  private void watchListener(boolean wanted) {
    if (wanted != listening) {
      waits.remove(listener);
      if (wanted) {
        waits.add(listener);
      }
      listening = wanted;
    }
  }

  private void takeRequest() {
    // Whatever keeps track of a request is made first, so that a full heap cannot lose one.
    Caller caller = new Caller();
    callers.ensureCapacity(callers.size() + 1);
    boolean full = !hasRoom();
    ConnectionRequest request = listener.poll();
    if (request == null) {
      return;
    }
    caller.request = request;
    caller.since = System.nanoTime();
    callers.add(caller);
    try {
      if (full && isOldestStalled()) {
        callers.getFirst().failure = Handshake.timedOut();
      }
      caller.peer = request.peer();
      request.connection().attach(caller);
      request.connection().migrate(events);
      caller.completions = caller.handshake.startAccept(request);
    } catch (Throwable e) {
      caller.failure = e;
    }
  }

  private void takeEvents() {
    for (ConnectionEvent event; (event = events.poll()) != null; ) {
      if (event.connection().attachment() instanceof Caller caller && caller.failure == null) {
        try {
          if (event.type() == ConnectionEvent.Type.ESTABLISHED) {
            // From here on the receives tell of its end, in order.
            event.connection().attach(null);
            event.connection().migrate(null);
            waits.add(Objects.requireNonNull(caller.completions), caller);
          } else {
            caller.failure = event.failure();
          }
        } catch (Throwable e) {
          caller.failure = e;
        }
      }
    }
  }

  private void advance(@Nullable Object attachment) {
    if (attachment instanceof Caller caller && caller.failure == null) {
      try {
        Link link = caller.handshake.tryAccept();
        if (link != null) {
          waits.remove(link.completions());
          caller.handedOver = offer(link);
          newsDue = true;
        }
      } catch (Throwable e) {
        caller.failure = e;
      }
    }
  }

  private synchronized boolean offer(Link link) {
    notifyAll();
    return !closed && ready.add(link);
  }

  private void clearEnded() {
    long now = System.nanoTime();
    for (int i = callers.size() - 1; i >= 0; i--) {
      Caller caller = callers.get(i);
      if (caller.handedOver) {
        callers.remove(i);
        continue;
      }
      if (caller.failure == null && caller.handshake.isLate(now)) {
        caller.failure = Handshake.timedOut();
      }
      if (caller.failure != null) {
        discard(caller);
        callers.remove(i);
        report(caller.peer, caller.failure);
      }
    }
  }

  /** Returns false, which ends the thread. */
  private boolean clearAway() {
    for (; !callers.isEmpty(); callers.removeLast()) {
      if (!callers.getLast().handedOver) {
        discard(callers.getLast());
      }
    }
    waits.close();
    events.close();
    return false;
  }

  private static void discard(Caller caller) {
    caller.handshake.discard();
    Objects.requireNonNull(caller.request).close();
  }

  private void report(@Nullable InetSocketAddress peer, Throwable failure) {
    // Anybody can cause these, so each kind is a warning only once.
    boolean news = !(failure instanceof RdmaException known) || reported.add(known.reason());
    Link.LOG.log(
        news ? Level.WARNING : Level.DEBUG,
        () -> listener + " refused " + peer + ": " + failure.getMessage());
  }
}
