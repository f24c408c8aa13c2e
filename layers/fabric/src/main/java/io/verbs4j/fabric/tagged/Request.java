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

/** A send, a receive or a probe. As a condition, it holds once it has ended. */
public final class Request extends Entry implements BooleanSupplier {
  final MemorySegment memory;
  DataType type;
  boolean isProbe;
  boolean leftToOwner;

  /** The message's bytes, once it is known, and how many of them have been moved. */
  long length;

  long moved;

  // Of a long message: what the sender calls it, and where the receiver wants it written, if so.
  long offer;
  boolean placed;
  long address;
  int key;
  @Nullable MemoryRegion region;

  private @Nullable Consumer<Request> listener;
  private @Nullable CollectiveException failure;
  private boolean ended;

  /** A probe has no memory. */
  public Request(MemorySegment memory, DataType type, int peer, int tag) {
    this.memory = memory;
    this.type = type;
    this.peer = peer;
    this.tag = tag;
  }

  /** Has its end reported, under the lock. Call it before the request is started. */
  public Request onEnd(Consumer<Request> told) {
    listener = told;
    return this;
  }

  @Override
  public boolean getAsBoolean() {
    return ended;
  }

  /** Why it has failed, if it has. */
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
