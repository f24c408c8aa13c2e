package io.verbs4j.benchmarks.ends;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import io.verbs4j.Rdma;
import io.verbs4j.channel.ChannelListener;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.ChannelSelector;
import io.verbs4j.channel.MessageChannel;
import io.verbs4j.netty.RdmaIoHandler;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * An echo server with one thread, and a client that connects to it many times. A few of those
 * connections each keep one message going round. It answers with their p50, p99 and rate.
 */
@SuppressWarnings("FutureReturnValueIgnored")
public final class ManyConnections {
  /** The connections. */
  public static final int ALL = 10_000;

  /** Those that are used. */
  public static final int BUSY = 100;

  // On two CPUs, the compilers of the two ends are still busy after 5 s of traffic.
  private static final Duration WARM_UP = Duration.ofSeconds(15);
  private static final Duration PHASE = Duration.ofSeconds(5);
  private static final int MOST_SAMPLES = 1 << 25;
  private static final boolean EPOLL = Setup.text("PROVIDER").isEmpty();

  private static final int[] SAMPLES = new int[Setup.CLIENT ? MOST_SAMPLES : 0];
  private static int samples;

  private ManyConnections() {}

  /** Runs either end, until it is killed. */
  public static void main(String[] args) throws Exception {
    if (!Setup.CLIENT && Setup.flag("SELECTOR")) {
      serveChannels();
    }
    EventLoopGroup loop =
        new MultiThreadIoEventLoopGroup(
            1, EPOLL ? EpollIoHandler.newFactory() : RdmaIoHandler.newFactory());
    if (Setup.CLIENT) {
      measure(loop);
      return;
    }
    Channel listener =
        NettyEnd.server(loop).childHandler(new Echo()).bind(Setup.address()).sync().channel();
    Setup.answer(((InetSocketAddress) listener.localAddress()).getPort());
  }

  private static void serveChannels() throws IOException {
    ChannelListener listener =
        ChannelListener.listen(
            Setup.address(), ChannelOptions.DEFAULT.withDevices(Setup.devices()));
    ChannelSelector selector = ChannelSelector.open();
    ByteBuffer buffer = ByteBuffer.allocateDirect(Long.BYTES);
    selector.onAcceptable(
        listener,
        () -> {
          MessageChannel channel = Objects.requireNonNull(listener.tryAccept());
          selector.onReadable(
              channel,
              () -> {
                if (channel.tryReceive(buffer.clear()) > 0 && !channel.trySend(buffer.flip())) {
                  throw new IOException("the client has sent before it had its echo");
                }
              });
        });
    Setup.answer(listener.address().getPort());
    while (listener.isOpen()) {
      selector.select(Rdma.FOREVER);
    }
  }

  private static void measure(EventLoopGroup loop) throws Exception {
    Bootstrap client = NettyEnd.client(loop).handler(new Echo());
    List<Channel> all = new ArrayList<>();
    while (all.size() < ALL) {
      all.add(client.connect(Setup.address()).sync().channel());
    }
    for (int i = 0; i < ALL; i += ALL / BUSY) {
      Channel busy = all.get(i);
      busy.writeAndFlush(busy.alloc().buffer(Long.BYTES).writeLong(System.nanoTime()));
    }
    Thread.sleep(WARM_UP);
    loop.submit(() -> samples = 0).sync();
    Thread.sleep(PHASE);
    int[] times = loop.submit(() -> Arrays.copyOf(SAMPLES, samples)).get();
    Arrays.sort(times);
    Setup.answer(
        times[times.length / 2]
            + " "
            + times[times.length / 100 * 99]
            + " "
            + times.length / PHASE.toSeconds());
  }

  @ChannelHandler.Sharable
  private static final class Echo extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      if (Setup.CLIENT) {
        ByteBuf stamp = (ByteBuf) message;
        long now = System.nanoTime();
        SAMPLES[samples++] = Math.toIntExact(now - stamp.readLong());
        stamp.clear().writeLong(now);
      }
      context.writeAndFlush(message, context.voidPromise());
    }
  }
}
