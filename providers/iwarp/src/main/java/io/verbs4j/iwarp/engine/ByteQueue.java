package io.verbs4j.iwarp.engine;

/**
 * Contiguous bytes that are added at one end and taken from the other. It borrows a large chunk to
 * work in, and between steps keeps one only if it holds many bytes, so idle connections hold
 * little.
 */
final class ByteQueue {
  private static final int SMALL_BYTES = 4096;

  private Chunk chunk = Chunk.NONE;
  private Chunk small = Chunk.NONE;
  private int head;
  private int tail;

  Chunk chunk() {
    return chunk;
  }

  int head() {
    return head;
  }

  int tail() {
    return tail;
  }

  int size() {
    return tail - head;
  }

  boolean isEmpty() {
    return head == tail;
  }

  /** Makes room for this many bytes at the tail, if it can. The bytes may move. */
  boolean reserve(int bytes) {
    if (chunk.capacity - tail >= bytes) {
      return true;
    }
    if (!isLarge()) {
      moveTo(ChunkPool.borrow());
    } else if (head >= size()) {
      // Compact only when that frees as much as it moves, so that the cost for each byte is
      // bounded.
      moveTo(chunk);
    }
    return chunk.capacity - tail >= bytes;
  }

  void add(int bytes) {
    tail += bytes;
  }

  void take(int bytes) {
    head += bytes;
    if (head == tail) {
      head = 0;
      tail = 0;
    }
  }

  /** Gives the large chunk back, unless it is needed. */
  void rest() {
    if (isLarge() && size() <= SMALL_BYTES) {
      if (!isEmpty() && small.capacity == 0) {
        small = new Chunk(SMALL_BYTES);
      }
      Chunk large = chunk;
      moveTo(small);
      ChunkPool.giveBack(large);
    }
  }

  void clear() {
    take(size());
    rest();
  }

  private boolean isLarge() {
    return chunk.capacity > SMALL_BYTES;
  }

  private void moveTo(Chunk target) {
    if (!isEmpty()) {
      target.bytes.put(0, chunk.bytes, head, size());
    }
    chunk = target;
    tail = size();
    head = 0;
  }
}
