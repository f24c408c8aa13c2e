package io.verbs4j.link;

import static io.verbs4j.link.Frames.violation;

import io.verbs4j.RdmaException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Checks the peer's frames, and hands each to the part of the link that it is for. It also tracks
 * whether the peer has greeted, finished or closed.
 */
final class FrameDispatcher {
  private final ByteBuffer frames;
  private final int ownWindowBytes;
  private final CreditLedger ledger;
  private final Inbox in;
  private final RemoteRing ring;
  private final ControlFrames controls;
  private final Outbox out;
  private final Reply pull;
  private final ServedAtomics updates;
  private @Nullable Terms peer;
  private byte @Nullable [] peersNote;
  private boolean peerFinished;

  FrameDispatcher(
      Wire wire,
      Terms own,
      CreditLedger ledger,
      Inbox in,
      RemoteRing ring,
      ControlFrames controls,
      Outbox out,
      Reply pull,
      ServedAtomics updates) {
    frames = wire.frames().view();
    ownWindowBytes = own.windowBytes();
    this.ledger = ledger;
    this.in = in;
    this.ring = ring;
    this.controls = controls;
    this.out = out;
    this.pull = pull;
    this.updates = updates;
  }

  /** The terms in the peer's first frame; null until that has arrived. */
  @Nullable Terms peer() {
    return peer;
  }

  /** The note in the peer's last frame; null until that has arrived. */
  byte @Nullable [] peersNote() {
    return peersNote;
  }

  boolean hasPeerFinished() {
    return peerFinished;
  }

  int windowBytes() {
    return Math.min(ownWindowBytes, Objects.requireNonNull(peer).windowBytes());
  }

  /** Takes the frame that a receive has put in a slot, and throws if it breaks the protocol. */
  void take(int slot, int length) throws RdmaException {
    int start = slot * Frames.FRAME_BYTES;
    if (length < Frames.HEADER_BYTES) {
      throw violation("a frame has " + length + " bytes");
    }
    int header = frames.getInt(start);
    int kind = header & 0xFF;
    ledger.arrive(header);
    if ((peer == null) != (kind == Frames.GREETING) || peersNote != null) {
      throw violation("a frame of kind " + kind + " came out of turn");
    }
    if (kind >= Frames.STATUS) {
      takeControl(kind, start, length);
      ledger.release(slot);
    } else if (peerFinished) {
      throw violation("it sent data after finishing");
    } else {
      in.addFrame(kind, start, length);
    }
  }

  private void takeControl(int kind, int start, int length) throws RdmaException {
    int at = start + Frames.CONTROL_BYTES;
    int bodyBytes = length - Frames.CONTROL_BYTES;
    if (kind >= Frames.GREETING
        ? bodyBytes < 1
        : bodyBytes != (kind == Frames.STATUS ? 0 : Frames.WORDS * Long.BYTES)) {
      throw violation("a frame of kind " + kind + " has " + length + " bytes");
    }
    if (in.addWritten(frames.getInt(start + 4), frames.getInt(start + 8)) && peerFinished) {
      throw violation("it sent data after finishing");
    }
    ring.noteRead(frames.getInt(start + 12));
    switch (kind) {
      case Frames.STATUS -> {}
      case Frames.PING -> {
        in.reportWhenRead();
        controls.stage(Frames.STATUS, 0, 0, 0, 0);
      }
      case Frames.ASK -> grant(in.grant(frames.getLong(at)));
      case Frames.GRANT -> out.takeGrant(frames, at);
      case Frames.MOVE -> in.move(frames.getLong(at) == 1);
      case Frames.PULL -> pull.arrive(frames, at);
      case Frames.UPDATE -> updates.serve(frames, at);
      case Frames.UPDATED -> updates.takeResult(frames, at);
      case Frames.FINISH -> peerFinished = true;
      case Frames.GREETING -> {
        peer = Terms.decode(bytes(at, bodyBytes));
        out.begin(windowBytes());
      }
      case Frames.LAST -> {
        peersNote = bytes(at + 1, bodyBytes - 1);
        peerFinished |= frames.get(at) == 1;
      }
      default -> throw violation("a frame is of the unknown kind " + kind);
    }
  }

  private void grant(@Nullable Block block) {
    if (block == null) {
      controls.stage(Frames.GRANT, 0, 0, 0, 0);
    } else {
      controls.stage(Frames.GRANT, 1, block.address(), block.key(), 0);
    }
  }

  private byte[] bytes(int at, int length) {
    byte[] bytes = new byte[length];
    frames.get(at, bytes);
    return bytes;
  }
}
