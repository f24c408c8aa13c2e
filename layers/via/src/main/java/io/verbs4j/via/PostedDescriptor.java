package io.verbs4j.via;

import static io.verbs4j.via.Descriptor.CONTROL_IMMEDIATE;
import static io.verbs4j.via.Descriptor.CONTROL_OP_MASK;
import static io.verbs4j.via.Descriptor.CONTROL_OP_RDMAREAD;
import static io.verbs4j.via.Descriptor.CONTROL_OP_RDMAWRITE;
import static io.verbs4j.via.Descriptor.CONTROL_OP_RESERVED;
import static io.verbs4j.via.Descriptor.CONTROL_OP_SENDRECV;
import static io.verbs4j.via.Descriptor.CONTROL_RESERVED;
import static io.verbs4j.via.Descriptor.STATUS_FORMAT_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_IMMEDIATE;
import static io.verbs4j.via.Descriptor.STATUS_LENGTH_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_OP_RDMA_READ;
import static io.verbs4j.via.Descriptor.STATUS_OP_RDMA_WRITE;
import static io.verbs4j.via.Descriptor.STATUS_OP_RECEIVE;
import static io.verbs4j.via.Descriptor.STATUS_OP_SEND;
import static io.verbs4j.via.Descriptor.STATUS_PROTECTION_ERROR;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A posted descriptor, copied and checked, so that later changes to its memory harm nothing. Each
 * queue reuses these. Guarded by the NIC handle's lock.
 */
@SuppressWarnings("NullAway.Init") // load() comes first
final class PostedDescriptor {
  /** One data segment. */
  static final class Piece {
    Region region;
    long offset;
    int length;
  }

  @Nullable PostedDescriptor next;
  Descriptor descriptor;
  int control;
  int immediate;
  int length;
  long remoteAddress;
  int remoteHandle;

  /** The error bits that the descriptor will finish with when it is the oldest. */
  int fault;

  /** The status that the descriptor finished with. */
  int status;

  /** How many of the descriptor's bytes have been sent, or received. */
  int moved;

  /** How many verbs requests the link must have finished before this descriptor can finish. */
  long requests;

  /** The peer's count of messages that acknowledges this descriptor. */
  int messages;

  boolean endsInMessage;
  boolean hasKey;
  int key;

  private Region home;
  private long at;
  private boolean receive;
  private Piece[] pieces = {new Piece()};
  private int count;
  private int current;
  private int within;

  /** Reads a descriptor whose control segment is known to lie in {@code region}. */
  void load(ViHandle vi, Descriptor posted, Region region, boolean isReceive) {
    // Storing a reference costs a collector barrier, and a reused entry usually has these already.
    if (descriptor != posted || home != region) {
      descriptor = posted;
      home = region;
    }
    at = posted.address() - region.base;
    receive = isReceive;
    count = 0;
    length = 0;
    requests = 0;
    endsInMessage = false;
    hasKey = false;
    rewind();
    MemorySegment memory = region.memory;
    fault = parse(vi, memory);
    memory.set(Descriptor.I32, at + Descriptor.STATUS, 0);
  }

  private int parse(ViHandle vi, MemorySegment memory) {
    int segments = memory.get(Descriptor.U16, at + Descriptor.SEG_COUNT);
    control = memory.get(Descriptor.U16, at + Descriptor.CONTROL);
    immediate = memory.get(Descriptor.I32, at + Descriptor.IMMEDIATE_DATA);
    if ((control & CONTROL_RESERVED) != 0
        || memory.get(Descriptor.I32, at + Descriptor.RESERVED) != 0
        || segments > vi.maxSegments()
        || (operation() != CONTROL_OP_SENDRECV && !isValidRdma(vi, segments))) {
      return STATUS_FORMAT_ERROR;
    }
    long segment = at + Descriptor.SEGMENTS;
    long end = segment + (long) segments * Descriptor.SEGMENT_BYTES;
    if (end > home.size) {
      return STATUS_PROTECTION_ERROR;
    }
    if (operation() != CONTROL_OP_SENDRECV) {
      remoteAddress = memory.get(Descriptor.I64, segment);
      remoteHandle = memory.get(Descriptor.I32, segment + 8);
      if (memory.get(Descriptor.I32, segment + 12) != 0) {
        return STATUS_FORMAT_ERROR;
      }
      segment += Descriptor.SEGMENT_BYTES;
    }
    long total = 0;
    for (; segment < end; segment += Descriptor.SEGMENT_BYTES) {
      long bytes = Integer.toUnsignedLong(memory.get(Descriptor.I32, segment + 12));
      if (bytes != 0 && !addPiece(vi, memory, segment, bytes)) {
        return STATUS_PROTECTION_ERROR;
      }
      total += bytes;
    }
    length = (int) Math.min(total, Integer.MAX_VALUE);
    boolean fits =
        receive
            || (total <= vi.maxTransferSize()
                && total == memory.get(Descriptor.I32, at + Descriptor.LENGTH));
    return fits ? 0 : STATUS_LENGTH_ERROR;
  }

