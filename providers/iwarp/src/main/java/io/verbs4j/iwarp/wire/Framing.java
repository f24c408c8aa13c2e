package io.verbs4j.iwarp.wire;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Turns segments into MPA frames, or back, in place, for one direction of a stream: RFC 5044
 * section 4.
 *
 * <pre>
 * frame:   | length(2) | segment | padding to 4 bytes | CRC32C(4), low byte first |
 * marker:  | reserved(2) | distance from the frame's length field(2) |
 * </pre>
 *
 * <p>If markers are on, one starts at every 512th byte of the stream, and the CRC covers it. One
 * that falls between two frames belongs to the second.
 */
public final class Framing {
  /** The bounds on the length of a segment to send. */
  public static final int SHORTEST_LIMIT = 128;

  public static final int LONGEST_LIMIT = 64768;

  private static final int CRC_BYTES = 4;
  private static final int MARKER_BYTES = 4;
  private static final int MARKER_INTERVAL = 512;
  private static final int BETWEEN_MARKERS = MARKER_INTERVAL - MARKER_BYTES;
  private static final int POINTER_BITS = 0xFFFC;

  private final boolean checked;
  private final boolean marked;
  private final CRC32C crc = new CRC32C();
  private int untilMarker;

  /** The framing of a stream that has had no frame yet. */
  public Framing(boolean crc, boolean markers) {
    checked = crc;
    marked = markers;
  }

  /** The longest segment whose frame fits in this many bytes, wherever its markers fall. */
  public int segmentLimit(int frameBytes) {
    int markers = marked ? Math.ceilDiv(frameBytes, MARKER_INTERVAL) : 0;
    int limit = (frameBytes & -4) - markers * MARKER_BYTES - Segment.PREFIX_BYTES - CRC_BYTES;
    return Math.clamp(limit, SHORTEST_LIMIT, LONGEST_LIMIT);
  }

  /** The most bytes that the frame of a segment of this length may take. */
  public static int longestFrame(int segmentBytes) {
    int plain = plainBytes(segmentBytes);
    return plain + Math.ceilDiv(plain, BETWEEN_MARKERS) * MARKER_BYTES;
  }

  /** Makes the next frame of the segment whose length field is at an offset; returns its size. */
  public int seal(ByteBuffer bytes, int start) {
    int length = Short.toUnsignedInt(bytes.getShort(start));
    int plain = plainBytes(length);
    bytes.putInt(start + Segment.PREFIX_BYTES + length, 0);
    int markers = markersAmong(plain);
    for (int i = markers - 1, end = plain; i >= 0; i--) {
      int from = untilMarker + i * BETWEEN_MARKERS;
      int marker = untilMarker + i * MARKER_INTERVAL;
      bytes.put(start + marker + MARKER_BYTES, bytes, start + from, end - from);
      bytes.putInt(start + marker, pointerAt(marker));
      end = from;
    }
    int size = plain + markers * MARKER_BYTES;
    bytes.putInt(start + size - CRC_BYTES, checked ? checksum(bytes, start, size) : 0);
    pass(size);
    return size;
  }

  /** The size of the next frame, or 0 unless all of it is among the available bytes. */
  public int measure(ByteBuffer bytes, int start, int available) {
    int lead = marked && untilMarker == 0 ? MARKER_BYTES : 0;
    if (available < lead + Segment.PREFIX_BYTES) {
      return 0;
    }
    int plain = plainBytes(Short.toUnsignedInt(bytes.getShort(start + lead)));
    int size = plain + markersAmong(plain) * MARKER_BYTES;
    return size <= available ? size : 0;
  }

  /**
   * Checks the frame that was just measured, and leaves its length field and segment at its start.
   *
   * @return what is wrong with it, if anything
   */
  public @Nullable TerminateCode open(ByteBuffer bytes, int start, int size) {
    if (checked && checksum(bytes, start, size) != bytes.getInt(start + size - CRC_BYTES)) {
      return TerminateCode.BAD_CRC;
    }
    int to = untilMarker;
    for (int marker = untilMarker; marked && marker < size; marker += MARKER_INTERVAL) {
      if (((bytes.getInt(start + marker) ^ pointerAt(marker)) & POINTER_BITS) != 0) {
        return TerminateCode.BAD_MARKER;
      }
      int run = Math.min(BETWEEN_MARKERS, size - marker - MARKER_BYTES);
      bytes.put(start + to, bytes, start + marker + MARKER_BYTES, run);
      to += run;
    }
    pass(size);
    return null;
  }

  private static int plainBytes(int segmentBytes) {
    return ((Segment.PREFIX_BYTES + segmentBytes + 3) & -4) + CRC_BYTES;
  }

  private int markersAmong(int plain) {
    return marked && plain > untilMarker ? Math.ceilDiv(plain - untilMarker, BETWEEN_MARKERS) : 0;
  }

  private int pointerAt(int marker) {
    return untilMarker == 0 && marker > 0 ? marker - MARKER_BYTES : marker;
  }

  private void pass(int size) {
    untilMarker = (untilMarker - size) & (MARKER_INTERVAL - 1);
  }

  private int checksum(ByteBuffer bytes, int start, int size) {
    crc.reset();
    crc.update(bytes.limit(start + size - CRC_BYTES).position(start));
    bytes.clear();
    return Integer.reverseBytes((int) crc.getValue());
  }
}
