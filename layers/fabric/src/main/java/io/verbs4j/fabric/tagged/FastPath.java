package io.verbs4j.fabric.tagged;

import io.verbs4j.RdmaException;
import io.verbs4j.fabric.Data;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Envelope;
import io.verbs4j.fabric.Group;
import io.verbs4j.fabric.link.LinkedPeer;
import io.verbs4j.link.Inbox;
import io.verbs4j.link.Link;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Sends and receives a blocking call's short message with no {@link Request}, and allocates
 * nothing. Where anything is unusual it declines, and leaves all as it was for the lane.
 */
public final class FastPath {
  /**
   * About as many polls as a reply takes. That is too short to count as a wait, so it reads no
   * clock and keeps the lock.
   */
  private static final int QUICK_POLLS = 100;

  private final int rank;
  private final LinkedPeer peer;
  private final Link link;
  private final Matcher matcher;
  private final Outgoing outgoing;
  private final Incoming incoming;
  private Envelope last;

  FastPath(
      int rank, LinkedPeer peer, Link link, Matcher matcher, Outgoing outgoing, Incoming incoming) {
    this.rank = rank;
    this.peer = peer;
    this.link = link;
    this.matcher = matcher;
    this.outgoing = outgoing;
    this.incoming = incoming;
    last = new Envelope(rank, 0, DataType.INT8, 0);
  }

  /** Sends a message that fits in one frame; false if it cannot go at once. */
  public boolean trySend(Data message, int tag) {
    MemorySegment memory = message.segment();
    if (!outgoing.admits(memory.byteSize())
        || !peer.takesMessages()
        || !link.out().trySendAlone(Records.WHOLE, Records.label(message.type(), tag), memory)) {
      return false;
    }
    outgoing.spend(memory.byteSize());
    link.markAccepted();
    return true;
  }

  /** Receives the next record, if it comes at once and is a message that nothing else may claim. */
  public @Nullable Envelope tryReceive(Data buffer, int tag) {
    if (matcher.hasWaitingRequests()
        || matcher.has(rank, tag)
        || outgoing.hasWork()
        || incoming.hasAnswers()
        || !awaitRecord()) {
      return null;
    }
    Inbox in = link.in();
    DataType type = buffer.type();
    int length = in.remaining() - Long.BYTES;
    if (in.type() != Records.WHOLE || length < 0 || length > buffer.segment().byteSize()) {
      return null;
    }
    long label = in.block().view().getLong(in.offset());
    int found = tag == Group.ANY_TAG ? (int) label & Integer.MAX_VALUE : tag;
    int count = length >> Integer.numberOfTrailingZeros(type.bytes());
    if (label != Records.label(type, found)
        || count * type.bytes() != length
        || !incoming.hasCreditFor(length)) {
      return null;
    }
    MemorySegment.copy(in.block().segment(), in.offset() + Long.BYTES, buffer.segment(), 0, length);
    incoming.pass(length);
    link.releaseRecord();
    if (last.tag() != found || last.type() != type || last.count() != count) {
      last = new Envelope(rank, found, type, count);
    }
    return last;
  }

  private boolean awaitRecord() {
    try {
      for (int polls = 0; !link.nextRecord(); polls++) {
        if (!peer.poll() && polls >= QUICK_POLLS) {
          return false;
        }
      }
      return true;
    } catch (RdmaException e) {
      peer.broke(e);
      return false;
    }
  }
}
