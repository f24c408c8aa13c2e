package io.verbs4j.spi;

import java.lang.ref.WeakReference;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * How a thread sleeps. A platform thread that has descriptors on {@link DescriptorLoan} waits for
 * them and runs their handlers, so that a message wakes one thread and not two. Any other thread
 * parks.
 */
public final class Sleeper implements Wakeable {
  private static final int AWAKE = 0;
  private static final int ASLEEP = 1;
  private static final int WOKEN = 2;
  private static final int PASSES_PER_GLANCE = 32;

  // Weak, so that a thread keeps neither a device nor this class's loader alive.
  private static final ThreadLocal<@Nullable WeakReference<Sleeper>> OWN = new ThreadLocal<>();

  final BorrowedDescriptors borrowings = new BorrowedDescriptors();
  final boolean mayBorrow = !Thread.currentThread().isVirtual();

  // An id and not the thread, since a thread that has ended keeps alive all that its task refers
  // to.
  private final long threadId = Thread.currentThread().threadId();
  private final AtomicInteger state = new AtomicInteger();
  private volatile @Nullable Thread parked;
  private volatile @Nullable Selection selecting;

  // Only its own thread uses these.
  private @Nullable Sleeper firstWoken;
  private boolean wokeSeveral;
  private int passes;

  private Sleeper() {}

  /**
   * Returns the calling thread's sleeper. If another thread waited on the same object last, its
   * loans are given back.
   */
  public static Sleeper after(@Nullable Sleeper previous) {
    if (previous != null && previous.isCallers()) {
      return previous;
    }
    if (previous != null) {
      // The previous thread may be busy elsewhere now, and the caller needs its descriptors served.
      previous.borrowings.giveBackAll();
    }
    Sleeper own = ofCallerIfAny();
    if (own == null) {
      own = new Sleeper();
      OWN.set(new WeakReference<>(own));
    }
    return own;
  }

  /**
   * On the sleeper's thread, with no lock held: sleeps until it is woken or interrupted. The sleep
   * may end early.
   */
  public void sleep(long nanos) {
    Selection selection = borrowings.selectionInUse();
    if (selection != null && nanos < selection.shortestWaitNanos()) {
      borrowings.giveBackAll();
      selection = null;
    }
    passes = 0;
    selecting = selection;
    parked = selection == null ? Thread.currentThread() : null;
    try {
      if (state.compareAndSet(AWAKE, ASLEEP)) {
        if (selection == null) {
          LockSupport.parkNanos(nanos);
        } else {
          borrowings.attend(selection, nanos);
        }
      }
    } finally {
      state.set(AWAKE);
      parked = null;
    }
  }

  /**
   * Call it, with no lock held, in each pass of a loop that sleeps only when it has no work. Now
   * and then this serves the borrowed descriptors, which a busy thread would otherwise neglect.
   */
  public void glance() {
    Selection selection = borrowings.selectionInUse();
    if (selection != null && isCallers() && ++passes >= PASSES_PER_GLANCE) {
      passes = 0;
      borrowings.serve(selection, 0);
    }
  }

  @Override
  public void wake() {
    Sleeper waker = isCallers() ? this : ofCallerIfAny();
    if (waker != null) {
      waker.noteWoken(this);
    }
    rouse();
  }

  /** Ends the thread's current sleep, or else its next. */
  void rouse() {
    if (state.getAndSet(WOKEN) == ASLEEP && !isCallers()) {
      Selection selection = selecting;
      if (selection != null) {
        selection.wakeup();
      } else {
        LockSupport.unpark(parked);
      }
    }
  }

  /**
   * On the sleeper's thread: runs a handler, and returns the sleeper that the handler woke, if any.
   */
  @Nullable Sleeper wokenBy(Runnable handler) {
    firstWoken = null;
    wokeSeveral = false;
    handler.run();
    return firstWoken;
  }

  /** Whether the last {@link #wokenBy} woke others too. */
  boolean wokeSeveral() {
    return wokeSeveral;
  }

  boolean isCallers() {
    return threadId == Thread.currentThread().threadId();
  }

  /** Counts that this thread has run the handler of a descriptor. */
  void countHandler() {
    borrowings.countHandler();
  }

  /** Forgets a loan that will not come back to this thread. */
  void dismiss(DescriptorLoan loan) {
    borrowings.dismiss(loan);
  }

  private void noteWoken(Sleeper woken) {
    if (firstWoken == null) {
      firstWoken = woken;
    }
    wokeSeveral |= !woken.equals(firstWoken);
  }

  private static @Nullable Sleeper ofCallerIfAny() {
    WeakReference<Sleeper> own = OWN.get();
    return own == null ? null : own.get();
  }
}
