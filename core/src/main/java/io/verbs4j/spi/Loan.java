package io.verbs4j.spi;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A descriptor that its device's thread watches, and lends to a {@link Sleeper} once its handler
 * has woken that one, and no other, several times running. It comes back when its handler wakes
 * anybody else, when another thread takes over the borrower's waiting, or by a {@linkplain Loans
 * review}. Around each move, the handler may run on both threads at once.
 */
public abstract class Loan {
  /** Guards all loans, which seldom change. It is inside the queue locks. */
  static final Object LOCK = new Object();

  private static final int FIRST_WAKES_TO_LEND = 8;
  private static final int MOST_WAKES_TO_LEND = 1 << 13;

  final Loans lender;

  private final Runnable handler;
  private @Nullable Sleeper borrower;
  private boolean lent;
  private boolean ended;

  private @Nullable Sleeper candidate;
  private int wakes;
  private int wakesToLend = FIRST_WAKES_TO_LEND;
  private long handlersRunBefore;
  private boolean lentToCandidate;

  /** A descriptor that is at home. */
  protected Loan(Loans lender, Runnable handler) {
    this.lender = lender;
    this.handler = handler;
  }

  /** An empty selection of the kind that can hold it. An interrupt must end its waits. */
  protected abstract Selection newSelection() throws IOException;

  /** Whether a selection is of that kind. */
  protected abstract boolean fits(Selection selection);

  /**
   * Has that selection watch it, with {@link #readyOnLoan}, in place of the device's thread. If
   * this throws, nothing has changed.
   */
  protected abstract void moveTo(Selection selection) throws IOException;

  /** Has the device's thread watch it again. */
  protected abstract void moveHome();

  /** It is at home, and will not return to the last selection. */
  protected void forgetSelection() {}

  /** On the device's thread, with no lock held: it is ready. */
  public final void readyAtHome() {
    Sleeper self = lender.deviceThread();
    Sleeper woken = self.wokenBy(handler);
    if (woken != null) {
      synchronized (LOCK) {
        countWake(woken.mayBorrow && !self.wokeSeveral() ? woken : null);
      }
    }
  }

  /** On the borrower's thread, with no lock held: it is ready. */
  protected final void readyOnLoan() {
    Sleeper self = Sleeper.after(null);
    self.borrowings.countHandler();
    Sleeper woken = self.wokenBy(handler);
    if (woken != null && (!woken.equals(self) || self.wokeSeveral())) {
      synchronized (LOCK) {
        countWake(null);
        reclaim();
      }
    }
  }

  /** Brings it home, if it is lent. */
  public final void giveBack() {
    synchronized (LOCK) {
      reclaim();
    }
  }

  /** Brings it home for good. Call it before closing the descriptor. */
  public final void end() {
    synchronized (LOCK) {
      ended = true;
      candidate = null;
      leaveBorrower();
    }
  }

  final void reclaim() {
    if (lent && borrower != null) {
      lent = false;
      moveHome();
      borrower.borrowings.countHeld(-1);
      lender.remove(this, borrower.borrowings);
    }
  }

  final void leaveBorrower() {
    reclaim();
    Sleeper last = borrower;
    borrower = null;
    if (last != null) {
      forgetSelection();
      last.borrowings.dismiss(this);
    }
  }

  private void countWake(@Nullable Sleeper woken) {
    if (woken == null || !woken.equals(candidate)) {
      // While it was lent, whoever else needs it may have had to wait for a review.
      wakesToLend = Math.min(lentToCandidate ? 2 * wakesToLend : wakesToLend, MOST_WAKES_TO_LEND);
      lentToCandidate = false;
      candidate = woken;
      wakes = 0;
    }
    if (woken == null || lent || ended) {
      return;
    }
    Borrowings borrowings = woken.borrowings;
    if (wakes++ == 0) {
      handlersRunBefore = borrowings.handlersRun();
    } else if (wakes >= wakesToLend) {
      wakes = 0;
      // A thread can wait in only one kind of selection, and keeps one that it has a use for.
      if (borrowings.suits(this) || borrowings.handlersRun() == handlersRunBefore) {
        lendTo(woken);
      }
    }
  }

  private void lendTo(Sleeper sleeper) {
    if (!sleeper.equals(borrower)) {
      leaveBorrower();
    }
    Borrowings borrowings = sleeper.borrowings;
    borrower = sleeper;
    try {
      Selection selection = borrowings.admit(this);
      lender.add(this, borrowings);
      moveTo(selection);
    } catch (IOException | OutOfMemoryError _) {
      // It works at home too.
      lender.remove(this, borrowings);
      leaveBorrower();
      return;
    }
    lent = true;
    lentToCandidate = true;
    borrowings.countHeld(1);
    sleeper.rouse();
  }
}
