package io.verbs4j.soak;

import java.util.ArrayDeque;

/** The requests of one work queue: each completes once, in order, and none well after a failure. */
final class RequestLog {
  private final ArrayDeque<Runnable> outstanding = new ArrayDeque<>();
  private long completed;
  private boolean failed;

  /** The id for a request that is about to be posted. */
  long post(Runnable onSuccess) {
    outstanding.add(onSuccess);
    return completed + outstanding.size() - 1;
  }

  void complete(long id, boolean success) {
    Verdict.require(
        id == completed && !outstanding.isEmpty(),
        "a completion is repeated, or skips one (id, expected)",
        id,
        completed);
    Verdict.require(!(success && failed), "a request succeeded after one had failed", id);
    completed++;
    failed |= !success;
    Runnable onSuccess = outstanding.remove();
    if (success) {
      onSuccess.run();
    }
  }

  int outstanding() {
    return outstanding.size();
  }

  long completed() {
    return completed;
  }

  void checkSettled() {
    Verdict.require(outstanding.isEmpty(), "requests never completed", outstanding.size());
  }
}
