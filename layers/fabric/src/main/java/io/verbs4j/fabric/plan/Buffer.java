package io.verbs4j.fabric.plan;

/** The memory that a transfer reads or writes. */
public enum Buffer {
  INPUT,
  OUTPUT,
  SCRATCH,
  /** One word, which is summed whatever the operation: see {@link Counts}. */
  CHECKSUM,
  /** No memory: the transfer has a message for each chunk, and the messages are empty. */
  EMPTY
}
