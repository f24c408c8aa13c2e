package io.verbs4j.stress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.verbs4j.linux.ProcessFence;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueueLock;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.I_Result;

/** Two threads that each hold a queue lock for long enough to win its bias, and so take it away. */
@JCStressTest
@State
@Outcome(id = "6000", expect = ACCEPTABLE, desc = "Every increment counted.")
@Outcome(expect = FORBIDDEN, desc = "Two threads were inside at once.")
public class BiasedLockStress {
  private static final int TURNS = 3000;

  private final QueueLock lock = new QueueLock(ProcessFence.INSTANCE, true);
  private int count;

  @Actor
  public void one() {
    increment();
  }

  @Actor
  public void other() {
    increment();
  }

  @Arbiter
  public void look(I_Result result) {
    result.r1 = count;
  }

  private void increment() {
    for (int turn = 0; turn < TURNS; turn++) {
      HeldLock held = lock.acquire();
      try {
        count++;
      } finally {
        held.release();
      }
    }
  }
}
