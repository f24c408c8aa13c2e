package io.verbs4j.fabric.tagged;

import io.verbs4j.MemoryRegion;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Envelope;
import io.verbs4j.fabric.Group;
import io.verbs4j.fabric.link.Buffers;
import io.verbs4j.link.Block;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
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
  private @Nullable MemoryRegion region;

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

  /** Ends the request, with a failure or with null for success. Only the first call counts. */
  public void end(@Nullable CollectiveException why) {
    if (!ended) {
      failure = why;
      if (listener != null) {
        listener.accept(this);
      }
      ended = true;
    }
  }

  /** The size of the request's memory in bytes. */
  long capacity() {
    return memory.byteSize();
  }

  int elementBytes() {
    return type.bytes();
  }

  /** Whether the calling thread may touch the request's memory. */
  boolean isAccessible() {
    return memory.isAccessibleBy(Thread.currentThread());
  }

  byte[] copyOfBytes() {
    return memory.toArray(ValueLayout.JAVA_BYTE);
  }

  /** Copies a whole message into this receive, and ends it. */
  void completeWith(MemorySegment message) {
    memory.copyFrom(message);
    end(null);
  }

  /** Notes that the sender is to write this receive's message straight into a registered block. */
  void placeIn(Block block) {
    placed = true;
    region = block.region();
    address = Buffers.remoteAddress(block, memory);
    key = block.key();
  }

  /** Revokes the sender's access to this receive's memory, if it was given any. */
  void revoke() {
    if (region != null) {
      region.close();
    }
  }

  String describeTag() {
    return tag == Group.ANY_TAG ? "any tag" : "tag " + tag;
  }
}
