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
final class RewrittenSends {
  private record Original(long id, CompletionStatus ranAs, Field field, int value) {}

  // Substitute ids count from a random start, so that they do not collide with the program's.
  private final AtomicLong next = new AtomicLong(Unpredictable.nextLong());
  private final NumberMap<Original> originals = new NumberMap<>();
  private volatile boolean any;

  long forAtomicWrite(long id) {
    return add(new Original(id, CompletionStatus.SUCCESS, Wc.OPCODE, IBV_WC_ATOMIC_WRITE));
  }

  long forFailure(long id, CompletionStatus status) {
    return add(new Original(id, CompletionStatus.LOCAL_PROTECTION_ERROR, Wc.STATUS, status.code()));
  }

  /** Forgets a substitute id whose request was not posted after all. */
  void drop(long substitute) {
    originals.remove(substitute);
  }

  /** Corrects an {@code ibv_wc} of the send queue, if its request was rewritten. */
  void restore(long completion) {
    Original original = any ? originals.get(Wc.ID.get(completion)) : null;
    if (original != null) {
      originals.remove(Wc.ID.get(completion));
      Wc.ID.set(completion, original.id);
      if (Wc.STATUS.getInt(completion) == original.ranAs.code()) {
        original.field.set(completion, original.value);
      }
    }
  }

  private long add(Original original) {
    long substitute = next.getAndIncrement();
    originals.add(substitute, original);
    any = true;
    return substitute;
  }
}
