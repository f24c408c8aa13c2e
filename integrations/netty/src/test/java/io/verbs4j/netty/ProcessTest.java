package io.verbs4j.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.Channel;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.util.Version;
import io.verbs4j.channel.ChannelListener;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.MessageChannel;
import io.verbs4j.harness.HeapFiller;
import io.verbs4j.support.ProcessUsage;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.SocketTimeoutException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What needs a JVM of its own. */
class ProcessTest {
  private static final String CLASS_PATH = System.getProperty("java.class.path");
  private static final int BYTES = 400_000;

  /** Prints Netty's version, writes, and exits from the event loop without closing. */
  static final class Leaver {
    @SuppressWarnings("FutureReturnValueIgnored")
    public static void main(String[] args) throws InterruptedException {
      System.out.println(Version.identify().get("netty-transport").artifactVersion());
      Channel channel = connect(Loops.group(1), args);
      channel
          .eventLoop()
          .execute(() ->
              channel
                  .writeAndFlush(channel.alloc().buffer().writeZero(BYTES))
                  .addListener(_ -> System.exit(0)));
    }

    private Leaver() {}
  }

  /** Begins each channel's close with a few more bytes of heap left than the one before had. */
  static final class Hoarder {
    public static void main(String[] args) throws Exception {
      EventLoopGroup group = Loops.group(1);
      connect(group, args).close().sync();
      for (int round = 0; round < 12; round++) {
        Channel channel = connect(group, args);
        int spare = 48 * round;
        group.submit(() -> closeOnAFullHeap(channel, spare)).sync();
        if (!channel.close().await(Loops.PATIENCE.toMillis() / 2)) {
          System.out.println("the close with " + spare + " bytes to spare never ended");
          Runtime.getRuntime().halt(1);
        }
      }
      System.out.println("all closed");
      System.exit(0);
    }

    private static void closeOnAFullHeap(Channel channel, int spare) {
      HeapFiller.fillAllBut(spare);
      try {
        channel.unsafe().close(channel.unsafe().voidPromise());
      } catch (OutOfMemoryError _) {
        // The caller closes again.
      }
      // Every other time, the library's threads meet the full heap too.
      LockSupport.parkNanos(spare / 48 % 2 * 200_000_000L);
      HeapFiller.drop();
    }

    private Hoarder() {}
  }

  /** Has a full heap while the timer falls due that gives back the memory of a burst. */
  static final class Idler {
    public static void main(String[] args) throws Exception {
      EventLoopGroup group = Loops.group(1);
      Channel channel = connect(group, args);
      long idleBytes = ProcessUsage.bytes("RssShmem") + BYTES / 4;
      channel.writeAndFlush(channel.alloc().buffer().writeZero(BYTES)).sync();
      System.out.println(ProcessUsage.bytes("RssShmem") > idleBytes ? "taken" : "not taken");
      // The last bytes of a write leave after it has succeeded, and sending them may need heap.
      System.in.read();
      HeapFiller.fillForMillis(1500);
      HeapFiller.drop();
      for (int left = 100; left > 0 && ProcessUsage.bytes("RssShmem") > idleBytes; left--) {
        Thread.sleep(100);
      }
      System.out.println(ProcessUsage.bytes("RssShmem") > idleBytes ? "kept" : "given back");
      System.out.println(channel.isActive() ? "connected" : "closed");
      Runtime.getRuntime().halt(0);
    }

    private Idler() {}
  }

  @Test
  @Tag("long")
  void aTimerThatMeetsAFullHeapGoesOn() throws Exception {
    ChannelOptions options = ChannelOptions.DEFAULT.withProviders("shm");
    try (ChannelListener listener = ChannelListener.listen(Loops.ANY_PORT, options)) {
      Process idler = start(Idler.class, CLASS_PATH, options, listener);
      try (MessageChannel channel = listener.accept(Loops.PATIENCE)) {
        assertThat(channel.inputStream().readNBytes(BYTES)).hasSize(BYTES);
        idler.outputWriter().append('!').flush();
        assertThat(idler.inputReader().lines()).containsExactly("taken", "given back", "connected");
      } finally {
        idler.destroyForcibly().waitFor();
      }
    }
  }

  @Test
  @Tag("long")
  void aCloseThatMeetsAFullHeapEndsOnceThereIsRoom() throws Exception {
    ChannelOptions options = ChannelOptions.DEFAULT.withProviders("shm");
    try (ChannelListener listener = ChannelListener.listen(Loops.ANY_PORT, options)) {
      Process hoarder = start(Hoarder.class, CLASS_PATH, options, listener);
      List<MessageChannel> peers = new ArrayList<>();
      try {
        while (hoarder.isAlive()) {
          try {
            peers.add(listener.accept(Duration.ofMillis(100)));
          } catch (SocketTimeoutException _) {
            // It is busy with its heap.
          }
        }
        assertThat(hoarder.inputReader().readLine()).isEqualTo("all closed");
      } finally {
        hoarder.destroyForcibly().waitFor();
        for (MessageChannel peer : peers) {
          peer.close();
        }
      }
    }
  }

  @ParameterizedTest
  @MethodSource(Loops.PROVIDERS)
  void aChannelLeftOpenAtExitDeliversItsWrites(ChannelOptions options) throws Exception {
    runLeaver(options, CLASS_PATH);
  }

  @Test
  void itWorksWithAnEarlyReleaseOfNetty() throws Exception {
    String withoutNetty =
        Stream.of(CLASS_PATH.split(File.pathSeparator, -1))
            .filter(entry -> !new File(entry).getName().startsWith("netty-"))
            .collect(Collectors.joining(File.pathSeparator));

    assertThat(
            runLeaver(
                ChannelOptions.DEFAULT.withProviders("shm"),
                "target/early-netty/*" + File.pathSeparator + withoutNetty))
        .isEqualTo("4.2.4.Final");
  }

  private static String runLeaver(ChannelOptions options, String classPath) throws Exception {
    try (ChannelListener listener = ChannelListener.listen(Loops.ANY_PORT, options)) {
      Process leaver = start(Leaver.class, classPath, options, listener);
      try (MessageChannel channel = listener.accept(Loops.PATIENCE)) {
        assertThat(leaver.waitFor(Loops.PATIENCE)).isTrue();
        assertThat(channel.inputStream().readNBytes(BYTES)).hasSize(BYTES);
        return leaver.inputReader().readLine();
      } finally {
        leaver.destroyForcibly().waitFor();
      }
    }
  }

  private static Process start(
      Class<?> program, String classPath, ChannelOptions options, ChannelListener listener)
      throws IOException {
    return new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xmx64m",
            "-XX:+UseSerialGC",
            "-XX:-UseTLAB",
            "-XX:TieredStopAtLevel=1",
            "--enable-native-access=ALL-UNNAMED",
            "-cp",
            classPath,
            program.getName(),
            options.devices().providers().getFirst(),
            String.valueOf(listener.address().getPort()))
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
  }

  private static Channel connect(EventLoopGroup group, String[] args) throws InterruptedException {
    return Loops.client(group, ChannelOptions.DEFAULT.withProviders(args[0]))
        .handler(new ChannelInboundHandlerAdapter())
        .connect(InetAddress.getLoopbackAddress(), Integer.parseInt(args[1]))
        .sync()
        .channel();
  }
}
