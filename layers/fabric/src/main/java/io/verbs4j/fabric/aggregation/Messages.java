package io.verbs4j.fabric.aggregation;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.plan.Runner;
import io.verbs4j.fabric.spi.Pipe;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.BitSet;

/**
 * The messages that set a tree up for a group. They have negative shapes.
 *
 * <pre>
 *          way   tag            count                    body
 * READY    down  limits.types   limits.mostBytes                        the path to the root is up
 * CENSUS   up    0              the lowest's job rank    bit per rank   these ranks are below
 * SEALED   down  0              0                                       the root has each rank once
 * </pre>
 *
 * Ranks send their census only when all have had READY, so no child can still be on its way. After
 * SEALED, each chunk of an operation is one message up from every child and one down to it. A
 * message is empty where its sender has, or its receiver needs, no data.
 */
final class Messages {
  static final long READY = -1;
  static final long CENSUS = -2;
  static final long SEALED = -3;

  /** The most ranks that a census can list. */
  static final int MOST_RANKS = Pipe.CHUNK_BYTES * Byte.SIZE;

  private Messages() {}

  static void sendReady(Pipe pipe, TreeLimits limits) {
    pipe.send(limits.types(), READY, limits.mostBytes(), 0);
  }

  static TreeLimits takeReady(Pipe pipe) throws CollectiveException {
    expect(pipe, READY);
    TreeLimits limits = new TreeLimits(pipe.tag(), pipe.count());
    pipe.release();
    return limits;
  }

  static void sendCensus(Pipe pipe, BitSet ranks, long lowestJobRank) {
    byte[] bits = ranks.toByteArray();
    MemorySegment.copy(
        bits, 0, pipe.sendMemory(), ValueLayout.JAVA_BYTE, pipe.sendOffset(), bits.length);
    pipe.send(0, CENSUS, lowestJobRank, bits.length);
  }

  static BitSet readCensus(Pipe pipe) throws CollectiveException {
    expect(pipe, CENSUS);
    return BitSet.valueOf(
        pipe.memory().asSlice(pipe.offset(), pipe.length()).toArray(ValueLayout.JAVA_BYTE));
  }

  static void takeSealed(Pipe pipe) throws CollectiveException {
    expect(pipe, SEALED);
    pipe.release();
  }

  private static void expect(Pipe pipe, long shape) throws CollectiveException {
    if (pipe.shape() != shape) {
      throw Runner.broken(pipe, "a message out of turn");
    }
  }
}
