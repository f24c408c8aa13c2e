package io.verbs4j.fabric.link;

import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import io.verbs4j.fabric.spi.Pipe;
import io.verbs4j.link.Block;
import io.verbs4j.link.Cursor;
import io.verbs4j.link.Frames;
import io.verbs4j.link.Inbox;
import io.verbs4j.link.Link;
import io.verbs4j.link.Outbox;
import io.verbs4j.link.connect.VerbsLink;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A pipe's messages as the records of a link: some words, and then the data in the host's byte
 * order.
 *
 * <pre>
 * REPEAT  tag                          the shape and count are those of the last message
 * DATA    tag, shape, count
 * OFFER   tag, shape, count, length    so many bytes wait in a registered buffer for a pull
 * PLACED  tag, shape, count, length    the next so many of those are where the pull said
 * </pre>
 */
final class Messages {
  /** The longest record. */
  static final int LONGEST = 3 * Long.BYTES + Pipe.CHUNK_BYTES;

  private static final int REPEAT = Frames.LAYERS_TYPE;
  private static final int DATA = REPEAT + 1;
  private static final int OFFER = REPEAT + 2;
  private static final int PLACED = REPEAT + 3;

  /** Below this size, a copy is cheaper than the round trip of an offer. */
  private static final int OFFERED_BYTES = 128 << 10;

  // The header of the oldest received message.
  long tag;
  long shape;
  long count;
  int length;

  private final VerbsLink verbsLink;
  private final Link link;
  private final Outbox out;
  private final Inbox in;
  private final Buffers buffers;
  private final long[] head = new long[4];
  private final Cursor source = new Cursor();
  private long sentShape;
  private long sentCount;

  private long toOffer;
  private long offered;
  private long placed;
  private boolean placing;

  private int type;
  private boolean holding;
  private long offeredByPeer;
  private long pulled;
  private @Nullable MemoryRegion target;

  Messages(VerbsLink verbsLink, Buffers buffers) {
    this.verbsLink = verbsLink;
    this.buffers = buffers;
    link = verbsLink.link();
    out = link.out();
    in = link.in();
  }

  void announce(MemorySegment data, long bytes) {
    toOffer = bytes >= OFFERED_BYTES && buffers.registered(data, verbsLink) != null ? bytes : 0;
  }

  boolean trySend(long tag, long shape, long count, MemorySegment data, long offset, int bytes) {
    head[0] = tag;
    head[1] = shape;
    head[2] = count;
    try {
      if ((toOffer > 0 && !tryOffer()) || (offered > 0 && !link.pull().hasArrived())) {
        return false;
      }
      boolean sent =
          (offered > 0 && link.pull().isGranted())
              ? tryPlace(over(data, offset, bytes))
              : tryPut(shape, count, over(data, offset, bytes));
      if (sent) {
        offered = Math.max(0, offered - bytes);
        link.markAccepted();
      }
      return sent;
    } finally {
      source.clear();
      out.flush();
    }
  }

  boolean hasMessage() throws RdmaException {
    if (!holding && link.nextRecord()) {
      take();
      holding = true;
    }
    return holding;
  }

  long offeredBytes() {
    return type == OFFER ? offeredByPeer : 0;
  }

  boolean isPlaced() {
    return type == PLACED;
  }

  void answer(MemorySegment memory, long offset) {
    Block block = buffers.registered(memory, verbsLink);
    release();
    if (block == null) {
      link.answerOffer(false, 0, 0);
      return;
    }
    pulled = offeredByPeer;
    target = block.region();
    link.answerOffer(true, Buffers.remoteAddress(block, memory) + offset, block.key());
  }

  void release() {
    holding = false;
    link.releaseRecord();
  }

  /**
   * Revokes the peer's access to memory that it may still be writing, after the operation has
   * failed.
   */
  void revokePull() {
    if (pulled > 0 && target != null) {
      target.close();
    }
  }

  private Cursor over(MemorySegment data, long offset, int bytes) {
    Block block =
        bytes >= Buffers.LENT_BYTES || offered > 0 ? buffers.registered(data, verbsLink) : null;
    return Buffers.aim(source, block, data, offset, bytes);
  }

  private boolean tryPut(long nextShape, long nextCount, Cursor data) {
    boolean repeats = nextShape == sentShape && nextCount == sentCount;
    if (!out.tryPut(repeats ? REPEAT : DATA, head, repeats ? 1 : 3, data)) {
      return false;
    }
    sentShape = nextShape;
    sentCount = nextCount;
    return true;
  }

  private boolean tryOffer() {
    if (!tryNotice(OFFER, toOffer)) {
      return false;
    }
    link.pull().expect();
    offered = toOffer;
    toOffer = 0;
    placed = 0;
    return true;
  }

  /**
   * Writes a chunk where the pull said, and sends its notice. If only the notice has to wait, the
   * write is not repeated.
   */
  private boolean tryPlace(Cursor data) {
    int bytes = (int) data.remaining();
    placing = placing || out.tryPlace(data, bytes, link.pull().value() + placed, link.pull().key());
    if (!placing || !tryNotice(PLACED, bytes)) {
      return false;
    }
    placing = false;
    placed += bytes;
    return true;
  }

  private boolean tryNotice(int kind, long bytes) {
    head[3] = bytes;
    if (!out.tryPut(kind, head, 4, source.over(MemorySegment.NULL, 0, 0))) {
      return false;
    }
    sentShape = head[1];
    sentCount = head[2];
    return true;
  }

  private void take() throws RdmaException {
    type = in.type();
    int words = type == REPEAT ? 1 : type == DATA ? 3 : 4;
    length = in.remaining() - words * Long.BYTES;
    if (type < REPEAT || type > PLACED || length < 0 || length > Pipe.CHUNK_BYTES) {
      throw broken("a record of type " + type + " has " + in.remaining() + " bytes");
    }
    tag = in.takeWord();
    if (type != REPEAT) {
      shape = in.takeWord();
      count = in.takeWord();
    }
    if (type >= OFFER || pulled > 0) {
      takeHandOver(type >= OFFER ? in.takeWord() : 0);
    }
  }

  private void takeHandOver(long bytes) throws RdmaException {
    if (bytes <= 0 || (type == OFFER ? pulled > 0 : bytes > Math.min(pulled, Pipe.CHUNK_BYTES))) {
      throw broken("a hand-over of " + bytes + " bytes is out of turn");
    }
    if (type == OFFER) {
      offeredByPeer = bytes;
    } else {
      pulled -= bytes;
      length = (int) bytes;
    }
  }

  private RdmaException broken(String what) {
    return link.abort(Frames.violation(what));
  }
}
