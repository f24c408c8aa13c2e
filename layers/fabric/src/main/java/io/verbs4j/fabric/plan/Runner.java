package io.verbs4j.fabric.plan;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.Operator;
import io.verbs4j.fabric.reduce.Reducer;
import io.verbs4j.fabric.spi.Operation;
import io.verbs4j.fabric.spi.Pipe;
import io.verbs4j.fabric.spi.Shape;
import io.verbs4j.fabric.spi.Tags;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Runs one operation at a time over pipes, and checks that every message belongs to it. */
public final class Runner {
  /** Writes a rank's plan for an operation. */
  public interface Planner {
    /** Fills an empty plan. Unless they are uneven, equal shapes and counts give equal plans. */
    void plan(Plan plan, Operation operation);

    /**
     * Checks the sum of the ranks' checksums, and may add to the plan. Returns false to be called
     * again.
     */
    default boolean review(Plan plan, Operation operation, long checksums, Pipes pipes)
        throws CollectiveException {
      return true;
    }
  }

  /** Finds the pipe to one of a plan's peers. */
  public interface Pipes {
    /** The pipe, or null while it is being connected. */
    @Nullable Pipe pipe(int peer);
  }

  private static final long NO_SHAPE = -1;

  private final Plan plan = new Plan();
  private final Reducer reducer = new Reducer();
  private final LentRange lent = new LentRange();
  private final Checksum checksum = new Checksum();
  private final Planner planner;
  private final Pipes pipes;
  private @Nullable Operation operation;
  private MemorySegment scratch = MemorySegment.NULL;
  private long tag;
  private long shape = NO_SHAPE;
  private long count;
  private int sends;
  private int receives;
  private boolean announced;
  private boolean mismatched;
  private long sentBytes;
  private long receivedBytes;

  /** A runner of one rank's plans. */
  public Runner(Planner planner, Pipes pipes) {
    this.planner = planner;
    this.pipes = pipes;
  }

  /**
   * Starts an operation. The last plan is reused if the shape and count are the same, and the
   * slices are even.
   */
  public void start(Operation next) {
    if (next.shape() != shape || next.count() != count || Shape.isUneven(shape)) {
      shape = next.shape();
      count = next.count();
      plan.clear(Shape.width(shape) * Shape.elementBytes(shape));
      planner.plan(plan, next);
      prepare(0, 0);
      checksum.set(plan.checksum());
      if (Shape.collective(shape).reduces() && !Shape.hasFunction(shape)) {
        reducer.select(Shape.type(shape), Shape.reduction(shape));
      }
    }
    Operator.Function function = next.function();
    if (function != null) {
      reducer.select(function);
    }
    operation = next;
    tag = next.tag();
    sends = 0;
    receives = 0;
    sentBytes = 0;
    receivedBytes = 0;
  }

  /** Moves all that the pipes allow, completes the operation at its end, and tells if any moved. */
  public boolean progress() throws CollectiveException {
    Operation running = operation;
    if (running == null) {
      return false;
    }
    boolean moved = false;
    while (sends < plan.sendCount() || receives < plan.receiveCount()) {
      boolean sent = sends < plan.sendCount() && sendChunk(running);
      boolean received = receives < plan.receiveCount() && receiveChunk(running);
      if (!sent && !received) {
        return moved;
      }
      moved = true;
    }
    if (!lent.isReturned()) {
      return moved;
    }
    operation = null;
    running.complete();
    return true;
  }

  /**
   * The failure to report. After the checksums have disagreed it is always a mismatch, since the
   * rank that found the pair may have gone before it told all the others.
   */
  public CollectiveException explain(CollectiveException failure) {
    return mismatched && failure.reason() != CollectiveException.Reason.MISMATCH
        ? Shape.mismatch(tag, "count", "the slices of " + Shape.collective(shape) + " do not match")
        : failure;
  }

  /** The peer that an unfinished operation is waiting for. */
  public int awaitedPeer() {
    if (receives < plan.receiveCount()) {
      Transfer next = plan.receiveAt(receives);
      if (next.peer >= 0
          && mayMove(next, receivedBytes + chunk(next, receivedBytes), sends, sentBytes)) {
        return next.peer;
      }
    }
    return plan.sendAt(Math.min(sends, plan.sendCount() - 1)).peer;
  }

