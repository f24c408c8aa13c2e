package io.verbs4j.agent.nic;

import static io.verbs4j.linux.Pages.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.channel.MessageChannel;
import io.verbs4j.linux.Bell;
import io.verbs4j.support.MemoryFaults;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Writes a channel. */
final class NicOutput extends NicLane {
  /**
   * Whether the peer may be reading the channel as a stream. Until then, the channel may still be
   * needed for the last message of the handshake.
   */
  volatile boolean mayBeRead;

  private final AtomicBoolean wantsBell = new AtomicBoolean();
  private volatile boolean blocked;

  @SuppressWarnings("unused") // It keeps the compiler from leaving the read out.
  private byte lastByte;

  NicOutput(NicCarrier carrier, MessageChannel channel, Bell bell) {
    super(carrier, channel, bell);
  }

  @Override
  protected synchronized int transfer(byte @Nullable [] array, long at, int length)
      throws IOException {
    if (isStopped()) {
      return ENDED;
    }
    int count;
    try {
      if (array == null && length > 0) {
        // Touch the last byte first: the memory may be a mapped file that was truncated, and then
        // nothing must be sent.
        lastByte = ALL.get(JAVA_BYTE, at + length - 1);
        MemoryFaults.throwPending();
      }
      count = channel.tryWrite(view(array, at, length));
    } catch (InternalError e) {
      throw new IOException("Bad address", e);
    } catch (IOException e) {
      // TCP cannot take over: the peer may have missed earlier bytes.
      throw new IOException("Broken pipe", e);
    }
    if (count < length) {
      try {
        blocked = true;
        carrier.whenWritable(this::unblock);
      } catch (OutOfMemoryError _) {
        // The count must reach the program, which then simply tries again.
        blocked = false;
      }
    }
    return count;
  }

  @Override
  protected void commit() {}

  @Override
  protected boolean hasNews() {
    return !blocked;
  }

  @Override
  protected void askForBell() {
    wantsBell.set(true);
  }

  @Override
  protected int available() {
    return 0;
  }

  @Override
  protected synchronized void finish() {
    try {
      if (mayBeRead) {
        channel.shutdownOutput();
      }
    } catch (IOException _) {
      // The peer will find that the channel has failed.
    }
  }

  /**
   * Marks the output writable, and returns whether to ring the bell. Rings that nobody waits for
   * would pile up.
   */
  private boolean unblock() {
    blocked = false;
    return wantsBell.getAndSet(false);
  }
}
