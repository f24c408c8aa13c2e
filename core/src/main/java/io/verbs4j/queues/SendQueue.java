package io.verbs4j.queues;

import io.verbs4j.PostFlags;
import io.verbs4j.QueuePairState;
import io.verbs4j.monitoring.QueuePairCounts;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.spi.QueuePairDriver.Start;
import io.verbs4j.spi.Registration;
import io.verbs4j.spi.WorkQueue;
import io.verbs4j.support.MemoryFaults;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Objects;

/** A queue pair's sends, writes, reads, atomics and binds. */
public final class SendQueue extends RequestQueue {

  public final SendRules rules;

  @SuppressWarnings("NullAway.Init") // The driver is made once its queues exist.
  QueuePairDriver driver;

  /**
   * How many of the oldest unsignalled sends may be counted as finished before the driver has
   * learnt that they are.
   */
  private int spare;

  SendQueue(WorkQueues owner, WorkQueue requests, Completions completions, SendRules rules) {
    super(owner, requests, completions, false);
    this.rules = rules;
  }

  public int maxInline() {
    return requests.maxInline();
  }

  public boolean postSend(long id, int flags, Registration memory, long offset, int length) {
    rules.check(Opcodes.SEND, flags, length, false);
    HeldLock held = lock.acquire();
    try {
      memory.check(domain, offset, length, 0);
      if (runsAndHasRoom() && driver.startSend(flags, memory, offset, length)) {
        requests.append(id, Opcodes.SEND, flags, 0, length);
        return true;
      }
      return store(id, Opcodes.SEND, flags, memory, offset, length, 0, 0);
    } finally {
      held.release();
    }
  }

  /** Posts a write or a read. */
  public boolean postTransfer(
      long id, int opcode, Registration memory, long offset, int length, long address, int key) {
    rules.check(opcode, 0, length, false);
    HeldLock held = lock.acquire();
    try {
      memory.check(domain, offset, length, SendRules.localRights(opcode));
      Start start =
          runsAndHasRoom()
              ? driver.startTransfer(opcode, memory, offset, length, address, key)
              : Start.DECLINED;
      if (start == Start.DECLINED) {
        return store(id, opcode, 0, memory, offset, length, address, key);
      }
      requests.append(id, opcode, 0, 0, length);
      if (start == Start.FINISHED) {
        completeOldest();
      }
      return true;
    } finally {
      held.release();
    }
  }

  /** See {@link io.verbs4j.QueuePair#tryCopyTo}. */
  public boolean copyTo(MemorySegment source, long offset, int length, long address, int key) {
    Objects.checkFromIndexSize(offset, length, source.byteSize());
    HeldLock held = lock.acquire();
    try {
      boolean copied = runningDepth > 0 && driver.copyTo(source, offset, length, address, key);
      bytes += copied ? length : 0;
      return copied;
    } finally {
      held.release();
    }
  }

  /** Posts an atomic or a datagram, with the operands that {@link Opcodes} describes. */
  public boolean postWithOperands(
      long id,
      int opcode,
      Registration memory,
      long offset,
      int length,
      long remoteAddress,
      int remoteKey,
      long first,
      long second) {
    rules.check(opcode, 0, length, opcode == Opcodes.SEND);
    memory.check(domain, offset, length, SendRules.localRights(opcode));
    HeldLock held = lock.acquire();
    try {
      if (!admits(1)) {
        return false;
      }
      int at = requests.append(id, opcode, 0, length == 0 ? 0 : 1, length);
      requests.setBuffer(at, 0, memory.address() + offset, memory.localKey(), length);
      requests.setRemote(at, remoteAddress, remoteKey, 0);
      requests.setOperands(at, first, second);
      ring();
      return true;
    } finally {
      held.release();
    }
  }

  public boolean postInline(long id, int flags, byte[] data, int offset, int length) {
    checkInlineSend(flags, offset, length, data.length);
    HeldLock held = lock.acquire();
    try {
      if (startInline(id, flags, data, offset, length)) {
        return true;
      }
      if (!admits(1)) {
        return false;
      }
      System.arraycopy(data, offset, requests.inlineData(), nextInlineOffset(), length);
      storeInline(id, flags, length);
      return true;
    } finally {
      held.release();
    }
  }

  public boolean postInline(long id, int flags, MemorySegment data, long offset, int length) {
    checkInlineSend(flags, offset, length, data.byteSize());
    HeldLock held = lock.acquire();
    try {
      if (!admits(1)) {
        return false;
      }
      MemorySegment.copy(
          data, ValueLayout.JAVA_BYTE, offset, requests.inlineData(), nextInlineOffset(), length);
      postCopied(id, flags, length, data.isMapped());
      return true;
    } finally {
      held.release();
    }
  }

