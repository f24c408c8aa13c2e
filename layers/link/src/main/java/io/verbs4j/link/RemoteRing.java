package io.verbs4j.link;

import static io.verbs4j.link.Frames.HEADER_BYTES;

import io.verbs4j.RdmaException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Writes records to the ring that the peer has granted. Records are built at the same offset of a
 * local staging block, and written in runs. Long ones skip the staging where the device or this
 * thread can move them from the caller's memory.
 *
 * <p>Positions count the bytes of all the link's rings, one after another.
 */
final class RemoteRing {
  /** From this length a record is aligned to a cache line, and not staged. */
  static final int BULK_BYTES = 4096;

  private static final int LINE_BYTES = 64;
  // A peer on this host copies one piece out while the next is copied in. Longer pieces are a fifth
  // quicker in the end, but the JIT then takes seconds more to get there.
  private static final int SHARED_PIECE_BYTES = 8 << 10;

  private final Wire wire;
  private final CreditLedger ledger;
  private @Nullable Block staging;
  private long address;
  private int key;
  private int size;
  private int window;
  private int offset;
  private int staged;
  private long enteredAt;
  private long written;
  private long noticed;
  private long read;
  private int payload;

  RemoteRing(Wire wire, CreditLedger ledger) {
    this.wire = wire;
    this.ledger = ledger;
  }

  /**
   * The longest record that is sure to fit a ring of this size, once the peer has read the earlier
   * ones.
   */
  static int longestRecord(int ringBytes) {
    return ringBytes / 8 * 3 - 2 * LINE_BYTES;
  }

  int size() {
    return size;
  }

  long written() {
    return written;
  }

  int payload() {
    return payload;
  }

  boolean isRead() {
    return read == written;
  }

  /** How much to write before telling the peer. */
  int pieceBytes() {
    return wire.copies() ? Math.min(size / 4, SHARED_PIECE_BYTES) : size / 4;
  }

  long unnoticed() {
    return written - noticed;
  }

  void noteRead(int position) throws RdmaException {
    long now = read + (position - (int) read);
    if (now < read || now > noticed || (now & 3) != 0) {
      throw Frames.violation("it has read what was not written");
    }
    read = now;
  }

  /** Switches to another ring, or to none, and returns the staging block of the previous one. */
  @Nullable Block move(@Nullable Block next, long nextAddress, int nextKey, int windowBytes) {
    Block last = staging;
    staging = next;
    address = nextAddress;
    key = nextKey;
    size = next == null ? 0 : next.size();
    window = windowBytes;
    offset = 0;
    enteredAt = written;
    return last;
  }

  /** Whether a record of so many bytes fits, wherever it would start. */
  boolean hasSpaceFor(int bytes) {
    int most = bytes + 2 * LINE_BYTES;
    int skipped = offset + most > size ? size - offset : 0;
    return bytes <= longestRecord(size) && skipped + most <= free() && ledger.hasPlace();
  }

  /** Writes a record with at least so many bytes of the source, and at most these, if it fits. */
  boolean tryPut(int type, long[] head, int words, Cursor source, int least, int most) {
    int fixed = HEADER_BYTES + words * Long.BYTES;
    Block block = staging;
    int length = block == null || !ledger.hasPlace() ? -1 : claim(block, fixed, least, most);
    if (block == null || length < 0) {
      return false;
    }
    block.view().putInt(offset, type << 28 | (fixed - HEADER_BYTES + length));
    for (int i = 0; i < words; i++) {
      block.view().putLong(offset + HEADER_BYTES + i * Long.BYTES, head[i]);
    }
    if (length >= BULK_BYTES && place(source, length, address + offset + fixed, key)) {
      advance(fixed, Frames.aligned(length));
    } else {
      source.copyTo(block, offset + fixed, length);
      advance(fixed + Frames.aligned(length), 0);
    }
    payload += Frames.isPayload(type) ? length : 0;
    return true;
  }

  /** Moves bytes straight from the caller's memory to the peer's, if that can be done. */
  boolean place(Cursor source, int length, long target, int targetKey) {
    Block lent = source.lent();
    if (!wire.copies()
        || !wire.copy(source.segment(), source.position(), length, target, targetKey)) {
      if (lent == null) {
        return false;
      }
      ledger.write(lent, source.position(), length, target, targetKey, true);
    }
    source.advance(length);
    return true;
  }

  /** Writes what is staged, before a control frame announces it. */
  void notice() {
    transfer();
    noticed = written;
  }

  /** Pads up to where a record can start, and returns how long its body may be, or -1. */
  private int claim(Block block, int fixed, int least, int most) {

    int start = startOf(offset, fixed, most);
    int skipped = 0;
    if (start + fixed + least > size) {
      skipped = size - offset;
      start = startOf(0, fixed, most);
    }
    long padding = skipped > 0 ? skipped + start : start - offset;
    long length = Math.min(Math.min(most, size - start - fixed), free() - padding - fixed);
    if (length < least) {
      return -1;
    }
    if (skipped > 0) {
      pad(block, skipped);
      advance(HEADER_BYTES, skipped - HEADER_BYTES);
    }
    if (start > offset) {
      pad(block, start - offset);
      advance(start - offset, 0);
    }
    return (int) length;
  }

  private long free() {
    return Math.min(size - (written - Math.max(read, enteredAt)), window - (written - read));
  }

  private static int startOf(int at, int fixed, int length) {
    return length < BULK_BYTES ? at : at + (-(at + fixed) & (LINE_BYTES - 1));
  }

  private void pad(Block block, int bytes) {
    block.view().putInt(offset, Frames.PADDING << 28 | (bytes - HEADER_BYTES));
  }

  /**
   * Moves the position past bytes that have been staged, and then past some that need no transfer.
   */
  private void advance(int inStaging, int beyond) {
    offset += inStaging;
    staged += inStaging;
    written += inStaging + beyond;
    if (beyond > 0 || offset == size) {
      transfer();
    }
    offset = offset + beyond == size ? 0 : offset + beyond;
  }

  private void transfer() {
    if (staged > 0) {
      Block block = Objects.requireNonNull(staging);
      int from = offset - staged;
      if (!wire.copies() || !wire.copy(block.segment(), from, staged, address + from, key)) {
        ledger.write(block, from, staged, address + from, key, false);
      }
      staged = 0;
    }
  }
}
