package io.verbs4j.spark;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * A client asks where blocks are, and the server answers for as many bytes as it likes. Those bytes
 * stay registered until the next request, so a request with no blocks releases them. Big-endian.
 *
 * <pre>
 * request:   bytes to skip of the first block 8; for each block: shuffle 4, map 8, reducers 4 and 4
 * answer:    0 in 1 byte; for each extent: bytes left of its block 8, length 4, address 8, key 4
 * refusal:   1 in 1 byte; text
 * </pre>
 */
final class Messages {
  static final int MOST_ENTRIES = 1024;

  /** The most data that one answer stands for. */
  static final int MOST_DATA_BYTES = 16 << 20;

  private static final int BLOCK_BYTES = 20;
  private static final int EXTENT_BYTES = 24;
  static final int LONGEST = 1 + MOST_ENTRIES * EXTENT_BYTES;

  private static final byte ANSWER = 0;
  private static final byte REFUSAL = 1;
  private static final int LONGEST_TEXT = 1000;

  record LocateRequest(long skip, List<Block> blocks) {}

  /** A stretch of a block. It is the last one if it is as long as what was left. */
  record Extent(long left, int length, long address, int key) {
    boolean endsBlock() {
      return length == left;
    }
  }

  /** Thrown when the peer cannot serve a block. The connection goes on working. */
  static final class Refusal extends IOException {
    private static final long serialVersionUID = 1;

    Refusal(String why) {
      super("the peer cannot serve it: " + why);
    }
  }

  private Messages() {}

  static ByteBuffer write(LocateRequest request, ByteBuffer out) {
    out.putLong(request.skip);
    for (Block block : request.blocks) {
      out.putInt(block.shuffle()).putLong(block.map());
      out.putInt(block.firstReducer()).putInt(block.endReducer());
    }
    return out;
  }

  static LocateRequest readRequest(ByteBuffer in) throws ProtocolException {
    int count = entries(in.remaining() - Long.BYTES, BLOCK_BYTES);
    long skip = in.getLong();
    List<Block> blocks = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      Block block = new Block(in.getInt(), in.getLong(), in.getInt(), in.getInt());
      check(
          block.firstReducer() >= 0 && block.firstReducer() < block.endReducer(),
          "a question names no reducers");
      blocks.add(block);
    }
    check(skip >= 0, "a question skips a negative length");
    return new LocateRequest(skip, blocks);
  }

  static ByteBuffer writeAnswer(List<Extent> extents, ByteBuffer out) {
    out.put(ANSWER);
    for (Extent extent : extents) {
      out.putLong(extent.left).putInt(extent.length).putLong(extent.address).putInt(extent.key);
    }
    return out;
  }

  static ByteBuffer writeRefusal(String why, ByteBuffer out) {
    byte[] text = why.getBytes(US_ASCII);
    return out.put(REFUSAL).put(text, 0, Math.min(text.length, LONGEST_TEXT));
  }

  /**
   * Parses an answer, and checks that it makes progress and stays within the request and the
   * limits.
   */
  static List<Extent> readAnswer(ByteBuffer in, LocateRequest request) throws IOException {
    check(in.hasRemaining(), "an answer is empty");
    if (in.get() != ANSWER) {
      String text = US_ASCII.decode(in).toString().replaceAll("[^ -~]", "?");
      throw new Refusal(text);
    }
    int count = entries(in.remaining(), EXTENT_BYTES);
    check(count > 0 || request.blocks.isEmpty(), "an answer has no extent");
    List<Extent> extents = new ArrayList<>();
    long data = 0;
    int ended = 0;
    for (int i = 0; i < count; i++) {
      Extent extent = new Extent(in.getLong(), in.getInt(), in.getLong(), in.getInt());
      check(ended < request.blocks.size(), "an answer has more blocks than its question");
      check(
          extent.length <= extent.left && extent.length >= (extent.endsBlock() ? 0 : 1),
          "an extent has a wrong length");
      data += extent.length;
      ended += extent.endsBlock() ? 1 : 0;
      extents.add(extent);
    }
    check(data <= MOST_DATA_BYTES, "an answer stands for too much data");
    return extents;
  }

  private static int entries(int bytes, int entryBytes) throws ProtocolException {
    check(
        bytes >= 0 && bytes % entryBytes == 0 && bytes / entryBytes <= MOST_ENTRIES,
        "a message has a wrong length");
    return bytes / entryBytes;
  }

  private static void check(boolean holds, String problem) throws ProtocolException {
    if (!holds) {
      throw new ProtocolException(problem);
    }
  }
}
