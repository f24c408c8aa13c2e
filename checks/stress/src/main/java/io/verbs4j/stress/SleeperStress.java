package io.verbs4j.stress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.verbs4j.spi.Sleeper;
import org.jspecify.annotations.Nullable;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.I_Result;

/** A thread goes to sleep as a waiter does, while another brings the news and wakes it. */
@JCStressTest
@State
@Outcome(id = "1", expect = ACCEPTABLE, desc = "It saw the news without sleeping to the end.")
@Outcome(expect = FORBIDDEN, desc = "The wake-up was lost.")
public class SleeperStress {
  private static final long LONGEST_NANOS = 10_000_000_000L;

  private volatile @Nullable Sleeper asleep;
  private volatile boolean news;

  @Actor
  public void waiter(I_Result result) {
    Sleeper sleeper = Sleeper.after(null);
    long start = System.nanoTime();
    asleep = sleeper;
    while (!news) {
      sleeper.sleep(LONGEST_NANOS);
    }
    result.r1 = System.nanoTime() - start < LONGEST_NANOS ? 1 : 0;
  }

  @Actor
  public void waker() {
    news = true;
    Sleeper sleeper = asleep;
    if (sleeper != null) {
      sleeper.wake();
    }
  }
}
