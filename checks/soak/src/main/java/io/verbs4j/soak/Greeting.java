package io.verbs4j.soak;

import io.verbs4j.RemoteRegion;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The private data of a {@link Session}.
 *
 * @param salt what its sender's payloads derive from
 * @param largest the most bytes in a payload
 */
record Greeting(RemoteRegion region, long salt, int largest) {
  private static final int BYTES = RemoteRegion.ENCODED_BYTES + 12;

  byte[] encode() {
    return ByteBuffer.allocate(BYTES).put(region.encode()).putLong(salt).putInt(largest).array();
  }

  /** Null if the peer sent none. */
  static @Nullable Greeting decode(byte[] bytes) {
    if (bytes.length < BYTES || bytes[0] == 0) {
      return null;
    }
    ByteBuffer in = ByteBuffer.wrap(bytes);
    return new Greeting(RemoteRegion.decode(in), in.getLong(), in.getInt());
  }
}
