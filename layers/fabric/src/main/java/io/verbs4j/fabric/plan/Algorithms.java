package io.verbs4j.fabric.plan;

import static io.verbs4j.fabric.plan.Buffer.INPUT;
import static io.verbs4j.fabric.plan.Buffer.OUTPUT;
import static io.verbs4j.fabric.plan.Buffer.SCRATCH;

import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.spi.Operation;
import io.verbs4j.fabric.spi.Pipe;
import io.verbs4j.fabric.spi.Shape;

/**
 * Chooses the software algorithm from the operation and the group's size alone, so that all ranks
 * choose alike and the order of a floating-point reduction is the same on every run.
 */
public final class Algorithms implements Runner.Planner {
  /** For messages below this size, the number of steps costs more than the bytes moved. */
  private static final long SMALL_BYTES = 8 << 10;

  /** Bruck's all-to-all moves each slice up to log n times, so it pays only for tiny ones. */
  private static final long TINY_BYTES = 512;

  private final int rank;
  private final int size;
  private final Counts counts;
  private final Butterfly butterfly;
  private final Ring ring;
  private final Bruck bruck;
  private final BinomialTree tree;
  private final Direct direct;
  private final InOrder inOrder;

  /** The algorithms as one rank of a group runs them. */
  public Algorithms(int rank, int size) {
    this.rank = rank;
    this.size = size;
    counts = new Counts(rank, size);
    butterfly = new Butterfly(rank, size);
    ring = new Ring(rank, size);
    bruck = new Bruck(rank, size);
    tree = new BinomialTree(rank, size);
    direct = new Direct(rank, size);
    inOrder = new InOrder(rank, size);
  }

  @Override
  public void plan(Plan plan, Operation operation) {
    long shape = operation.shape();
    Collective collective = Shape.collective(shape);
    long slice = operation.count() * Shape.elementBytes(shape);
    counts.set(operation);
    if (size == 1) {
      planAlone(plan, collective);
    } else if (Shape.isUneven(shape)) {
      butterfly.checksum(plan, counts.checksum(operation));
      planUneven(plan, operation);
    } else if (slice == 0) {
      butterfly.agree(plan);
    } else if (collective.reduces()) {
      planReduction(plan, shape, slice);
    } else if (collective == Collective.BROADCAST && !chainPays(slice)) {
      butterfly.broadcast(plan, Shape.root(shape), INPUT, slice);
    } else {
      butterfly.agree(plan);
      planMove(plan, collective, Shape.root(shape), slice);
    }
  }

  @Override
  public boolean review(Plan plan, Operation operation, long checksums, Runner.Pipes pipes)
      throws CollectiveException {
    if (!Counts.agree(checksums)) {
      counts.findMismatch(operation, pipes);
      return false;
    }
    Collective collective = Shape.collective(operation.shape());
    if (collective.hasRoot()) {
      int root = Shape.root(operation.shape());
      plan.fence();
      if (Counts.rootIsSliced(checksums) || operation.count() == 0) {
        planDirect(plan, collective, root);
      } else {
        planMove(plan, collective, root, counts.inputs().bytes(rank));
      }
    }
    return true;
  }

  private void planAlone(Plan plan, Collective collective) {
    if (collective != Collective.EXCLUSIVE_SCAN && collective.outputSlices(1, true) > 0) {
      plan.copyApart(
          INPUT,
          counts.inputs().start(0),
          OUTPUT,
          counts.outputs().start(0),
          counts.inputs().bytes(0));
    }
  }

  /**
   * Plans the data of an uneven operation. A gather or a scatter is planned only in {@link
   * #review}, since only its root knows the slices.
   */
  private void planUneven(Plan plan, Operation operation) {
    switch (Shape.collective(operation.shape())) {
      case ALL_TO_ALL -> {
        // With no fence, the data is sent straight after the checksum. It is received only after
        // the review.
        boolean inPlace = operation.input().asOverlappingSlice(operation.output()).isPresent();
        direct.allToAll(plan, counts.inputs(), counts.outputs(), inPlace, butterfly);
      }
      case ALLGATHER -> {
        plan.fence();
        bruck.allgather(plan, counts.outputs());
      }
      case REDUCE_SCATTER -> {
        plan.fence();
        reduceScatter(plan, operation.shape(), true);
      }
      default -> {}
    }
  }

