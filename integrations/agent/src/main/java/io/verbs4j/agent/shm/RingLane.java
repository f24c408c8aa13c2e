package io.verbs4j.agent.shm;

import static io.verbs4j.linux.Pages.ALL;

import io.verbs4j.agent.sockets.Lane;
import io.verbs4j.linux.Bell;
import io.verbs4j.support.MemoryFaults;
import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** The base of the reading and writing ends of a {@link Ring}. */
abstract class RingLane extends Lane {
  private static final long NANOS_BETWEEN_CHECKS = 1_000_000;

  final Ring ring;

  /** How many bytes of the stream this end has read or written. */
  long position;

  /** How many of those bytes the peer has been told of. */
  long published;

  private long checked = System.nanoTime();

  RingLane(Ring ring, Bell bell) {
    super(bell);
    this.ring = ring;
  }

  /**
   * Whether the peer has closed or died. Asks the kernel at most once a millisecond, so that a
   * thread that never sleeps finds out too.
   */
  final boolean isPeerGone() {
    long now = System.nanoTime();
    if (now - checked >= NANOS_BETWEEN_CHECKS) {
      checked = now;
      checkBell();
    }
    return isHungUp();
  }

  /**
   * Copies to or from the program's memory, which may be a mapped file that has been cut short. A
   * failure takes back all that is not yet published.
   */
  final void copyOrRewind(long from, long to, int length) throws IOException {
    try {
      MemorySegment.copy(ALL, from, ALL, to, length);
      MemoryFaults.throwPending();
    } catch (InternalError e) {
      position = published;
      throw new IOException("Bad address", e);
    }
  }

  static IOException broken() {
    return new IOException("the peer has damaged the connection's shared memory");
  }
}
