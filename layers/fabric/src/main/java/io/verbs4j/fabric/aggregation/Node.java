package io.verbs4j.fabric.aggregation;

import static io.verbs4j.fabric.CollectiveException.NONE;

import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.plan.Runner;
import io.verbs4j.fabric.reduce.Reducer;
import io.verbs4j.fabric.spi.Pipe;
import io.verbs4j.fabric.spi.Shape;
import io.verbs4j.fabric.spi.Tags;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One group at one aggregator: it reduces chunks on their way up and copies them on their way down.
 * A chunk goes from pipe to pipe, so the node needs no memory of its own for any size of vector. It
 * holds no socket, thread or clock.
 */
public final class Node {
  private enum Stage {
    ATTACHING,
    COUNTED,
    RUNNING
  }

  private static final class Child {
    final Pipe pipe;
    BitSet ranks = new BitSet();
    int lowestJobRank;
    boolean greeted;

    Child(Pipe pipe) {
      this.pipe = pipe;
    }
  }

  private final List<Child> children = new ArrayList<>();
  private final @Nullable Pipe parent;
  private final int size;
  private final Reducer reducer;
  private final TreeLimits own;
  private @Nullable TreeLimits limits;
  private Stage stage = Stage.ATTACHING;
  private long bytesReduced;
  private boolean inStep;

  /** A node for a group of this size. The root has no parent. Nodes may share a reducer. */
  public Node(@Nullable Pipe parent, int size, TreeLimits own, Reducer reducer) {
    this.parent = parent;
    this.size = size;
    this.own = own;
    this.reducer = reducer;
    limits = parent == null ? own : null;
  }

  /** Adds a rank or an aggregator below this one; false if it comes too late. */
  public boolean add(Pipe child) {
    return stage == Stage.ATTACHING && children.add(new Child(child));
  }

  /** Whether the set-up is over. */
  public boolean isRunning() {
    return stage == Stage.RUNNING;
  }

  /** Whether {@link #progress} has thrown, after which the node cannot go on. */
  public boolean wasCutShort() {
    return inStep;
  }

  /** Whether every child has closed its pipe in good order. */
  public boolean haveAllLeft() {
    for (int i = 0; i < children.size(); i++) {
      if (!children.get(i).pipe.hasLeft()) {
        return false;
      }
    }
    return true;
  }

  /** How many bytes have gone into this node's reductions. */
  public long bytesReduced() {
    return bytesReduced;
  }

  /**
   * Moves at most a window of chunks each way, so that groups take turns, and tells if any moved.
   */
  public boolean progress() throws CollectiveException {
    inStep = true;
    boolean moved = stage != Stage.RUNNING && setUp();
    for (int i = 0; i < Pipe.WINDOW && stage == Stage.RUNNING; i++) {
      boolean up = moveUp();
      boolean down = parent != null && moveDown(parent);
      if (!up && !down) {
        break;
      }
      moved = true;
    }
    checkPipes();
    inStep = false;
    return moved;
  }

  private boolean setUp() throws CollectiveException {
    boolean moved = false;
    if (limits == null && parent != null && parent.hasMessage()) {
      limits = own.and(Messages.takeReady(parent));
    }
    for (Child child : children) {
      if (limits != null && !child.greeted && child.pipe.canSend()) {
        Messages.sendReady(child.pipe, limits);
        child.greeted = true;
        moved = true;
      }
    }
    if (stage == Stage.ATTACHING && allHaveSent() && (parent == null || parent.canSend())) {
      takeCensus();
      moved = true;
    }
    if (stage == Stage.COUNTED && (parent == null || parent.hasMessage()) && allCanTake()) {
      if (parent != null) {
        Messages.takeSealed(parent);
      }
      children.forEach(child -> child.pipe.send(0, Messages.SEALED, 0, 0));
      stage = Stage.RUNNING;
      moved = true;
    }
    return moved;
  }

  private void takeCensus() throws CollectiveException {
    BitSet all = new BitSet();
    for (Child child : children) {
      child.ranks = Messages.readCensus(child.pipe);
      child.lowestJobRank = Math.clamp(child.pipe.count(), NONE, Integer.MAX_VALUE);
      child.pipe.release();
      if (child.ranks.isEmpty() || child.ranks.length() > size || child.ranks.intersects(all)) {
        throw Runner.broken(child.pipe, "ranks that are not its own");
      }
      all.or(child.ranks);
    }
    // A fixed order gives the same floating-point result whoever connected first.
    children.sort(Comparator.comparingInt(child -> child.ranks.nextSetBit(0)));
    stage = Stage.COUNTED;
    if (parent != null) {
      Messages.sendCensus(parent, all, children.getFirst().lowestJobRank);
    } else if (all.cardinality() != size) {
      throw new CollectiveException(
          Reason.REFUSED,
          "the aggregators are not one tree: a root has %s of the %s ranks"
              .formatted(all.cardinality(), size));
    }
  }

