package io.verbs4j.testkit;

import io.verbs4j.Completion;
import io.verbs4j.CompletionOpcode;
import io.verbs4j.CompletionStatus;

/** A copy of a {@link Completion} that may be kept. Immutable. */
public final class Outcome {
  private final long id;
  private final CompletionStatus status;
  private final CompletionOpcode opcode;
  private final int length;

  private Outcome(Completion completion) {
    id = completion.id();
    status = completion.status();
    opcode = completion.opcode();
    length = completion.isSuccess() ? completion.length() : 0;
  }

  /**
   * Copies a completion, so that it can be kept after the handler returns. Its queue must have the
   * field {@code LENGTH}.
   */
  public static Outcome of(Completion completion) {
    return new Outcome(completion);
  }

  /** The id that the request was posted with. */
  public long id() {
    return id;
  }

  /** The request's completion status. */
  public CompletionStatus status() {
    return status;
  }

  /** What kind of request it was. */
  public CompletionOpcode opcode() {
    return opcode;
  }

  /** As {@link Completion#length}; 0 if it failed. */
  public int length() {
    return length;
  }

  @Override
  public String toString() {
    return opcode + " " + id + ": " + status + ", " + length + " bytes";
  }
}
