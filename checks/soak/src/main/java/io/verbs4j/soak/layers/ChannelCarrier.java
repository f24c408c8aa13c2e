package io.verbs4j.soak.layers;

import io.verbs4j.DeviceOptions;
import io.verbs4j.Rdma;
import io.verbs4j.channel.ChannelListener;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.MessageChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;

/** Messages on a blocking channel. */
record ChannelCarrier(DeviceOptions devices, InetAddress host) implements Carrier {
  @Override
  public Listener listen() throws IOException {
    ChannelListener listener =
        ChannelListener.listen(
            new InetSocketAddress(host, 0), ChannelOptions.DEFAULT.withDevices(devices));
    return new Listener() {
      @Override
      public int port() {
        return listener.address().getPort();
      }

      @Override
      public Receiver accept() throws Exception {
        return receiverOf(listener.accept(Rdma.FOREVER));
      }
    };
  }

  @Override
  public Sender connect(InetSocketAddress to) throws IOException {
    MessageChannel channel =
        MessageChannel.connect(to, ChannelOptions.DEFAULT.withDevices(devices));
    return new Sender() {

      @Override
      public void send(byte[] message) throws Exception {
        channel.send(message);
      }

      @Override
      public void close() throws Exception {
        channel.close();
      }
    };
  }

  private static Receiver receiverOf(MessageChannel channel) {
    return new Receiver() {
      @Override
      public boolean receive(byte[] message) throws Exception {
        return channel.receive(ByteBuffer.wrap(message)) >= 0;
      }

      @Override
      public void close() throws Exception {
        channel.close();
      }
    };
  }
}
