package io.verbs4j.spi;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The descriptors that one device's thread has lent. Nobody serves those while their borrower is
 * doing something else, so that thread reviews them, and takes them back from one who stays away.
 */
public final class Loans {
  /** How long to leave between reviews. */
  public static final long REVIEW_NANOS = 1 << 20;

  // After this many, a borrower that has slept throughout is left alone until it wakes.
  private static final int REVIEWS_OF_ONE_SLEEP = 10;

  // A borrower that has had nothing for this many gives up its selection's descriptors.
  private static final int REVIEWS_TO_FORGET = 10;

  private static final class Account {
    final Borrowings borrower;
    final Set<Loan> held = new HashSet<>();
    long turnsSeen = -1;
    int reviewsAsleep;
    int reviewsEmpty;

    Account(Borrowings borrower) {
      this.borrower = borrower;
    }
  }

  private final Runnable scheduleReview;
  private final List<Account> accounts = new ArrayList<>(0);
  private @Nullable Sleeper deviceThread;

  /** The task has {@link #review} called in {@link #REVIEW_NANOS}. It runs under any lock. */
  public Loans(Runnable scheduleReview) {
    this.scheduleReview = scheduleReview;
  }

  /** On the device's thread. It schedules the next review, if one is needed. */
  public void review() {
    boolean again = false;
    synchronized (Loan.LOCK) {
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

  /** On the device's thread. */
  Sleeper deviceThread() {
    if (deviceThread == null) {
      deviceThread = Sleeper.after(null);
    }
    return deviceThread;
  }

  void add(Loan loan, Borrowings borrower) {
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

  void remove(Loan loan, Borrowings borrower) {
    Account account = accountOf(borrower);
    if (account != null && account.held.remove(loan) && account.held.isEmpty()) {
      account.turnsSeen = -1;
      reviewSoon();
    }
  }

  /** The borrower's selection is kept for none of these loans any more. */
  void forget(Borrowings borrower) {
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
      List.copyOf(account.held).forEach(Loan::reclaim);
      return false;
    }
    return account.reviewsAsleep < REVIEWS_OF_ONE_SLEEP
        || !account.borrower.leaveUnsupervised(turns);
  }

  private @Nullable Account accountOf(Borrowings borrower) {
    for (int i = 0; i < accounts.size(); i++) {
      if (accounts.get(i).borrower.equals(borrower)) {
        return accounts.get(i);
      }
    }
    return null;
  }
}
