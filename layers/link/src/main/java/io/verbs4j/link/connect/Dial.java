package io.verbs4j.link.connect;

import io.verbs4j.link.work.BackgroundDriver;
import io.verbs4j.support.Threads;
import java.net.InetSocketAddress;
import java.util.concurrent.CountDownLatch;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A {@link Dialler} at work in a pool, for an owner that must not wait. Thread-safe. */
public final class Dial {
  /**
   * Receives the result of the attempt once, on a thread of the pool. It is called again if it
   * throws.
   */
  public interface Outcome {
    /** Takes the link, or else the failure. */
    void ended(@Nullable VerbsLink verbsLink, @Nullable Throwable failure);
  }

  private static final DialThreads POOL = new DialThreads("verbs4j-link-dial", 256, 8);

  private final InetSocketAddress address;
  private final LinkOptions options;
  private final byte[] introduction;
  private final Outcome outcome;
  private final BooleanSupplier report = this::report;
  private final CountDownLatch reported = new CountDownLatch(1);
  private @Nullable Thread thread;
  private boolean begun;
  private boolean cancelled;
  private @Nullable VerbsLink verbsLink;
  private @Nullable Throwable failure;

  /** Starts to connect. Its time starts only when the pool has a thread for it. */
  public Dial(
      InetSocketAddress address, LinkOptions options, byte[] introduction, Outcome outcome) {
    this.address = address;
    this.options = options;
    this.introduction = introduction;
    this.outcome = outcome;
    POOL.execute(address, this::dial);
  }

  /**
   * Cuts the attempt short. One that has begun may succeed all the same; one that has not never
   * begins.
   */
  public synchronized void cancel() {
    cancelled = true;
    if (thread != null) {
      thread.interrupt();
    }
  }

  /**
   * After cancelling: waits until any outcome has been reported. An interrupt ends the wait, and
   * stays set.
   */
  public void join() {
    if (!hasBegun()) {
      return;
    }
    try {
      reported.await();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Whether the pool has given the attempt a thread, and so its timeout is running. */
  public synchronized boolean hasBegun() {
    return begun;
  }

  private void dial() {
    synchronized (this) {
      if (cancelled) {
        return;
      }
      begun = true;
      thread = Thread.currentThread();
    }
    try {
      verbsLink = Dialler.connect(address, options, introduction);
    } catch (Throwable e) {
      failure = e;
    }
    synchronized (this) {
      thread = null;
      Thread.interrupted();
    }
    Threads.repeat(BackgroundDriver.LOG, "cannot report the end of a connect", report);
    reported.countDown();
  }

  private boolean report() {
    outcome.ended(verbsLink, failure);
    return false;
  }
}
