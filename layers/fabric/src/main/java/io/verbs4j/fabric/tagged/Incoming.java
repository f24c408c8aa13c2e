package io.verbs4j.fabric.tagged;

import static io.verbs4j.link.Frames.violation;

import io.verbs4j.RdmaException;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.link.LinkedPeer;
import io.verbs4j.link.Block;
import io.verbs4j.link.Inbox;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.stream.Stream;

/** Reads the records of one rank, trusting none, and keeps the receives of its long messages. */
final class Incoming {
  private final int rank;
  private final long window;
  private final Matcher matcher;
  private final Confinement confinement;
  private final Outgoing outgoing;
  private final ArrayDeque<Request> toGrant = new ArrayDeque<>();
  private final ArrayDeque<Request> granted = new ArrayDeque<>();
  // The bytes that the peer may still send, and the bytes freed here that it has not been told of.
  private long credit;
  private long owed;

  Incoming(int rank, long window, Matcher matcher, Confinement confinement, Outgoing outgoing) {
    this.confinement = confinement;
    this.rank = rank;
    this.window = window;
    this.matcher = matcher;
    this.outgoing = outgoing;
  }

  /** Resets the credit for a new link, on which the peer has yet to be given the window. */
  void reset() {
    credit = 0;
    owed = window;
  }

  boolean isBusy() {
    return !toGrant.isEmpty() || !granted.isEmpty();
  }

  boolean hasAnswers() {
    return owed >= window >> 3 || !toGrant.isEmpty();
  }

  Stream<Request> unfinished() {
    return Stream.concat(granted.stream(), toGrant.stream());
  }

  /** Revokes the peer's access to memory that it may still be writing. */
  void revoke() {
    for (Request receive : granted) {
      receive.revoke();
    }
  }

  void clear() {
    toGrant.clear();
    granted.clear();
  }

  void deliver(UnexpectedMessage message, Request receive) {
    owed += Records.COST;
    if (message.body == null) {
      receive.offer = message.offer;
      toGrant.add(receive);
    } else {
      owed += message.length;
      receive.completeWith(MemorySegment.ofArray(message.body));
    }
  }

  /** Sends a credit or a grant. */
  boolean tryAnswer(LinkedPeer peer) {
    if (owed >= window >> 3) {
      boolean sent = outgoing.tryCredit(peer, owed);
      credit += sent ? owed : 0;
      owed = sent ? 0 : owed;
      return sent;
    }
    Request receive = toGrant.getFirst();
    Block block = (receive.offer & 1) == 0 ? null : peer.registered(receive.memory);
    if (block != null) {
      receive.placeIn(block);
    }
    if (!outgoing.tryGrant(peer, receive)) {
      return false;
    }
    if (receive.length == 0) {
      receive.end(null);
    } else {
      granted.add(receive);
    }
    toGrant.remove();
    return true;
  }

  /** Acts on the link's oldest record; false if it is for memory that is another thread's. */
  boolean tryTake(Inbox in) throws RdmaException {
    switch (in.type()) {
      case Records.WHOLE -> {
        return tryTakeWhole(in);
      }
      case Records.PART -> {
        return tryTakePart(in);
      }
      case Records.CREDIT -> outgoing.credited(words(in, 1).takeWord());
      case Records.OFFER -> takeOffer(words(in, 3));
      case Records.GRANT ->
          outgoing.granted(
              words(in, 4).takeWord(), in.takeWord() == 1, in.takeWord(), (int) in.takeWord());
      case Records.PLACED -> {
        if (granted.isEmpty() || !granted.getFirst().placed) {
          throw violation("it placed a message that was not asked for");
        }
        granted.remove().end(null);
      }
      default -> throw violation("a record is of the unknown type " + in.type());
    }
    return true;
  }

  /** Whether the peer had the credit for a record with this many bytes of data. */
  boolean hasCreditFor(int bytes) {
    return Records.COST + bytes <= credit;
  }

  /** Accounts for a whole message that has gone straight to a receive. */
  void pass(int length) {
    credit -= Records.COST + length;
    owed += Records.COST + length;
  }

  private boolean tryTakeWhole(Inbox in) throws RdmaException {
    int length = in.remaining() - Long.BYTES;
    int start = in.offset() + Long.BYTES;
    long label = length < 0 ? -1 : in.block().view().getLong(in.offset());
    DataType type = check(label, length, length);
    Request receive = matcher.receiveFor(rank, (int) label, type, length);
    if (receive == null) {
      byte[] body = new byte[length];
      in.block().view().get(start, body);
      matcher.keep(new UnexpectedMessage(rank, (int) label, type, length, body, 0));
      credit -= Records.COST + length;
    } else if (confinement.allows(receive)) {
      // The receive stays queued during the copy, so that it fails with the group if the copy
      // throws.
      MemorySegment.copy(in.block().segment(), start, receive.memory, 0, length);
      matcher.assign(receive, rank, (int) label, length);
      receive.end(null);
      pass(length);
    } else {
      return false;
    }
    return true;
  }

  private void takeOffer(Inbox in) throws RdmaException {
    long label = in.takeWord();
    long length = in.takeWord();
    DataType type = check(label, length, 0);
    UnexpectedMessage message =
        new UnexpectedMessage(rank, (int) label, type, length, null, in.takeWord());
    credit -= Records.COST;
    Request receive = matcher.receiveFor(rank, message.tag, type, length);
    if (receive == null) {
      matcher.keep(message);
    } else {
      deliver(message, receive);
      matcher.assign(receive, rank, message.tag, length);
    }
  }

  private boolean tryTakePart(Inbox in) throws RdmaException {
    Request receive = granted.peek();
    int length = in.remaining();
    if (receive == null || receive.placed || length > receive.length - receive.moved) {
      throw violation("it sent " + length + " bytes that were not asked for");
    }
    if (!confinement.allows(receive)) {
      return false;
    }
    MemorySegment.copy(in.block().segment(), in.offset(), receive.memory, receive.moved, length);
    receive.moved += length;
    if (receive.moved == receive.length) {
      granted.remove().end(null);
    }
    return true;
  }

  private DataType check(long label, long length, int dataBytes) throws RdmaException {
    DataType type = Records.type(label);
    if (type == null || length < 0 || (length & (type.bytes() - 1)) != 0) {
      throw violation("a message's type, tag or length is not valid");
    }
    if (!hasCreditFor(dataBytes)) {
      throw violation("it sent a message without credit");
    }
    return type;
  }

  private static Inbox words(Inbox in, int count) throws RdmaException {
    if (in.remaining() != count * Long.BYTES) {
      throw violation("a record of type " + in.type() + " has " + in.remaining() + " bytes");
    }
    return in;
  }
}
