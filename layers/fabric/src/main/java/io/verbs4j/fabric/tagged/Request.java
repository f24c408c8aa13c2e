package io.verbs4j.fabric.tagged;

import io.verbs4j.MemoryRegion;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Envelope;
import io.verbs4j.fabric.Group;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A send, a receive or a probe. {@link #getAsBoolean} tells whether it has ended. */
public final class Request extends Entry implements BooleanSupplier {
  final MemorySegment memory;
  DataType type;
  boolean isProbe;
  boolean leftToOwner;

  /** The message's length in bytes, once known. */
  long length;

  long moved;

  // For a long message: the sender's id for its offer, and whether and where the receiver wants it
  // written directly.
  long offer;
  boolean placed;
  long address;
  int key;
  @Nullable MemoryRegion region;

  private @Nullable Consumer<Request> listener;
  private @Nullable CollectiveException failure;
  private boolean ended;

  /** Creates a request. A probe passes empty memory. */
  public Request(MemorySegment memory, DataType type, int peer, int tag) {
    this.memory = memory;
    this.type = type;
    this.peer = peer;
    this.tag = tag;
  }

  /**
   * Sets the listener that is told, under the lock, when the request ends. Call before starting the
   * request.
   */
  public Request onEnd(Consumer<Request> told) {
    listener = told;
    return this;
  }

  @Override
  public boolean getAsBoolean() {
    return ended;
  }

  /** Why the request failed; null unless it has. */
  public @Nullable CollectiveException failure() {
    return failure;
  }

  /** What a receive or probe has found. */
  public Envelope envelope() {
    return new Envelope(peer, tag, type, length >> Integer.numberOfTrailingZeros(type.bytes()));
  }

  void end(@Nullable CollectiveException why) {
    if (!ended) {
      failure = why;
      if (listener != null) {
        listener.accept(this);
      }
      ended = true;
    }
  }

  String describeTag() {
    return tag == Group.ANY_TAG ? "any tag" : "tag " + tag;
  }
}
