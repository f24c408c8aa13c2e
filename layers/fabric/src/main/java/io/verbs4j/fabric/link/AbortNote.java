package io.verbs4j.fabric.link;

import static io.verbs4j.fabric.CollectiveException.NONE;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.link.Frames;
import io.verbs4j.support.Text;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * Encodes why a peer gives up, as the note in a link's last frame: {@code reason (1) | rank (4) |
 * sequence number (4) | text}. An orderly close has an empty note.
 */
final class AbortNote {
  private static final int FIXED_BYTES = 9;
  private static final Reason[] REASONS = Reason.values();

  private AbortNote() {}

  @SuppressWarnings("EnumOrdinal") // reasons are only ever added at the end
  static byte[] encode(CollectiveException why) {
    byte[] text = String.valueOf(why.getMessage()).getBytes(UTF_8);
    int length = Math.min(text.length, Frames.NOTE_BYTES - FIXED_BYTES);
    return ByteBuffer.allocate(FIXED_BYTES + length)
        .put((byte) why.reason().ordinal())
        .putInt(why.rank())
        .putInt(why.sequence())
        .put(text, 0, length)
        .array();
  }

  static CollectiveException decode(byte[] note) {
    ByteBuffer in = ByteBuffer.wrap(Arrays.copyOf(note, Math.max(FIXED_BYTES, note.length)));
    int code = in.get() & 0xFF;
    int rank = Math.max(in.getInt(), NONE);
    int sequence = Math.clamp(in.getInt(), NONE, 0xFFFF);
    String text = Text.escaped(UTF_8.decode(in).toString());
    return new CollectiveException(
        code < REASONS.length ? REASONS[code] : Reason.ABANDONED, text, rank, sequence);
  }
}
