package io.verbs4j.netty;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ManualIoEventLoop;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.handler.codec.FixedLengthFrameDecoder;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.channel.ChannelListener;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.MessageChannel;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.SocketAddress;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What Netty's own suite cannot show without a TCP peer, and what is special to this transport. */
@ExtendWith(Leaks.class)
@SuppressWarnings("FutureReturnValueIgnored")
class TransportTest {
  @RegisterExtension final Loops loops = new Loops();

  /** Queues what a channel sees, with each buffer as its text. */
  private static final class Events extends ChannelInboundHandlerAdapter {
    final BlockingQueue<Object> seen = new LinkedBlockingQueue<>();

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      seen.add(((ByteBuf) message).toString(US_ASCII));
      ((ByteBuf) message).release();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
      seen.add(event);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      seen.add(cause);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
      seen.add("inactive");
    }

    Object next() throws InterruptedException {
      return seen.poll(Loops.PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void aBlockingChannelCanBeThePeerAndHalfClose(ChannelOptions options) throws Exception {
    Events events = new Events();
    CompletableFuture<Channel> accepted = new CompletableFuture<>();
    InetSocketAddress address =
        loops.serve(
            options,
            channel -> {
              channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
              channel.pipeline().addLast(new FixedLengthFrameDecoder(100_000), events);
              accepted.complete(channel);
            });
    try (MessageChannel peer = MessageChannel.connect(address, options)) {
      MemoryRegion large = peer.allocate(100_000);
      large.segment().fill((byte) 'x');
      peer.send(large, 0, 100_000);
      peer.shutdownOutput();

      assertThat(events.next()).isEqualTo("x".repeat(100_000));
      assertThat(events.next()).isSameAs(ChannelInputShutdownEvent.INSTANCE);
      accepted.get().writeAndFlush(text("bye")).addListener(ChannelFutureListener.CLOSE);
      assertThat(peer.inputStream().readAllBytes()).asString(US_ASCII).isEqualTo("bye");
    }
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void aPeerThatDoesNotReadRaisesTheWaterMark(ChannelOptions options) throws Exception {
    int size = 4 * options.windowBytes();
    try (ChannelListener listener = ChannelListener.listen(Loops.ANY_PORT, options)) {
      Channel channel = loops.connect(options, listener.address(), c -> {}).sync().channel();
      try (MessageChannel peer = listener.accept(Loops.PATIENCE)) {
        ChannelFuture written = channel.writeAndFlush(channel.alloc().buffer().writeZero(size));

        assertThat(written.await(200)).isFalse();
        assertThat(channel.isWritable()).isFalse();

        assertThat(peer.inputStream().readNBytes(size)).hasSize(size);
        written.sync();
        assertThat(channel.eventLoop().submit(channel::isWritable).get()).isTrue();
      }
    }
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void aLostPeerIsAnExceptionAndNeverAnEndOfInput(ChannelOptions options) throws Exception {
    Events events = new Events();
    InetSocketAddress address =
        loops.serve(
            options,
            channel -> {
              channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
              channel.pipeline().addLast(events);
            });
    Channel client = loops.connect(options, address, channel -> {}).sync().channel();
    client.writeAndFlush(text("!"));
    assertThat(events.next()).isEqualTo("!");

    client.config().setOption(ChannelOption.SO_LINGER, 0);
    client.close();

    assertThat(events.next()).isInstanceOf(RdmaException.class);
    assertThat(events.next()).isEqualTo("inactive");
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void aLostPeerThatAWriteFindsFirstIsAnExceptionToo(ChannelOptions options) throws Exception {
    CompletableFuture<Channel> accepted = new CompletableFuture<>();
    InetSocketAddress address =
        loops.serve(
            options,
            channel -> {
              channel.config().setAutoRead(false).setOption(ChannelOption.SO_LINGER, 0);
              accepted.complete(channel);
            });
    Events events = new Events();
    Channel client =
        loops.connect(options, address, c -> c.pipeline().addLast(events)).sync().channel();
    ChannelFuture stuck =
        client.writeAndFlush(client.alloc().buffer().writeZero(4 * options.windowBytes()));
    assertThat(stuck.await(200)).isFalse();

    accepted.get().close();

    assertThat(stuck.await().cause()).isInstanceOf(RdmaException.class);
    assertThat(events.next()).isInstanceOf(RdmaException.class);
    assertThat(events.next()).isEqualTo("inactive");
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void writingToAPeerThatHasClosedLosesNoneOfItsData(ChannelOptions options) throws Exception {
    AtomicInteger received = new AtomicInteger();
    ChannelHandler echo =
        new ChannelInboundHandlerAdapter() {
          @Override
          public void channelRead(ChannelHandlerContext context, Object message) {
            received.addAndGet(((ByteBuf) message).readableBytes());
            context.writeAndFlush(message);
          }
        };
    try (ChannelListener listener = ChannelListener.listen(Loops.ANY_PORT, options)) {
      Bootstrap client = Loops.client(loops.group, options).option(ChannelOption.AUTO_READ, false);
      Channel channel = client.handler(echo).connect(listener.address()).sync().channel();
      try (MessageChannel peer = listener.accept(Loops.PATIENCE)) {
        peer.send(new byte[400_000]);
      }

      channel.config().setAutoRead(true);

      channel.closeFuture().sync();
      assertThat(received).hasValue(400_000);
    }
  }

  @Test
  void aConnectToASilentTcpServerNamesAnotherProtocol() throws Exception {
    var iwarp = ChannelOptions.DEFAULT.withDevices(DeviceOptions.DEFAULT.withProviders("iwarp"));
    try (ServerSocket http = new ServerSocket(0, 1, Loops.ANY_PORT.getAddress())) {
      ChannelFuture late =
          Loops.client(loops.group, iwarp)
              .handler(Loops.initializer(c -> {}))
              .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 2000)
              .connect(http.getLocalSocketAddress());

      assertThat(late.await().cause())
          .isInstanceOf(ConnectTimeoutException.class)
          .hasMessageContaining("another protocol");
    }
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void aConnectTimesOutIsCancelledOrIsRefused(ChannelOptions options) throws Exception {
    Bootstrap client = Loops.client(loops.group, options).handler(Loops.initializer(c -> {}));
    try (Listener silent = Rdma.listen(Loops.ANY_PORT, options.devices())) {
      ChannelFuture late =
          client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 100).connect(silent.address());
      assertThat(late.await().cause()).isInstanceOf(ConnectTimeoutException.class);
      late.channel().closeFuture().sync();
    }
    client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0);
    try (Listener listener = Rdma.listen(Loops.ANY_PORT, options.devices())) {
      ChannelFuture refused = client.connect(listener.address());
      listener.await(Loops.PATIENCE).reject();
      assertThat(refused.await().cause())
          .hasMessageContaining("does not speak the verbs4j channel");

      ChannelFuture endless = client.connect(listener.address());
      try (ConnectionRequest request = listener.await(Loops.PATIENCE)) {
        assertThat(request).isNotNull();
        assertThat(endless.cancel(false)).isTrue();
        endless.channel().closeFuture().sync();
      }
    }
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void failuresHaveTheTypesOfSockets(ChannelOptions options) throws Exception {
    ServerBootstrap server =
        Loops.server(loops.group, options).childHandler(Loops.initializer(c -> {}));
    Channel first = server.bind(Loops.ANY_PORT).sync().channel();
    SocketAddress address = first.localAddress();

    assertThat(server.bind(address).await().cause()).isInstanceOf(BindException.class);
    first.close().sync();
    assertThat(loops.connect(options, address, c -> {}).await().cause())
        .isInstanceOf(ConnectException.class)
        .hasMessageMatching("nothing listens at \\S+; start the server first")
        .hasCauseInstanceOf(RdmaException.class);
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void shuttingTheLoopsDownDeliversWhatWasWritten(ChannelOptions options) throws Exception {
    Events events = new Events();
    try (ChannelListener listener = ChannelListener.listen(Loops.ANY_PORT, options)) {
      Channel channel =
          loops
              .connect(options, listener.address(), c -> c.pipeline().addLast(events))
              .sync()
              .channel();
      channel.writeAndFlush(channel.alloc().buffer().writeZero(400_000)).sync();

      Loops.stop(loops.group);

      assertThat(events.seen).containsExactly("inactive");
      try (MessageChannel peer = listener.accept(Loops.PATIENCE)) {
        assertThat(peer.inputStream().readAllBytes()).hasSize(400_000);
      }
    }
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void aChannelMovesToAnotherLoopWithItsUnreadData(ChannelOptions options) throws Exception {
    Events events = new Events();
    try (ChannelListener listener = ChannelListener.listen(Loops.ANY_PORT, options)) {
      Channel channel =
          loops
              .connect(options, listener.address(), c -> c.pipeline().addLast(events))
              .sync()
              .channel();
      EventLoop first = channel.eventLoop();
      try (MessageChannel peer = listener.accept(Loops.PATIENCE)) {
        channel.deregister().sync();
        peer.send(new byte[] {'a'});

        loops.group.register(channel).sync();

        assertThat(channel.eventLoop()).isNotSameAs(first);
        assertThat(events.next()).isEqualTo("a");
      }
    }
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void anIdleLoopSleeps(ChannelOptions options) throws Exception {
    InetSocketAddress address = loops.serve(options, channel -> {});
    Channel channel = loops.connect(options, address, c -> {}).sync().channel();
    Thread loop = channel.eventLoop().submit(Thread::currentThread).get();

    for (int looks = 0; loop.getState() != Thread.State.TIMED_WAITING; looks++) {
      assertThat(looks).isLessThan(3000);
      Thread.sleep(10);
    }

    channel.writeAndFlush(text("awake")).sync();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBusyPollingLoopKeepsItsTimeLimitAndCanBeWoken(boolean woken) throws Exception {
    ManualIoEventLoop loop = new ManualIoEventLoop(null, RdmaIoHandler.newFactory(Rdma.FOREVER));
    CountDownLatch returned = new CountDownLatch(1);
    Thread owner =
        Thread.ofPlatform()
            .daemon()
            .unstarted(() -> {
              loop.run(woken ? TimeUnit.HOURS.toNanos(1) : 1_000_000);
              returned.countDown();
              loop.shutdownGracefully(0, 0, TimeUnit.SECONDS);
              while (!loop.isTerminated()) {
                loop.runNow();
              }
            });
    loop.setOwningThread(owner);
    owner.start();
    try {
      if (woken) {
        assertThat(returned.await(100, TimeUnit.MILLISECONDS)).isFalse();
        loop.wakeup();
      }

      assertThat(returned.await(10, TimeUnit.SECONDS)).isTrue();
    } finally {
      if (returned.getCount() > 0) {
        loop.execute(() -> {});
      }
      owner.join(Loops.PATIENCE);
    }
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void listenersThatKeepWritingLeaveTheLoopTimeForItsTasks(ChannelOptions options)
      throws Exception {
    try (ChannelListener listener = ChannelListener.listen(Loops.ANY_PORT, options)) {
      Channel channel = loops.connect(options, listener.address(), c -> {}).sync().channel();
      AtomicInteger written = new AtomicInteger();
      CompletableFuture<Integer> writtenBeforeTask = new CompletableFuture<>();
      ChannelFutureListener next =
          new ChannelFutureListener() {
            @Override
            public void operationComplete(ChannelFuture done) {
              if (written.incrementAndGet() < 10_000 && !writtenBeforeTask.isDone()) {
                channel.writeAndFlush(text("!"), channel.newPromise().addListener(this));
              }
            }
          };
      channel
          .eventLoop()
          .execute(() -> {
            channel.eventLoop().execute(() -> writtenBeforeTask.complete(written.get()));
            channel.write(text("!")).addListener(next);
            channel.write(text("!")).addListener(next);
            channel.flush();
          });

      assertThat(writtenBeforeTask.get()).isBetween(2, 100);
      channel.close().sync();
    }
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void aChannelThatIsStillClosingIsNotWritableAndRefusesWritesAtOnce(ChannelOptions options)
      throws Exception {
    try (ChannelListener listener = ChannelListener.listen(Loops.ANY_PORT, options)) {
      Channel channel = loops.connect(options, listener.address(), c -> {}).sync().channel();
      try (var _ = listener.accept(Loops.PATIENCE)) {
        Runnable meanwhile =
            () -> {
              assertThat(channel.close().isDone()).isFalse();
              assertThat(channel.isWritable()).isFalse();
              assertThat(channel.bytesBeforeUnwritable()).isZero();
              assertThat(channel.write(text("late")).cause())
                  .isInstanceOf(ClosedChannelException.class);
            };
        channel.eventLoop().submit(meanwhile).sync();
        channel.close().sync();
      }
    }
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void aWriteThatComesTooLateForAClosingPeerIsAnException(ChannelOptions options) throws Exception {
    Events events = new Events();
    try (ChannelListener listener = ChannelListener.listen(Loops.ANY_PORT, options)) {
      Channel channel = loops.connect(options, listener.address(), c -> {}).sync().channel();
      MessageChannel peer = listener.accept(Loops.PATIENCE);

      writeAfter(peer::close, channel, events, () -> peer.send(new byte[1]));

      assertThat((Throwable) events.next())
          .hasMessageContaining("before it had all that was written");
      assertThat(events.next()).isEqualTo("inactive");
    }
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void aWriteThatSucceededAndWasLostWithThePeerFailsEveryClose(ChannelOptions options)
      throws Exception {
    EventLoopGroup far = Loops.group(1);
    try {
      CompletableFuture<Channel> accepted = new CompletableFuture<>();
      SocketAddress address =
          Loops.server(far, options)
              .childOption(ChannelOption.SO_LINGER, 0)
              .childHandler(Loops.initializer(accepted::complete))
              .bind(Loops.ANY_PORT)
              .sync()
              .channel()
              .localAddress();
      Channel channel = loops.connect(options, address, c -> {}).sync().channel();
      Channel peer = accepted.get();
      Events events = new Events();
      writeAfter(() -> peer.close().sync(), channel, events, () -> peer.writeAndFlush(text("!")));

      assertThat(events.next()).isInstanceOf(RdmaException.class);
      assertThat(events.next()).isEqualTo("inactive");
      assertThat(channel.close().await().cause()).hasMessageContaining("may not have arrived");
    } finally {
      Loops.stop(far);
    }
  }

  /** A handler's write does not poll first, so it succeeds though the peer has just gone. */
  private static void writeAfter(Step leaving, Channel channel, Events events, Step prompt)
      throws Exception {
    CompletableFuture<ChannelFuture> late = new CompletableFuture<>();
    ChannelHandler writer =
        new ChannelInboundHandlerAdapter() {
          @Override
          public void channelRead(ChannelHandlerContext context, Object message) throws Exception {
            leaving.run();
            late.complete(context.writeAndFlush(message));
          }
        };
    channel.eventLoop().submit(() -> channel.pipeline().addLast(writer, events)).sync();
    prompt.run();
    late.get().sync();
  }

  private interface Step {
    void run() throws Exception;
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void optionsAreReportedAsTheyAreInEffect(ChannelOptions options) throws Exception {
    Channel server =
        Loops.server(loops.group, options.withWindowBytes(64 << 10).withBacklog(7))
            .childHandler(Loops.initializer(c -> {}))
            .bind(Loops.ANY_PORT)
            .sync()
            .channel();
    Channel client =
        Loops.client(loops.group, options)
            .option(ChannelOption.SO_SNDBUF, 5)
            .option(ChannelOption.SO_KEEPALIVE, false)
            .handler(Loops.initializer(c -> {}))
            .connect(server.localAddress())
            .sync()
            .channel();
    server.config().setOption(ChannelOption.SO_BACKLOG, 99);

    assertThat(server.config().getOption(ChannelOption.SO_BACKLOG)).isEqualTo(7);
    assertThat(client.config().getOptions())
        .containsEntry(ChannelOption.SO_SNDBUF, 64 << 10)
        .containsEntry(ChannelOption.SO_KEEPALIVE, true)
        .containsEntry(
            ChannelOption.CONNECT_TIMEOUT_MILLIS, (int) options.devices().patience().toMillis());
  }

  private static ByteBuf text(String text) {
    return Unpooled.copiedBuffer(text, US_ASCII);
  }
}
