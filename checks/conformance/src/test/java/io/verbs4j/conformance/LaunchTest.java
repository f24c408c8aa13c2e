package io.verbs4j.conformance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The time that a new JVM takes to its first reply goes with the classes that it loads. */
class LaunchTest {
  /** Each of these costs a new JVM several milliseconds. */
  private static final List<String> COSTLY =
      List.of(
          "io.verbs4j.ibverbs.Native",
          "io.verbs4j.monitoring.FlightEvents",
          "java.lang.management.",
          "java.lang.runtime.ObjectMethods",
          "java.math.BigDecimal",
          "java.security.SecureRandom",
          "java.time.zone.",
          "java.util.Formatter",
          "java.util.logging.",
          "java.util.regex.",
          "javax.management.");

  private record Loaded(String thread, String name, String source) {
    /** A line such as {@code [123] java.lang.Object source: shared objects file}. */
    static Loaded parse(String line) {
      String[] words = line.split(" *\\] | source: ", 3);
      return new Loaded(words[0], words[1], words[2]);
    }

    boolean isOurs() {
      return name.startsWith("io.verbs4j.") && !name.startsWith("io.verbs4j.conformance.");
    }

    boolean isLambda() {
      return name.contains("$$");
    }

    boolean isGenerated() {
      return name.contains("/");
    }
  }

  @TempDir private Path folder;

  @ParameterizedTest
  @CsvSource({"shm, 2, 290", "iwarp, 0, 250", "roce, 2, 305"})
  void aFirstReplyLoadsLittle(String provider, int downcalls, int ownClasses) throws Exception {
    List<Loaded> loaded = untilFirstReply(provider);

    // Another thread starts logging, if the launch takes long enough.
    String main = named(loaded, Client.class).thread();
    assertThat(loaded)
        .filteredOn(each -> each.thread().equals(main))
        .extracting(Loaded::name)
        .filteredOn(name -> COSTLY.stream().anyMatch(name::startsWith))
        .isEmpty();
    assertThat(loaded)
        .filteredOn(each -> each.name().startsWith("jdk.internal.foreign.abi.DowncallStub"))
        .hasSize(downcalls);
    assertThat(loaded)
        .filteredOn(each -> each.isOurs() && !each.isLambda())
        .hasSizeLessThanOrEqualTo(ownClasses);
    // Only the jars have their lambdas as classes, and "mvn test" does not make jars.
    if (named(loaded, Rdma.class).source().endsWith(".jar")) {
      assertThat(loaded).filteredOn(Loaded::isOurs).noneMatch(Loaded::isGenerated);
    }
  }

  @Test
  void loggingStartsByItselfOnceADeviceIsOpen() throws Exception {
    assertThat(classesOf(start(Opener.class)))
        .extracting(Loaded::name)
        .contains("java.util.logging.LogManager", "java.time.zone.ZoneRulesProvider");
  }

  private List<Loaded> untilFirstReply(String provider) throws Exception {
    DeviceOptions options = DeviceOptions.DEFAULT.withProviders(provider);
    try (Listener listener =
        Rdma.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), options)) {
      Process child = start(Client.class, provider, "" + listener.address().getPort());
      try (ConnectionRequest request = listener.take(Client.PATIENCE)) {
        Client server = new Client(request.device());
        request.accept(server.pair, Client.PATIENCE);
        server.awaitMessage();
        server.pair.postSend(0, server.memory, 0, 8);
        return classesOf(child);
      } finally {
        child.destroyForcibly();
      }
    }
  }

  private Process start(Class<?> program, String... arguments) throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-Xlog:class+load:file=" + folder.resolve("classes") + ":tid",
                "-cp",
                System.getProperty("java.class.path"),
                program.getName()));
    command.addAll(List.of(arguments));
    return new ProcessBuilder(command).redirectErrorStream(true).start();
  }

  private List<Loaded> classesOf(Process child) throws Exception {
    String output = new String(child.getInputStream().readAllBytes(), UTF_8);
    assertThat(child.waitFor()).as(output).isZero();
    return Files.readAllLines(folder.resolve("classes")).stream()
        .filter(line -> line.contains(" source: "))
        .map(Loaded::parse)
        .toList();
  }

  private static Loaded named(List<Loaded> loaded, Class<?> type) {
    return loaded.stream().filter(each -> each.name().equals(type.getName())).findAny().get();
  }

  /** Connects, sends a message and waits for the reply. */
  static final class Client {
    static final Duration PATIENCE = Duration.ofSeconds(30);

    final MemoryRegion memory;
    final QueuePair pair;
    private boolean arrived;

    Client(Device device) throws RdmaException {
      memory = device.defaultDomain().allocate(16, Access.LOCAL_WRITE);
      pair = device.defaultDomain().queuePair().build();
      pair.postReceive(0, memory, 8, 8);
    }

    public static void main(String[] args) throws Exception {
      InetSocketAddress server =
          new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[1]));
      Client client =
          new Client(Rdma.deviceFor(server, DeviceOptions.DEFAULT.withProviders(args[0])));
      client.pair.connect(server, PATIENCE);
      client.pair.postSend(0, client.memory, 0, 8);
      client.awaitMessage();
      Runtime.getRuntime().halt(0);
    }

    void awaitMessage() throws InterruptedException {
      while (!arrived) {
        int count =
            pair.receiveCompletions()
                .await(done -> arrived = done.isReceive() && done.isSuccess(), 1, PATIENCE);
        if (count == 0) {
          throw new IllegalStateException("no message came");
        }
      }
    }
  }

  /** Opens a device, and waits for the thread that starts logging to end by itself. */
  static final class Opener {
    public static void main(String[] args) throws Exception {
      Rdma.open(DeviceOptions.DEFAULT.withProviders("iwarp"));
      for (Thread thread : Thread.getAllStackTraces().keySet()) {
        if (thread.getName().equals("verbs4j-late-start")) {
          thread.join();
        }
      }
    }
  }
}
