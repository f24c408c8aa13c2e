package io.verbs4j.values;

import java.nio.ByteBuffer;

/** The form of the values that peers exchange: a version byte, then big-endian fields. */
public final class Encoded {
  private Encoded() {}

  /** Checks the size and version at the buffer's position, which stays, and gives what follows. */
  public static ByteBuffer fields(ByteBuffer buffer, String what, byte version, int size) {
    if (buffer.remaining() < size) {
      throw new IllegalArgumentException(
          "an encoded " + what + " has " + size + " bytes, not " + buffer.remaining());
    }
    ByteBuffer in = buffer.slice();
    byte found = in.get();
    if (found != version) {
      throw new IllegalArgumentException(
          "not an encoded " + what + ": version " + found + ", expected " + version);
    }
    return in;
  }
}
