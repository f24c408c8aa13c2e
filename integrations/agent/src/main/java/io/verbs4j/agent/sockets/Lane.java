package io.verbs4j.agent.sockets;

import io.verbs4j.agent.jdk.Jdk;
import io.verbs4j.linux.Bell;
import io.verbs4j.support.SpinPolicy;
import java.io.IOException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One direction of a moved connection, at one end. The JDK lets one thread at a time {@link
 * #transfer} and wait; selectors may look at it meanwhile.
 *
 * <p>A lane that has ended hands back to the TCP socket, from which the program gets the end of the
 * stream or the error just as it would have.
 */
public abstract class Lane {
  /** Returned by {@link #transfer} when the lane has ended, and TCP takes over again. */
  public static final int ENDED = -1;

  /** The descriptor that a sleeping thread or a selector waits on. */
  protected final Bell bell;

  private final SpinPolicy spin = Spinning.newPolicy();
  private volatile boolean stopped;
  private volatile boolean hungUp;
  private boolean hasSleeper;

  protected Lane(Bell bell) {
    this.bell = bell;
  }

  /**
   * Reads or writes what it can without waiting.
   *
   * @param at an offset in the array, or an address if there is none
   * @return how many bytes, or {@link #ENDED}
   */
  protected abstract int transfer(byte @Nullable [] array, long at, int length) throws IOException;

  /** Publishes the transfers of one system call to the peer. */
  protected abstract void commit() throws IOException;

  /** Whether a transfer would move bytes or end. */
  protected abstract boolean hasNews();

  /** Asks for the bell to be rung when the lane next becomes ready. */
  protected abstract void askForBell();

  /** How many bytes an input lane has ready to be read. */
  protected abstract int available();

  /** Tells the peer that an output has ended. */
  protected void finish() {}

  /** Whether this end has shut the direction down. */
  protected final boolean isStopped() {
    return stopped;
  }

  /** Whether the other end of the bell is known to be closed. */
  protected final boolean isHungUp() {
    return hungUp;
  }

  /** Asks the kernel whether the other end of the bell is closed. */
  protected final void checkBell() {
    if (bell.isHungUp()) {
      hungUp = true;
    }
  }

  final int bellDescriptor() {
    return bell.descriptor();
  }

  final boolean isReady() {
    return hasNews() || stopped || hungUp;
  }

  /**
   * Asks for the bell to ring when a transfer becomes possible; false if one is possible already.
   */
  final boolean arm() {
    if (isReady()) {
      return false;
    }
    askForBell();
    return !isReady();
  }

  /** Ends the lane, and wakes any thread that waits on it. */
  public final void stop() {
    if (!stopped) {
      stopped = true;
      finish();
      bell.hangUp();
    }
  }

  /** For a selector: silences the bell, and tells whether it had rung. */
  final synchronized boolean answerBell() {
    // Leave the ring to a sleeping thread: a channel can block while its cancelled key is still in
    // a selector.
    return !hasSleeper && silence();
  }

  /**
   * Waits until the lane may be ready.
   *
   * @param nanos negative for no limit
   * @param isOpen null for a platform thread
   * @return false if a signal cut the wait short
   */
  final boolean await(long nanos, @Nullable BooleanSupplier isOpen) throws IOException {
    long start = System.nanoTime();
    long deadline = start + (nanos < 0 ? Long.MAX_VALUE : nanos);
    for (int passes = 0; Spinning.goesOn(spin, passes, start, deadline); passes++) {
      if (isReady()) {
        spin.found(passes + 1);
        return true;
      }
    }
    setSleeper(true);
    try {
      long left = nanos < 0 ? -1 : Math.max(1, deadline - System.nanoTime());
      boolean whole = true;
      if (arm()) {
        if (isOpen == null) {
          whole = bell.await(left);
        } else {
          Jdk.park(bell.descriptor(), Jdk.IN, Math.max(0, left), isOpen);
        }
      }
      silence();
      return whole;
    } finally {
      setSleeper(false);
    }
  }

  /**
   * Transfers the buffers of an {@code iovec} array, after skipping the first {@code skip} bytes.
   */
  final long transferVector(long vector, int count, long skip) throws IOException {
    long done = 0;
    for (int i = 0; i < count; i++) {
      long length = IoVectors.length(vector, i);
      long skipped = Math.min(skip, length);
      skip -= skipped;
      if (length > skipped) {
        int moved =
            transfer(null, IoVectors.address(vector, i) + skipped, (int) (length - skipped));
        if (moved < length - skipped) {
          return done == 0 ? moved : done + Math.max(0, moved);
        }
        done += moved;
      }
    }
    return done;
  }

  private boolean silence() {
    int rings = bell.silence();
    if (rings == 0) {
      hungUp = true;
    }
    return rings > 0;
  }

  private synchronized void setSleeper(boolean sleeps) {
    hasSleeper = sleeps;
  }
}
