package io.verbs4j.benchmarks.ends;

import io.verbs4j.channel.ChannelListener;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.MessageChannel;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A channel's blocking calls, with default options. */
public final class ChannelEnd extends End {
  private final ByteBuffer buffer = ByteBuffer.allocateDirect(Setup.SIZE);
  private final MessageChannel channel;

  private ChannelEnd(MessageChannel channel) {
    this.channel = channel;
  }

  /** Serves {@code THREADS} connections. */
  public static void main(String[] args) throws Exception {
    ChannelOptions options = ChannelOptions.DEFAULT.withDevices(Setup.devices());
    ChannelListener listener = null;
    if (!Setup.CLIENT) {
      listener = ChannelListener.listen(Setup.address(), options);
      Setup.answer(listener.address().getPort());
    }
    List<End> ends = new ArrayList<>();
    while (ends.size() < Setup.number("THREADS")) {
      ends.add(
          new ChannelEnd(
              listener == null
                  ? MessageChannel.connect(Setup.address(), options)
                  : listener.accept(Setup.TIMEOUT)));
    }
    Host.serve(ends, "");
  }

  @Override
  void send(int size) throws IOException {
    channel.send(buffer.clear().limit(size));
  }

  @Override
  void receive(int size) throws IOException {
    if (channel.receive(buffer.clear()) != size) {
      throw new EOFException();
    }
  }
}
