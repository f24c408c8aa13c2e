package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_ATOMIC_WRITE;

import io.verbs4j.CompletionStatus;
import io.verbs4j.ibverbs.abi.DataLayout.Wc;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.support.NumberMap;
import io.verbs4j.support.Unpredictable;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The sends that run as something other than what the program posted: an atomic write as a plain
 * one, and a request that must fail as one with a bad key. Each gets an id of ours, by which its
 * completion is put right. Thread-safe.
 */
final class Disguises {
  private record Truth(long id, CompletionStatus ranAs, Field field, int value) {}

  // Ids from a random start are none of the program's.
  private final AtomicLong next = new AtomicLong(Unpredictable.nextLong());
  private final NumberMap<Truth> truths = new NumberMap<>();
  private volatile boolean any;

  long forAtomicWrite(long id) {
    return add(new Truth(id, CompletionStatus.SUCCESS, Wc.OPCODE, IBV_WC_ATOMIC_WRITE));
  }

  long forFailure(long id, CompletionStatus status) {
    return add(new Truth(id, CompletionStatus.LOCAL_PROTECTION_ERROR, Wc.STATUS, status.code()));
  }

  /** The request was not posted after all. */
  void drop(long disguise) {
    truths.remove(disguise);
  }

  /** Corrects an {@code ibv_wc} of the send queue, if it is one of these. */
  void reveal(long completion) {
    Truth truth = any ? truths.get(Wc.ID.get(completion)) : null;
    if (truth != null) {
      truths.remove(Wc.ID.get(completion));
      Wc.ID.set(completion, truth.id);
      if (Wc.STATUS.getInt(completion) == truth.ranAs.code()) {
        truth.field.set(completion, truth.value);
      }
    }
  }

  private long add(Truth truth) {
    long disguise = next.getAndIncrement();
    truths.add(disguise, truth);
    any = true;
    return disguise;
  }
}
