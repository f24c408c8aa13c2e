package io.verbs4j.benchmarks.ends;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.ManualIoEventLoop;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.netty.RdmaChannel;
import io.verbs4j.netty.RdmaChannelOption;
import io.verbs4j.netty.RdmaIoHandler;
import io.verbs4j.netty.RdmaServerChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The same handler on the RDMA transport, or on epoll if there is no provider, in an event loop
 * that the measuring thread runs. {@code WAITING} is sleeping or default.
 */
@SuppressWarnings("FutureReturnValueIgnored")
public final class NettyEnd extends End {
  private static final boolean EPOLL = Setup.text("PROVIDER").isEmpty();
  private static final boolean POLLS = Setup.text("WAITING").equals("polling");

  // Each loop but the measuring thread's has an idle connection.
  private static final int LOOPS = Math.max(1, Setup.number("LOOPS"));
  private static final long LONGEST_STEP_NANOS = 1_000_000_000;
  private static final WriteBufferWaterMark MARKS = new WriteBufferWaterMark(128 << 10, 256 << 10);

  private final ManualIoEventLoop loop = new ManualIoEventLoop(Thread.currentThread(), handlers());
  private final ByteBuf message =
      ByteBufAllocator.DEFAULT.directBuffer(Setup.SIZE).writeZero(Setup.SIZE);
  private @Nullable Channel connection;
  private final EventLoopGroup siblings = new MultiThreadIoEventLoopGroup(LOOPS, handlers());
  private int connections;
  private long unclaimed;

  @ChannelHandler.Sharable
  private final class Counter extends SimpleChannelInboundHandler<ByteBuf> {
    @Override
    public void channelActive(ChannelHandlerContext context) {
      if (connection == null) {
        connection = context.channel();
      } else {
        context.deregister().addListener(_ -> siblings.register(context.channel()));
      }
      connections++;
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
      unclaimed += bytes.readableBytes();
    }
  }

  private NettyEnd() {}

  /** Serves one connection. */
  public static void main(String[] args) throws Exception {
    NettyEnd end = new NettyEnd();
    if (Setup.CLIENT) {
      end.connect();
    } else {
      end.listen();
    }
    while (end.connections < LOOPS) {
      end.step();
    }
    // Setting up the other connections leaves tasks on this loop, which must run now.
    end.loop.runNow();
    Host.serve(end);
  }

  private static IoHandlerFactory handlers() {
    if (EPOLL) {
      return EpollIoHandler.newFactory();
    }
    return Setup.text("WAITING").equals("default")
        ? RdmaIoHandler.newFactory()
        : RdmaIoHandler.newFactory(Duration.ZERO);
  }

  static ServerBootstrap server(EventLoopGroup group) {
    ServerBootstrap server = new ServerBootstrap().group(group);
    return EPOLL
        ? server.channel(EpollServerSocketChannel.class)
        : server.channel(RdmaServerChannel.class).option(RdmaChannelOption.OPTIONS, options());
  }

  static Bootstrap client(EventLoopGroup group) {
    Bootstrap client = new Bootstrap().group(group);
    return EPOLL
        ? client.channel(EpollSocketChannel.class)
        : client.channel(RdmaChannel.class).option(RdmaChannelOption.OPTIONS, options());
  }

  private void listen() throws IOException {
    Channel listener = await(server(loop).childHandler(new Counter()).bind(Setup.address()));
    Setup.answer(((InetSocketAddress) listener.localAddress()).getPort());
  }

  private void connect() throws IOException {
    Bootstrap client =
        client(loop).handler(new Counter()).option(ChannelOption.WRITE_BUFFER_WATER_MARK, MARKS);
    for (int i = 0; i < LOOPS; i++) {
      await(client.connect(Setup.address()));
    }
  }

  private static ChannelOptions options() {
    return ChannelOptions.DEFAULT.withDevices(Setup.devices());
  }

  private Channel await(ChannelFuture future) throws IOException {
    while (!future.isDone()) {
      step();
    }
    if (!future.isSuccess()) {
      throw new IOException(future.cause());
    }
    return future.channel();
  }

  /** The server's loop stops with its last message, so that must have left by then. */
  @Override
  void send(int size) throws IOException {
    Channel channel = Objects.requireNonNull(connection);
    while (!channel.isWritable()) {
      step();
    }
    if (Setup.CLIENT) {
      channel.writeAndFlush(message.retainedSlice(0, size), channel.voidPromise());
    } else {
      await(channel.writeAndFlush(message.retainedSlice(0, size)));
    }
  }

  @Override
  void receive(int size) throws IOException {
    while (unclaimed < size) {
      step();
    }
    unclaimed -= size;
  }

  private void step() throws IOException {
    if (connection != null && !connection.isActive()) {
      throw new ClosedChannelException();
    }
    if (POLLS) {
      loop.runNow();
    } else {
      loop.run(LONGEST_STEP_NANOS);
    }
  }
}
