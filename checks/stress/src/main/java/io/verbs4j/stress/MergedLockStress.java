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

/** One thread merges a biased lock into another while its owner keeps taking it. */
@JCStressTest
@State
@Outcome(id = "6000", expect = ACCEPTABLE, desc = "Every increment counted.")
@Outcome(expect = FORBIDDEN, desc = "The two locks were held at once after the merge.")
public class MergedLockStress {
  private static final int TURNS = 3000;

  private final QueueLock retired = new QueueLock(ProcessFence.INSTANCE, false);
  private final QueueLock kept = new QueueLock(ProcessFence.INSTANCE, false);
  private int count;

  @Actor
  public void owner() {
    increment(retired);
  }

  @Actor
  public void merger() {
    kept.merge(retired);
    increment(kept);
  }

  @Arbiter
  public void look(I_Result result) {
    result.r1 = count;
  }

  private void increment(QueueLock lock) {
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