  private boolean isValidRdma(ViHandle vi, int segments) {
    if (receive || segments == 0 || operation() == CONTROL_OP_RESERVED) {
      return false;
    }
    return !isRead() || (!hasImmediate() && vi.offersRead());
  }

  private boolean addPiece(ViHandle vi, MemorySegment memory, long segment, long bytes) {
    long address = memory.get(Descriptor.I64, segment);
    Region region = vi.findRegion(memory.get(Descriptor.I32, segment + 8));
    if (region == null || !region.contains(address, bytes)) {
      return false;
    }
    if (count == pieces.length) {
      pieces = Arrays.copyOf(pieces, count + 1);
      pieces[count] = new Piece();
    }
    Piece piece = pieces[count++];
    if (piece.region != region) {
      piece.region = region;
    }
    piece.offset = address - region.base;
    piece.length = (int) Math.min(bytes, Integer.MAX_VALUE);
    return true;
  }

  int operation() {
    return control & CONTROL_OP_MASK;
  }

  boolean isRead() {
    return operation() == CONTROL_OP_RDMAREAD;
  }

  boolean hasImmediate() {
    return (control & CONTROL_IMMEDIATE) != 0;
  }

  int statusOperation() {
    if (receive) {
      return STATUS_OP_RECEIVE;
    }
    return switch (operation()) {
      case CONTROL_OP_RDMAWRITE -> STATUS_OP_RDMA_WRITE;
      case CONTROL_OP_RDMAREAD -> STATUS_OP_RDMA_READ;
      default -> STATUS_OP_SEND;
    };
  }

  /**
   * Whether the descriptor has no fault and its remaining memory is still usable. Memory may be
   * deregistered or retagged at any time, so ask before each use.
   */
  boolean isUsable(ProtectionTag tag) {
    for (int i = current; i < count && fault == 0; i++) {
      if (!pieces[i].region.isUsableBy(tag)) {
        fault = STATUS_PROTECTION_ERROR;
      }
    }
    return fault == 0;
  }

  void rewind() {
    moved = 0;
    current = 0;
    within = 0;
  }

  /** The region that holds the next byte. */
  Region region() {
    return pieces[current].region;
  }

  /** Where in its region the next byte is. */
  long offset() {
    return pieces[current].offset + within;
  }

  /** How many bytes are contiguous from the next byte on. */
  int contiguous() {
    return current == count ? 0 : pieces[current].length - within;
  }

  void skip(int bytes) {
    moved += bytes;
    within += bytes;
    if (within == pieces[current].length) {
      current++;
      within = 0;
    }
  }

  void gather(MemorySegment to, long offset, int bytes) {
    for (int done = 0, step; done < bytes; done += step) {
      step = Math.min(bytes - done, contiguous());
      MemorySegment.copy(region().memory, offset(), to, offset + done, step);
      skip(step);
    }
  }

  void scatter(MemorySegment from, long offset, int bytes) {
    for (int done = 0, step; done < bytes; done += step) {
      step = Math.min(bytes - done, contiguous());
      MemorySegment.copy(from, offset + done, region().memory, offset(), step);
      skip(step);
    }
  }

  /** Writes the outcome into the descriptor, unless its own memory may no longer be used. */
  boolean report(ProtectionTag tag) {
    if (!home.isUsableBy(tag)) {
      return false;
    }
    MemorySegment memory = home.memory;
    if (receive) {
      memory.set(Descriptor.I32, at + Descriptor.LENGTH, moved);
      if ((status & STATUS_IMMEDIATE) != 0) {
        memory.set(Descriptor.I32, at + Descriptor.IMMEDIATE_DATA, immediate);
      }
    }
    VarHandle.releaseFence();
    memory.set(Descriptor.I32, at + Descriptor.STATUS, status);
    return true;
  }
}
