package io.verbs4j.fabric.plan;

import static io.verbs4j.fabric.plan.Buffer.INPUT;
import static io.verbs4j.fabric.plan.Buffer.OUTPUT;

/** Reductions that combine only neighbouring runs of ranks, the lower on the left. */
final class InOrder {
  private final int rank;
  private final int size;

  InOrder(int rank, int size) {
    this.rank = rank;
    this.size = size;
  }

  /**
   * Reduces along a binomial tree, which leaves the result at rank 0. Other ranks may use their
   * result buffer for partial results.
   */
  void reduce(Plan plan, Buffer result, long bytes) {
    Buffer partial = INPUT;
    for (int bit = 1; (rank & bit) == 0 && rank + bit < size; bit <<= 1) {
      plan.combine(rank + bit, partial, 0, result, 0, bytes);
      partial = result;
    }
    if (rank > 0) {
      plan.send(rank - Integer.lowestOneBit(rank), partial, 0, bytes);
    }
    plan.fence();
  }

  /** An exclusive scan is an inclusive one of the inputs, each moved up by a rank. */
  void scan(Plan plan, long bytes, boolean exclusive, boolean chained) {
    int first = exclusive ? 1 : 0;
    if (exclusive && rank + 1 < size) {
      plan.send(rank + 1, INPUT, 0, bytes);
    }
    if (exclusive && rank > 0) {
      plan.receive(rank - 1, OUTPUT, 0, bytes);
    }
    if (rank < first) {
      return;
    }
    Buffer own = exclusive ? OUTPUT : INPUT;
    if (chained) {
      plan.fence();
      chain(plan, own, first, bytes);
    } else {
      doubling(plan, own, first, bytes);
    }
    if (rank == 0) {
      plan.copyApart(INPUT, 0, OUTPUT, 0, bytes);
    }
  }

  private void chain(Plan plan, Buffer own, int first, long bytes) {
    if (rank > first) {
      plan.combineAfter(rank - 1, own, 0, OUTPUT, 0, bytes);
    }
    if (rank + 1 < size) {
      plan.send(rank + 1, rank > first ? OUTPUT : own, 0, bytes);
    }
  }

  /** After the step at a distance, a rank has combined twice that many inputs. */
  private void doubling(Plan plan, Buffer own, int first, long bytes) {
    Buffer partial = own;
    for (int distance = 1; distance < size - first; distance <<= 1) {
      if (rank + distance < size) {
        plan.send(rank + distance, partial, 0, bytes);
      }
      if (rank - distance >= first) {
        plan.combineAfter(rank - distance, partial, 0, OUTPUT, 0, bytes);
        partial = OUTPUT;
      }
    }
  }
}
