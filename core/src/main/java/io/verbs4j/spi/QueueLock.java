package io.verbs4j.spi;

import io.verbs4j.support.Threads;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The lock of a group of queues. It is not reentrant, and is never held while user code runs or
 * while its holder waits without a bound.
 *
 * {@snippet :
 * HeldLock held = lock.acquire();
 * try {
 *   drive();
 * } finally {
 *   held.release();
 * }
 * }
 *
 * <p>A compare-and-set makes the processor wait for all earlier stores, which on a shared-memory
 * ring means a cache miss per message. So where a process-wide fence exists, a lock becomes
 * <em>biased</em> to a thread that keeps taking it. That thread enters with plain stores, and any
 * other thread pays for the fence to take the bias away. A lock that the program's threads turn out
 * to share gives that up.
 */
public final class QueueLock extends HeldLock {
  private static final int FIRST_STREAK_TO_BIAS = 1024;
  private static final int STREAK_GROWTH = 16;
  private static final int MOST_STREAK_TO_BIAS = 1 << 18;
  private static final long NOBODY = 0;
  private static final int SPINS = 200;
  private static final int YIELDS = 20;

  /**
   * One thread's claim on a biased lock. Each thread has its own, so a thread that has lost the
   * bias cannot disturb the new owner.
   */
  static final class Bias extends HeldLock {
    // An id and not the thread, since a thread that has ended keeps alive all that its task refers
    // to.
    final long threadId;

    volatile boolean revoked = true;

    Bias(long threadId) {
      this.threadId = threadId;
    }
  }

  // Contending threads queue on this monitor, so that a thread that polls in a loop cannot starve
  // them. Waiting for a ReentrantLock would allocate.
  private final Object queue = new Object();

  private volatile boolean contended;

  // Null in a lock that will not become biased.
  private volatile @Nullable Bias bias;

  private volatile @Nullable QueueLock successor;
  private @Nullable Fence processFence;
  private boolean singleThreaded;

  private long lastHolder;
  private int streak;
  private int streakToBias = FIRST_STREAK_TO_BIAS;
  private int groupSize = 1;

  /**
   * A lock that may become biased if it is given a fence.
   *
   * @param singleThreaded whether the program has said that other threads will seldom take it
   */
  public QueueLock(@Nullable Fence processFence, boolean singleThreaded) {
    this.processFence = processFence;
    this.singleThreaded = singleThreaded;
    bias = processFence == null ? null : new Bias(NOBODY);
  }

  /** Takes this lock, or the lock that it has been merged into, and returns what to release. */
  public HeldLock acquire() {
    Bias current = bias;
    if (current == null) {
      if (!contended && TAKEN.compareAndSet(this, false, true)) {
        // A bias that was given up comes back when releaseFor returns the lock to its claim.
        if (bias == null) {
          return this;
        }
        TAKEN.setRelease(this, false);
      }
    } else if (isMine(current)) {
      // The opaque store keeps the compiler from moving it after the load. The revoking thread's
      // fence does the same for the processor.
      TAKEN.setOpaque(current, true);
      if (!current.revoked) {
        return current;
      }
      TAKEN.setRelease(current, false);
    }
    return acquireSlowly();
  }

  /**
   * As {@link #acquire}, for a monitor that reads counters now and then. Such a visit is no sign
   * that the program's threads share the lock, so the bias comes back as soon as before.
   */
  public HeldLock acquireToObserve() {
    Bias current = bias;
    if (current == null || isMine(current)) {
      return acquire();
    }
    return successor == null && lockUnbiased(false)
        ? this
        : Objects.requireNonNull(successor).acquireToObserve();
  }

  /**
   * Runs a task on the holder's thread just before it releases the lock, when no driver is in
   * mid-step.
   */
  public void defer(Runnable task) {
    hold().runAtRelease(task);
  }

  /**
   * Releases the lock for a moment, and takes it again. The caller must not be in a deferred task,
   * and must hold the control lock so that the lock cannot be merged meanwhile.
   */
  public void releaseFor(long nanos) {
    QueueLock root = root();
    HeldLock held = hold();
    try {
      held.release();
      LockSupport.parkNanos(nanos);
    } finally {
      root.lockUnbiased();
      if (held != root) {
        // The caller will release its own claim, so the lock is handed back to that claim.
        root.handTo((Bias) held);
      }
    }
  }

