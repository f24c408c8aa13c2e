package io.verbs4j.soak.layers;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.verbs4j.DeviceOptions;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.netty.RdmaChannel;
import io.verbs4j.netty.RdmaChannelOption;
import io.verbs4j.netty.RdmaIoHandler;
import io.verbs4j.netty.RdmaServerChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A stream on the Netty transport, cut into messages by their size. */
final class NettyCarrier implements Carrier {
  private final EventLoopGroup group =
      new MultiThreadIoEventLoopGroup(1, RdmaIoHandler.newFactory());
  private final ChannelOptions options;
  private final InetAddress host;

  /** Hands whole messages to a thread that waits, and keeps the first failure. */
  private static final class Inbound extends ChannelInboundHandlerAdapter implements Receiver {
    private final BlockingQueue<byte[]> messages = new LinkedBlockingQueue<>();
    private final byte[] partial = new byte[MESSAGE_BYTES];
    private final Channel channel;
    private int filled;
    private volatile @Nullable Throwable failure;

    Inbound(Channel channel) {
      this.channel = channel;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      ByteBuf bytes = (ByteBuf) message;
      try {
        while (bytes.isReadable() && failure == null) {
          int length = Math.min(bytes.readableBytes(), MESSAGE_BYTES - filled);
          bytes.readBytes(partial, filled, length);
          filled = (filled + length) % MESSAGE_BYTES;
          if (filled == 0) {
            messages.add(partial.clone());
          }
        }
      } catch (OutOfMemoryError e) {
        failure = e;
      }
      bytes.release();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      failure = failure == null ? cause : failure;
    }

    @Override
    public boolean receive(byte[] message) throws IOException, InterruptedException {
      while (true) {
        boolean over = failure != null || !channel.isOpen();
        byte[] next = messages.poll(over ? 0 : 10, TimeUnit.MILLISECONDS);
        if (next != null) {
          System.arraycopy(next, 0, message, 0, MESSAGE_BYTES);
          return true;
        }
        if (over) {
          check(failure);
          return false;
        }
      }
    }

    @Override
    public void close() throws IOException {
      check(channel.close().awaitUninterruptibly().cause());
      // An exception that closing has fired is ahead of this in the loop's queue.
      channel.eventLoop().submit(() -> {}).awaitUninterruptibly();
      check(failure);
    }
  }

  NettyCarrier(DeviceOptions devices, InetAddress host) {
    options = ChannelOptions.DEFAULT.withDevices(devices);
    this.host = host;
    // With any transport, Netty's loop ends if its report of a failed task meets a full heap. With
    // logging off only the first report needs memory, for its text.
    group.execute(() -> {
      throw new IllegalStateException("the first failed task");
    });
  }

  @Override
  public Listener listen() throws InterruptedException {
    BlockingQueue<Inbound> accepted = new LinkedBlockingQueue<>();
    Channel server =
        new ServerBootstrap()
            .group(group)
            .channel(RdmaServerChannel.class)
            .option(RdmaChannelOption.OPTIONS, options)
            .childHandler(
                new ChannelInitializer<Channel>() {
                  @Override
                  protected void initChannel(Channel channel) {
                    Inbound inbound = new Inbound(channel);
                    channel.pipeline().addLast(inbound);
                    accepted.add(inbound);
                  }
                })
            .bind(host, 0)
            .sync()
            .channel();
    return new Listener() {
      @Override
      public int port() {
        return ((InetSocketAddress) server.localAddress()).getPort();
      }

      @Override
      public Receiver accept() throws Exception {
        return accepted.take();
      }
    };
  }

  @Override
  public Sender connect(InetSocketAddress to) throws InterruptedException {
    Channel channel =
        new Bootstrap()
            .group(group)
            .channel(RdmaChannel.class)
            .option(RdmaChannelOption.OPTIONS, options)
            .handler(new ChannelInboundHandlerAdapter())
            .connect(to)
            .sync()
            .channel();
    Inbound inbound = new Inbound(channel);
    channel.eventLoop().submit(() -> channel.pipeline().addLast(inbound)).sync();
    return new Sender() {

      @Override
      public void send(byte[] message) throws Exception {
        ChannelFuture written = channel.writeAndFlush(Unpooled.copiedBuffer(message));
        // Netty drops a write, or the news of it, that meets a full heap on the way to the
        // transport.
        if (!written.await(3 * options.devices().patience().toMillis())) {
          throw new IOException("a write never ended");
        }
        check(written.cause());
      }

      @Override
      public void close() throws Exception {
        inbound.close();
      }
    };
  }

  private static void check(@Nullable Throwable failure) throws IOException {
    if (failure != null) {
      throw new IOException(failure);
    }
  }
}
