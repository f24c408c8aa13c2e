package io.verbs4j.link;

import io.verbs4j.RdmaException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Decides the size of the ring that this end writes to at the peer. It asks for a larger one when
 * the load needs it, settles for a smaller one when memory is short at either end, and gives the
 * ring up when the link is idle.
 */
final class RingSizing {
  private static final int FIRST_BYTES = 32 << 10;
  private static final int LEAST_BYTES = 4 << 10;
  private static final int GROWTH = 4;

  private final Reply grant = new Reply("a ring");
  private final Blocks blocks;
  private final CreditLedger ledger;
  private final RemoteRing ring;
  private final ControlFrames controls;
  private int window;
  private int ceiling;
  private @Nullable RdmaException shortage;
  // The staging blocks of the ring that has been asked for, and of the one that was left last.
  private @Nullable Block next;
  private @Nullable Block retired;
  private long retiredUntil;
  private long writtenAtTick;
  private boolean pinged;

  RingSizing(Blocks blocks, CreditLedger ledger, RemoteRing ring, ControlFrames controls) {
    this.blocks = blocks;
    this.ledger = ledger;
    this.ring = ring;
    this.controls = controls;
  }

  void begin(int windowBytes) {
    window = windowBytes & -64;
    ceiling = window;
  }

  int window() {
    return window;
  }

  boolean needsTicks() {
    return ring.size() > 0 || next != null || ceiling < window;
  }

  /** Whether a ring that takes a record of so many bytes can be had. */
  boolean canHold(int bytes) {
    return bytes
        <= RemoteRing.longestRecord(Math.max(ring.size(), ceiling < LEAST_BYTES ? 0 : ceiling));
  }

  @Nullable RdmaException shortage() {
    return shortage;
  }

  /**
   * Asks for a larger ring, for writes of about this size, unless a request is under way or none
   * can be had.
   */
  void grow(long bytes) {
    long wanted = Math.max(FIRST_BYTES, GROWTH * Math.max(ring.size(), Math.min(bytes, window)));
    while (next == null && retired == null && ceiling > ring.size() && ceiling >= LEAST_BYTES) {
      int size = (int) Math.min(ceiling, Long.highestOneBit(2 * wanted - 1));
      try {
        next = blocks.take(size, false);
        grant.expect();
        controls.stage(Frames.ASK, size, 0, 0, 0);
      } catch (RdmaException e) {
        lowerCeiling(size, e);
      }
      blocks.askForTicks();
    }
  }

  boolean isUnsettled() {
    return next != null || retired != null;
  }

  /** Acts on the peer's answer, and frees what the device has finished with. */
  void settle() {
    Block left = retired;
    if (left != null && ledger.hasCompleted(retiredUntil)) {
      retired = null;
      blocks.give(left);
    }
    Block asked = next;
    if (asked == null || !grant.hasArrived()) {
      return;
    }
    if (!grant.isGranted()) {
      next = null;
      lowerCeiling(
          asked.size(),
          new RdmaException(
              RdmaException.Reason.OUT_OF_RESOURCES, "the peer cannot register more memory"));
      blocks.give(asked);
    } else if (tryMove(asked)) {
      next = null;
    }
  }

  /** Leaves a ring that has not been written since the last call, once the peer has read it. */
  void tick() {
    ceiling = window;
    boolean idle = ring.written() == writtenAtTick && ring.size() > 0;
    writtenAtTick = ring.written();
    if (idle && ring.isRead() && next == null && retired == null) {
      tryMove(null);
    } else if (idle && !pinged) {
      controls.stage(Frames.PING, 0, 0, 0, 0);
    }
    pinged = idle;
  }

  void takeGrant(ByteBuffer frames, int at) throws RdmaException {
    grant.arrive(frames, at);
  }

  private boolean tryMove(@Nullable Block staging) {
    if (!controls.trySendNow(Frames.MOVE, staging == null ? 0 : 1)) {
      return false;
    }
    retired = ring.move(staging, grant.value(), grant.key(), window);
    retiredUntil = ledger.nextId();
    return true;
  }

  private void lowerCeiling(int refusedBytes, RdmaException cause) {
    ceiling = Integer.highestOneBit(refusedBytes - 1);
    shortage = cause;
  }
}
