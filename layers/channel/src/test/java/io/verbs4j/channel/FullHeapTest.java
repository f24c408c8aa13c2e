package io.verbs4j.channel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.verbs4j.Rdma;
import io.verbs4j.harness.HeapFiller;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("long")
class FullHeapTest {
  /** More than there are credits for, so that rings and the background driver are at work too. */
  private static final int MESSAGES = 24;

  /** Greets each caller. With a backlog of one, a place that it loses stops it for good. */
  static final class Server {
    public static void main(String[] args) throws IOException {
      var options =
          ChannelOptions.DEFAULT
              .withProviders(args[0])
              .withBacklog(1)
              .withConnectTimeout(Duration.ofSeconds(3));
      ChannelListener listener = ChannelListener.listen(Ends.ANY_PORT, options);
      Thread.ofPlatform().daemon().start(() -> greetAll(listener));
      System.out.println(listener.address().getPort());
      System.in.read();
      HeapFiller.fillForMillis(3000);
      HeapFiller.drop();
      System.out.println("free");
      System.in.readAllBytes();
    }

    private static void greetAll(ChannelListener listener) {
      while (listener.isOpen()) {
        try (MessageChannel channel = listener.accept(Rdma.FOREVER)) {
          greet(channel);
          Thread.sleep(50);
        } catch (IOException
            | InterruptedException
            | RuntimeException
            | OutOfMemoryError expected) {
          // That caller is lost, but not the next.
        }
      }
    }

    /** Giving up here would close in good order, which the caller must take for lost messages. */
    private static void greet(MessageChannel channel) throws IOException {
      for (int sent = 0; sent < MESSAGES; ) {
        try {
          channel.send(new byte[1]);
          sent++;
        } catch (OutOfMemoryError e) {
          // If that has ended the channel, the next try says so.
        }
      }
    }

    private Server() {}
  }

  /** Tries to send more than its heap can keep, and then one byte. */
  static final class Keeper {
    public static void main(String[] args) throws IOException {
      ChannelListener listener =
          ChannelListener.listen(Ends.ANY_PORT, ChannelOptions.DEFAULT.withProviders(args[0]));
      System.out.println(listener.address().getPort());
      MessageChannel channel = listener.accept(Ends.PATIENCE);
      try (Arena arena = Arena.ofConfined()) {
        System.out.println(channel.trySend(arena.allocate(48 << 20).asByteBuffer()));
      } catch (OutOfMemoryError e) {
        System.out.println("no memory");
      }
      try {
        channel.send(new byte[1]);
        System.out.println("sent");
      } catch (IOException e) {
        System.out.println(e.getMessage());
      }
      System.in.readAllBytes();
    }

    private Keeper() {}
  }

  /** Echoes a burst, is idle on a full heap while its rings fall due, and then echoes again. */
  static final class Idler {
    static final int BURST_BYTES = 100_000;

    public static void main(String[] args) throws IOException {
      ChannelListener listener =
          ChannelListener.listen(Ends.ANY_PORT, ChannelOptions.DEFAULT.withProviders(args[0]));
      System.out.println(listener.address().getPort());
      MessageChannel channel = listener.accept(Ends.PATIENCE);
      channel.send(channel.receive());
      System.in.read();
      HeapFiller.fillForMillis(3000);
      HeapFiller.drop();
      System.out.println("free");
      channel.send(channel.receive());
      System.in.readAllBytes();
    }

    private Idler() {}
  }

  /** On the other providers a packet may need heap, and its queue pair then fails. */
  @Test
  void anIdleChannelOnSharedMemoryOutlastsThreeSecondsOfFullHeap() throws Exception {
    ChannelOptions options = ChannelOptions.DEFAULT.withProviders("shm");
    Process server = start(Idler.class, options);
    try {
      BufferedReader lines = server.inputReader();
      try (MessageChannel channel = MessageChannel.connect(addressIn(lines), options)) {
        channel.send(new byte[Idler.BURST_BYTES]);
        assertThat(channel.receive()).hasSize(Idler.BURST_BYTES);
        server.outputWriter().append('!').flush();
        assertThat(lines.readLine()).isEqualTo("free");

        channel.send(new byte[Idler.BURST_BYTES]);
        assertThat(channel.receive()).hasSize(Idler.BURST_BYTES);
      }
    } finally {
      server.destroyForcibly().waitFor();
    }
  }

  @OnEachProvider
  void aListenerAcceptsAgainAfterThreeSecondsOfFullHeap(ChannelOptions options) throws Exception {
    Process server = start(Server.class, options);
    try {
      BufferedReader lines = server.inputReader();
      InetSocketAddress address = addressIn(lines);
      visit(address, options);
      server.outputWriter().append('!').flush();
      Duration brief = Duration.ofMillis(500);
      while (!lines.ready() && server.isAlive()) {
        try {
          visit(address, options.withConnectTimeout(brief).withTimeout(brief).withLinger(brief));
        } catch (IOException expected) {
          Thread.sleep(10);
        }
      }

      visit(address, options.withConnectTimeout(Ends.PATIENCE));
    } finally {
      server.destroyForcibly().waitFor();
    }
  }

  @OnEachProvider
  void aMessageThatCannotBeKeptFailsBothEnds(ChannelOptions options) throws Exception {
    Process server = start(Keeper.class, options);
    try {
      BufferedReader lines = server.inputReader();
      try (MessageChannel channel = MessageChannel.connect(addressIn(lines), options)) {
        assertThat(lines.readLine()).isEqualTo("no memory");
        assertThat(lines.readLine())
            .startsWith("the connection with ")
            .contains(" ended: this end failed on java.lang.OutOfMemoryError");
        assertThatIOException().isThrownBy(channel::receive);
      }
    } finally {
      server.destroyForcibly().waitFor();
    }
  }

  private static Process start(Class<?> program, ChannelOptions options) throws IOException {
    return new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xmx32m",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "--enable-native-access=ALL-UNNAMED",
            "-cp",
            System.getProperty("java.class.path"),
            program.getName(),
            options.devices().providers().getFirst())
        .redirectError(ProcessBuilder.Redirect.DISCARD)
        .start();
  }

  private static InetSocketAddress addressIn(BufferedReader lines) throws IOException {
    return new InetSocketAddress(
        InetAddress.getLoopbackAddress(), Integer.parseInt(lines.readLine()));
  }

  private static void visit(InetSocketAddress address, ChannelOptions options) throws IOException {
    try (MessageChannel channel = MessageChannel.connect(address, options)) {
      for (int i = 0; i < MESSAGES; i++) {
        assertThat(channel.receive()).hasSize(1);
      }
    }
  }
}