  /**
   * Connects the plan's pipes and sizes the scratch memory. Connecting cannot wait for first use:
   * only one of two peers dials, and the other may need the pipe first.
   */
  private void prepare(int firstSend, int firstReceive) {
    for (int i = firstSend; i < plan.sendCount(); i++) {
      pipes.pipe(plan.sendAt(i).peer);
    }
    for (int i = firstReceive; i < plan.receiveCount(); i++) {
      if (plan.receiveAt(i).peer >= 0) {
        pipes.pipe(plan.receiveAt(i).peer);
      }
    }
    if (plan.scratchBytes() > scratch.byteSize()) {
      scratch = Arena.ofAuto().allocate(plan.scratchBytes(), Long.BYTES);
    }
  }

  private boolean review(Operation running, Transfer next) throws CollectiveException {
    int plannedSends = plan.sendCount();
    int plannedReceives = plan.receiveCount();
    if (sends < next.after) {
      return false;
    }
    mismatched = !planner.review(plan, running, checksum.sum(), pipes);
    if (mismatched) {
      return false;
    }
    prepare(plannedSends, plannedReceives);
    receives++;
    return true;
  }

  private boolean sendChunk(Operation running) throws CollectiveException {
    Transfer next = plan.sendAt(sends);
    int chunk = chunk(next, sentBytes);
    if (!mayMove(next, sentBytes + chunk, receives, receivedBytes)) {
      return false;
    }
    Pipe pipe = pipes.pipe(next.peer);
    if (pipe == null) {
      return false;
    }
    int length = next.buffer == Buffer.EMPTY ? 0 : chunk;
    MemorySegment source = length == 0 ? MemorySegment.NULL : memory(running, next.buffer);
    long at = length == 0 ? 0 : next.offset + sentBytes;
    if (next.buffer == Buffer.CHECKSUM && length > Long.BYTES) {
      checksum.load(next, running.input());
    }
    if (!announced && next.length > Pipe.CHUNK_BYTES) {
      announced = pipe.announce(source, next.length);
    }
    while (!pipe.trySend(tag, shape, countOf(next), source, at, length)) {
      if (!pipe.poll()) {
        return keepWaiting(pipe);
      }
    }
    if (pipe.isLending()) {
      lent.add(pipe, source, at, length);
    }
    sentBytes += chunk;
    if (sentBytes == next.length) {
      sends++;
      sentBytes = 0;
      announced = false;
    }
    return true;
  }

  private boolean receiveChunk(Operation running) throws CollectiveException {
    Transfer next = plan.receiveAt(receives);
    if (next.peer == Transfer.REVIEW) {
      return review(running, next);
    }
    int chunk = chunk(next, receivedBytes);
    Pipe pipe = next.peer == Transfer.LOCAL ? null : pipes.pipe(next.peer);
    if (pipe != null
        && next.length > Pipe.CHUNK_BYTES
        && pipe.hasMessage()
        && pipe.offeredBytes() > 0) {
      return answer(running, next, pipe);
    }
    MemorySegment target = memory(running, next.buffer);
    long at = next.offset + receivedBytes;
    if (!mayMove(next, receivedBytes + chunk, sends, sentBytes) || lent.cover(target, at, chunk)) {
      return false;
    }
    if (next.peer == Transfer.LOCAL) {
      MemorySegment source = memory(running, Objects.requireNonNull(next.source));
      MemorySegment.copy(source, next.sourceOffset + receivedBytes, target, at, chunk);
    } else if (pipe == null || !(pipe.hasMessage() || (pipe.poll() && pipe.hasMessage()))) {
      return keepWaiting(pipe);
    } else if (pipe.offeredBytes() > 0) {
      return answer(running, next, pipe);
    } else {
      take(running, next, pipe, next.buffer == Buffer.EMPTY ? 0 : chunk);
    }
    receivedBytes += chunk;
    if (receivedBytes == next.length) {
      receives++;
      receivedBytes = 0;
    }
    return true;
  }

