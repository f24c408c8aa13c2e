package io.verbs4j.spi;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A descriptor that its device's thread normally watches, and may lend to an application thread so
 * that a message wakes one thread and not two.
 *
 * <p>It is lent to a {@link Sleeper} once its handler has woken that sleeper, and no other, several
 * times running. It is taken back when its handler wakes another thread, when another thread takes
 * over the borrower's waiting, or by a {@linkplain DescriptorLender review}. While it changes
 * hands, the handler may run on both threads at once.
 */
public abstract class DescriptorLoan {
  /**
   * Guards all loans, which seldom change. It may be taken while a queue lock is held, not the
   * reverse.
   */
  static final Object LOCK = new Object();

  private static final int FIRST_WAKES_TO_LEND = 8;
  private static final int MOST_WAKES_TO_LEND = 1 << 13;

  private final DescriptorLender lender;

  private final Runnable handler;
  private @Nullable Sleeper borrower;
  private boolean lent;
  private boolean ended;

  private @Nullable Sleeper candidate;
  private int wakes;
  private int wakesToLend = FIRST_WAKES_TO_LEND;
  private long handlersRunBefore;
  private boolean lentToCandidate;

  /** A descriptor that is not lent yet. */
  protected DescriptorLoan(DescriptorLender lender, Runnable handler) {
    this.lender = lender;
    this.handler = handler;
  }

  /**
   * Opens an empty selection of the kind that can hold this descriptor. An interrupt must end its
   * waits.
   */
  protected abstract Selection newSelection() throws IOException;

  /** Whether a selection is of the kind that {@link #newSelection} opens. */
  protected abstract boolean fits(Selection selection);

  /**
   * Moves the descriptor from the device's thread to a selection, which then calls {@link
   * #readyOnLoan}. If this throws, nothing has changed.
   */
  protected abstract void moveTo(Selection selection) throws IOException;

  /** Moves the descriptor back to the device's thread. */
  protected abstract void moveHome();

  /**
   * Called once the descriptor is back with the device's thread, and will not return to its last
   * selection.
   */
  protected void forgetSelection() {}

  /** Called on the device's thread, with no lock held, when the descriptor is ready. */
  public final void readyAtHome() {
    Sleeper self = lender.deviceThread();
    Sleeper woken = self.wokenBy(handler);
    if (woken != null) {
      synchronized (LOCK) {
        countWake(woken.mayBorrow && !self.wokeSeveral() ? woken : null);
      }
    }
  }

  /** Called on the borrower's thread, with no lock held, when the descriptor is ready. */
  protected final void readyOnLoan() {
    Sleeper self = Sleeper.after(null);
    self.countHandler();
    Sleeper woken = self.wokenBy(handler);
    if (woken != null && (!woken.equals(self) || self.wokeSeveral())) {
      synchronized (LOCK) {
        countWake(null);
        reclaim();
      }
    }
  }

  /** Returns the descriptor to the device's thread, if it is lent. */
  public final void giveBack() {
    synchronized (LOCK) {
      reclaim();
    }
  }

  /**
   * Returns the descriptor to the device's thread for good. Call this before closing the
   * descriptor.
   */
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
      BorrowedDescriptors borrowings = borrower.borrowings;
      borrowings.countHeld(-1);
      lender.remove(this, borrowings);
    }
  }

  final void leaveBorrower() {
    reclaim();
    Sleeper last = borrower;
    borrower = null;
    if (last != null) {
      forgetSelection();
      last.dismiss(this);
    }
  }

  DescriptorLender lender() {
    return lender;
  }

  boolean isFrom(DescriptorLender other) {
    return lender.equals(other);
  }

  private void countWake(@Nullable Sleeper woken) {
    if (woken == null || !woken.equals(candidate)) {
      // Lends more reluctantly next time, since another thread may have had to wait for a review to
      // get the descriptor back.
      wakesToLend = Math.min(lentToCandidate ? 2 * wakesToLend : wakesToLend, MOST_WAKES_TO_LEND);
      lentToCandidate = false;
      candidate = woken;
      wakes = 0;
    }
    if (woken == null || lent || ended) {
      return;
    }
    BorrowedDescriptors borrowings = woken.borrowings;
    if (wakes++ == 0) {
      handlersRunBefore = borrowings.handlersRun();
    } else if (wakes >= wakesToLend) {
      wakes = 0;
      // A thread can wait in only one kind of selection, and keeps one whose descriptors it is
      // using.
      if (borrowings.suits(this) || borrowings.handlersRun() == handlersRunBefore) {
        lendTo(woken);
      }
    }
  }

  private void lendTo(Sleeper sleeper) {
    if (!sleeper.equals(borrower)) {
      leaveBorrower();
    }
    BorrowedDescriptors borrowings = sleeper.borrowings;
    borrower = sleeper;
    try {
      Selection selection = borrowings.admit(this);
      lender.add(this, borrowings);
      moveTo(selection);
    } catch (IOException | OutOfMemoryError _) {
      // The device's thread goes on serving the descriptor.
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