  /** Makes the two locks one, for good. Only one thread may merge at a time, holding neither. */
  public void merge(QueueLock other) {
    QueueLock first = root();
    QueueLock second = other.root();
    if (first == second) {
      return;
    }
    QueueLock kept = first.groupSize >= second.groupSize ? first : second;
    QueueLock retired = kept == first ? second : first;
    kept.lockUnbiased();
    retired.lockUnbiased();
    kept.groupSize += retired.groupSize;
    kept.singleThreaded &= retired.singleThreaded;
    if (retired.processFence == null) {
      kept.processFence = null;
      kept.bias = null;
    }
    // The retired lock stays locked, which sends every later caller on to its successor.
    retired.successor = kept;
    retired.contended = true;
    kept.release();
  }

  /** Whether the two have become one. The answer holds for as long as the caller holds either. */
  public boolean isMergedWith(QueueLock other) {
    return root() == other.root();
  }

  /** The lock that this one has been merged into, or else this one. It is the quickest to take. */
  public QueueLock root() {
    QueueLock next = successor;
    return next == null ? this : next.root();
  }

  /** The caller's own hold. */
  private HeldLock hold() {
    QueueLock root = root();
    Bias current = root.bias;
    return current != null && isMine(current) && current.taken ? current : root;
  }

  /** Turns the caller's unbiased hold into a biased one. */
  private void handTo(Bias claim) {
    claim.taken = true;
    claim.revoked = false;
    bias = claim;
    release();
  }

  private static boolean isMine(Bias bias) {
    return bias.threadId == Thread.currentThread().threadId();
  }

  private HeldLock acquireSlowly() {
    if (successor != null || !lockUnbiased()) {
      return Objects.requireNonNull(successor).acquire();
    }
    Bias current = bias;
    if (current != null) {
      countStreak(current);
    }
    return this;
  }

  private boolean lockUnbiased() {
    return lockUnbiased(true);
  }

  /** False if it has been merged into another instead. */
  private boolean lockUnbiased(boolean showsSharing) {
    if ((contended || !TAKEN.compareAndSet(this, false, true)) && !lockContended()) {
      return false;
    }
    Bias current = bias;
    if (current != null && !current.revoked) {
      revoke(current, showsSharing);
    }
    return true;
  }

  private boolean lockContended() {
    synchronized (queue) {
      contended = true;
      for (int tries = 0; taken || !TAKEN.compareAndSet(this, false, true); tries++) {
        if (successor != null) {
          return false;
        }
        backOff(tries);
      }
      contended = false;
      return true;
    }
  }

  private void revoke(Bias current, boolean showsSharing) {
    current.revoked = true;
    Objects.requireNonNull(processFence).run();
    for (int tries = 0; (boolean) TAKEN.getAcquire(current); tries++) {
      backOff(tries);
    }
    streak = 0;
    // The library's own threads take the lock only while the program is idle, so they are no sign
    // of contention.
    if (showsSharing && !singleThreaded && !Threads.isOwn(Thread.currentThread())) {
      if (streakToBias < MOST_STREAK_TO_BIAS) {
        streakToBias *= STREAK_GROWTH;
      } else {
        bias = null;
      }
    }
  }

  private void countStreak(Bias current) {
    long holder = Thread.currentThread().threadId();
    if (holder != lastHolder) {
      lastHolder = holder;
      streak = 0;
    } else if (++streak >= streakToBias) {
      streak = 0;
      if (Objects.requireNonNull(processFence).isReady()) {
        biasToCaller(current);
      }
    }
  }

  private void biasToCaller(Bias current) {
    try {
      Bias own = isMine(current) ? current : new Bias(lastHolder);
      own.revoked = false;
      bias = own;
    } catch (OutOfMemoryError _) {
      // The caller must learn that it holds the lock, which works without a bias too.
    }
  }

  @SuppressWarnings("ThreadPriorityCheck") // the holder may need this very core
  private static void backOff(int tries) {
    if (tries < SPINS) {
      Thread.onSpinWait();
    } else if (tries < SPINS + YIELDS) {
      Thread.yield();
    } else {
      LockSupport.parkNanos(20_000);
    }
  }
}
