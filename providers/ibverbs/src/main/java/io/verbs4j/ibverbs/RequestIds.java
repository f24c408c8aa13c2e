package io.verbs4j.ibverbs;

/**
 * The ids that the device sees. A failed completion has no opcode, so the lowest bit tells sends
 * from receives. Above it is the request's sequence number, or its slot in a shared queue. A
 * {@linkplain Signals marker} has the top bit set, and the number of the send after it.
 */
final class RequestIds {
  private RequestIds() {}

  static long ofSend(long index) {
    return index << 1;
  }

  static long ofReceive(long index) {
    return index << 1 | 1;
  }

  static long ofMarker(long index) {
    return ofSend(index) | Long.MIN_VALUE;
  }

  static boolean isMarker(long id) {
    return id < 0;
  }

  static boolean isSend(long id) {
    return (id & 1) == 0;
  }

  static long index(long id) {
    return (id & Long.MAX_VALUE) >>> 1;
  }
}
