package io.verbs4j.channel;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Objects;

/** A channel's bytes as streams. */
final class ChannelStreams {
  /** Lets any number of threads write single bytes with no buffer to guard. */
  private static final byte[] EVERY_BYTE = new byte[256];

  static {
    for (int value = 0; value < EVERY_BYTE.length; value++) {
      EVERY_BYTE[value] = (byte) value;
    }
  }

  private ChannelStreams() {}

  static final class Input extends InputStream {
    private final MessageChannel channel;
    private final Receiver receiver;

    Input(MessageChannel channel, Receiver receiver) {
      this.channel = channel;
      this.receiver = receiver;
    }

    @Override
    public int read() throws IOException {
      return receiver.readByte();
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      Objects.checkFromIndexSize(offset, length, bytes.length);
      return receiver.read(bytes, offset, length);
    }

    @Override
    public int available() throws IOException {
      return (int) Math.min(receiver.available(), Integer.MAX_VALUE);
    }

    @Override
    public void close() throws IOException {
      channel.close();
    }
  }

  static final class Output extends OutputStream {
    private final MessageChannel channel;
    private final Sender sender;

    Output(MessageChannel channel, Sender sender) {
      this.channel = channel;
      this.sender = sender;
    }

    @Override
    public void write(int value) throws IOException {
      sender.write(EVERY_BYTE, value & 0xFF, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      Objects.checkFromIndexSize(offset, length, bytes.length);
      sender.write(bytes, offset, length);
    }

    @Override
    public void flush() throws IOException {
      if (channel.isOpen()) {
        sender.flush();
      }
    }

    @Override
    public void close() throws IOException {
      if (channel.isOpen()) {
        sender.finish(true);
      }
    }
  }
}
