package io.verbs4j.fabric.rendezvous;

import static io.verbs4j.fabric.CollectiveException.NONE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.Peer;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;

/**
 * One attempt of a {@link RendezvousClient}: its address line goes out, and all lines come back.
 * Used under the hub's lock.
 */
final class AddressRequest {
  private final Peer link;
  private final int size;
  private final byte[] line;
  private final ByteArrayOutputStream table = new ByteArrayOutputStream();
  private boolean sent;
  private boolean welcomed;
  private long expected = Long.MAX_VALUE;

  AddressRequest(Peer link, int size, String line) {
    this.link = link;
    this.size = size;
    this.line = line.getBytes(US_ASCII);
  }

  boolean wasWelcomed() {
    return welcomed;
  }

  /** Sends and receives what the link allows, and tells whether the attempt is over. */
  boolean exchange() {
    sent = sent || link.trySend(0, 0, line.length, MemorySegment.ofArray(line), 0, line.length);
    while (link.hasMessage() && table.size() < expected) {
      if (link.tag() == RendezvousServer.WELCOME) {
        welcomed = true;
      } else {
        expected = Math.min(link.count(), (AddressTable.MOST_BYTES + 1L) * size);
        table.writeBytes(link.memory().asSlice(link.offset(), link.length()).toArray(JAVA_BYTE));
      }
      link.release();
    }
    return table.size() >= expected || link.hasLeft() || link.failure() != null;
  }

  /** Closes the link, and returns the address lines of all ranks. */
  String[] finish() throws CollectiveException {
    CollectiveException failure = link.failure();
    link.close();
    if (table.size() == expected) {
      return table.toString(US_ASCII).split("\n", -1);
    }
    if (failure != null) {
      throw failure;
    }
    if (table.size() > 0 || expected < 0) {
      throw AddressTable.unreadable();
    }
    throw link.hasLeft()
        ? new CollectiveException(Reason.PEER_LEFT, link + " has left", 0, NONE)
        : new CollectiveException(Reason.TIMED_OUT, link + " did not answer in time", 0, NONE);
  }
}
