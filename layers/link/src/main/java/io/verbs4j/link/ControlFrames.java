package io.verbs4j.link;

import static io.verbs4j.link.Frames.CONTROL_BYTES;
import static io.verbs4j.link.Frames.FOR_RETURNS;
import static io.verbs4j.link.Frames.WORDS;

import java.nio.ByteBuffer;

/** Sends control frames as the credits allow. One of each kind may be waiting. */
final class ControlFrames {
  private final CreditLedger ledger;
  private final RemoteRing ring;
  private final Inbox in;
  private final ByteBuffer frames;
  private final long[] words = new long[(Frames.GREETING - Frames.STATUS) * WORDS];
  private int due;
  // True between the link's first frame and its last.
  private boolean open;
  private boolean ended;

  ControlFrames(Wire wire, CreditLedger ledger, RemoteRing ring, Inbox in) {
    this.ledger = ledger;
    this.ring = ring;
    this.in = in;
    frames = wire.frames().view();
  }

  void stage(int kind, long first, long second, long third, long fourth) {
    int at = (kind - Frames.STATUS) * WORDS;
    words[at] = first;
    words[at + 1] = second;
    words[at + 2] = third;
    words[at + 3] = fourth;
    due |= 1 << (kind - Frames.STATUS);
  }

  /** Whether the peer is waiting for a frame that has not been sent. */
  boolean isDue() {
    return open && (isAnyDue() || ledger.owesCredits());
  }

  boolean hasEnded() {
    return ended;
  }

  void sendDue() {
    while (isDue() && ledger.maySend(ledger.owesCredits() ? FOR_RETURNS - 1 : FOR_RETURNS)) {
      int kind = Frames.STATUS;
      if (due > 1 && ledger.maySend(FOR_RETURNS)) {
        kind += Integer.numberOfTrailingZeros(due & ~1);
      }
      sendStaged(kind, false);
    }
  }

  /** Sends a signalled frame ahead of any that waits, if it can. */
  boolean trySendNow(int kind, long word) {
    if (!open || !ledger.maySend(FOR_RETURNS)) {
      return false;
    }
    stage(kind, word, 0, 0, 0);
    sendStaged(kind, true);
    return true;
  }

  /** Sends the first or the last frame, for which there is always a credit. */
  void sendBytes(int kind, byte[] body) {
    frames.put(ledger.start() + CONTROL_BYTES, body);
    send(kind, body.length, false);
    open = kind == Frames.GREETING;
    ended = !open;
  }

  private boolean isAnyDue() {
    return due != 0 || ring.unnoticed() > 0 || in.isReportDue();
  }

  private void sendStaged(int kind, boolean signalled) {
    int count = kind == Frames.STATUS ? 0 : WORDS;
    for (int i = 0; i < count; i++) {
      frames.putLong(
          ledger.start() + CONTROL_BYTES + i * Long.BYTES,
          words[(kind - Frames.STATUS) * WORDS + i]);
    }
    send(kind, count * Long.BYTES, signalled);
  }

  private void send(int kind, int bodyBytes, boolean signalled) {
    int at = ledger.start() + Frames.HEADER_BYTES;
    ring.notice();
    if (ledger.owesCredits()) {
      ledger.repost();
    }
    frames.putInt(at, (int) ring.written());
    frames.putInt(at + 4, ring.payload());
    frames.putInt(at + 8, in.report());
    // Every control frame carries the counts, so a waiting status is no longer needed.
    due &= ~(1 << (kind - Frames.STATUS) | 1);
    ledger.send(kind, CONTROL_BYTES + bodyBytes, signalled, false);
  }
}
