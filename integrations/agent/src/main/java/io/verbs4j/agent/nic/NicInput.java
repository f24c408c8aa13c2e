package io.verbs4j.agent.nic;

import io.verbs4j.agent.jdk.Jdk;
import io.verbs4j.channel.MessageChannel;
import io.verbs4j.linux.Bell;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Reads a channel. It reads a byte ahead, since only a read tells of the end or of a failure. */
final class NicInput extends NicLane {
  private final ByteBuffer ahead = ByteBuffer.allocate(1);

  private boolean ended;
  private boolean failed;
  // Whether an earlier buffer of a scattering read has got bytes, which an exception would lose.
  private boolean inCall;

  NicInput(NicCarrier carrier, MessageChannel channel, Bell bell) {
    super(carrier, channel, bell);
  }

  @Override
  protected synchronized int transfer(byte @Nullable [] array, long at, int length)
      throws IOException {
    if (isStopped()) {
      return ENDED;
    }
    ByteBuffer target = view(array, at, length);
    if (length > 0) {
      if (ahead.position() > 0) {
        target.put(ahead.flip());
        ahead.clear();
      }
      while (target.hasRemaining() && read(target) > 0) {
        // What has arrived may be in several pieces.
      }
    }
    int count = length - target.remaining();
    inCall |= count > 0;
    if (!inCall && failed && !isStopped()) {
      // We cannot know what was lost with the channel, so this must not look like the end of the
      // stream.
      throw Jdk.connectionReset();
    }
    return count == 0 && (ended || failed) ? ENDED : count;
  }

  @Override
  protected synchronized void commit() {
    inCall = false;
  }

  @Override
  protected synchronized boolean hasNews() {
    return ahead.position() > 0 || read(ahead) > 0 || ended || failed;
  }

  @Override
  protected void askForBell() {
    carrier.whenReadable();
  }

  @Override
  protected synchronized int available() {
    int count = ahead.position();
    try {
      return count + (int) channel.available();
    } catch (IOException _) {
      return count;
    }
  }

  private int read(ByteBuffer target) {
    try {
      int count = ended || failed ? 0 : channel.tryRead(target);
      ended |= count < 0;
      return count;
    } catch (IOException _) {
      failed = true;
      return 0;
    }
  }
}
