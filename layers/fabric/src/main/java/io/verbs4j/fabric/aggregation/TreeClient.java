package io.verbs4j.fabric.aggregation;

import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.plan.Buffer;
import io.verbs4j.fabric.plan.Plan;
import io.verbs4j.fabric.plan.Runner;
import io.verbs4j.fabric.spi.Operation;
import io.verbs4j.fabric.spi.Pipe;
import io.verbs4j.fabric.spi.Shape;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** A rank's end of the protocol with its aggregator. It holds no socket, thread or clock. */
public final class TreeClient implements Runner.Planner {
  private final Pipe pipe;
  private final int rank;
  private final int jobRank;
  private boolean counted;

  /** Creates the client of a rank that has this pipe to its aggregator. */
  public TreeClient(Pipe pipe, int rank, int jobRank) {
    this.pipe = pipe;
    this.rank = rank;
    this.jobRank = jobRank;
  }

  /** The tree's limits, once the aggregator has a path to the root; until then null. */
  public @Nullable TreeLimits pollReady() throws CollectiveException {
    return hasAnswer() ? Messages.takeReady(pipe) : null;
  }

  /**
   * Sends this rank's census, and tells whether the root has counted every rank. Call once every
   * rank's tree is ready.
   */
  public boolean pollSealed() throws CollectiveException {
    if (!counted && pipe.canSend()) {
      BitSet self = new BitSet();
      self.set(rank);
      Messages.sendCensus(pipe, self, jobRank);
      counted = true;
    }
    boolean answered = hasAnswer();
    if (answered) {
      Messages.takeSealed(pipe);
    }
    return answered;
  }

  /** A runner of operations through the tree. */
  public Runner runner() {
    return new Runner(this, _ -> pipe);
  }

  @Override
  public void plan(Plan plan, Operation operation) {
    long shape = operation.shape();
    Collective collective = Shape.collective(shape);
    boolean atRoot = Shape.root(shape) == rank;
    long bytes = operation.count() * Shape.elementBytes(shape);
    plan.send(0, collective.inputSlices(1, atRoot) > 0 ? Buffer.INPUT : Buffer.EMPTY, 0, bytes);
    plan.receive(
        0, collective.outputSlices(1, atRoot) > 0 ? Buffer.OUTPUT : Buffer.EMPTY, 0, bytes);
  }

  @Override
  public String toString() {
    return pipe.toString();
  }

  private boolean hasAnswer() throws CollectiveException {
    CollectiveException failure = pipe.failure();
    if (failure != null) {
      throw failure;
    }
    if (pipe.hasLeft()) {
      throw Runner.broken(pipe, "a goodbye out of turn");
    }
    return pipe.hasMessage();
  }
}