  /**
   * Answers a peer's offer. The whole transfer is written in place if nothing here still needs the
   * bytes that it would overwrite.
   */
  private boolean answer(Operation running, Transfer next, Pipe pipe) throws CollectiveException {
    checkOperation(next, pipe);
    MemorySegment target = memory(running, next.buffer);
    // The offer may be longer than this receive: a chain's ranks receive in segments what its first
    // rank sends whole.
    boolean whole =
        pipe.offeredBytes() == next.length && receivedBytes == 0 && next.buffer != Buffer.EMPTY;
    boolean inPlace = whole && next.source == null && target.isNative();
    for (int i = sends; inPlace && i < next.after + (next.trails ? 1 : 0); i++) {
      Transfer send = plan.sendAt(i);
      long distance =
          memory(running, send.buffer).address() + send.offset - target.address() - next.offset;
      inPlace = distance >= next.length || -distance >= send.length;
    }
    if (inPlace && lent.cover(target, next.offset, next.length)) {
      return false;
    }
    pipe.answer(inPlace ? target : MemorySegment.NULL, next.offset);
    return true;
  }

  private void checkOperation(Transfer next, Pipe pipe) throws CollectiveException {
    if (!Tags.sameOperation(pipe.tag(), tag)) {
      throw broken(pipe, "a message of another operation");
    }
    if (pipe.shape() != shape || pipe.count() != countOf(next)) {
      throw Shape.mismatch(tag, shape, count, pipe);
    }
  }

  private void take(Operation running, Transfer next, Pipe pipe, int length)
      throws CollectiveException {
    checkOperation(next, pipe);
    if (next.buffer == Buffer.CHECKSUM) {
      checksum.take(next, pipe, running.output());
    } else if (pipe.length() != length) {
      throw broken(pipe, pipe.length() + " bytes where " + length + " were due");
    } else if (length > 0 && !pipe.isPlaced()) {
      MemorySegment target = memory(running, next.buffer);
      long at = next.offset + receivedBytes;
      if (next.source == null) {
        MemorySegment.copy(pipe.memory(), pipe.offset(), target, at, length);
      } else {
        combine(next, memory(running, next.source), pipe, target, length);
      }
    }
    pipe.release();
  }

  private void combine(
      Transfer next, MemorySegment own, Pipe pipe, MemorySegment target, int length) {
    long ownAt = next.sourceOffset + receivedBytes;
    long at = next.offset + receivedBytes;
    if (next.peerIsLeft) {
      reducer.combine(pipe.memory(), pipe.offset(), own, ownAt, target, at, length);
    } else {
      reducer.combine(own, ownAt, pipe.memory(), pipe.offset(), target, at, length);
    }
  }

  /**
   * The count for a message's header. In an uneven operation it is the bytes of the transfer, or 0
   * if the transfer is one message, whose length gives them.
   */
  private long countOf(Transfer transfer) {
    if (!Shape.isUneven(shape)) {
      return count;
    }
    return transfer.length > plan.chunkBytes() ? transfer.length : 0;
  }

  private boolean keepWaiting(@Nullable Pipe pipe) throws CollectiveException {
    if (pipe != null && pipe.hasLeft()) {
      throw pipe.missed(tag);
    }
    return false;
  }

  private MemorySegment memory(Operation running, Buffer buffer) {
    return buffer == Buffer.INPUT
        ? running.input()
        : buffer == Buffer.OUTPUT
            ? running.output()
            : buffer == Buffer.CHECKSUM ? checksum.memory : scratch;
  }

  private int chunk(Transfer transfer, long done) {
    return (int) Math.min(plan.chunkBytes(), transfer.length - done);
  }

  private static boolean mayMove(Transfer transfer, long end, int othersEnded, long otherBytes) {
    return othersEnded > transfer.after
        || (othersEnded == transfer.after && (!transfer.trails || (end > 0 && otherBytes >= end)));
  }

  /** The failure for a peer that sent what the protocol does not allow. */
  public static CollectiveException broken(Pipe pipe, String what) {
    return new CollectiveException(
        CollectiveException.Reason.PROTOCOL_ERROR,
        pipe + " sent " + what,
        pipe.jobRank(),
        CollectiveException.NONE);
  }
}
