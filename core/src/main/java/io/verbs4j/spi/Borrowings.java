package io.verbs4j.spi;

import io.verbs4j.support.Headroom;
import io.verbs4j.support.Logs;
import io.verbs4j.support.Threads;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The descriptors that one thread has on loan, and the selection that holds them. That stays open
 * for a moment after the last, which may well be renewed. Changes need {@link Loan#LOCK}.
 */
final class Borrowings {
  // A selection costs descriptors, and only saves time.
  private static final int MOST_PERCENT_OF_DESCRIPTORS = 50;

  // Nor is it worth them to a thread that nothing has woken for this long.
  private static final long LONGEST_SLEEP_NANOS = 1_000_000_000;

  private static final System.Logger LOG = Logs.named("io.verbs4j");

  // Walked by index: giving loans back must need no memory, since a full heap is one cause of it.
  private final List<Loan> known = new ArrayList<>(0);
  private final List<Loans> lenders = new ArrayList<>(0);
  private @Nullable Selection selection;
  private int held;
  private volatile @Nullable Selection inUse;

  // Odd while the thread is in the selection. Only that thread writes these.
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

  /** On the thread: sleeps in the selection, and shows the lenders that it does. */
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

  /** On the thread. A fault is the business of the descriptor's device, not of this wait. */
  void serve(Selection in, long nanos) {
    try {
      in.await(nanos);
    } catch (Throwable e) {
      giveBackAll();
      Threads.report(LOG, "a waiting thread failed to serve a device", e);
    }
  }

  /** A lender will not look again until it is told. False if the thread has woken meanwhile. */
  boolean leaveUnsupervised(long turnsSeen) {
    unsupervised = true;
    return turns == turnsSeen;
  }

  /** Whether a loan can join those that it has. */
  boolean suits(Loan loan) {
    return selection == null || loan.fits(selection);
  }

  /** The selection for a loan. One of another kind is given up, with its loans. */
  Selection admit(Loan loan) throws IOException {
    if (!suits(loan)) {
      List.copyOf(known).forEach(Loan::leaveBorrower);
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

  void dismiss(Loan loan) {
    known.remove(loan);
    if (!knowsAnyFrom(loan.lender)) {
      lenders.remove(loan.lender);
      loan.lender.forget(this);
    }
    if (known.isEmpty() && selection != null) {
      selection.close();
      selection = null;
    }
  }

  void addLender(Loans lender) {
    if (!lenders.contains(lender)) {
      lenders.add(lender);
    }
  }

  void dismissAllFrom(Loans lender) {
    for (int i = known.size() - 1; i >= 0; i--) {
      if (known.get(i).lender.equals(lender)) {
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
      synchronized (Loan.LOCK) {
        for (int i = 0; i < known.size(); i++) {
          known.get(i).reclaim();
        }
      }
    }
  }

  private boolean knowsAnyFrom(Loans lender) {
    for (int i = 0; i < known.size(); i++) {
      if (known.get(i).lender.equals(lender)) {
        return true;
      }
    }
    return false;
  }

  private void askForReviews() {
    synchronized (Loan.LOCK) {
      unsupervised = false;
      for (int i = 0; i < lenders.size(); i++) {
        lenders.get(i).reviewSoon();
      }
    }
  }
}
