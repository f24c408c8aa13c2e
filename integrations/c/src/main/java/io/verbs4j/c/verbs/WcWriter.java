package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_GRH;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_WITH_IMM;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_WITH_INV;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.c.bridge.EventThread;
import io.verbs4j.ibverbs.abi.DataLayout.Wc;

/** Polls a queue into an array of {@code ibv_wc}. For one thread at a time. */
class WcWriter implements CompletionHandler {
  private static final ThreadLocal<WcWriter> OF_THREADS = ThreadLocal.withInitial(WcWriter::new);

  private long next;
  private int written;

  static WcWriter ofThisThread() {
    return OF_THREADS.get();
  }

  /** Polls up to {@code most} completions into the array, and returns how many it wrote. */
  final int fill(CompletionQueue queue, long to, int most) {
    next = to;
    written = 0;
    try {
      // Poll again only to replace completions that onCompletion has skipped.
      for (int taken = 0, passed = 1;
          passed > 0 && written < most && (taken == 0 || taken > written);
          taken += passed) {
        passed = queue.poll(this, most - written);
      }
    } catch (IllegalStateException overrunOrClosed) {
      if (written == 0 && !EventThread.isStopped()) {
        throw overrunOrClosed;
      }
    }
    return written;
  }

  /** Called for each completion that is written, so that a subclass can keep more of it. */
  void saw(Completion done) {}

  @Override
  public final void onCompletion(Completion done) {
    Qp qp = (Qp) done.queuePair().attachment();
    // The program may have freed what the ids of a destroyed queue pair point to.
    if (qp == null || (!done.isSuccess() && EventThread.isStopped())) {
      return;
    }
    long to = next;
    int flags =
        (done.hasGlobalHeader() ? IBV_WC_GRH : 0)
            | (done.hasImmediate() ? IBV_WC_WITH_IMM : 0)
            | (done.hasInvalidatedKey() ? IBV_WC_WITH_INV : 0);
    Wc.ID.set(to, done.id());
    Wc.STATUS.set(to, done.statusCode());
    Wc.OPCODE.set(to, done.opcode().code());
    Wc.VENDOR_ERROR.set(to, 0);
    Wc.LENGTH.set(to, done.length());
    Wc.IMMEDIATE.set(
        to, done.hasImmediate() ? Integer.reverseBytes(done.immediate()) : done.invalidatedKey());
    Wc.QUEUE_PAIR.set(to, done.queuePairNumber());
    Wc.SOURCE.set(to, done.sourceQueuePairNumber());
    Wc.FLAGS.set(to, flags);
    // Our ports have one partition, and no LID.
    Wc.PARTITION.set(to, 0);
    Wc.SOURCE_LID.set(to, 0);
    Wc.SERVICE_LEVEL.set(to, 0);
    Wc.PATH_BITS.set(to, 0);
    if (!done.isReceive()) {
      qp.restoreCompletion(to);
    }
    if (!done.isSuccess()) {
      qp.explainFailure();
    }
    saw(done);
    next = to + Wc.STRUCT.size();
    written++;
  }
}
