package io.verbs4j.conformance.harness;

import io.verbs4j.Completion;
import io.verbs4j.CompletionField;
import io.verbs4j.CompletionOpcode;
import io.verbs4j.CompletionStatus;
import java.util.Set;

/**
 * A copy of a completion. A field that it does not define is 0, or null.
 *
 * @param queuePair the number of its queue pair
 */
public record Completed(
    long id,
    CompletionStatus status,
    CompletionOpcode opcode,
    int queuePair,
    int length,
    Integer immediate,
    Integer invalidatedKey,
    int sourceQueuePairNumber,
    boolean globalHeader) {

  /** Copies a completion of a queue that has these fields. */
  public static Completed of(Completion view, Set<CompletionField> fields) {
    boolean good = view.isSuccess();
    boolean extra = good && fields.contains(CompletionField.IMMEDIATE);
    boolean sourced =
        good && view.isReceive() && fields.contains(CompletionField.SOURCE_QUEUE_PAIR);
    return new Completed(
        view.id(),
        view.status(),
        view.opcode(),
        view.queuePair().number(),
        good && fields.contains(CompletionField.LENGTH) ? view.length() : 0,
        extra && view.hasImmediate() ? view.immediate() : null,
        extra && view.hasInvalidatedKey() ? view.invalidatedKey() : null,
        sourced ? view.sourceQueuePairNumber() : 0,
        good && view.hasGlobalHeader());
  }
}
