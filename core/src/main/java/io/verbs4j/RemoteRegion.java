package io.verbs4j;

import io.verbs4j.values.Encoded;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a peer needs to reach a region or window. It is a capability: hand it only to peers that may
 * use the rights behind it.
 *
 * @param address the address of the first byte
 * @param key the remote key, unsigned
 * @param length the size in bytes
 */
public record RemoteRegion(long address, int key, long length) {
  /** The size of the encoded form: a version byte, then address, key and length, big-endian. */
  public static final int ENCODED_BYTES = 21;

  private static final byte VERSION = 1;

  /** Checks that the length is not negative. */
  public RemoteRegion {
    if (length < 0) {
      throw new IllegalArgumentException("a remote region cannot have length " + length);
    }
  }

  /**
   * Reads an encoded region, ignoring what follows it, such as the padding of private data.
   *
   * @throws IllegalArgumentException if the bytes are too few, or of another version
   */
  public static RemoteRegion decode(byte[] bytes) {
    return decode(ByteBuffer.wrap(bytes));
  }

  /**
   * Reads an encoded region at the buffer's position, and moves past it.
   *
   * @throws IllegalArgumentException if the bytes are too few, or of another version
   */
  public static RemoteRegion decode(ByteBuffer buffer) {
    ByteBuffer in = Encoded.fields(buffer, "remote region", VERSION, ENCODED_BYTES);
    RemoteRegion region = new RemoteRegion(in.getLong(), in.getInt(), in.getLong());
    buffer.position(buffer.position() + ENCODED_BYTES);
    return region;
  }

  /** The form to send to a peer. */
  public byte[] encode() {
    ByteBuffer out = ByteBuffer.allocate(ENCODED_BYTES);
    return out.put(VERSION).putLong(address).putInt(key).putLong(length).array();
  }

  /**
   * A part of it. The key is the same, so a peer that is given the part can still reach the whole:
   * to grant only a part, use a {@link MemoryWindow}.
   *
   * @throws IndexOutOfBoundsException if the range lies outside this one
   */
  public RemoteRegion slice(long offset, long bytes) {
    return new RemoteRegion(addressOf(offset, bytes), key, bytes);
  }

  long addressOf(long offset, long bytes) {
    return address + Objects.checkFromIndexSize(offset, bytes, length);
  }

  // Written out for the reason that Gid gives.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof RemoteRegion that
        && address == that.address
        && key == that.key
        && length == that.length;
  }

  @Override
  public int hashCode() {
    return Objects.hash(address, key, length);
  }

  /** Leaves out the key, which does not belong in a log. */
  @Override
  public String toString() {
    return "remote region of " + length + " bytes";
  }
}
