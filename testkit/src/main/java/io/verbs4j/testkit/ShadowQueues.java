package io.verbs4j.testkit;

import io.verbs4j.AsyncEvent;
import io.verbs4j.Limit;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.CompletionDriver;
import io.verbs4j.spi.DriverCounter;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueueLock;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.SharedQueueDriver;
import io.verbs4j.spi.WorkQueue;
import java.util.ArrayDeque;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * What the real driver sees of a queue pair. Its send queue is a second one, into which requests
 * are copied only when they are to run. Guarded by the queue lock.
 */
final class ShadowQueues implements QueuePairContext {
  private static final int MOST_LATE_BYTES = 64;

  /**
   * The first bytes of a write, which a strict device places only after the write has completed.
   */
  @SuppressWarnings("ArrayRecordComponent") // never compared
  record LatePiece(byte[] bytes, long address, int key) {}

  final QueuePairContext core;
  Runnable onEmptied = () -> {};
  Runnable onFailed = () -> {};
  Runnable onMissingReceive = () -> {};
  private final InjectingDomain domain;
  private final WorkQueue running;
  private final int lateBytes;

  // For each running request, whether one of core's requests finishes with it. False for a late
  // piece.
  private final ArrayDeque<Boolean> known = new ArrayDeque<>();

  ShadowQueues(QueuePairContext core, InjectingDomain domain) {
    this.core = core;
    this.domain = domain;
    boolean placesLate = domain.isStrict() && core.type() == QueuePairType.RELIABLE_CONNECTED;
    lateBytes =
        placesLate ? (int) Math.min(MOST_LATE_BYTES, domain.realLimit(Limit.INLINE_BYTES)) : 0;
    WorkQueue shape = core.sends();
    running =
        WorkQueue.forSends(
            shape.depth(), shape.maxBuffers(), Math.max(lateBytes, shape.maxInline()));
  }

  boolean hasRoom() {
    return running.size() < running.depth();
  }

  boolean isIdle() {
    return running.isEmpty();
  }

  void clear() {
    running.clear();
    known.clear();
  }

  /**
   * Copies one of core's requests to the driver's queue. Returns the piece held back to be placed
   * late, or null.
   */
  @Nullable LatePiece add(long sequence) {
    WorkQueue posted = core.sends();
    int from = posted.at(sequence);
    LatePiece late = lateStartOf(posted, sequence);
    int skipped = late == null ? 0 : late.bytes.length;
    int length = posted.length(from) - skipped;
    int buffers = length == 0 ? 0 : posted.bufferCount(from);
    int to = running.at(running.posted());
    running.setHeader(
        to, posted.id(from), posted.opcode(from), posted.flags(from), buffers, length);
    for (int i = 0; i < buffers; i++) {
      running.setBuffer(
          to,
          i,
          posted.bufferAddress(from, i) + skipped,
          posted.bufferKey(from, i),
          posted.bufferLength(from, i) - skipped);
    }
    if ((posted.flags(from) & WorkQueue.INLINE) != 0) {
      System.arraycopy(
          posted.inlineData(),
          posted.inlineOffset(sequence) + skipped,
          running.inlineData(),
          running.inlineOffset(running.posted()),
          length);
    }
    running.setRemote(
        to, posted.remoteAddress(from) + skipped, posted.remoteKey(from), posted.immediate(from));
    running.setOperands(to, posted.firstOperand(from), posted.secondOperand(from));
    running.publish();
    known.add(true);
    return late;
  }

  void add(LatePiece piece) {
    int to = running.at(running.posted());
    running.setHeader(
        to, 0, Opcodes.WRITE, WorkQueue.INLINE | PostFlags.UNSIGNALLED, 0, piece.bytes.length);
    System.arraycopy(
        piece.bytes,
        0,
        running.inlineData(),
        running.inlineOffset(running.posted()),
        piece.bytes.length);
    running.setRemote(to, piece.address, piece.key, 0);
    running.publish();
    known.add(false);
  }

  private @Nullable LatePiece lateStartOf(WorkQueue posted, long sequence) {
    int at = posted.at(sequence);
    int length = Math.min(lateBytes, posted.length(at));
    // The source of a fenced write may be the sink of a read that has yet to fill it.
    if (length == 0
        || posted.opcode(at) != Opcodes.WRITE
        || posted.bufferCount(at) > 1
        || (posted.flags(at) & PostFlags.FENCE) != 0) {
      return null;
    }
    int inline = posted.inlineOffset(sequence);
    byte[] bytes =
        posted.bufferCount(at) == 0
            ? Arrays.copyOfRange(posted.inlineData(), inline, inline + length)
            : domain.copyOf(posted.bufferKey(at, 0), posted.bufferAddress(at, 0), length);
    return bytes == null
        ? null
        : new LatePiece(bytes, posted.remoteAddress(at), posted.remoteKey(at));
  }

  private boolean finishOldest() {
    running.finishOldest();
    if (running.isEmpty()) {
      onEmptied.run();
    }
    return known.remove();
  }

  @Override
  public boolean addSpareSends(int count) {
    return false;
  }

  @Override
  public void completeSend() {
    if (finishOldest()) {
      core.completeSend();
    }
  }

  @Override
  public void completeSends(int count, boolean mayStop) {
    for (int i = 0; i < count; i++) {
      completeSend();
    }
  }

  @Override
  public void completeReceives(int count) {
    core.completeReceives(count);
  }

  @Override
  public void wantReceiveDoorbell(boolean wanted) {
    // Ignored: the wrapper must hear of every receive, whatever the real driver wants.
  }

  @Override
  public void failSend(int statusCode, int vendorError) {
    if (finishOldest()) {
      core.failSend(statusCode, vendorError);
    } else {
      lock().defer(() -> core.raise(AsyncEvent.Type.QUEUE_PAIR_FATAL.code()));
    }
  }

  @Override
  public void fail(RdmaException cause) {
    clear();
    onFailed.run();
    core.fail(cause);
  }

  @Override
  public void failSends(RdmaException cause) {
    clear();
    onFailed.run();
    core.failSends(cause);
  }

  @Override
  public void count(DriverCounter counter) {
    core.count(counter);
    if (counter == DriverCounter.RNR_WAITS) {
      onMissingReceive.run();
    }
  }

  @Override
  public WorkQueue sends() {
    return running;
  }

  @Override
  public CompletionDriver sendCompletions() {
    return ((InjectingCompletions) core.sendCompletions()).real;
  }

  @Override
  public CompletionDriver receiveCompletions() {
    return ((InjectingCompletions) core.receiveCompletions()).real;
  }

  @Override
  public @Nullable SharedQueueDriver sharedQueue() {
    return core.sharedQueue() instanceof InjectingDomain.SharedQueue shared ? shared.real() : null;
  }

  @Override
  public QueuePairType type() {
    return core.type();
  }

  @Override
  public QueueLock lock() {
    return core.lock();
  }

  @Override
  public QueuePairState state() {
    return core.state();
  }

  @Override
  public WorkQueue receives() {
    return core.receives();
  }

  @Override
  public void completeReceive(int opcode, int length, int flags, int immediate) {
    core.completeReceive(opcode, length, flags, immediate);
  }

  @Override
  public void failReceive(int statusCode, int vendorError) {
    core.failReceive(statusCode, vendorError);
  }

  @Override
  public void raise(int eventCode) {
    core.raise(eventCode);
  }
}
