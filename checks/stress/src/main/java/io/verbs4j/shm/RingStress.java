package io.verbs4j.shm;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJ_Result;

/** A ring's writer against its reader. */
public final class RingStress {
  private static final int RING_BYTES = 128;
  private static final long NOTHING = -1;

  private RingStress() {}

  /** A ring of four slots, with the reader's position behind it. */
  static final class SmallRing {
    final MemorySegment memory = Arena.ofAuto().allocate(RING_BYTES + Long.BYTES, Long.BYTES);
    final RingWriter writer =
        new RingWriter(memory.address(), RING_BYTES, memory.address() + RING_BYTES);
    final RingReader reader =
        new RingReader(memory.address(), RING_BYTES, memory.address() + RING_BYTES);

    /** Writes a record whose every word is the value. */
    boolean put(long value, int words) {
      long body = writer.claim(words * Long.BYTES);
      if (body == RingWriter.FULL) {
        return false;
      }
      for (long word = 0; word < words; word++) {
        Words.set(body + word * Long.BYTES, value);
      }
      writer.publish(Records.header(Records.SHORT_SEND, false, words * Long.BYTES, 0));
      return true;
    }

    /** The last word of the next record. */
    long take() {
      long header = reader.peek();
      if (header == RingReader.EMPTY) {
        return NOTHING;
      }
      long value = Words.get(reader.body() + Records.bodyBytes(header) - Long.BYTES);
      reader.advance(header);
      reader.release();
      return value;
    }
  }

  /** Records arrive whole and in order. */
  @JCStressTest
  @State
  @Outcome(
      id = {"-1, -1", "-1, 7", "7, -1", "7, 8"},
      expect = ACCEPTABLE,
      desc = "A prefix of what was sent.")
  @Outcome(expect = FORBIDDEN, desc = "A header was seen before its data.")
  public static class Publication {
    private final SmallRing ring = new SmallRing();

    @Actor
    public void write() {
      ring.put(7, 1);
      ring.put(8, 7);
    }

    @Actor
    public void read(JJ_Result result) {
      result.r1 = ring.take();
      result.r2 = ring.take();
    }
  }

  /** The same for whole records, of which the second takes the way for a single slot. */
  @JCStressTest
  @State
  @Outcome(
      id = {"-1, -1", "-1, 7", "7, -1", "7, 8"},
      expect = ACCEPTABLE,
      desc = "A prefix of what was sent.")
  @Outcome(expect = FORBIDDEN, desc = "A header was seen before its data.")
  public static class WholeRecords {
    private static final long HEADER = Records.header(Records.SHORT_SEND, false, Long.BYTES, 0);

    private final SmallRing ring = new SmallRing();
    private final MemorySegment data = Arena.ofAuto().allocateFrom(ValueLayout.JAVA_LONG, 7, 8);

    @Actor
    public void write() {
      ring.writer.write(HEADER, data.address(), Long.BYTES);
      ring.writer.write(HEADER, data.address() + Long.BYTES, Long.BYTES);
    }

    @Actor
    public void read(JJ_Result result) {
      result.r1 = ring.take();
      result.r2 = ring.take();
    }
  }

  /** A slot is not written again before it has been read. */
  @JCStressTest
  @State
  @Outcome(
      id = {"1, 0", "1, 1", "1, 2"},
      expect = ACCEPTABLE,
      desc = "The first record, whatever the writer found room for.")
  @Outcome(expect = FORBIDDEN, desc = "The writer overran the reader.")
  public static class Reuse {
    private final SmallRing ring = new SmallRing();

    public Reuse() {
      for (int value = 1; value <= 3; value++) {
        ring.put(value, 1);
      }
    }

    @Actor
    public void write(JJ_Result result) {
      result.r2 = (ring.put(4, 1) ? 1L : 0L) + (ring.put(5, 1) ? 1 : 0);
    }

    @Actor
    public void read(JJ_Result result) {
      result.r1 = ring.take();
      ring.take();
    }
  }

  /** Data of the last lap is never taken for a header. */
  @JCStressTest
  @State
  @Outcome(
      id = {"-1, -1", "-1, 9", "9, -1"},
      expect = ACCEPTABLE,
      desc = "The one new record, at most.")
  @Outcome(expect = FORBIDDEN, desc = "Old data passed for a record.")
  public static class StaleData {
    private final SmallRing ring = new SmallRing();

    public StaleData() {
      long nextLapsHeader =
          Records.header(Records.SHORT_SEND, false, Long.BYTES, 0)
              | Records.lap(RING_BYTES, RING_BYTES);
      for (int record = 0; record < 2; record++) {
        ring.put(nextLapsHeader, 7);
        ring.take();
      }
    }

    @Actor
    public void write() {
      ring.put(9, 1);
    }

    @Actor
    public void read(JJ_Result result) {
      result.r1 = ring.take();
      result.r2 = ring.take();
    }
  }
}
