package io.verbs4j.spi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The test's thread is the device's, and each sleeper has a thread of its own. */
class DescriptorLoanTest {
  private static final int WAKES_TO_LEND = 8;

  private static final class Watch implements Selection {
    final List<Runnable> ready = new ArrayList<>();
    boolean closed;
    boolean quiet;

    @Override
    public void await(long timeoutNanos) {
      long end = System.nanoTime() + timeoutNanos;
      while (quiet && end - System.nanoTime() > 0) {
        LockSupport.parkNanos(end - System.nanoTime());
      }
      if (!quiet) {
        List.copyOf(ready).forEach(Runnable::run);
      }
    }

    @Override
    public void wakeup() {}

    @Override
    public void close() {
      closed = true;
    }
  }

  private final class Descriptor extends DescriptorLoan {
    final Runnable onLoan = this::readyOnLoan;
    Watch watch;
    boolean away;
    boolean refuses;
    boolean failsOnReturn;

    Descriptor() {
      super(loans, () -> handled());
    }

    @Override
    protected Selection newSelection() {
      return new Watch();
    }

    @Override
    protected boolean fits(Selection selection) {
      return true;
    }

    @Override
    protected void moveTo(Selection selection) throws IOException {
      watch = (Watch) selection;
      if (refuses) {
        throw new IOException("on purpose");
      }
      watch.ready.add(onLoan);
      away = true;
    }

    @Override
    protected void moveHome() {
      watch.ready.remove(onLoan);
      away = false;
      if (failsOnReturn) {
        throw new OutOfMemoryError("on purpose");
      }
    }
  }

  private final AtomicInteger reviewsAsked = new AtomicInteger();
  private final DescriptorLender loans = new DescriptorLender(reviewsAsked::incrementAndGet);
  private final ExecutorService thread = Executors.newSingleThreadExecutor();
  private final Descriptor descriptor = new Descriptor();
  private Sleeper sleeper;
  private List<Sleeper> toWake;
  private Thread handler;

  @BeforeEach
  void start() throws Exception {
    sleeper = thread.submit(() -> Sleeper.after(null)).get();
    toWake = List.of(sleeper);
  }

  @AfterEach
  void stop() {
    thread.close();
  }

  @Test
  void aThreadThatIsWokenTimeAndAgainServesTheDescriptorItself() throws Exception {
    ring(descriptor, WAKES_TO_LEND - 1);
    assertThat(descriptor.away).isFalse();
    ring(descriptor, 1);
    sleep();

    assertThat(descriptor.away).isTrue();
    assertThat(handler).isEqualTo(thread.submit(Thread::currentThread).get());
  }

  @Test
  void oneSelectionHoldsAllOfAThreadsLoansAndClosesWithTheLast() {
    Descriptor second = new Descriptor();
    ring(descriptor, WAKES_TO_LEND);
    ring(second, WAKES_TO_LEND);
    assertThat(second.watch).isSameAs(descriptor.watch);

    descriptor.end();
    assertThat(second.watch.closed).isFalse();
    second.end();

    assertThat(second.watch.closed).isTrue();
    ring(second, 10 * WAKES_TO_LEND);
    assertThat(second.away).isFalse();
  }

  @Test
  void aReviewLeavesItWithOneWhoComesBackAndTakesItFromOneWhoDoesNot() throws Exception {
    ring(descriptor, WAKES_TO_LEND);
    for (int review = 0; review < 20; review++) {
      sleep();
      loans.review();
    }
    assertThat(descriptor.away).isTrue();

    loans.review();

    assertThat(descriptor.away).isFalse();
  }

  @Test
  void aSelectionThatStaysEmptyIsClosedAndALaterLoanGetsANewOne() {
    ring(descriptor, WAKES_TO_LEND);
    Watch first = descriptor.watch;
    descriptor.giveBack();
    loans.review();
    assertThat(first.closed).isFalse();

    while (reviewsAsked.getAndSet(0) > 0) {
      loans.review();
    }

    assertThat(first.closed).isTrue();
    ring(descriptor, WAKES_TO_LEND);
    assertThat(descriptor.away).isTrue();
    assertThat(descriptor.watch.closed).isFalse();
  }

