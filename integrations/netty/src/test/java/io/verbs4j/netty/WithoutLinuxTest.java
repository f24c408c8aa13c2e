package io.verbs4j.netty;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.verbs4j.Access;
import io.verbs4j.MemoryRegion;
import io.verbs4j.Rdma;
import io.verbs4j.RemoteRegion;
import io.verbs4j.channel.ChannelListener;
import io.verbs4j.channel.MessageChannel;
import io.verbs4j.harness.Jvm;
import io.verbs4j.harness.Network;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A JVM that has another system's name, may call no C, selects without epoll, and finds nothing in
 * /proc or /sys. The sockets beneath it are still Linux's.
 */
@SuppressWarnings("FutureReturnValueIgnored")
class WithoutLinuxTest {
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
  private static final Duration PATIENCE = Duration.ofSeconds(20);
  private static final int BYTES = 1 << 20;

  @ParameterizedTest
  @ValueSource(strings = {"Mac OS X", "Windows 11"})
  @SuppressWarnings("restricted")
  void channelsAndNettyRunOnIwarp(String system) throws Exception {
    Network.assumeAllowed();
    // Without /proc, the launcher cannot find the libraries beside it.
    Path libraries = Path.of(System.getProperty("java.home"), "lib");
    String hide = "mount -t tmpfs none /proc && mount -t tmpfs none /sys && exec \"$@\"";
    List<String> prefix =
        List.of(
            "unshare",
            "--user",
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            hide,
            "sh",
            "env",
            "LD_LIBRARY_PATH=" + libraries);
    List<String> options =
        List.of(
            "-Dos.name=" + system,
            "--illegal-native-access=deny",
            "-Djava.nio.channels.spi.SelectorProvider=sun.nio.ch.PollSelectorProvider");
    try (Jvm jvm = new Jvm(prefix, options)) {
      jvm.run(() -> {
        assertThat(Path.of("/proc")).isEmptyDirectory();
        assertThatThrownBy(() -> MemorySegment.NULL.reinterpret(1))
            .isInstanceOf(IllegalCallerException.class);
        assertThat(Rdma.providers())
            .hasSize(4)
            .filteredOn(provider -> !provider.devices().isEmpty())
            .extracting(provider -> provider.name())
            .containsExactly("iwarp");
      });
      jvm.run(WithoutLinuxTest::passAMessageAndReachMemory);
      jvm.run(WithoutLinuxTest::echoThroughNetty);

      assertThat(jvm.exit()).doesNotContain("verbs4j");
    }
  }

  private static void passAMessageAndReachMemory() throws Exception {
    byte[] noise = noise();
    try (ChannelListener listener = ChannelListener.listen(ANY_PORT);
        var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      var served =
          threads.submit(() -> {
            try (MessageChannel channel = listener.accept(PATIENCE)) {
              MemoryRegion memory =
                  channel.allocate(
                      BYTES, Access.LOCAL_WRITE, Access.REMOTE_WRITE, Access.REMOTE_READ);
              channel.send(memory.remote().encode());
              channel.send(channel.receive());
              return channel.receive();
            }
          });
      try (MessageChannel channel = MessageChannel.connect(listener.address())) {
        assertThat(channel.device().provider()).isEqualTo("iwarp");
        RemoteRegion memory = RemoteRegion.decode(channel.receive());
        channel.send(noise);
        assertThat(channel.receive()).isEqualTo(noise);

        byte[] readBack = new byte[BYTES];
        channel.writeRemote(ByteBuffer.wrap(noise), memory, 0);
        channel.readRemote(ByteBuffer.wrap(readBack), memory, 0);
        assertThat(readBack).isEqualTo(noise);
      }
      assertThat(served.get()).as("what follows an orderly close").isNull();
    }
  }

  private static void echoThroughNetty() throws Exception {
    ByteArrayOutputStream echoed = new ByteArrayOutputStream();
    CompletableFuture<byte[]> whole = new CompletableFuture<>();
    var echo =
        new ChannelInboundHandlerAdapter() {
          @Override
          public void channelRead(ChannelHandlerContext context, Object message) {
            context.writeAndFlush(message);
          }
        };
    var collector =
        new SimpleChannelInboundHandler<ByteBuf>() {
          @Override
          protected void channelRead0(ChannelHandlerContext context, ByteBuf message) {
            echoed.writeBytes(ByteBufUtil.getBytes(message));
            if (echoed.size() >= BYTES) {
              whole.complete(echoed.toByteArray());
            }
          }
        };
    EventLoopGroup group = new MultiThreadIoEventLoopGroup(2, RdmaIoHandler.newFactory());
    try {
      ServerBootstrap servers = new ServerBootstrap().group(group).channel(RdmaServerChannel.class);
      Channel server = servers.childHandler(echo).bind(ANY_PORT).sync().channel();
      Bootstrap clients = new Bootstrap().group(group).channel(RdmaChannel.class);
      Channel client = clients.handler(collector).connect(server.localAddress()).sync().channel();

      client.writeAndFlush(Unpooled.wrappedBuffer(noise()));

      assertThat(whole.get(PATIENCE.toSeconds(), SECONDS)).isEqualTo(noise());
    } finally {
      group.shutdownGracefully(0, PATIENCE.toSeconds(), SECONDS).sync();
    }
  }

  private static byte[] noise() {
    byte[] noise = new byte[BYTES];
    new SplittableRandom(1).nextBytes(noise);
    return noise;
  }
}
