package io.verbs4j.spi;

import io.verbs4j.support.Headroom;
import io.verbs4j.support.Logs;
import io.verbs4j.support.Threads;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The descriptors that one thread has borrowed, and the {@link Selection} that it waits for them
 * in. The selection stays open for a moment after the last loan ends, since a new one is likely.
 * Changes need {@link DescriptorLoan#LOCK}.
 */
final class BorrowedDescriptors {
  // A selection uses descriptors and only saves time, so none is opened when they are scarce.
  private static final int MOST_PERCENT_OF_DESCRIPTORS = 50;

  // A thread that nothing has woken for this long gives its loans and its selection up.
  private static final long LONGEST_SLEEP_NANOS = 1_000_000_000;

  private static final System.Logger LOG = Logs.named("io.verbs4j");

  // Walked by index: giving loans back must not allocate, since a full heap is one reason for doing
  // it.
  private final List<DescriptorLoan> known = new ArrayList<>(0);
  private final List<DescriptorLender> lenders = new ArrayList<>(0);
  private @Nullable Selection selection;
  private int held;
  private volatile @Nullable Selection inUse;

  // Counts entries to and exits from the selection, so it is odd while the thread sleeps there.
  // Only that thread writes these fields.
  private volatile long turns;
  private volatile long handlersRun;

  private volatile boolean unsupervised;

  /** The selection, if it holds any descriptor now. */
  @Nullable Selection selectionInUse() {
    return inUse;
  }

  long turns() {
    return turns;
  }

  long handlersRun() {
    return handlersRun;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // one writer
  void countHandler() {
    handlersRun++;
  }

  /**
   * On the borrowing thread: sleeps in the selection, and lets the lenders see that it is asleep.
   */
  @SuppressWarnings("NonAtomicVolatileUpdate") // one writer
  void attend(Selection in, long nanos) {
    long start = System.nanoTime();
    turns++;
    try {
      serve(in, Math.min(nanos, LONGEST_SLEEP_NANOS));
      if (System.nanoTime() - start >= LONGEST_SLEEP_NANOS) {
        giveBackAll();
      }
    } finally {
      turns++;
      if (unsupervised) {
        askForReviews();
      }
    }
  }

  /**
   * On the borrowing thread: runs the handlers of ready descriptors. A fault is left to the
   * descriptor's device, and does not fail this wait.
   */
  void serve(Selection in, long nanos) {
    try {
      in.await(nanos);
    } catch (Throwable e) {
      giveBackAll();
      Threads.report(LOG, "a waiting thread failed to serve a device", e);
    }
  }

  /**
   * Records that a lender stops reviewing this thread until the thread wakes. Returns false if it
   * has woken meanwhile.
   */
  boolean leaveUnsupervised(long turnsSeen) {
    unsupervised = true;
    return turns == turnsSeen;
  }

  /** Whether a loan fits the kind of selection that this thread already uses. */
  boolean suits(DescriptorLoan loan) {
    return selection == null || loan.fits(selection);
  }

  /**
   * Returns the selection to put a loan in. A selection of another kind is closed first, and its
   * loans are given back.
   */
  Selection admit(DescriptorLoan loan) throws IOException {
    if (!suits(loan)) {
      List.copyOf(known).forEach(DescriptorLoan::leaveBorrower);
    }
    if (selection == null) {
      if (!Headroom.DESCRIPTORS.isBelowPercent(MOST_PERCENT_OF_DESCRIPTORS)) {
        throw new IOException("descriptors are scarce");
      }
      selection = loan.newSelection();
    }
    if (!known.contains(loan)) {
      known.add(loan);
    }
    return selection;
  }

  void dismiss(DescriptorLoan loan) {
    known.remove(loan);
    DescriptorLender lender = loan.lender();
    if (!knowsAnyFrom(lender)) {
      lenders.remove(lender);
      lender.forget(this);
    }
    if (known.isEmpty() && selection != null) {
      selection.close();
      selection = null;
    }
  }

  void addLender(DescriptorLender lender) {
    if (!lenders.contains(lender)) {
      lenders.add(lender);
    }
  }

  void dismissAllFrom(DescriptorLender lender) {
    for (int i = known.size() - 1; i >= 0; i--) {
      if (known.get(i).isFrom(lender)) {
        known.get(i).leaveBorrower();
      }
    }
  }

  void countHeld(int change) {
    held += change;
    inUse = held > 0 ? selection : null;
  }

  /** Needs no lock. */
  void giveBackAll() {
    if (inUse != null) {
      synchronized (DescriptorLoan.LOCK) {
        for (int i = 0; i < known.size(); i++) {
          known.get(i).reclaim();
        }
      }
    }
  }

  private boolean knowsAnyFrom(DescriptorLender lender) {
    for (int i = 0; i < known.size(); i++) {
      if (known.get(i).isFrom(lender)) {
        return true;
      }
    }
    return false;
  }

  private void askForReviews() {
    synchronized (DescriptorLoan.LOCK) {
      unsupervised = false;
      for (int i = 0; i < lenders.size(); i++) {
        lenders.get(i).reviewSoon();
      }
    }
  }
}
