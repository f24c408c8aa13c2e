package io.verbs4j.link;

import static io.verbs4j.link.Frames.violation;

import io.verbs4j.RdmaException;
import java.nio.ByteBuffer;

/**
 * Atomic updates that the peer's CPU makes, where the devices have none. One is under way at a
 * time.
 */
public final class ServedAtomics {
  private final Reply result = new Reply("an update's result");

  private final Wire wire;
  private final ControlFrames controls;
  private final Outbox out;

  ServedAtomics(Wire wire, ControlFrames controls, Outbox out) {
    this.wire = wire;
    this.controls = controls;
    this.out = out;
  }

  /** Asks the peer to add to a word, or to swap it. */
  public void ask(long address, int key, boolean swap, long first, long second) {
    result.expect();
    controls.stage(
        Frames.UPDATE, address, (swap ? 1L << 32 : 0) | Integer.toUnsignedLong(key), first, second);
    out.flush();
  }

  void serve(ByteBuffer frames, int at) throws RdmaException {
    int operation = frames.getInt(at + 12);
    if (operation >>> 1 != 0) {
      throw violation("an update has the unknown operation " + operation);
    }
    Long old =
        wire.update(
            frames.getLong(at),
            frames.getInt(at + 8),
            operation == 1,
            frames.getLong(at + 16),
            frames.getLong(at + 24));
    controls.stage(Frames.UPDATED, old == null ? 0 : 1, old == null ? 0 : old, 0, 0);
  }

  /** The peer's answer to {@link #ask}. */
  public Reply result() {
    return result;
  }

  void takeResult(ByteBuffer frames, int at) throws RdmaException {
    result.arrive(frames, at);
  }
}
