package io.verbs4j.channel;

import static io.verbs4j.channel.Ends.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Feature;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.harness.Processes;
import io.verbs4j.spi.Provider;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeadPeerTest {
  /** Connects, sends the address of a region and one more message, and waits to be killed. */
  static final class Victim {
    public static void main(String[] args) throws IOException {
      MessageChannel channel = connect(args);

      channel.send(channel.expose(1 << 20).remote().encode());
      channel.send(bytes(7));
      System.in.readAllBytes();
    }

    private Victim() {}
  }

  @OnEachProvider
  void aKilledPeerFailsEveryKindOfCall(ChannelOptions options) throws Exception {
    try (ChannelListener listener = ChannelListener.listen(Ends.ANY_PORT, options)) {
      Process victim = start(options, listener);
      try (MessageChannel channel = listener.accept(Ends.PATIENCE)) {
        RemoteRegion remote = RemoteRegion.decode(channel.receive());
        assertThat(channel.receive()).isEqualTo(bytes(7));
        var reading = Ends.start(() -> channel.inputStream().read()).blocked();
        var sending = Ends.run(() -> channel.send(bytes(2_000_000))).blocked();

        victim.destroyForcibly().waitFor();

        assertThatThrownBy(reading::get).isInstanceOf(RdmaException.class);
        assertThatThrownBy(sending::get).isInstanceOf(RdmaException.class);
        assertThatThrownBy(channel::receive).isInstanceOf(RdmaException.class);
        assertThatThrownBy(() -> channel.readRemote(ByteBuffer.allocate(8), remote, 0))
            .isInstanceOf(RdmaException.class);
      } finally {
        victim.destroyForcibly().waitFor();
      }
    }
  }

  @OnEachProvider
  void closingOnAFrozenPeerEndsAndSaysThatDataIsLost(ChannelOptions options) throws Exception {
    try (ChannelListener listener =
        ChannelListener.listen(Ends.ANY_PORT, options.withLinger(Ends.PAUSE))) {
      Process victim = start(options, listener);
      try (MessageChannel channel = listener.accept(Ends.PATIENCE)) {
        assertThat(channel.receive()).isNotNull();
        freeze(victim);
        // So that closing the channel closes its device too, which must add no wait of its own.
        AutoCloseable early = listener;
        early.close();

        channel.send(bytes(1));

        assertThatIOException()
            .isThrownBy(channel::close)
            .withMessageContaining("taken all the data");
      } finally {
        victim.destroyForcibly().waitFor();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"PT0.1S", "PT12S"})
  void closingOnAFrozenPeerThatHasAllTheDataInSharedMemorySucceedsAndItSeesACleanEnd(
      Duration linger) throws Exception {
    ChannelOptions options =
        ChannelOptions.DEFAULT
            .withLinger(linger)
            .withDevices(
                DeviceOptions.DEFAULT.withProviders("shm").withPatience(Duration.ofSeconds(12)));
    try (ChannelListener listener = ChannelListener.listen(Ends.ANY_PORT, options)) {
      Process reader = start(Reader.class, options, listener);
      try (MessageChannel channel = listener.accept(Ends.PATIENCE)) {
        channel.send(bytes(1));
        assertThat(reader.getInputStream().read()).isEqualTo('!');
        freeze(reader);

        assertThatCode(channel::close).doesNotThrowAnyException();

        Processes.thaw(reader.pid());
        assertThat(reader.waitFor()).isZero();
      } finally {
        reader.destroyForcibly().waitFor();
      }
    }
  }

  /** Shows each message on its output, and fails unless the channel ends cleanly. */
  static final class Reader {
    public static void main(String[] args) throws IOException {
      try (MessageChannel channel = connect(args)) {
        while (channel.receive() != null) {
          System.out.println("!");
        }
      }
    }

    private Reader() {}
  }

  @OnEachProvider
  void closeThrowsIfThePeerDiedWithoutTheData(ChannelOptions options) throws Exception {
    try (ChannelListener listener = ChannelListener.listen(Ends.ANY_PORT, options)) {
      Process victim = start(options, listener);
      try (MessageChannel channel = listener.accept(Ends.PATIENCE)) {
        assertThat(channel.receive()).isNotNull();
        assertThat(channel.receive()).isNotNull();
        freeze(victim);
        channel.send(bytes(1));
        victim.destroyForcibly().waitFor();

        assertThatThrownBy(channel::receive).isInstanceOf(RdmaException.class);
        assertThatIOException()
            .isThrownBy(channel.outputStream()::close)
            .withMessageContaining("may not have arrived");
        assertThatIOException()
            .isThrownBy(channel::close)
            .withMessageContaining("may not have arrived");
      } finally {
        victim.destroyForcibly().waitFor();
      }
    }
  }

  @OnEachProvider
  void withoutKeepaliveItsOwnProbesBearALivingPeerAndFindAFrozenOne(ChannelOptions options)
      throws Exception {
    Duration keepalive = Duration.ofMillis(400);
    ChannelOptions nic =
        options
            .withDevices(options.devices().withInterceptor(DeadPeerTest::withoutKeepalive))
            .withKeepalive(keepalive)
            .withTimeout(Rdma.FOREVER);
    try (ChannelListener listener = ChannelListener.listen(Ends.ANY_PORT, nic)) {
      Process victim = start(options, listener);
      try (MessageChannel channel = listener.accept(Ends.PATIENCE)) {
        assertThat(channel.device().has(Feature.KEEPALIVE)).isFalse();
        assertThat(channel.receive()).isNotNull();
        assertThat(channel.receive()).isNotNull();
        var waiting = Ends.start(channel::receive);
        assertThat(waiting.thread().join(keepalive.multipliedBy(2))).isFalse();
        freeze(victim);

        assertThatThrownBy(waiting::get)
            .isInstanceOf(RdmaException.class)
            .hasMessageContaining("stopped answering");
        victim.destroyForcibly().waitFor();
      } finally {
        victim.destroyForcibly().waitFor();
      }
    }
  }

  @OnEachProvider
  void aChannelLeftOpenAtExitDeliversItsLastMessages(ChannelOptions options) throws Exception {
    try (ChannelListener listener = ChannelListener.listen(Ends.ANY_PORT, options)) {
      Process leaver = start(Leaver.class, options, listener);
      try (MessageChannel channel = listener.accept(Ends.PATIENCE)) {
        assertThat(leaver.waitFor()).isZero();

        for (int i = 0; i < Leaver.MESSAGES; i++) {
          assertThat(channel.receive()).isEqualTo(new byte[] {(byte) i});
        }
      } finally {
        leaver.destroyForcibly().waitFor();
      }
    }
  }

  /** Sends so many messages that the last are held back, and exits without closing. */
  static final class Leaver {
    static final int MESSAGES = 24;

    public static void main(String[] args) throws IOException {
      MessageChannel channel = connect(args);
      for (int i = 0; i < MESSAGES; i++) {
        channel.send(new byte[] {(byte) i});
      }
    }

    private Leaver() {}
  }

  private static MessageChannel connect(String[] args) throws IOException {
    var address =
        new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[1]));
    return MessageChannel.connect(address, ChannelOptions.DEFAULT.withProviders(args[0]));
  }

  /** The provider with devices that, like NICs, do not watch their peers. */
  private static Provider withoutKeepalive(Provider real) {
    IdentityHashMap<Object, DeviceInfo> originals = new IdentityHashMap<>();
    return proxy(
        Provider.class,
        (_, method, args) -> {
          if (args != null && originals.containsKey(args[0])) {
            args[0] = originals.get(args[0]);
          }
          Object result = method.invoke(real, args);
          if (!method.getName().equals("devices")) {
            return result;
          }
          List<DeviceInfo> devices = new ArrayList<>();
          for (Object each : (List<?>) result) {
            devices.add(withoutKeepalive((DeviceInfo) each));
            originals.put(devices.getLast(), (DeviceInfo) each);
          }
          return devices;
        });
  }

  private static DeviceInfo withoutKeepalive(DeviceInfo real) {
    Set<Feature> features = EnumSet.copyOf(real.features());
    features.remove(Feature.KEEPALIVE);
    return proxy(
        DeviceInfo.class,
        (_, method, args) ->
            switch (method.getName()) {
              case "features" -> features;
              case "has" -> features.contains((Feature) args[0]);
              default -> method.invoke(real, args);
            });
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  private static void freeze(Process victim) throws Exception {
    Processes.freeze(victim.pid());
    Thread.sleep(Ends.PAUSE);
  }

  private static Process start(ChannelOptions options, ChannelListener listener)
      throws IOException {
    return start(Victim.class, options, listener);
  }

  private static Process start(Class<?> main, ChannelOptions options, ChannelListener listener)
      throws IOException {

    return new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xmx64m",
            "-XX:TieredStopAtLevel=1",
            "--enable-native-access=ALL-UNNAMED",
            "-cp",
            System.getProperty("java.class.path"),
            main.getName(),
            options.devices().providers().getFirst(),
            String.valueOf(listener.address().getPort()))
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
  }
}
