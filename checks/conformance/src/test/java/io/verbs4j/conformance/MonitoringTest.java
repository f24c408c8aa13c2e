package io.verbs4j.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.verbs4j.Access;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MonitoringTest {
  private static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final DeviceOptions SHM = DeviceOptions.DEFAULT.withProviders("shm");

  @Test
  void aRecordingHasConnectionsErrorsAndCounters(@TempDir Path folder) throws Exception {
    Path file = folder.resolve("verbs.jfr");
    int number;
    try (Device device = Rdma.open(SHM);
        Recording recording = new Recording()) {
      recording.enable("verbs4j.DeviceCounter").with("period", "endChunk");
      recording.enable("verbs4j.QueuePairCounter").with("period", "endChunk");
      recording.start();
      number = Program.sendAndThenFail(device).number();
      recording.stop();
      recording.dump(file);
    }

    List<RecordedEvent> events = RecordingFile.readAllEvents(file);
    assertThat(named(events, "Connection"))
        .filteredOn(event -> event.getString("change").equals("established"))
        .hasSize(2)
        .allSatisfy(event -> assertThat(event.getString("peer")).startsWith("127.0.0.1:"));
    assertThat(named(events, "Error"))
        .filteredOn(event -> event.getString("subject").equals("queue pair " + number))
        .singleElement()
        .satisfies(event -> assertThat(event.getString("message")).contains("REMOTE_ACCESS_ERROR"));
    assertThat(named(events, "DeviceCounter"))
        .extracting(event -> event.getString("counter"), event -> event.getLong("value"))
        .contains(tuple("bytes_received", 24L));
    assertThat(named(events, "QueuePairCounter"))
        .filteredOn(event -> event.getInt("queuePair") == number)
        .extracting(event -> event.getString("counter"), event -> event.getLong("value"))
        .contains(tuple("bytes_sent", 24L), tuple("requests_failed", 1L));
  }

  @Test
  void onlyADeviceThatAsksIsInJmxAndOnlyWhileOpen() throws Exception {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    ObjectName ours = new ObjectName("io.verbs4j:type=Device,*");
    try (Device _ = Rdma.open(SHM);
        Device shown = Rdma.open(SHM.withSetting("jmx", "true"))) {
      QueuePair sender = Program.sendAndThenFail(shown);

      Set<ObjectName> names = server.queryNames(ours, null);
      assertThat(names).hasSize(1);
      ObjectName name = names.iterator().next();
      assertThat(server.getAttribute(name, "bytes_sent")).isEqualTo(24L);
      assertThat(server.getMBeanInfo(name).getAttributes()).hasSize(shown.counters().size());
      Map<?, ?> byNumber = (Map<?, ?>) server.invoke(name, "queuePairCounters", null, null);
      assertThat(byNumber.get(sender.number())).isEqualTo(sender.counters());
    }
    assertThat(server.queryNames(ours, null)).isEmpty();
  }

  @Test
  void aProvidersBeanKeepsItsNameAndItsCountsAcrossHandles() throws Exception {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    ObjectName name = new ObjectName("io.verbs4j:type=Provider,name=shm");
    long before = Rdma.counters().get("shm").get("bytes_sent");
    for (int handles = 1; handles <= 2; handles++) {
      try (Device device = Rdma.open(SHM.withSetting("jmx", "true"))) {
        Program.sendAndThenFail(device);
      }
      assertThat(server.getAttribute(name, "bytes_sent")).isEqualTo(before + 24L * handles);
    }
  }

  @Test
  void theTotalsKeepTheCountsOfAHandleThatIsDropped() throws Exception {
    long before = Rdma.counters().get("shm").get("requests_flushed");
    WeakReference<Device> dropped = flushAReceiveAndDrop();

    // No reading comes before the collection, so only the cleaner can pass the count on.
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!dropped.refersTo(null)
        || Rdma.counters().get("shm").get("requests_flushed") == before) {
      assertThat(deadline - System.nanoTime()).as("the time left").isPositive();
      System.gc();
      Thread.sleep(20);
    }

    assertThat(Rdma.counters().get("shm")).containsEntry("requests_flushed", before + 1);
  }

  private static WeakReference<Device> flushAReceiveAndDrop() throws Exception {
    Device device = Rdma.open(SHM);
    try (MemoryRegion region = device.defaultDomain().allocate(64, Access.LOCAL_WRITE);
        QueuePair queuePair = device.defaultDomain().queuePair().build()) {
      queuePair.postReceive(1, region, 0, 64);
    }
    return new WeakReference<>(device);
  }

  @Test
  void aRuntimeWithNeitherModuleStillWorks() throws Exception {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--limit-modules=java.base",
                "--enable-native-access=ALL-UNNAMED",
                "-Dverbs4j.jmx=true",
                "-cp",
                System.getProperty("java.class.path"),
                Program.class.getName())
            .redirectErrorStream(true)
            .start();
    try {
      assertThat(process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
      assertThat(process.inputReader().lines()).contains("failed 1");
    } finally {
      process.destroyForcibly();
    }
  }

  private static List<RecordedEvent> named(List<RecordedEvent> events, String name) {
    return events.stream()
        .filter(event -> event.getEventType().getName().equals("verbs4j." + name))
        .toList();
  }

  static final class Program {
    public static void main(String[] args) throws Exception {
      try (Device device = Rdma.open(DeviceOptions.DEFAULT.withProviders("shm"))) {
        System.out.println("failed " + sendAndThenFail(device).counters().get("requests_failed"));
      }
    }

    static QueuePair sendAndThenFail(Device device) throws Exception {
      Duration patience = Duration.ofSeconds(30);
      MemoryRegion region = device.defaultDomain().allocate(64, Access.LOCAL_WRITE);
      CompletionQueue sent = device.newCompletionQueue(8);
      QueuePair sender = device.defaultDomain().queuePair().completions(sent).depth(2).build();
      QueuePair receiver = device.defaultDomain().queuePair().depth(2).build();
      Listener listener = device.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      Connection connection = device.newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
      connection.resolve(listener.address(), patience);
      connection.startConnect(sender, patience);
      receiver.postReceive(1, region, 0, 64);
      listener.await(patience).accept(receiver, ConnectionOptions.DEFAULT, patience);

      sender.postSend(1, region, 0, 24);
      sent.await(_ -> {}, 1, patience);
      sender.postWrite(2, region, 0, 8, 0, 0);
      sent.await(_ -> {}, 1, patience);
      return sender;
    }
  }
}
