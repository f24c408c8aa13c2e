package io.verbs4j.fabric.plan;

import static io.verbs4j.fabric.plan.Buffer.INPUT;
import static io.verbs4j.fabric.plan.Buffer.OUTPUT;
import static io.verbs4j.fabric.plan.Buffer.SCRATCH;

import io.verbs4j.fabric.spi.Pipe;

/** Pipelines between neighbours, which move the fewest bytes that each operation allows. */
final class Ring {
  private final int rank;
  private final int size;
  private final int next;
  private final int previous;

  Ring(int rank, int size) {
    this.rank = rank;
    this.size = size;
    next = (rank + 1) % size;
    previous = behind(1);
  }

  void allreduce(Plan plan, long count, int width) {
    for (int step = 1; step < size; step++) {
      int out = behind(step);
      int in = behind(step + 1);
      long at = start(in, count, width);
      plan.send(
          next, step == 1 ? INPUT : OUTPUT, start(out, count, width), bytes(out, count, width));
      plan.combine(previous, INPUT, at, OUTPUT, at, bytes(in, count, width));
    }
    circulate(plan, count, width);
  }

  void reduceScatter(Plan plan, Layout slices) {
    for (int step = 1; step < size; step++) {
      int in = behind(step + 1);
      long from = step == 1 ? slices.start(previous) : 0;
      plan.send(next, step == 1 ? INPUT : SCRATCH, from, slices.bytes(behind(step)));
      Buffer target = step == size - 1 ? OUTPUT : SCRATCH;
      plan.combine(previous, INPUT, slices.start(in), target, 0, slices.bytes(in));
    }
  }

  void allgather(Plan plan, long slice) {
    plan.copy(INPUT, 0, OUTPUT, rank * slice, slice);
    circulate(plan, slice * size, 1);
  }

  void broadcast(Plan plan, int root, Buffer source, long bytes) {
    if (rank != root) {
      plan.receive(previous, OUTPUT, 0, bytes);
    }
    if (next != root) {
      plan.send(next, rank == root ? source : OUTPUT, 0, bytes);
    }
  }

  void reduce(Plan plan, int root, long bytes) {
    if (previous == root) {
      plan.send(next, INPUT, 0, bytes);
    } else if (rank == root) {
      plan.combine(previous, INPUT, 0, OUTPUT, 0, bytes);
    } else {
      // A chain reuses this much scratch memory, whatever the vector's size.
      long segment = (long) Pipe.WINDOW * plan.chunkBytes();
      for (long at = 0; at < bytes; at += segment) {
        long length = Math.min(segment, bytes - at);
        plan.combine(previous, INPUT, at, SCRATCH, 0, length);
        plan.send(next, SCRATCH, 0, length);
      }
    }
  }

  /** Passes each rank's own block of the output all the way round. */
  private void circulate(Plan plan, long count, int width) {
    for (int step = 0; step < size - 1; step++) {
      int out = behind(step);
      int in = behind(step + 1);
      plan.send(next, OUTPUT, start(out, count, width), bytes(out, count, width));
      plan.receive(previous, OUTPUT, start(in, count, width), bytes(in, count, width));
    }
  }

  private int behind(int distance) {
    return Math.floorMod(rank - distance, size);
  }

  private long start(int block, long count, int width) {
    return (count / size * block + Math.min(block, count % size)) * width;
  }

  private long bytes(int block, long count, int width) {
    return start(block + 1, count, width) - start(block, count, width);
  }
}
