package io.verbs4j.spi;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The descriptors that one device's thread has lent. Nobody serves a descriptor while its borrower
 * is doing other work, so the device's thread reviews the loans, and takes them back from a
 * borrower that has stopped waiting.
 */
public final class DescriptorLender {
  /** How long to leave between reviews. */
  public static final long REVIEW_NANOS = 1 << 20;

  // A borrower that has slept through this many reviews is not reviewed again until it wakes.
  private static final int REVIEWS_OF_ONE_SLEEP = 10;

  // A borrower that has had no loan for this many reviews closes its selection.
  private static final int REVIEWS_TO_FORGET = 10;

  private static final class Account {
    final BorrowedDescriptors borrower;
    final Set<DescriptorLoan> held = new HashSet<>();
    long turnsSeen = -1;
    int reviewsAsleep;
    int reviewsEmpty;

    Account(BorrowedDescriptors borrower) {
      this.borrower = borrower;
    }
  }

  private final Runnable scheduleReview;
  private final List<Account> accounts = new ArrayList<>(0);
  private @Nullable Sleeper deviceThread;

  /**
   * The task must arrange a call of {@link #review} in {@link #REVIEW_NANOS}. It may be run under
   * any lock.
   */
  public DescriptorLender(Runnable scheduleReview) {
    this.scheduleReview = scheduleReview;
  }

  /**
   * On the device's thread: takes back neglected loans, and schedules the next review if one is
   * needed.
   */
  public void review() {
    boolean again = false;
    synchronized (DescriptorLoan.LOCK) {
      for (int i = accounts.size() - 1; i >= 0; i--) {
        again |= review(accounts.get(i));
      }
    }
    if (again) {
      reviewSoon();
    }
  }

  void reviewSoon() {
    scheduleReview.run();
  }

  /** The sleeper of the device's thread, which must be the caller. */
  Sleeper deviceThread() {
    if (deviceThread == null) {
      deviceThread = Sleeper.after(null);
    }
    return deviceThread;
  }

  void add(DescriptorLoan loan, BorrowedDescriptors borrower) {
    Account account = accountOf(borrower);
    if (account == null) {
      account = new Account(borrower);
      borrower.addLender(this);
      accounts.add(account);
    }
    account.held.add(loan);
    account.reviewsEmpty = 0;
    reviewSoon();
  }

  void remove(DescriptorLoan loan, BorrowedDescriptors borrower) {
    Account account = accountOf(borrower);
    if (account != null && account.held.remove(loan) && account.held.isEmpty()) {
      account.turnsSeen = -1;
      reviewSoon();
    }
  }

  /** Stops keeping a borrower's selection open for this lender's descriptors. */
  void forget(BorrowedDescriptors borrower) {
    accounts.remove(accountOf(borrower));
  }

  private boolean review(Account account) {
    if (account.held.isEmpty()) {
      if (++account.reviewsEmpty < REVIEWS_TO_FORGET) {
        return true;
      }
      account.borrower.dismissAllFrom(this);
      return false;
    }
    long turns = account.borrower.turns();
    account.reviewsAsleep = turns == account.turnsSeen ? account.reviewsAsleep + 1 : 0;
    account.turnsSeen = turns;
    if (account.reviewsAsleep > 0 && turns % 2 == 0) {
      List.copyOf(account.held).forEach(DescriptorLoan::reclaim);
      return false;
    }
    return account.reviewsAsleep < REVIEWS_OF_ONE_SLEEP
        || !account.borrower.leaveUnsupervised(turns);
  }

  private @Nullable Account accountOf(BorrowedDescriptors borrower) {
    for (int i = 0; i < accounts.size(); i++) {
      if (accounts.get(i).borrower.equals(borrower)) {
        return accounts.get(i);
      }
    }
    return null;
  }
}