  @Test
  void aThreadThatNothingWakesGivesItBack() throws Exception {
    ring(descriptor, WAKES_TO_LEND);
    // This takes the wake-up that came with the loan.
    thread.submit(() -> sleeper.sleep(1)).get();
    descriptor.watch.quiet = true;

    thread.submit(() -> sleeper.sleep(TimeUnit.SECONDS.toNanos(20))).get(10, TimeUnit.SECONDS);

    assertThat(descriptor.away).isFalse();
  }

  @Test
  void itGoesHomeAndStaysThereOnceItWakesAnotherThreadToo() throws Exception {
    ring(descriptor, WAKES_TO_LEND);
    try (ExecutorService other = Executors.newSingleThreadExecutor()) {
      toWake = List.of(sleeper, other.submit(() -> Sleeper.after(null)).get());
      sleep();
      assertThat(descriptor.away).isFalse();

      ring(descriptor, 10 * WAKES_TO_LEND);
    }

    assertThat(descriptor.away).isFalse();
  }

  @Test
  void aThreadThatTakesOverTheWaitingSendsItHome() {
    ring(descriptor, WAKES_TO_LEND);
    assertThat(descriptor.away).isTrue();

    Sleeper.after(sleeper);

    assertThat(descriptor.away).isFalse();
  }

  @Test
  void aVirtualThreadBorrowsNothing() throws Exception {
    try (ExecutorService virtual = Executors.newVirtualThreadPerTaskExecutor()) {
      toWake = List.of(virtual.submit(() -> Sleeper.after(null)).get());
    }

    ring(descriptor, 10 * WAKES_TO_LEND);

    assertThat(descriptor.watch).isNull();
  }

  @Test
  void aMoveThatFailsLeavesNoSelectionOpen() {
    descriptor.refuses = true;

    ring(descriptor, WAKES_TO_LEND);

    assertThat(descriptor.away).isFalse();
    assertThat(descriptor.watch.closed).isTrue();
  }

  @Test
  void aHandlerThatThrowsSendsItHomeAndTheNextLoanIsStillReviewed() throws Exception {
    ring(descriptor, WAKES_TO_LEND);
    descriptor.watch.ready.addFirst(() -> {
      throw new OutOfMemoryError("on purpose");
    });
    sleep();
    assertThat(descriptor.away).isFalse();

    ring(descriptor, WAKES_TO_LEND);
    assertThat(descriptor.away).isTrue();
    loans.review();
    loans.review();

    assertThat(descriptor.away).isFalse();
  }

  @Test
  void aThreadThatFailsEvenToGiveItBackIsNotTakenForAsleep() {
    ring(descriptor, WAKES_TO_LEND);
    descriptor.failsOnReturn = true;
    descriptor.watch.ready.addFirst(() -> {
      throw new OutOfMemoryError("on purpose");
    });

    assertThatThrownBy(this::sleep).hasCauseInstanceOf(OutOfMemoryError.class);

    assertThat(sleeper.borrowings.turns()).isPositive().isEven();
  }

  @Test
  void reviewsEndDuringALongSleepAndResumeAfterIt() throws Exception {
    ring(descriptor, WAKES_TO_LEND);
    AtomicInteger askedWhileAsleep = new AtomicInteger(-1);
    descriptor.watch.ready.addFirst(() -> {
      for (int review = 0; review < 20; review++) {
        reviewsAsked.set(0);
        loans.review();
      }
      askedWhileAsleep.set(reviewsAsked.get());
    });

    sleep();

    assertThat(askedWhileAsleep).hasValue(0);
    assertThat(reviewsAsked).hasValue(1);
  }

  private void handled() {
    handler = Thread.currentThread();
    toWake.forEach(Sleeper::wake);
  }

  private static void ring(Descriptor descriptor, int times) {
    for (int i = 0; i < times; i++) {
      descriptor.readyAtHome();
    }
  }

  /** Twice, since a wake-up that came while it was awake ends the first before it begins. */
  private void sleep() throws Exception {
    for (int i = 0; i < 2; i++) {
      thread.submit(() -> sleeper.sleep(1_000_000)).get();
    }
  }
}
