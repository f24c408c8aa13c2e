package io.verbs4j.channel;

import io.verbs4j.CompletionQueue;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.link.Link;
import io.verbs4j.link.MessageReader;
import io.verbs4j.link.connect.Regions;
import io.verbs4j.link.connect.VerbsLink;
import io.verbs4j.link.work.BackgroundDriver;
import io.verbs4j.link.work.Deadlines;
import io.verbs4j.link.work.ExitHook;
import io.verbs4j.link.work.Permits;
import io.verbs4j.link.work.Worker;
import io.verbs4j.link.work.WorkerLock;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Shares a link among threads, and makes it blocking. A call takes the lock and then the {@link
 * Permits} for its kind of work: sending, receiving or remote access. However many threads use a
 * channel, only the few that hold a turn are woken by completions.
 *
 * <p>A deadline is a value of {@link System#nanoTime}, or {@link #UNSET} until its call first
 * waits.
 */
final class Driver implements Worker.Owner, Worker.Source, ExitHook.Channel {
  static final long UNSET = Long.MIN_VALUE;

  // How soon the background thread takes over when a call returns with records that still wait for
  // credits.
  private static final long TAKE_OVER_NANOS = 200_000;

  private final VerbsLink verbsLink;
  private final Link link;
  private final Worker worker;
  private final WorkerLock lock;
  private final Duration linger;
  private final CountDownLatch freed = new CountDownLatch(1);
  private volatile long timeoutNanos;
  private volatile boolean closed;
  private @Nullable Runnable onChange;
  private boolean inMessage;

  Driver(VerbsLink verbsLink, ChannelOptions options) {
    this.verbsLink = verbsLink;
    link = verbsLink.link();
    worker = new Worker(this, BackgroundDriver.SHARED, options.spin());
    lock = worker.lock;
    timeoutNanos = Deadlines.nanos(options.timeout());
    linger = options.linger();
  }

  /** Hands the link to the background driver, which answers the peer while no call is under way. */
  void start() {
    try (var _ = lock.hold()) {
      try {
        ExitHook.add(this);
        link.onNeedOfTicks(this::askForTick);
        worker.add(this);
        askForTick();
      } catch (RuntimeException | Error e) {
        worker.stop();
        ExitHook.remove(this);
        throw e;
      }
    }
  }

  void setTimeout(Duration timeout) {
    timeoutNanos = Deadlines.nanos(timeout);
  }

  boolean isOpen() {
    return !closed;
  }

  /**
   * Sets the task that runs, under the lock, whenever the channel may have become ready. Needs the
   * lock.
   */
  void watch(@Nullable Runnable task) {
    if (task != null && onChange != null) {
      throw new IllegalStateException("the channel is in another selector");
    }
    onChange = task;
  }

  /** Takes the lock and a turn, and returns the call's deadline. */
  long enter(Permits turn) throws IOException {
    lock();
    return turn.tryTake() ? UNSET : awaitTurn(turn);
  }

  /**
   * As {@link #enter}, without waiting. Returns false, with the lock released, if another thread
   * has the turn.
   */
  boolean tryEnter(Permits turn) throws ClosedChannelException {
    lock();
    boolean entered = turn.tryTake();
    if (!entered) {
      lock.close();
    }
    return entered;
  }

  void leave(Permits turn) {
    turn.giveBack();
    unlock();
  }

  void lock() throws ClosedChannelException {
    lock.hold();
    if (closed) {
      lock.close();
      throw new ClosedChannelException();
    }
  }

  void unlock() {
    try (lock) {
      if (!closed && (link.out().hasUnsent() || link.writer().isKeeping())) {
        worker.leaveWork(TAKE_OVER_NANOS);
      }
    }
  }

  /**
   * Notes that a message or write is partly sent, so that a close now must not look like a clean
   * end to the peer.
   */
  void beginMessage() {
    inMessage = true;
  }

  /**
   * Ends what {@link #beginMessage} began. Fails the connection if the message was not sent whole.
   */
  void endMessage(boolean whole) {
    inMessage = false;
    if (!whole) {
      abandon();
    }
  }

  /**
   * Fails the connection, for a call that gives up with half a message sent or a request posted,
   * since neither can be taken back. On return no device touches the caller's memory.
   */
  void abandon() {
    if (closed) {
      awaitFreed();
      return;
    }
    if (link.isAlive()) {
      link.abort(
          new RdmaException(
              RdmaException.Reason.DISCONNECTED,
              "the channel was disconnected because a call gave up in mid-transfer"));
    } else {
      link.quiesce();
    }
    changed();
  }

  void checkRange(MemoryRegion region, long offset, long length) {
    if (!verbsLink.regions().holds(region) || !region.isOpen()) {
      throw new IllegalArgumentException(
          region + " is closed or not of this channel; use its allocate or register");
    }
    Objects.checkFromIndexSize(offset, length, region.length());
  }

  /** As {@link #await}, but first throws if the connection has ended. */
  long awaitAlive(long deadline) throws IOException {
    link.checkAlive();
    return await(deadline);
  }

  /** Waits until the link may have changed, and returns the deadline to pass to the next wait. */
  long await(long deadline) throws IOException {
    link.out().flush();
    if (deadline == UNSET && worker.poll()) {
      return UNSET;
    }
    long now = System.nanoTime();
    long until = deadline == UNSET ? now + timeoutNanos : deadline;
    try {
      if (!worker.await(now, until)) {
        throw timedOut();
      }
    } catch (InterruptedException e) {
      throw interrupted();
    }
    if (closed) {
      throw new AsynchronousCloseException();
    }
    return until;
  }

  /**
   * Waits, despite interrupts, until the peer's device has all data whose sending has returned.
   * Needs the lock.
   */
  void deliver(long deadline) throws IOException {
    long mark = link.accepted();
    long until = deadline == UNSET ? System.nanoTime() + timeoutNanos : deadline;
    boolean interrupted = false;
    try {
      while (!link.tryDeliver(mark)) {
        try {
          await(until);
        } catch (InterruptedIOException e) {
          if (e instanceof SocketTimeoutException) {
            throw e;
          }
          interrupted |= Thread.interrupted();
        }
      }
      link.checkNothingLost();
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  @Override
  public CompletionQueue waitable() {
    return verbsLink.waitable();
  }

  @Override
  public boolean poll() {
    boolean any = link.poll();
    if (any && onChange != null) {
      onChange.run();
    }
    return any;
  }

  @Override
  public void tick(long now) {
    link.tick(now);
    askForTick();
    changed();
  }

  @Override
  public Duration linger() {
    return linger;
  }

  @Override
  public BooleanSupplier startDelivery() {
    try (var _ = lock.hold()) {
      long mark = link.accepted();
      return () -> tryDeliver(mark);
    }
  }

  /**
   * Makes every waiting and later call throw, and then closes the link, which no other thread uses
   * by then.
   */
  void close() throws IOException {
    try (var _ = lock.hold()) {
      if (closed) {
        awaitFreed();
        return;
      }
      if (inMessage) {
        verbsLink.cutShort(new byte[0]);
      }
      closed = true;
      changed();
      worker.stop();
    }
    try {
      verbsLink.close(linger);
    } finally {
      freed.countDown();
      ExitHook.remove(this);
    }
  }

  /** Takes the lock, whether or not the channel is closed. Close the result to release it. */
  WorkerLock hold() {
    return lock.hold();
  }

  /** Polls the link for a caller, and tells whether anything completed. Needs the lock. */
  boolean pollForCaller() {
    return worker.poll();
  }

  /** Creates a turn that this many calls may hold at once. */
  Permits newTurn(int holders) {
    return new Permits(worker, holders);
  }

  /** Fails the connection, and returns the exception to throw. */
  RdmaException abort(RdmaException cause) {
    return link.abort(cause);
  }

  Link link() {
    return link;
  }

  MessageReader reader() {
    return link.reader();
  }

  QueuePair queuePair() {
    return verbsLink.queuePair();
  }

  Regions regions() {
    return verbsLink.regions();
  }

  private long awaitTurn(Permits turn) throws IOException {
    long deadline = System.nanoTime() + timeoutNanos;
    boolean entered = false;
    try {
      if (!turn.await(timeoutNanos)) {
        throw timedOut();
      }
      if (closed) {
        turn.giveBack();
        throw new ClosedChannelException();
      }
      entered = true;
      return deadline;
    } catch (InterruptedException e) {
      throw interrupted();
    } finally {
      if (!entered) {
        lock.close();
      }
    }
  }

  private boolean tryDeliver(long mark) {
    try (var _ = lock.hold()) {
      worker.poll();
      return closed ? freed.getCount() == 0 : link.tryDeliver(mark);
    }
  }

  private void askForTick() {
    if (link.tickNanos() > 0) {
      worker.tickWithin(link.tickNanos());
    }
  }

  private void changed() {
    worker.changed();
    if (onChange != null) {
      onChange.run();
    }
  }

  /**
   * Waits, with the lock released, for another thread's close. That takes at most the linger time.
   */
  private void awaitFreed() {
    boolean interrupted = false;
    lock.close();
    while (freed.getCount() > 0) {
      try {
        freed.await();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    lock.hold();
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private SocketTimeoutException timedOut() {
    return new SocketTimeoutException(
        "the channel's timeout of " + TimeUnit.NANOSECONDS.toMillis(timeoutNanos) + " ms ran out");
  }

  static InterruptedIOException interrupted() {
    Thread.currentThread().interrupt();
    return new InterruptedIOException("interrupted while waiting on a channel");
  }
}
