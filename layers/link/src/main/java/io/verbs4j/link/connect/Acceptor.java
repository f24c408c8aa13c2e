package io.verbs4j.link.connect;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.ListenerBuilder;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.WaitSet;
import io.verbs4j.link.work.BackgroundDriver;
import io.verbs4j.link.work.Deadlines;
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
 * none, so a peer that stalls holds up nobody else. It also answers the peers of links that have
 * not been taken. Thread-safe.
 */
public final class Acceptor {
  private static final Duration BUSY_TICK = Duration.ofMillis(20);
  private static final Duration IDLE_TICK = Duration.ofSeconds(1);

  /**
   * While the backlog is full, a handshake that has used a sixth of its time is dropped for a new
   * one.
   */
  private static final int STALLED_AFTER_ONE_IN = 6;

  /** A peer's handshake. It stays listed until its link has been handed over or closed. */
  private static final class Caller {
    long since;
    @Nullable ConnectionRequest request;
    @Nullable InetSocketAddress peer;
    @Nullable VerbsLink verbsLink;
    @Nullable Throwable failure;
    boolean handedOver;
  }

  private final Listener listener;
  private final LinkOptions options;
  private final Admission admission;
  private final Runnable onReady;
  private final long stalledNanos;
  private final WaitSet waits = Rdma.newWaitSet(Duration.ZERO);

  // Unlike an ArrayDeque, it stays sound if it cannot grow.
  @SuppressWarnings("JdkObsolete")
  private final Queue<VerbsLink> ready = new LinkedList<>();

  private volatile boolean closed;

  // Only the acceptor's thread uses these fields.
  private final EventChannel events = Rdma.newEventChannel();
  private final WaitSet.Handler onCompletions = (_, attachment) -> advance(attachment);
  private final ArrayList<Caller> callers = new ArrayList<>();
  private final Set<RdmaException.Reason> reported = new HashSet<>();
  private boolean listening;
  private boolean newsDue;

  private Acceptor(Listener listener, LinkOptions options, Runnable onReady) {
    this.listener = listener;
    this.options = options;
    this.onReady = onReady;
    admission = new Admission(options);
    stalledNanos = Deadlines.nanos(options.connectTimeout()) / STALLED_AFTER_ONE_IN;
    waits.add(events);
  }

  /** Starts to listen. The callback runs, on any thread, when links have got ready. */
  public static Acceptor listen(InetSocketAddress address, LinkOptions options, Runnable onReady)
      throws RdmaException {
    return listen(address, 0, options, onReady);
  }

  /**
   * Listens on the first port that is free, from that of the address to this one, unless it is 0.
   */
  public static Acceptor listen(
      InetSocketAddress address, int lastPort, LinkOptions options, Runnable onReady)
      throws RdmaException {
    ListenerBuilder builder = Rdma.listener(address).devices(options.devices());
    Listener listener = (lastPort == 0 ? builder : builder.lastPort(lastPort)).listen();
    try {
      Acceptor acceptor = new Acceptor(listener, options, onReady);
      String failure = listener + " met a failure, and goes on";
      BooleanSupplier step = acceptor::step;
      Threads.daemon(
              "verbs4j-link-acceptor", () -> Threads.repeat(BackgroundDriver.LOG, failure, step))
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
  public synchronized @Nullable VerbsLink take(Duration timeout)
      throws ClosedChannelException, InterruptedException {
    long deadline = Deadlines.deadline(timeout);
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
    waits.remove(ready.element().waitable());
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
    List<VerbsLink> untaken;
    synchronized (this) {
      closed = true;
      untaken = List.copyOf(ready);
      ready.clear();
      notifyAll();
    }
    waits.wakeup();
    listener.close();
    untaken.forEach(VerbsLink::destroy);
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
      // Only closing the acceptor ends its thread.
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
      BackgroundDriver.LOG.log(Level.ERROR, listener + " has lost its devices");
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
      caller.peer = request.peer();
      if (startAccept(caller, request) && full && isOldestStalled()) {
        callers.getFirst().failure = VerbsLink.handshakeTimedOut();
      }
    } catch (Throwable e) {
      caller.failure = e;
    }
  }

  /**
   * Starts to accept a request. Returns false if the peer has only been challenged, and will
   * connect again.
   */
  private boolean startAccept(Caller caller, ConnectionRequest request) throws RdmaException {
    Connection connection = request.connection();
    try {
      byte[] challenge = admission.challenge(request.privateData());
      if (challenge != null) {
        request.reject(challenge);
        callers.remove(caller);
        return false;
      }
      caller.verbsLink = new VerbsLink(request.device(), options);
      caller.verbsLink.open(connection, new byte[0]);
    } catch (RdmaException e) {
      request.reject(admission.refusal(e));
      throw e;
    }
    VerbsLink verbsLink = caller.verbsLink;
    verbsLink.own(connection);
    connection.attach(caller);
    connection.migrate(events);
    request.startAccept(
        verbsLink.queuePair(),
        verbsLink.connectionOptions(admission.acceptance(request.privateData())),
        options.connectTimeout());
    return true;
  }

  private void takeEvents() {
    for (ConnectionEvent event; (event = events.poll()) != null; ) {
      if (event.connection().attachment() instanceof Caller caller && caller.failure == null) {
        try {
          if (event.type() == ConnectionEvent.Type.ESTABLISHED) {
            // From here on, the end of the connection shows as flushed receives, in order with the
            // data.
            event.connection().attach(null);
            event.connection().migrate(null);
            waits.add(Objects.requireNonNull(caller.verbsLink).waitable(), caller);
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
    if (attachment instanceof VerbsLink untaken) {
      serve(untaken);
    } else if (attachment instanceof Caller caller && caller.failure == null) {
      try {
        VerbsLink verbsLink = Objects.requireNonNull(caller.verbsLink);
        verbsLink.poll();
        if (verbsLink.isGreeted()) {
          waits.remove(verbsLink.waitable());
          verbsLink.link().greet();
          caller.handedOver = offer(verbsLink);
          newsDue = true;
        }
      } catch (Throwable e) {
        caller.failure = e;
      }
    }
  }

  private synchronized boolean offer(VerbsLink verbsLink) {
    waits.add(verbsLink.waitable(), verbsLink);
    notifyAll();
    return !closed && ready.add(verbsLink);
  }

  private synchronized void serve(VerbsLink untaken) {
    if (ready.contains(untaken)) {
      untaken.poll();
    }
  }

  private void clearEnded() {
    long now = System.nanoTime();
    for (int i = callers.size() - 1; i >= 0; i--) {
      Caller caller = callers.get(i);
      if (caller.handedOver) {
        callers.remove(i);
        continue;
      }
      if (caller.failure == null
          && now - caller.since >= Deadlines.nanos(options.connectTimeout())) {
        caller.failure = VerbsLink.handshakeTimedOut();
      }
      if (caller.failure != null) {
        discard(caller);
        callers.remove(i);
        report(caller.peer, caller.failure);
      }
    }
  }

  /** Closes all that the acceptor's thread owns. Returns false, which ends the thread. */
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
    if (caller.verbsLink != null) {
      caller.verbsLink.destroy();
    }
    Objects.requireNonNull(caller.request).close();
  }

  private void report(@Nullable InetSocketAddress peer, Throwable failure) {
    // Any peer can cause these failures, so each kind is logged as a warning only once.
    boolean news = !(failure instanceof RdmaException known) || reported.add(known.reason());
    BackgroundDriver.LOG.log(
        news ? Level.WARNING : Level.DEBUG,
        () -> listener + " refused " + peer + ": " + failure.getMessage());
  }
}
