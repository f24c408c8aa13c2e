package io.verbs4j.fabric.plan;

import static io.verbs4j.fabric.plan.Buffer.INPUT;
import static io.verbs4j.fabric.plan.Buffer.OUTPUT;
import static io.verbs4j.fabric.plan.Buffer.SCRATCH;

/** Bruck's algorithms, which take log n steps for any n by doubling the distance in each. */
final class Bruck {
  private final int rank;
  private final int size;

  Bruck(int rank, int size) {
    this.rank = rank;
    this.size = size;
  }

  void allgather(Plan plan, long slice) {
    plan.copy(INPUT, 0, OUTPUT, rank * slice, slice);
    for (int distance = 1; distance < size; distance <<= 1) {
      int slices = Math.min(distance, size - distance);
      int to = at(-distance);
      int from = at(distance);
      // A run of slices that wraps round the end of the output goes in two parts.
      int sent = Math.min(slices, size - rank);
      int received = Math.min(slices, size - from);
      plan.fence();
      plan.send(to, OUTPUT, rank * slice, sent * slice);
      plan.receive(from, OUTPUT, from * slice, received * slice);
      if (sent < slices) {
        plan.send(to, OUTPUT, 0, (slices - sent) * slice);
      }
      if (received < slices) {
        plan.receive(from, OUTPUT, 0, (slices - received) * slice);
      }
    }
  }

  /**
   * Allgather of uneven slices: the same steps, with a transfer for each slice, since slices may
   * lie anywhere.
   */
  void allgather(Plan plan, Layout slices) {
    plan.copyApart(INPUT, 0, OUTPUT, slices.start(rank), slices.bytes(rank));
    for (int distance = 1; distance < size; distance <<= 1) {
      plan.fence();
      for (int i = 0; i < Math.min(distance, size - distance); i++) {
        int out = at(i);
        int in = at(distance + i);
        plan.sendApart(at(-distance), OUTPUT, slices.start(out), slices.bytes(out));
        plan.receiveApart(at(distance), OUTPUT, slices.start(in), slices.bytes(in));
      }
    }
  }

  /** Scratch slice i has i ranks to travel, and moves in the steps that are the bits of i. */
  void allToAll(Plan plan, long slice) {
    long parcel = size * slice;
    plan.copy(INPUT, rank * slice, SCRATCH, 0, (size - rank) * slice);
    plan.copy(INPUT, 0, SCRATCH, (size - rank) * slice, rank * slice);
    for (int distance = 1; distance < size; distance <<= 1) {
      long bytes = repack(plan, distance, slice, true);
      plan.fence();
      plan.send(at(distance), SCRATCH, parcel, bytes);
      plan.receive(at(-distance), SCRATCH, parcel, bytes);
      plan.fence();
      repack(plan, distance, slice, false);
    }
    for (int i = 0; i < size; i++) {
      plan.copy(SCRATCH, i * slice, OUTPUT, at(-i) * slice, slice);
    }
  }

  private long repack(Plan plan, int distance, long slice, boolean intoParcel) {
    long packed = 0;
    for (int first = distance; first < size; first += 2 * distance) {
      long home = first * slice;
      long away = size * slice + packed;
      long run = Math.min(distance, size - first) * slice;
      plan.copy(SCRATCH, intoParcel ? home : away, SCRATCH, intoParcel ? away : home, run);
      packed += run;
    }
    return packed;
  }

  private int at(int distance) {
    return Math.floorMod(rank + distance, size);
  }
}