  private void planMove(Plan plan, Collective collective, int root, long slice) {
    boolean small = collective == Collective.ALL_TO_ALL ? slice <= TINY_BYTES : slice < SMALL_BYTES;
    if (collective == Collective.BROADCAST) {
      ring.broadcast(plan, root, INPUT, slice);
    } else if (collective == Collective.ALLGATHER && !small) {
      ring.allgather(plan, slice);
    } else if (!small) {
      planDirect(plan, collective, root);
    } else {
      switch (collective) {
        case ALLGATHER -> bruck.allgather(plan, slice);
        case GATHER -> tree.gather(plan, root, slice);
        case SCATTER -> tree.scatter(plan, root, slice);
        default -> bruck.allToAll(plan, slice);
      }
    }
  }

  private void planDirect(Plan plan, Collective collective, int root) {
    switch (collective) {
      case GATHER -> direct.gather(plan, root, counts.outputs());
      case SCATTER -> direct.scatter(plan, root, INPUT, counts.inputs());
      default -> direct.allToAll(plan, counts.inputs(), counts.outputs(), true, null);
    }
  }

  private void planReduction(Plan plan, long shape, long bytes) {
    Collective collective = Shape.collective(shape);
    int root = Shape.root(shape);
    int operand = Shape.width(shape) * Shape.elementBytes(shape);
    if (collective == Collective.REDUCE_SCATTER) {
      reduceScatter(plan, shape, false);
    } else if (collective == Collective.SCAN || collective == Collective.EXCLUSIVE_SCAN) {
      butterfly.agree(plan);
      inOrder.scan(plan, bytes, collective == Collective.EXCLUSIVE_SCAN, chainPays(bytes));
    } else if (Shape.isOrdered(shape)) {
      butterfly.agree(plan);
      reduceInOrder(plan, collective, root, bytes);
    } else if (collective == Collective.ALLREDUCE && bytes / size >= SMALL_BYTES) {
      butterfly.agree(plan);
      ring.allreduce(plan, bytes / operand, operand);
    } else if (collective == Collective.REDUCE && chainPays(bytes)) {
      butterfly.agree(plan);
      ring.reduce(plan, root, bytes);
    } else {
      allreduce(plan, !collective.hasRoot() || rank == root ? OUTPUT : SCRATCH, bytes, operand);
    }
  }

  private void reduceInOrder(Plan plan, Collective collective, int root, long bytes) {
    inOrder.reduce(plan, !collective.hasRoot() || rank == root ? OUTPUT : SCRATCH, bytes);
    if (collective == Collective.REDUCE) {
      if (root != 0 && rank == 0) {
        plan.send(root, SCRATCH, 0, bytes);
      } else if (root != 0 && rank == root) {
        plan.receive(0, OUTPUT, 0, bytes);
      }
    } else if (chainPays(bytes)) {
      ring.broadcast(plan, 0, OUTPUT, bytes);
    } else {
      butterfly.broadcast(plan, 0, OUTPUT, bytes);
    }
  }

  private void reduceScatter(Plan plan, long shape, boolean agreed) {
    Layout slices = counts.inputs();
    long bytes = slices.start(size - 1) + slices.bytes(size - 1);
    if (!Shape.isOrdered(shape) && bytes / size < SMALL_BYTES) {
      allreduce(plan, SCRATCH, bytes, Shape.width(shape) * Shape.elementBytes(shape));
      plan.fence();
      plan.copyApart(SCRATCH, slices.start(rank), OUTPUT, 0, slices.bytes(rank));
      return;
    }
    if (!agreed) {
      butterfly.agree(plan);
    }
    if (Shape.isOrdered(shape)) {
      inOrder.reduce(plan, SCRATCH, bytes);
      direct.scatter(plan, 0, SCRATCH, slices);
    } else {
      ring.reduceScatter(plan, slices);
    }
  }

  private void allreduce(Plan plan, Buffer result, long bytes, int operand) {
    if (bytes <= SMALL_BYTES) {
      butterfly.allreduce(plan, INPUT, result, bytes);
    } else {
      butterfly.allreduceByHalves(plan, result, bytes / operand, operand);
    }
  }

  /**
   * Whether a chain is faster than a tree: a chain takes n - 1 hops to fill, and a tree sends every
   * chunk log n times.
   */
  private boolean chainPays(long bytes) {
    long chunks = bytes / Pipe.CHUNK_BYTES;
    int levels = Integer.SIZE - Integer.numberOfLeadingZeros(size - 1);
    return chunks > 0 && size - 2 + chunks <= levels * chunks;
  }
}
