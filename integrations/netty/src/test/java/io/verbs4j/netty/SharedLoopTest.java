package io.verbs4j.netty;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.concurrent.AutoScalingEventExecutorChooserFactory;
import io.verbs4j.Rdma;
import io.verbs4j.channel.ChannelOptions;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.Executor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Event loops that also serve sockets, and that Netty suspends and resumes. */
@SuppressWarnings("FutureReturnValueIgnored")
class SharedLoopTest {
  private static final int BYTES = 8 << 20;

  @RegisterExtension final Loops loops = new Loops();

  @Test
  void aProxyFromTcpToRdmaRunsOnOneLoopAndEndsWithIt() throws Exception {
    EventLoopGroup one = Loops.group(1);
    InetSocketAddress echo =
        loops.serve(ChannelOptions.DEFAULT, channel -> forward(channel, channel));
    try (Socket socket = new Socket()) {
      try {
        Channel rdma =
            Loops.client(one, ChannelOptions.DEFAULT)
                .handler(Loops.initializer(_ -> {}))
                .connect(echo)
                .sync()
                .channel();
        Channel proxy =
            new ServerBootstrap()
                .group(one)
                .channel(NioServerSocketChannel.class)
                .childHandler(
                    Loops.initializer(tcp -> {
                      forward(tcp, rdma);
                      forward(rdma, tcp);
                    }))
                .bind(Loops.ANY_PORT)
                .sync()
                .channel();
        socket.connect(proxy.localAddress());
        socket.setSoTimeout((int) Loops.PATIENCE.toMillis());
        byte[] sent = new byte[BYTES];
        new Random(1).nextBytes(sent);

        // More than the socket's buffers hold, so that the loop must wait to write.
        socket.getOutputStream().write(sent);

        assertThat(Arrays.mismatch(socket.getInputStream().readNBytes(BYTES), sent)).isEqualTo(-1);
      } finally {
        Loops.stop(one);
      }
      assertThat(socket.getInputStream().read()).isEqualTo(-1);
    }
  }

  @Test
  void aSocketThatASleepingLoopTakesAgainAndThenClosesIsFreedAtOnce() throws Exception {
    try (ServerSocket server = new ServerSocket(0, 1, Loops.ANY_PORT.getAddress())) {
      Channel tcp =
          new Bootstrap()
              .group(loops.group)
              .channel(NioSocketChannel.class)
              .handler(Loops.initializer(channel -> forward(channel, channel)))
              .connect(server.getLocalSocketAddress())
              .sync()
              .channel();
      try (Socket socket = server.accept()) {
        socket.setSoTimeout((int) Loops.PATIENCE.toMillis());
        for (int i = 0; i < 100; i++) {
          tcp.deregister().sync();
          tcp.eventLoop().register(tcp).sync();
          socket.getOutputStream().write(i);
          assertThat(socket.getInputStream().read()).isEqualTo(i);
        }
        tcp.close().sync();
        assertThat(socket.getInputStream().read()).isEqualTo(-1);
      }
    }
  }

  @Test
  void idleLoopsAreSuspendedAndWorkInHandlersBringsThemBack() throws Exception {
    var scaling =
        new AutoScalingEventExecutorChooserFactory(1, 2, 50, MILLISECONDS, 0.2, 0.5, 1, 1, 0);
    // Loops that poll for ever must not count as busy.
    var group =
        new MultiThreadIoEventLoopGroup(
            2, (Executor) null, scaling, RdmaIoHandler.newFactory(Rdma.FOREVER));
    try {
      group.forEach(loop -> loop.execute(() -> {}));
      awaitActive(group, 1);
      InetSocketAddress echo =
          loops.serve(ChannelOptions.DEFAULT, channel -> forward(channel, channel));
      Channel busy =
          Loops.client(group, ChannelOptions.DEFAULT)
              .handler(
                  new ChannelInboundHandlerAdapter() {
                    @Override
                    public void channelRead(ChannelHandlerContext context, Object message)
                        throws InterruptedException {
                      Thread.sleep(20);
                      context.writeAndFlush(message, context.voidPromise());
                    }
                  })
              .connect(echo)
              .sync()
              .channel();
      busy.writeAndFlush(Unpooled.buffer().writeByte(1)).sync();

      awaitActive(group, 2);
      for (int i = 0; i < 2; i++) {
        Loops.client(group, ChannelOptions.DEFAULT)
            .handler(Loops.initializer(_ -> {}))
            .connect(echo)
            .sync()
            .channel()
            .close()
            .sync();
      }
      busy.close().await();
      awaitActive(group, 1);
    } finally {
      Loops.stop(group);
    }
  }

  private static void awaitActive(MultiThreadIoEventLoopGroup group, int count)
      throws InterruptedException {
    long deadline = System.nanoTime() + Loops.PATIENCE.toNanos();
    while (group.activeExecutorCount() != count) {
      assertThat(deadline - System.nanoTime())
          .as("time left to reach %s loops", count)
          .isPositive();
      Thread.sleep(5);
    }
  }

  private static void forward(Channel from, Channel to) {
    from.pipeline()
        .addLast(
            new ChannelInboundHandlerAdapter() {
              @Override
              public void channelRead(ChannelHandlerContext context, Object message) {
                to.writeAndFlush(message, to.voidPromise());
              }

              @Override
              public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                // An echo is lost when a test closes in mid-flight.
                context.close(context.voidPromise());
              }
            });
  }
}
