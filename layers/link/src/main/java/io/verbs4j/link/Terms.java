package io.verbs4j.link;

import io.verbs4j.RdmaException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * What an end says of itself in its first frame.
 *
 * @param windowBytes how much unread data its rings may hold; 0 if it has none
 * @param receiptAddress a word that the peer may read to confirm delivery, where a completion does
 *     not mean arrival
 * @param introduction the layer's own greeting
 */
@SuppressWarnings("ArrayRecordComponent")
public record Terms(
    int windowBytes,
    long maxMessageBytes,
    boolean atomics,
    long receiptAddress,
    int receiptKey,
    byte[] introduction) {
  static final int BYTES = 25;

  byte[] encode() {
    return ByteBuffer.allocate(BYTES + introduction.length)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putInt(windowBytes)
        .putLong(maxMessageBytes)
        .put((byte) (atomics ? 1 : 0))
        .putLong(receiptAddress)
        .putInt(receiptKey)
        .put(introduction)
        .array();
  }

  static Terms decode(byte[] bytes) throws RdmaException {
    ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    if (bytes.length < BYTES || in.getInt(0) < 0 || in.getLong(4) < 0) {
      throw Frames.violation("its greeting is cut short, or has a negative limit");
    }
    return new Terms(
        in.getInt(),
        in.getLong(),
        in.get() == 1,
        in.getLong(),
        in.getInt(),
        Arrays.copyOfRange(bytes, BYTES, bytes.length));
  }
}
