package io.verbs4j.fabric.tagged;

import io.verbs4j.RdmaException;
import io.verbs4j.fabric.link.Buffers;
import io.verbs4j.fabric.link.LinkedPeer;
import io.verbs4j.fabric.spi.Pipe;
import io.verbs4j.link.Block;
import io.verbs4j.link.Cursor;
import io.verbs4j.link.Frames;
import io.verbs4j.link.Link;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The sends to one rank, and all the records that go to it. */
final class Outgoing {

  private static final int LONGEST_PLACING = 1 << 20;

  private final ArrayDeque<Request> queue = new ArrayDeque<>();
  private final Map<Long, Request> offered = new LinkedHashMap<>();
  private final ArrayDeque<Request> granted = new ArrayDeque<>();
  private final long[] head = new long[4];
  private final Cursor source = new Cursor();
  private final Confinement confinement;
  private long window;
  private long credit;
  private long offers;

  Outgoing(Confinement confinement) {
    this.confinement = confinement;
  }

  /** Whether the peer has given its window, and so has chosen this link. */
  boolean hasWindow() {
    return window > 0;
  }

  boolean isBusy() {
    return !queue.isEmpty() || !granted.isEmpty() || !offered.isEmpty();
  }

  /** Whether a step could send something. */
  boolean hasWork() {
    return !queue.isEmpty() || !granted.isEmpty();
  }

  boolean isHeldBack() {
    return hasWindow() && credit < Records.COST;
  }

  Stream<Request> unfinished() {
    return Stream.of(granted, offered.values(), queue).flatMap(sends -> sends.stream());
  }

  void clear() {
    queue.clear();
    offered.clear();
    granted.clear();
  }

  void add(Request send) {
    queue.add(send);
  }

  void credited(long bytes) throws RdmaException {
    window = hasWindow() ? window : bytes;
    if (bytes <= 0 || bytes > window - credit) {
      throw Frames.violation("it returned " + bytes + " bytes of credit that were not spent");
    }
    credit += bytes;
  }

  void granted(long offer, boolean placed, long address, int key) throws RdmaException {
    Request send = offered.get(offer);
    if (send == null || (placed && (offer & 1) == 0)) {
      throw Frames.violation("it asked for a message that was not offered");
    }
    send.placed = placed;
    send.address = address;
    send.key = key;
    granted.add(send);
    offered.remove(offer);
  }

  /** Whether a message of this length could be sent whole now, without overtaking another. */
  boolean admits(long length) {
    return queue.isEmpty() && Records.goesWhole(length, credit, window);
  }

  void spend(long length) {
    credit -= Records.COST + length;
  }

  /** Sends at most one record of the next new message, and one of the long message under way. */
  boolean step(LinkedPeer peer, Link link) {
    Request next = queue.peek();
    boolean moved = next != null && confinement.allows(next) && tryBegin(peer, next);
    if (moved) {
      queue.remove();
    }
    Request running = granted.peek();
    return (running != null && confinement.allows(running) && goOn(peer, link, running)) || moved;
  }

  /**
   * Ends a long send that is wholly posted, after the peer has closed in good order and so has read
   * all that it wanted.
   */
  void endIfPosted() {
    Request last = granted.peek();
    if (last != null && isPosted(last)) {
      granted.remove().end(null);
    }
  }

  boolean tryCredit(LinkedPeer peer, long bytes) {
    head[0] = bytes;
    return tryWords(peer, Records.CREDIT, 1);
  }

  boolean tryGrant(LinkedPeer peer, Request receive) {
    head[0] = receive.offer;
    head[1] = receive.placed ? 1 : 0;
    head[2] = receive.address;
    head[3] = receive.key;
    return tryWords(peer, Records.GRANT, 4);
  }

  private boolean tryBegin(LinkedPeer peer, Request send) {
    head[0] = Records.label(send.type, send.tag);
    if (Records.goesWhole(send.length, credit, window)) {
      boolean sent = tryData(peer, Records.WHOLE, 1, source.over(send.memory, 0, send.length));
      if (sent) {
        spend(send.length);
        send.end(null);
      }
      return sent;
    }
    if (credit < Records.COST) {
      return false;
    }
    head[1] = send.length;
    head[2] = 2 * offers + (lendable(peer, send) == null ? 0 : 1);
    if (!tryWords(peer, Records.OFFER, 3)) {
      return false;
    }
    spend(0);
    offers++;
    offered.put(head[2], send);
    return true;
  }

  /**
   * Sends the next record of a long message. The next long message waits until the device has read
   * this one, so that this one can end.
   */
  private boolean goOn(LinkedPeer peer, Link link, Request send) {
    if (send.moved < send.length) {
      int bytes =
          (int)
              Math.min(send.length - send.moved, send.placed ? LONGEST_PLACING : Pipe.CHUNK_BYTES);
      Cursor piece = piece(peer, send, bytes);
      boolean sent =
          send.placed
              ? link.out().tryPlace(piece, bytes, send.address + send.moved, send.key)
              : tryData(peer, Records.PART, 0, piece);
      send.moved += sent ? bytes : 0;
      if (!sent || !isPosted(send) || link.out().isLending()) {
        return sent;
      }
    } else if (send.placed) {
      send.placed = !tryData(peer, Records.PLACED, 0, source.over(MemorySegment.NULL, 0, 0));
      return !send.placed;
    } else if (link.out().isLending()) {
      return false;
    }
    granted.remove().end(null);
    return true;
  }

  private static boolean isPosted(Request send) {
    return send.moved == send.length && !send.placed;
  }

  private Cursor piece(LinkedPeer peer, Request send, int bytes) {
    Block block = send.placed ? Objects.requireNonNull(lendable(peer, send)) : lendable(peer, send);
    return Buffers.aim(source, block, send.memory, send.moved, bytes);
  }

  private static @Nullable Block lendable(LinkedPeer peer, Request send) {
    return send.length < Buffers.LENT_BYTES ? null : peer.registered(send.memory);
  }

  private boolean tryWords(LinkedPeer peer, int type, int words) {
    return peer.tryPut(type, head, words, source.over(MemorySegment.NULL, 0, 0), false);
  }

  private boolean tryData(LinkedPeer peer, int type, int words, Cursor data) {
    return peer.tryPut(type, head, words, data, true);
  }
}
