package io.verbs4j.fabric.tagged;

import io.verbs4j.fabric.DataType;
import org.jspecify.annotations.Nullable;

/** A message that came before any receive had asked for it. */
final class UnexpectedMessage extends Entry {
  final DataType type;
  final long length;

  /** The message's bytes; null if they are still at the sender, which has only offered them. */
  final byte @Nullable [] body;

  /** The sender's id for the offer, if there is no body. */
  final long offer;

  UnexpectedMessage(
      int source, int tag, DataType type, long length, byte @Nullable [] body, long offer) {
    this.peer = source;
    this.tag = tag;
    this.type = type;
    this.length = length;
    this.body = body;
    this.offer = offer;
  }
}
