package io.verbs4j.fabric.plan;

import static io.verbs4j.fabric.plan.Buffer.CHECKSUM;
import static io.verbs4j.fabric.plan.Buffer.EMPTY;
import static io.verbs4j.fabric.plan.Buffer.INPUT;
import static io.verbs4j.fabric.plan.Buffer.OUTPUT;

/**
 * Recursive doubling: in step k a rank exchanges with the rank that differs from it in bit k. Only
 * the <em>core</em> ranks, those below the largest power of two, do so. Each <em>extra</em> rank
 * talks only to one core rank, its partner.
 *
 * <p>Every operation starts with this pattern, with or without data. So ranks that disagree still
 * talk to each other and find out, and none gets through it before all have entered and agreed.
 */
final class Butterfly {
  private static final int NOBODY = -1;

  private final int rank;
  private final int coreRanks;
  private final boolean isExtra;
  private final int partner;

  Butterfly(int rank, int size) {
    this.rank = rank;
    coreRanks = Integer.highestOneBit(size);
    isExtra = rank >= coreRanks;
    partner = isExtra ? rank - coreRanks : rank + coreRanks < size ? rank + coreRanks : NOBODY;
  }

  void agree(Plan plan) {
    broadcast(plan, 0, INPUT, 0);
    plan.fence();
  }

  /** Plans the sum of the ranks' checksums, and its review. */
  void checksum(Plan plan, long own) {
    allreduce(plan, CHECKSUM, CHECKSUM, Long.BYTES);
    plan.review(own);
  }

  /**
   * Whether a slice between this rank and a peer is piggybacked on the checksums that they swap.
   */
  boolean carries(int peer, long bytes) {
    return bytes <= Checksum.MOST_PIGGYBACKED
        && (rank | peer) < coreRanks
        && Integer.bitCount(rank ^ peer) == 1;
  }

  /** A binomial tree within the pattern: a message is empty unless its receiver lacks the data. */
  void broadcast(Plan plan, int root, Buffer source, long bytes) {
    Buffer data = rank == root ? source : OUTPUT;
    if (partner != NOBODY) {
      plan.send(partner, data, 0, isExtra && rank == root ? bytes : 0);
      plan.receive(partner, data, 0, !isExtra && partner == root ? bytes : 0);
    }
    if (isExtra) {
      plan.receive(partner, data, 0, rank == root ? 0 : bytes);
      return;
    }
    int distance = rank ^ (root & (coreRanks - 1));
    for (int bit = 1; bit < coreRanks; bit <<= 1) {
      plan.send(rank ^ bit, data, 0, distance < bit ? bytes : 0);
      plan.receive(rank ^ bit, data, 0, (distance ^ bit) < bit ? bytes : 0);
    }
    if (partner != NOBODY) {
      plan.send(partner, data, 0, partner == root ? 0 : bytes);
    }
  }

  /** Exchanges whole vectors: log n steps. Partners combine in one order, to get the same bits. */
  void allreduce(Plan plan, Buffer own, Buffer result, long bytes) {
    if (enter(plan, own, result, bytes)) {
      Buffer partial = partner == NOBODY ? own : result;
      for (int bit = 1; bit < coreRanks; bit <<= 1) {
        plan.send(rank ^ bit, partial, 0, bytes);
        if ((rank & bit) == 0) {
          plan.combine(rank ^ bit, partial, 0, result, 0, bytes);
        } else {
          plan.combineAfter(rank ^ bit, partial, 0, result, 0, bytes);
        }
        partial = result;
      }
      leave(plan, result, bytes);
    }
  }

  /** Rabenseifner's halving and doubling: 2 log n steps that move twice the vector. */
  void allreduceByHalves(Plan plan, Buffer result, long count, int width) {
    if (enter(plan, INPUT, result, count * width)) {
      halve(plan, partner == NOBODY ? INPUT : result, result, 1, 0, count * width, width);
      leave(plan, result, count * width);
    }
  }

  private void halve(
      Plan plan, Buffer partial, Buffer result, int bit, long offset, long bytes, int width) {
    if (bit == coreRanks) {
      return;
    }
    long lowBytes = bytes / width / 2 * width;
    boolean keepsLow = (rank & bit) == 0;
    long kept = keepsLow ? offset : offset + lowBytes;
    long given = keepsLow ? offset + lowBytes : offset;
    long keptBytes = keepsLow ? lowBytes : bytes - lowBytes;
    plan.fence();
    plan.send(rank ^ bit, partial, given, bytes - keptBytes);
    plan.combine(rank ^ bit, partial, kept, result, kept, keptBytes);
    halve(plan, result, result, bit << 1, kept, keptBytes, width);
    plan.fence();
    plan.send(rank ^ bit, result, kept, keptBytes);
    plan.receive(rank ^ bit, result, given, bytes - keptBytes);
    plan.fence();
  }

  /**
   * Folds an extra rank's vector into its partner's, and tells whether this rank is a core rank,
   * with more to do.
   */
  private boolean enter(Plan plan, Buffer own, Buffer result, long bytes) {
    if (isExtra) {
      plan.send(partner, own, 0, bytes);
      plan.receive(partner, EMPTY, 0, 0);
      plan.receive(partner, result, 0, bytes);
    } else if (partner != NOBODY) {
      // Send an empty message first: the partner may be running another algorithm, and must see the
      // mismatch.
      plan.send(partner, EMPTY, 0, 0);
      plan.combine(partner, own, 0, result, 0, bytes);
    }
    return !isExtra;
  }

  private void leave(Plan plan, Buffer result, long bytes) {
    if (partner != NOBODY) {
      plan.send(partner, result, 0, bytes);
    }
  }
}
