package io.verbs4j.agent.nic;

import io.verbs4j.channel.MessageChannel;
import io.verbs4j.linux.Bell;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Writes a channel. */
final class NicOutput extends NicLane {
  private volatile boolean blocked;
  private final Runnable unblock = () -> blocked = false;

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
      count = channel.tryWrite(view(array, at, length));
    } catch (IOException e) {
      // TCP cannot take over: the peer may have missed earlier bytes.
      throw new IOException("Broken pipe", e);
    }
    if (count < length) {
      blocked = true;
      carrier.whenWritable(unblock);
    }
    return count;
  }

  @Override
  protected boolean hasNews() {
    return !blocked;
  }

  /** The write that found no room has asked. */
  @Override
  protected void askForBell() {}

  @Override
  protected int available() {
    return 0;
  }

  @Override
  protected synchronized void finish() {
    try {
      channel.shutdownOutput();
    } catch (IOException _) {
      // The peer finds the channel failed.
    }
  }
}
