package io.verbs4j.link;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.RdmaException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.random.RandomGenerator;

/** Random messages one way over a simulated link, sent and received in every way that it has. */
final class Traffic {
  private enum Way {
    IN_PARTS,
    KEPT,
    OFFERED
  }

  int toSend;
  int received;
  int accepted;

  private final SimulatedWire from;
  private final SimulatedWire to;
  private final RandomGenerator random;
  private final int longestBits;
  private final ArrayDeque<byte[]> expected = new ArrayDeque<>();
  private final Cursor source = new Cursor();
  private final Cursor target = new Cursor();
  private byte[] sending;
  private Block lent;
  private Way way;
  private boolean begun;
  private boolean handedOver;
  private byte[] receiving;
  private Block pulled;

  Traffic(SimulatedWire from, RandomGenerator random, int messages) {
    this.from = from;
    this.random = random;
    to = from.peer;
    toSend = messages;
    longestBits = random.nextInt(4, 19);
  }

  boolean isInMessage() {
    return sending != null && begun;
  }

  boolean isOver() {
    return toSend == 0 && sending == null && expected.isEmpty();
  }

  void send() {
    if (sending == null && toSend > 0) {
      choose();
    }
    if (sending != null && from.link.takesData() && tryGoOn(from.link.writer())) {
      from.link.markAccepted();
      accepted++;
      if (lent != null) {
        from.give(lent);
        // The memory is the caller's again.
        lent.segment().fill((byte) 0);
      }
      sending = null;
    }
    from.link.out().flush();
  }

  /** Takes what has come of one message, and tells whether that was its end. */
  boolean receive() throws RdmaException {
    MessageReader reader = to.link.reader();
    if (receiving == null) {
      long length = reader.next();
      if (length < 0 || (random.nextInt(3) == 0 && !reader.gather())) {
        return false;
      }
      receiving = new byte[(int) length];
      target.over(receiving, 0, length);
      if (reader.isOffered() && random.nextBoolean()) {
        pulled = to.register(receiving);
        reader.pullTo(pulled.address(), pulled.key());
      }
    }
    if (!reader.take(target)) {
      return false;
    }
    if (pulled != null) {
      to.give(pulled);
    }
    assertThat(Arrays.mismatch(receiving, expected.remove())).isEqualTo(-1);
    receiving = null;
    pulled = null;
    received++;
    return true;
  }

  private void choose() {
    toSend--;
    sending = new byte[random.nextInt(1 << random.nextInt(longestBits + 1))];
    random.nextBytes(sending);
    expected.add(sending.clone());
    way = Way.values()[random.nextInt(sending.length > 4096 ? 3 : 2)];
    lent = way == Way.OFFERED ? from.register(sending) : null;
    begun = false;
    handedOver = false;
    if (lent != null) {
      source.lend(lent, 0, sending.length);
    } else {
      source.over(random.nextBoolean() ? sending : ByteBuffer.wrap(sending), 0, sending.length);
    }
  }

  private boolean tryGoOn(MessageWriter writer) {
    if (way == Way.KEPT) {
      return writer.tryKeep(source);
    }
    if (way == Way.OFFERED) {
      begun = begun || writer.tryOffer(source);
      handedOver = handedOver || (begun && writer.tryHandOver(source));
      return handedOver && !from.link.out().isLending();
    }
    if (begun) {
      writer.goOn(source);
    } else {
      begun = writer.tryBegin(source);
    }
    return begun && source.remaining() == 0;
  }
}
