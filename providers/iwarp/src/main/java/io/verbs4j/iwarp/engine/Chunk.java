package io.verbs4j.iwarp.engine;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/** A piece of native memory, with the views that the data path would otherwise allocate. */
final class Chunk {
  /** Stands for no memory. */
  static final Chunk NONE = new Chunk(0);

  /** The view for absolute access. Its limit stays at its capacity. */
  final ByteBuffer bytes;

  /** The view for a channel to read or write. */
  final ByteBuffer window;

  final MemorySegment memory;
  final int capacity;

  Chunk(int capacity) {
    this.capacity = capacity;
    bytes = ByteBuffer.allocateDirect(capacity);
    window = bytes.duplicate();
    memory = MemorySegment.ofBuffer(bytes);
  }
}
