package io.verbs4j.fabric.link;

import io.verbs4j.fabric.CollectiveException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;

/** A peer whose messages the test carries by hand, as a tag, a shape, a count and the data. */
public final class LooseEnd implements Peer {
  private static final int HEAD_BYTES = 3 * Long.BYTES;

  public final ArrayDeque<byte[]> sent = new ArrayDeque<>();

  private final ArrayDeque<byte[]> arrived = new ArrayDeque<>();
  private final MemorySegment draft = MemorySegment.ofArray(new byte[CHUNK_BYTES]);
  private CollectiveException failure;
  private boolean left;
  private boolean open = true;

  /** Bytes that are too few for a message are the peer's farewell. */
  public void take(byte[] bytes) {
    if (!open || left || failure != null) {
      return;
    }
    if (bytes.length >= HEAD_BYTES) {
      arrived.add(bytes);
    } else if (bytes.length == 0) {
      left = true;
    } else {
      failure = AbortNote.decode(bytes);
    }
  }

  public boolean isOpen() {
    return open;
  }

  @Override
  public boolean canSend() {
    return open && !left && failure == null;
  }

  @Override
  public MemorySegment sendMemory() {
    return draft;
  }

  @Override
  public long sendOffset() {
    return 0;
  }

  @Override
  public void send(long tag, long shape, long count, int length) {
    ByteBuffer message =
        ByteBuffer.allocate(HEAD_BYTES + length).putLong(tag).putLong(shape).putLong(count);
    sent.add(message.put(draft.asSlice(0, length).asByteBuffer()).array());
  }

  @Override
  public boolean hasMessage() {
    return open && !arrived.isEmpty();
  }

  @Override
  public long tag() {
    return word(0);
  }

  @Override
  public long shape() {
    return word(1);
  }

  @Override
  public long count() {
    return word(2);
  }

  @Override
  public int length() {
    return arrived.element().length - HEAD_BYTES;
  }

  @Override
  public MemorySegment memory() {
    return MemorySegment.ofArray(arrived.element());
  }

  @Override
  public long offset() {
    return HEAD_BYTES;
  }

  @Override
  public void release() {
    arrived.remove();
  }

  @Override
  public boolean hasLeft() {
    return left;
  }

  @Override
  public CollectiveException failure() {
    return failure;
  }

  @Override
  public int jobRank() {
    return 0;
  }

  @Override
  public void probe(long now, long timeoutNanos) {}

  @Override
  public void close() {
    end(new byte[0]);
  }

  @Override
  public void abort(CollectiveException why) {
    end(Arrays.copyOf(AbortNote.encode(why), HEAD_BYTES - 1));
  }

  @Override
  public String toString() {
    return "rank 0";
  }

  private long word(int index) {
    return ByteBuffer.wrap(arrived.element()).getLong(index * Long.BYTES);
  }

  private void end(byte[] closeNote) {
    if (open) {
      sent.add(closeNote);
    }
    open = false;
  }
}
