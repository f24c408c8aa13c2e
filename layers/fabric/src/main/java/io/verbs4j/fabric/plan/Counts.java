package io.verbs4j.fabric.plan;

import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.spi.Operation;
import io.verbs4j.fabric.spi.Pipe;
import io.verbs4j.fabric.spi.Shape;
import io.verbs4j.fabric.spi.Tags;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;

/**
 * How much one rank sends to each other rank in an uneven operation, and expects from it.
 *
 * <p>Comparing the counts pair by pair would connect all pairs. So each rank computes a
 * <em>checksum</em>: it adds a hash of each count that it sends, and subtracts that of each count
 * that it expects. The sum over all ranks is zero if all agree, and otherwise by a chance of
 * 2<sup>-63</sup>. The lowest bit tells the other ranks whether a root's slices are uneven.
 */
final class Counts {
  private final Layout inputs = new Layout();
  private final Layout outputs = new Layout();
  private final int rank;
  private final int size;
  private final BitSet told = new BitSet();
  private Collective collective = Collective.BARRIER;
  private int root;

  Counts(int rank, int size) {
    this.rank = rank;
    this.size = size;
  }

  void set(Operation operation) {
    long shape = operation.shape();
    collective = Shape.collective(shape);
    root = Shape.root(shape);
    inputs.of(operation.inputSlices(), operation.count(), Shape.elementBytes(shape));
    outputs.of(operation.outputSlices(), operation.count(), Shape.elementBytes(shape));
  }

  Layout inputs() {
    return inputs;
  }

  Layout outputs() {
    return outputs;
  }

  long checksum(Operation operation) {
    long checksum = 0;
    for (int peer = 0; peer < size; peer++) {
      if (dealsWith(peer)) {
        checksum += hash(rank, peer, given(peer)) - hash(peer, rank, expected(peer));
      }
    }
    boolean sliced = operation.inputSlices() != null || operation.outputSlices() != null;
    return checksum << 1 | (sliced && collective.hasRoot() ? 1 : 0);
  }

  static boolean agree(long sum) {
    return sum >> 1 == 0;
  }

  static boolean rootIsSliced(long sum) {
    return (sum & 1) != 0;
  }

  /**
   * Finds the pair that disagrees, once the checksums have shown that one does. The first message
   * on each pipe tells its sender's count, whether or not it has data. A rank that finds nothing
   * wrong waits to be told by one that does.
   */
  void findMismatch(Operation operation, Runner.Pipes pipes) throws CollectiveException {
    long tag = operation.tag();
    long shape = operation.shape();
    for (int peer = 0; peer < size; peer++) {
      Pipe pipe = dealsWith(peer) ? pipes.pipe(peer) : null;
      if (pipe == null) {
        continue;
      }
      if (!told.get(peer)) {
        told.set(peer, pipe.trySend(tag, shape, given(peer), MemorySegment.NULL, 0, 0));
      }
      if (!pipe.hasMessage()) {
        continue;
      }
      long theirs = pipe.count() == 0 ? pipe.length() : pipe.count();
      if (theirs != expected(peer)) {
        int width = Shape.elementBytes(shape);
        throw Shape.mismatch(
            tag,
            "count",
            "in %s, rank %s of the group has %s elements for rank %s, which expects %s"
                .formatted(
                    collective, peer, theirs / width, Tags.rank(tag), expected(peer) / width));
      }
    }
  }

  private boolean dealsWith(int peer) {
    return peer != rank && (!collective.hasRoot() || rank == root || peer == root);
  }

  private long given(int peer) {
    return switch (collective) {
      case GATHER -> peer == root ? inputs.bytes(rank) : 0;
      case SCATTER -> rank == root ? inputs.bytes(peer) : 0;
      default -> inputs.bytes(peer);
    };
  }

  private long expected(int peer) {
    return switch (collective) {
      case GATHER -> rank == root ? outputs.bytes(peer) : 0;
      case SCATTER -> peer == root ? outputs.bytes(rank) : 0;
      default -> outputs.bytes(peer);
    };
  }

  private static long hash(int from, int to, long bytes) {
    return SplitMix.mix(SplitMix.mix((long) from << 32 | to) + bytes);
  }
}