  private boolean moveUp() throws CollectiveException {
    if (!allHaveSent() || !(parent == null ? allCanTake() : parent.canSend())) {
      return false;
    }
    Pipe first = children.getFirst().pipe;
    long tag = first.tag();
    long shape = first.shape();
    long count = first.count();
    checkChunks(first);
    // The root builds the result in its first child's next message.
    Pipe next = parent == null ? first : parent;
    int length = gather(shape, next.sendMemory(), next.sendOffset());
    for (int i = 0; i < children.size(); i++) {
      children.get(i).pipe.release();
    }
    if (parent == null) {
      distribute(tag, shape, count, next.sendMemory(), next.sendOffset(), length);
    } else {
      parent.send(tag, shape, count, length);
    }
    return true;
  }

  private void checkChunks(Pipe first) throws CollectiveException {
    long shape = first.shape();
    checkShape(first);
    Collective collective = Shape.collective(shape);
    for (int i = 0; i < children.size(); i++) {
      Child child = children.get(i);
      Pipe pipe = child.pipe;
      if (!Tags.sameOperation(pipe.tag(), first.tag())) {
        throw Runner.broken(pipe, "a message of another operation");
      }
      if (pipe.shape() != shape || pipe.count() != first.count()) {
        throw Shape.mismatch(first.tag(), shape, first.count(), pipe);
      }
      boolean fits =
          collective.reduces()
              ? pipe.length() == first.length()
                  && pipe.length() % (Shape.width(shape) * Shape.elementBytes(shape)) == 0
              : pipe.length() == 0 || child.ranks.get(Shape.root(shape));
      if (!fits) {
        throw Runner.broken(pipe, "a chunk of the wrong length");
      }
    }
  }

  private void checkShape(Pipe pipe) throws CollectiveException {
    long shape = pipe.shape();
    if (!Shape.isValid(shape)
        || Shape.needsSoftware(shape)
        || !AggregationProvider.handles(Shape.collective(shape))) {
      throw Runner.broken(pipe, "an operation that a tree does not carry");
    }
  }

  /** Combines the children's chunks that are not empty, and returns the length. */
  private int gather(long shape, MemorySegment target, long at) {
    reducer.select(Shape.type(shape), Shape.reduction(shape));
    MemorySegment partial = MemorySegment.NULL;
    long partialAt = 0;
    int length = 0;
    int parts = 0;
    for (int i = 0; i < children.size(); i++) {
      Pipe pipe = children.get(i).pipe;
      if (pipe.length() > 0 && parts++ == 0) {
        partial = pipe.memory();
        partialAt = pipe.offset();
        length = pipe.length();
      } else if (pipe.length() > 0) {
        reducer.combine(partial, partialAt, pipe.memory(), pipe.offset(), target, at, length);
        partial = target;
        partialAt = at;
      }
    }
    if (parts == 1) {
      MemorySegment.copy(partial, partialAt, target, at, length);
    } else {
      bytesReduced += (long) parts * length;
    }
    return length;
  }

  private boolean moveDown(Pipe from) throws CollectiveException {
    if (!from.hasMessage() || !allCanTake()) {
      return false;
    }
    checkShape(from);
    distribute(from.tag(), from.shape(), from.count(), from.memory(), from.offset(), from.length());
    from.release();
    return true;
  }

  private void distribute(
      long tag, long shape, long count, MemorySegment data, long at, int length) {
    Collective collective = Shape.collective(shape);
    for (int i = children.size() - 1; i >= 0; i--) {
      Child child = children.get(i);
      boolean hasRoot = child.ranks.get(Shape.root(shape));
      boolean wanted =
          collective == Collective.BROADCAST
              ? !hasRoot || child.ranks.cardinality() > 1
              : hasRoot || collective != Collective.REDUCE;
      if (wanted && (i > 0 || parent != null)) {
        MemorySegment.copy(data, at, child.pipe.sendMemory(), child.pipe.sendOffset(), length);
      }
      child.pipe.send(tag, shape, count, wanted ? length : 0);
    }
  }

  private boolean allHaveSent() {
    for (int i = 0; i < children.size(); i++) {
      if (!children.get(i).pipe.hasMessage()) {
        return false;
      }
    }
    return !children.isEmpty();
  }

  private boolean allCanTake() {
    for (int i = 0; i < children.size(); i++) {
      if (!children.get(i).pipe.canSend()) {
        return false;
      }
    }
    return true;
  }

  private void checkPipes() throws CollectiveException {
    Child gone = null;
    Pipe waiting = null;
    for (int i = 0; i < children.size(); i++) {
      Child child = children.get(i);
      CollectiveException failure = child.pipe.failure();
      if (failure != null) {
        throw failure;
      }
      gone = child.pipe.hasLeft() ? child : gone;
      waiting = child.pipe.hasMessage() ? child.pipe : waiting;
    }
    if (parent != null) {
      CollectiveException failure = parent.failure();
      // A failure of a later operation must not overtake the results of an earlier one.
      if (failure != null && (failure.sequence() == NONE || !parent.hasMessage() || gone != null)) {
        throw failure;
      }
      if (parent.hasLeft()) {
        throw Runner.broken(parent, "a goodbye out of turn");
      }
    }
    if (gone != null && waiting != null) {
      int rank = stage == Stage.ATTACHING ? gone.pipe.jobRank() : gone.lowestJobRank;
      throw new CollectiveException(
          Reason.PEER_LEFT,
          (rank == NONE ? gone.pipe.toString() : "rank " + rank) + " has left the group",
          rank,
          stage == Stage.RUNNING ? Tags.sequence(waiting.tag()) : NONE);
    }
  }
}
