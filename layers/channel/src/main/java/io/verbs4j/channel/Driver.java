package io.verbs4j.channel;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.verbs4j.MemoryRegion;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.WaitSet;
import io.verbs4j.channel.link.ExitHook;
import io.verbs4j.channel.link.Link;
import io.verbs4j.channel.link.Times;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Shares a link among threads, and makes it blocking. A call takes a turn at its kind of work and
 * then the lock. Of those that must wait, one leads: it watches the device without the lock, and
 * wakes the others. So however many threads use a channel, only the few with a turn are woken.
 *
 * <p>A deadline is a value of the clock, or {@link #UNSET} until its call first waits.
 */
final class Driver implements ExitHook.Channel {
  static final long UNSET = Long.MIN_VALUE;

  private static final WaitSet.Handler IGNORE = (member, attachment) -> {};
  private static final Duration LONGEST_SLEEP = Duration.ofSeconds(10);

  final Link link;

  /** The {@link Flusher}'s. */
  @Nullable Driver nextDue;

  private final ReentrantLock lock = new ReentrantLock();
  private final Condition changed = lock.newCondition();
  private final WaitSet waits;
  private final Duration linger;
  private final Duration longestSleep;
  private volatile long timeoutNanos;

  private volatile boolean closed;
  private boolean leading;
  private boolean nudged;
  private boolean flushDue;
  private boolean inMessage;
  private boolean freed;
  private int followers;

  Driver(Link link, ChannelOptions options) {
    this.link = link;
    waits = Rdma.newWaitSet(options.spin());
    timeoutNanos = Times.nanos(options.timeout());
    linger = options.linger();
    long checkNanos = link.peerCheckNanos();
    longestSleep =
        checkNanos > 0 && checkNanos < LONGEST_SLEEP.toNanos()
            ? Duration.ofNanos(checkNanos)
            : LONGEST_SLEEP;
    waits.add(link.completions());
  }

  void setTimeout(Duration timeout) {
    timeoutNanos = Times.nanos(timeout);
  }

  boolean isOpen() {
    return !closed;
  }

  /** Takes a turn and the lock, and returns the call's deadline. */
  long enter(Semaphore turn) throws IOException {
    long deadline = UNSET;
    if (!turn.tryAcquire()) {
      long timeout = timeoutNanos;
      deadline = System.nanoTime() + timeout;
      try {
        if (!turn.tryAcquire(timeout, NANOSECONDS)) {
          throw timedOut();
        }
      } catch (InterruptedException e) {
        throw interrupted();
      }
    }
    try {
      lock();
    } catch (ClosedChannelException e) {
      turn.release();
      throw e;
    }
    return deadline;
  }

  void leave(Semaphore turn) {
    try {
      unlock();
    } finally {
      turn.release();
    }
  }

  @SuppressWarnings("LockNotBeforeTry")
  void lock() throws ClosedChannelException {
    lock.lock();
    if (closed) {
      lock.unlock();
      throw new ClosedChannelException();
    }
  }

  void unlock() {
    try {
      if (!closed) {
        if (!link.isAlive()) {
          wakeAll();
        } else if (!flushDue && link.out().hasUnsent()) {
          flushDue = Flusher.add(this);
          if (!flushDue) {
            link.out().flush();
          }
        }
      }
    } finally {
      lock.unlock();
    }
  }

  /** Notes that a part of a message or write has left, so that closing must not finish. */
  void beginMessage() {
    inMessage = true;
  }

  /** If the call did not get the rest out, the connection ends. */
  void endMessage(boolean whole) {
    inMessage = false;
    if (!whole) {
      abandon();
    }
  }

  /**
   * For a call that gives up on what cannot be taken back: half a message, or a posted request. On
   * return the connection has ended, and no device touches the caller's memory.
   */
  void abandon() {
    if (closed) {
      awaitFreed();
    } else if (link.isAlive()) {
      link.abort(
          new RdmaException(
              RdmaException.Reason.DISCONNECTED,
              "the channel was disconnected because a call gave up in mid-transfer"));
    } else {
      link.quiesce();
    }
  }

  void checkRange(MemoryRegion region, long offset, long length) {
    if (!link.regions().holds(region) || !region.isOpen()) {
      throw new IllegalArgumentException(
          region + " is closed or not of this channel; use its allocate or register");
    }
    Objects.checkFromIndexSize(offset, length, region.length());
  }

  boolean poll() {
    boolean any = link.poll();
    if (any) {
      wakeAll();
    }
    return any;
  }

  /** As {@link #await}, for a step that needs the connection. */
  long awaitAlive(long deadline) throws IOException {
    link.checkAlive();
    return await(deadline);
  }

  /** Returns when the link may have changed, with the deadline to pass next time. */
  long await(long deadline) throws IOException {
    link.out().flush();
    long now = System.nanoTime();
    if (deadline != UNSET && deadline - now <= 0) {
      throw timedOut();
    }
    long until = deadline == UNSET ? now + timeoutNanos : deadline;
    if (link.checkPeer(now)) {
      wakeAll();
      return until;
    }
    try {
      if (!leading) {
        lead(now, until);
      } else {
        follow(until - now);
      }
    } catch (InterruptedException e) {
      throw interrupted();
    }
    if (closed) {
      throw new AsynchronousCloseException();
    }
    poll();
    return until;
  }

  /** Does what the peer asks of this end's CPU, and tells whether the link has ended. */
  boolean serve() {
    lock.lock();
    try {
      if (closed) {
        return true;
      }
      poll();
      return !link.isAlive();
    } finally {
      unlock();
    }
  }

  /** With the lock: waits until the peer's device has all accepted data, despite interrupts. */
  void deliver(long deadline) throws IOException {
    long requests = link.out().acceptedRequests();
    long until = deadline == UNSET ? System.nanoTime() + timeoutNanos : deadline;
    boolean interrupted = false;
    try {
      while (!link.tryDeliver(requests)) {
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
  public Duration linger() {
    return linger;
  }

  @Override
  public BooleanSupplier startDelivery() {
    long requests;
    lock.lock();
    try {
      requests = closed ? 0 : link.out().acceptedRequests();
    } finally {
      lock.unlock();
    }
    return () -> tryDeliver(requests);
  }

  private boolean tryDeliver(long requests) {
    lock.lock();
    try {
      if (closed) {
        return freed;
      }
      poll();
      return link.tryDeliver(requests);
    } finally {
      unlock();
    }
  }

  void flushLate() {
    if (!lock.tryLock()) {
      Flusher.add(this);
      return;
    }
    try {
      flushDue = false;
      if (!closed) {
        link.out().flush();
        if (link.out().hasUnsent()) {
          poll();
        }
      }
    } finally {
      unlock();
    }
  }

  /** Fails every call, and then closes the link as its only user. */
  void close() throws IOException {
    lock.lock();
    try {
      if (closed) {
        awaitFreed();
        return;
      }
      if (inMessage) {
        link.out().cutShort();
      }
      closed = true;
      wakeAll();
      waits.close();
    } finally {
      lock.unlock();
    }
    try {
      link.closing().close(linger);
    } finally {
      markFreed();
      ExitHook.remove(this);
    }
  }

  /** Closing takes at most the linger time. */
  private void awaitFreed() {
    while (!freed) {
      changed.awaitUninterruptibly();
    }
  }

  private void markFreed() {
    lock.lock();
    try {
      freed = true;
      changed.signalAll();
    } finally {
      lock.unlock();
    }
  }

  @SuppressWarnings({"WaitNotInLoop", "ReturnValueIgnored"}) // every caller loops
  private void follow(long nanos) throws InterruptedException {
    followers++;
    try {
      changed.awaitNanos(nanos);
    } finally {
      followers--;
    }
  }

  @SuppressWarnings("LockNotBeforeTry")
  private void lead(long now, long deadline) throws InterruptedException {
    leading = true;
    nudged = false;
    lock.unlock();
    try {
      long left = deadline - now;
      waits.await(
          IGNORE,
          left > longestSleep.toNanos() ? longestSleep : Duration.ofNanos(Math.max(0, left)));
    } catch (IllegalStateException e) {
      if (!closed) {
        throw e;
      }
    } finally {
      lock.lock();
      leading = false;
      wakeAll();
    }
  }

  private void wakeAll() {
    if (leading && !nudged) {
      nudged = true;
      waits.wakeup();
    }
    if (followers > 0) {
      changed.signalAll();
    }
  }

  private SocketTimeoutException timedOut() {
    return new SocketTimeoutException(
        "the channel's timeout of " + NANOSECONDS.toMillis(timeoutNanos) + " ms ran out");
  }

  static InterruptedIOException interrupted() {
    Thread.currentThread().interrupt();
    return new InterruptedIOException("interrupted while waiting on a channel");
  }
}
