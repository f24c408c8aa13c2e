package io.verbs4j.link;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A reusable position in a caller's array, buffer, segment or region. Wrapping these in a common
 * type would allocate for every message.
 */
public final class Cursor {
  // Up to this length, a loop is quicker than a call of the JVM's copy.
  private static final int SHORT_BYTES = 64;
  private static final VarHandle WORD =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private @Nullable Object memory;
  private long position;
  private long remaining;
  private @Nullable Block lent;
  private @Nullable Object wrapped;
  private MemorySegment wrapper = MemorySegment.NULL;

  /** Points nowhere. */
  public Cursor() {}

  /** Covers a range of an array, a buffer or a segment. A buffer's own position is not moved. */
  public Cursor over(Object bytes, long offset, long length) {
    memory = bytes;
    position = offset;
    remaining = length;
    lent = null;
    return this;
  }

  /**
   * Covers a range of a block in the link's domain, which the device may then read by itself. So it
   * is in use until {@link Outbox#isLending} turns false.
   */
  public Cursor lend(Block block, long offset, long length) {
    over(block.segment(), offset, length).lent = block;
    return this;
  }

  /**
   * Drops the reference to the caller's memory. The wrapper of the last long array or buffer stays
   * cached.
   */
  public void clear() {
    memory = null;
    lent = null;
    remaining = 0;
  }

  /** As {@link #clear}, and also drops the cached wrapper. */
  public void forget() {
    wrapped = null;
    wrapper = MemorySegment.NULL;
  }

  /** The bytes that are left. */
  public long remaining() {
    return remaining;
  }

  /** Copies its next bytes to a block. */
  public void copyTo(Block block, int at, int length) {
    copy(Objects.requireNonNull(memory), position, block, at, length);
    advance(length);
  }

  /** Fills its next bytes from a block. */
  public void copyFrom(Block block, int at, int length) {
    copy(block, at, Objects.requireNonNull(memory), position, length);
    advance(length);
  }

  static void copy(Object from, long start, Block to, int at, int length) {
    if (from instanceof ByteBuffer buffer) {
      copyBuffer(buffer, (int) start, to.view(), at, length);
    } else if (from instanceof byte[] array) {
      to.view().put(at, array, (int) start, length);
    } else {
      MemorySegment.copy((MemorySegment) from, start, to.segment(), at, length);
    }
  }

  static void copy(Block from, int at, Object to, long start, int length) {
    if (to instanceof ByteBuffer buffer) {
      copyBuffer(from.view(), at, buffer, (int) start, length);
    } else if (to instanceof byte[] array) {
      from.view().get(at, array, (int) start, length);
    } else {
      MemorySegment.copy(from.segment(), at, (MemorySegment) to, start, length);
    }
  }

  @Nullable Block lent() {
    return lent;
  }

  long position() {
    return position;
  }

  /** The whole of the memory as a segment. A program that reuses its buffer gets the cached one. */
  @SuppressWarnings("ReferenceEquality")
  MemorySegment segment() {
    if (memory instanceof MemorySegment segment) {
      return segment;
    }
    if (wrapped != memory) {
      wrapper =
          memory instanceof ByteBuffer buffer
              ? MemorySegment.ofBuffer(buffer.duplicate().clear())
              : MemorySegment.ofArray((byte[]) Objects.requireNonNull(memory));
      wrapped = memory;
    }
    return wrapper;
  }

  void advance(int length) {
    position += length;
    remaining -= length;
  }

  private static void copyBuffer(ByteBuffer from, int start, ByteBuffer to, int at, int length) {
    if (length < Long.BYTES || length > SHORT_BYTES) {
      to.put(at, from, start, length);
      return;
    }
    int last = length - Long.BYTES;
    for (int done = 0; done < last; done += Long.BYTES) {
      WORD.set(to, at + done, (long) WORD.get(from, start + done));
    }
    WORD.set(to, at + last, (long) WORD.get(from, start + last));
  }
}
