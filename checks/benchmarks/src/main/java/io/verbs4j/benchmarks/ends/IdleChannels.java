package io.verbs4j.benchmarks.ends;

import io.verbs4j.channel.ChannelListener;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.MessageChannel;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;

/** Answers with the KiB that each end of a channel keeps, 5 s after a burst. */
public final class IdleChannels {
  private static final int CHANNELS = 400;
  private static final int MESSAGES = 32;
  private static final Duration REST = Duration.ofSeconds(5);

  private final ChannelOptions options = ChannelOptions.DEFAULT.withDevices(Setup.devices());
  private final ChannelListener listener = ChannelListener.listen(Setup.address(), options);
  private final ByteBuffer buffer = ByteBuffer.allocateDirect(64 << 10);

  private IdleChannels() throws IOException {}

  /** The heap must have a fixed size, and have been touched. */
  public static void main(String[] args) throws Exception {
    IdleChannels all = new IdleChannels();
    // The compilers take their memory here.
    all.openAndUse();
    Thread.sleep(REST);
    long before = kibInUse();
    all.openAndUse();
    Thread.sleep(REST);
    Setup.answer((kibInUse() - before) / (2.0 * CHANNELS));
    Runtime.getRuntime().halt(0);
  }

  private void openAndUse() throws IOException, InterruptedException {
    for (int i = 0; i < CHANNELS; i++) {
      MessageChannel near = MessageChannel.connect(listener.address(), options);
      MessageChannel far = listener.accept(Setup.TIMEOUT);
      burst(near, far);
      burst(far, near);
    }
  }

  /** More than a window of long messages, and then more than a ring of short ones. */
  private void burst(MessageChannel from, MessageChannel to) throws IOException {
    for (int size : List.of(buffer.capacity(), 400)) {
      for (int i = 0; i < (size > 400 ? MESSAGES : MESSAGES * MESSAGES); i++) {
        from.send(buffer.clear().limit(size));
        to.receive(buffer.clear());
      }
    }
  }

  private static long kibInUse() throws IOException {
    System.gc();
    long heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    return (heap >> 10) + ProcessStatus.of(ProcessHandle.current(), "VmRSS");
  }
}
