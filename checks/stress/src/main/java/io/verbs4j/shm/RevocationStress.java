package io.verbs4j.shm;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJJ_Result;

/**
 * A direct write against the revocation of its key. The results are whether the write counted, the
 * word when the revocation returned, and the word in the end.
 */
@JCStressTest
@State
@Outcome(id = "0, 0, 0", expect = ACCEPTABLE, desc = "The write was refused.")
@Outcome(id = "1, 1, 1", expect = ACCEPTABLE, desc = "The revocation waited for the write.")
@Outcome(expect = FORBIDDEN, desc = "Memory changed after its key was revoked.")
public class RevocationStress {
  private static final int SLOT = 0;
  private static final long GENERATION = 5;
  private static final long PATIENCE_NANOS = 30_000_000_000L;

  // The two sides use different words, so one area serves as both.
  private final MemorySegment side =
      Arena.ofAuto().allocate(Layout.GENERATIONS + Long.BYTES, Long.BYTES);
  private final AccessGate gate = new AccessGate(side.address(), side.address());
  private long word;

  public RevocationStress() {
    gate.open(SLOT, GENERATION);
  }

  @Actor
  public void write(JJJ_Result result) {
    if (gate.enter(SLOT, GENERATION, 0)) {
      word = 1;
      result.r1 = gate.leave() ? 1 : -1;
    }
  }

  @Actor
  public void revoke(JJJ_Result result) {
    gate.shut(SLOT);
    long abandoned = gate.awaitClear(SLOT, System.nanoTime() + PATIENCE_NANOS);
    result.r2 = abandoned == AccessGate.CLEAR ? word : -1;
  }

  @Arbiter
  public void look(JJJ_Result result) {
    result.r3 = word;
  }
}
