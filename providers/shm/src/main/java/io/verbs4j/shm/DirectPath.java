package io.verbs4j.shm;

import io.verbs4j.linux.BulkCopy;
import io.verbs4j.soft.RemoteAccess;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.MemorySegment;

/** Runs a write, read or atomic on the peer's mapped memory, with no work at the peer. */
final class DirectPath {
  /** The most bytes in one access. A thread that revokes a key waits for one such piece. */
  static final int PIECE_BYTES = 1 << 20;

  enum Outcome {
    DONE,
    /** A piece was copied, and more are left. */
    PARTIAL,
    /** The request must go through the target, from its start. */
    REFUSED,
    /** A local buffer is gone. */
    LOCAL_FAULT,
    /** The target stopped waiting for an atomic, which may or may not have taken effect. */
    IN_DOUBT
  }

  private final WorkQueue sends;
  private final Payloads payloads;
  private int copied;

  DirectPath(WorkQueue sends, Payloads payloads) {
    this.sends = sends;
    this.payloads = payloads;
  }

  /** Runs a write or a read of one piece from its operands, or leaves it to {@link #step}. */
  static boolean copyWhole(
      Imports imports, int opcode, long data, int length, long address, int key) {
    Imports.Mapping mapping =
        length == 0 || length > PIECE_BYTES
            ? null
            : imports.find(key, address, length, RemoteAccess.rightFor(opcode));
    if (mapping == null) {
      return false;
    }
    long remote = mapping.nativeAddress(address);
    if (!imports.enter(mapping, remote)) {
      return false;
    }
    boolean reads = opcode == Opcodes.READ;
    boolean counted;
    try {
      Words.copy(reads ? remote : data, reads ? data : remote, length);
    } finally {
      counted = imports.leave();
    }
    if (counted) {
      imports.count(reads, length);
    }
    return counted;
  }

  /** Writes from memory that need not be registered, and tells whether all of it counts. */
  static boolean copyFrom(
      Imports imports, MemorySegment source, long offset, int length, long address, int key) {
    for (int done = 0, piece; done < length; done += piece) {
      piece = Math.min(length - done, PIECE_BYTES);
      Imports.Mapping mapping =
          imports.find(key, address + done, length - done, RemoteAccess.rightFor(Opcodes.WRITE));
      if (mapping == null || !imports.enter(mapping, mapping.nativeAddress(address + done))) {
        return false;
      }
      boolean counted;
      try {
        BulkCopy.copy(source, offset + done, mapping.nativeAddress(address + done), piece);
      } finally {
        counted = imports.leave();
      }
      if (!counted) {
        return false;
      }
      imports.count(false, piece);
    }
    return true;
  }

  boolean isUnderWay() {
    return copied > 0;
  }

  void restart() {
    copied = 0;
  }

  Outcome step(long sequence, Imports imports, Imports.Mapping mapping) {
    int at = sends.at(sequence);
    int opcode = sends.opcode(at);
    boolean atomic = opcode == Opcodes.FETCH_AND_ADD || opcode == Opcodes.COMPARE_AND_SWAP;
    long target = mapping.nativeAddress(sends.remoteAddress(at)) + copied;
    if (atomic && (target & 7) != 0) {
      return Outcome.REFUSED;
    }
    if (!imports.enter(mapping, target)) {
      return Outcome.REFUSED;
    }
    int piece = Math.min(sends.length(at) - copied, PIECE_BYTES);
    boolean usable;
    boolean counted;
    try {
      if (atomic) {
        usable = update(at, opcode, target);
      } else if (opcode == Opcodes.READ) {
        usable = payloads.scatter(at, copied, target, piece);
      } else {
        usable = payloads.gather(sequence, copied, target, piece);
      }
    } finally {
      counted = imports.leave();
    }
    if (!counted) {
      return atomic ? Outcome.IN_DOUBT : Outcome.REFUSED;
    }
    if (!usable) {
      return Outcome.LOCAL_FAULT;
    }
    if (!atomic) {
      imports.count(opcode == Opcodes.READ, piece);
    }
    copied += piece;
    return copied == sends.length(at) ? Outcome.DONE : Outcome.PARTIAL;
  }

  private boolean update(int at, int opcode, long word) {
    long old =
        opcode == Opcodes.FETCH_AND_ADD
            ? Words.getAndAdd(word, sends.firstOperand(at))
            : Words.compareAndExchange(word, sends.firstOperand(at), sends.secondOperand(at));
    return payloads.storeWord(at, old);
  }
}
