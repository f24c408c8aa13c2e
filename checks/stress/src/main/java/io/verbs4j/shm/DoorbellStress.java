package io.verbs4j.shm;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/** A side that falls asleep just as its peer publishes: it sees the record, or it is rung. */
@JCStressTest
@State
@Outcome(id = "false, false", expect = FORBIDDEN, desc = "A lost wake-up.")
@Outcome(expect = ACCEPTABLE, desc = "Seen, rung or both.")
public class DoorbellStress {
  private static final int LINE = 64;

  private final RingStress.SmallRing ring = new RingStress.SmallRing();
  private final MemorySegment sides = Arena.ofAuto().allocate(2 * LINE, Long.BYTES);
  private final Doorbell sender = new Doorbell(sides.address(), sides.address() + LINE);
  private final Doorbell sleeper = new Doorbell(sides.address() + LINE, sides.address());

  @Actor
  public void publish(ZZ_Result result) {
    ring.put(1, 1);
    result.r1 = sender.check() || sender.recheck();
  }

  @Actor
  public void fallAsleep(ZZ_Result result) {
    sleeper.sleep();
    result.r2 = ring.take() == 1;
  }
}
