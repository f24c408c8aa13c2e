package io.verbs4j.shm;

import java.util.concurrent.locks.LockSupport;

/**
 * Lets a target withdraw memory that an initiator has mapped. The initiator marks the grant that it
 * is about to use, and then checks its generation. The target clears the generation, and then looks
 * for the mark. At least one of them sees the other.
 *
 * <p>A mark is 0, or the offset in the file at which the access starts, above the slot plus one. An
 * access covers at most {@link DirectPath#PIECE_BYTES} from there.
 */
final class AccessGate {
  /** What {@link #awaitClear} gives when no access is under way. */
  static final long CLEAR = -1;

  private static final int SLOT_BITS = 9;
  private static final int SPINS = 1000;
  private static final long PAUSE_NANOS = 50_000;
  // A terabyte a second, which no copy reaches.
  private static final long MOST_BYTES_PER_MICROSECOND = 1_000_000;

  private final long generations;
  private final long abandonedWord;
  private final long markWord;
  private final long readWord;
  private final long writtenWord;
  private long bytesRead;
  private long bytesWritten;
  private final long openedAt = System.nanoTime();
  // What the target has believed so far: of reads, and then of writes.
  private final long[] believed = new long[2];

  AccessGate(long targetSide, long initiatorSide) {
    generations = targetSide + Layout.GENERATIONS;
    abandonedWord = targetSide + Layout.ABANDONED;
    markWord = initiatorSide + Layout.ACCESSING;
    readWord = initiatorSide + Layout.BYTES_READ;
    writtenWord = initiatorSide + Layout.BYTES_WRITTEN;
  }

  /** Initiator: whether the grant still holds. If so, {@link #leave} must follow. */
  boolean enter(int slot, long generation, long offsetInFile) {
    Words.setVolatile(markWord, offsetInFile << SLOT_BITS | (slot + 1L));
    if (holds(slot, generation)) {
      return true;
    }
    Words.setRelease(markWord, 0);
    return false;
  }

  /** Initiator: false if the target gave up waiting, so that the access may have had no effect. */
  boolean leave() {
    Words.setVolatile(markWord, 0);
    return !isAbandoned();
  }

  /** Initiator: tells the target of a read or a write, which the target does not see. */
  void count(boolean read, int bytes) {
    if (read) {
      bytesRead += bytes;
      Words.setRelease(readWord, bytesRead);
    } else {
      bytesWritten += bytes;
      Words.setRelease(writtenWord, bytesWritten);
    }
  }

  /**
   * Target: how many bytes the initiator says that it has read, or else written. A faulty one can
   * neither make the count fall, nor claim more than could have been copied in the time.
   */
  long counted(boolean read) {
    long claimed = Words.getVolatile(read ? readWord : writtenWord);
    double possible = (System.nanoTime() - openedAt) / 1e3 * MOST_BYTES_PER_MICROSECOND;
    int kind = read ? 0 : 1;
    if (claimed > believed[kind] && claimed <= possible) {
      believed[kind] = claimed;
    }
    return believed[kind];
  }

  boolean holds(int slot, long generation) {
    return Words.getVolatile(generations + (long) slot * Long.BYTES) == generation;
  }

  /** Target: a generation is never 0, and never used twice. */
  void open(int slot, long generation) {
    Words.setVolatile(generations + (long) slot * Long.BYTES, generation);
  }

  /** Target: lets no further access start. */
  void shut(int slot) {
    open(slot, 0);
  }

  /**
   * Target: waits for an access under way. At the deadline, abandons the access and returns its
   * offset.
   */
  long awaitClear(int slot, long deadline) {
    for (int tries = 0; ; tries++) {
      long mark = Words.getVolatile(markWord);
      if ((mark & ((1 << SLOT_BITS) - 1)) != slot + 1L) {
        return CLEAR;
      }
      if (tries < SPINS) {
        Thread.onSpinWait();
      } else if (deadline - System.nanoTime() > 0) {
        LockSupport.parkNanos(PAUSE_NANOS);
      } else {
        Words.setVolatile(abandonedWord, 1);
        return mark >>> SLOT_BITS;
      }
    }
  }

  boolean isAbandoned() {
    return Words.getVolatile(abandonedWord) != 0;
  }
}
