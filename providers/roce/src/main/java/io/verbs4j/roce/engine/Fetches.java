package io.verbs4j.roce.engine;

import java.util.Arrays;

/** The read and atomic packets that await responses, each by the sequence number after its last. */
final class Fetches {
  private long[] ends = {};
  private int size;

  int size() {
    return size;
  }

  /** Makes room for an initiator depth. */
  void allow(int depth) {
    if (depth > ends.length) {
      ends = Arrays.copyOf(ends, depth);
    }
  }

  void add(long end) {
    ends[size++] = end;
  }

  /** The end of the read or atomic packet that a sequence number belongs to. */
  long endAfter(long sequence) {
    int found = Arrays.binarySearch(ends, 0, size, sequence + 1);
    return ends[found >= 0 ? found : -found - 1];
  }

  /** Notes that every response before this sequence number has come. */
  void answered(long upTo) {
    if (ends[0] == upTo) {
      System.arraycopy(ends, 1, ends, 0, --size);
    }
  }
}