  public boolean postInline(long id, int flags, ByteBuffer data) {
    int length = data.remaining();
    checkInlineSend(flags, data.position(), length, data.limit());
    HeldLock held = lock.acquire();
    try {
      if (!admits(1)) {
        return false;
      }
      data.get(data.position(), requests.inlineData(), nextInlineOffset(), length);
      postCopied(id, flags, length, data.isDirect());
    } finally {
      held.release();
    }
    data.position(data.limit());
    return true;
  }

  /** Posts all the staged requests and empties their queue, or else posts none. */
  public boolean postAll(WorkQueue staged) {
    HeldLock held = lock.acquire();
    try {
      if (!admits(staged.size())) {
        return false;
      }
      if (runningDepth > 0 && driver.startAll(staged)) {
        staged.moveHeadersTo(requests);
      } else {
        staged.moveTo(requests, staged.size());
        ring();
      }
      return true;
    } finally {
      held.release();
    }
  }

  public void checkInline(long length) {
    if (length > maxInline()) {
      throw new IllegalArgumentException(
          "%s inline bytes are more than the %s that %s was built with"
              .formatted(length, maxInline(), queuePair));
    }
  }

  /** Throws for a post that has found no room. */
  public void checkPosted(boolean posted) {
    if (!posted) {
      throw Staging.full("send", queuePair, depth());
    }
  }

  void addSpare(int count) {
    requests.allocate(depth() + count);
    spare = count;
  }

  void addTo(QueuePairCounts total) {
    total.requestsCompleted += completed;
    total.bytesSent += bytes - bytesFetched;
    total.bytesRead += bytesFetched;
  }

  private void checkInlineSend(int flags, long offset, int length, long sourceBytes) {
    Objects.checkFromIndexSize(offset, length, sourceBytes);
    checkInline(length);
    rules.check(Opcodes.SEND, flags, length, false);
  }

  private int nextInlineOffset() {
    return requests.inlineOffset(requests.posted());
  }

  /** Posts a send whose bytes have just been copied to the next request's inline data. */
  private void postCopied(long id, int flags, int length, boolean mayBeMappedFile) {
    if (mayBeMappedFile) {
      // A truncated file must fail the call, and not send what an earlier request left there.
      MemoryFaults.throwPending();
    }
    if (!startInline(id, flags, requests.inlineData(), nextInlineOffset(), length)) {
      storeInline(id, flags, length);
    }
  }

  private boolean startInline(long id, int flags, byte[] data, int offset, int length) {
    if (runsAndHasRoom() && driver.startInline(flags, data, offset, length)) {
      requests.append(id, Opcodes.SEND, flags, 0, length);
      return true;
    }
    return false;
  }

  private void storeInline(long id, int flags, int length) {
    requests.append(id, Opcodes.SEND, flags | WorkQueue.INLINE, 0, length);
    ring();
  }

  /** Adds a whole request, for the driver to start when it can. */
  private boolean store(
      long id,
      int opcode,
      int flags,
      Registration memory,
      long offset,
      int length,
      long address,
      int key) {
    if (!admits(1)) {
      return false;
    }
    int at = requests.append(id, opcode, flags, length == 0 ? 0 : 1, length);
    requests.setBuffer(at, 0, memory.address() + offset, memory.localKey(), length);
    requests.setRemote(at, address, key, 0);
    ring();
    return true;
  }

  /** Whether there is room. Throws in a state that takes no sends. */
  private boolean admits(int count) {
    if (runningDepth == 0) {
      owner.checkTakes(
          owner.state().code() >= QueuePairState.READY_TO_SEND.code(), "send; connect it first");
    }
    if (hasRoom(count)) {
      return true;
    }
    // Unsignalled sends need no poll to free their slots, so a program may never poll. Drive the
    // device for it.
    if (unpolled == 0
        && !requests.isEmpty()
        && (requests.flags(requests.oldest()) & PostFlags.UNSIGNALLED) != 0) {
      completions.progress();
    }
    return mayHaveFinished(requests.size() + unpolled + count - depth());
  }

  /**
   * Whether this many of the oldest sends can be taken to have freed their slots. A program may
   * then reuse their buffers.
   */
  private boolean mayHaveFinished(int count) {
    if (count > Math.min(spare, requests.size())) {
      return false;
    }
    for (long sequence = requests.finished(); sequence < requests.finished() + count; sequence++) {
      if ((requests.flags(requests.at(sequence)) & PostFlags.UNSIGNALLED) == 0
          || !driver.hasCopied(sequence)) {
        return false;
      }
    }
    return true;
  }

  private void ring() {
    if (runningDepth > 0) {
      driver.sendsPosted();
    } else {
      flush();
    }
  }
}
