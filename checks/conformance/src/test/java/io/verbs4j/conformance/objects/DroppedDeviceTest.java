package io.verbs4j.conformance.objects;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.AsyncEvents;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RemoteRegion;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.function.BooleanSupplier;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DroppedDeviceTest {
  private static final Duration PATIENCE = Duration.ofSeconds(15);
  private static final Logger LOG = Logger.getLogger("io.verbs4j");
  private static final List<LogRecord> REPORTS = new CopyOnWriteArrayList<>();

  @ParameterizedTest
  @ValueSource(strings = {"shm", "iwarp", "roce"})
  void itIsReportedOnceAndFreedButNotWhileAnythingOfItIsHeld(String provider) throws Exception {
    Child.run(1024, DroppedDeviceTest.class, provider);
  }

  public static void main(String[] args) throws Exception {
    collectReports();
    DeviceOptions options = DeviceOptions.DEFAULT.withProviders(args[0]).withSetting("jmx", "true");
    converse(options).close();
    int descriptors = Child.descriptors();

    MemoryRegion[] held = {Rdma.open(options).defaultDomain().allocate(64)};
    converse(options);
    collectUntil("the first report", () -> !REPORTS.isEmpty());
    collectUntil("the thread's end", () -> !hasLibraryThread());
    assertThat(REPORTS).hasSize(1);
    assertThat(REPORTS.getFirst().getMessage()).contains(args[0], "dropped without close");
    assertThat(REPORTS.getFirst().getThrown().getStackTrace())
        .anyMatch(frame -> frame.getMethodName().equals("converse"));

    assertThat(held[0].isOpen()).isTrue();
    AsyncEvents[] events = {held[0].device().events()};
    held[0] = null;
    System.gc();
    Thread.sleep(100);
    assertThat(events[0].poll()).isNull();
    assertThat(REPORTS).as("while its events are held").hasSize(1);
    events[0] = null;
    collectUntil("the descriptors", () -> REPORTS.size() > 1 && Child.descriptors() <= descriptors);
    assertThat(REPORTS).hasSize(2);

    serveWithNothingHeld(options);
  }

  /** A program may set up a region and a connection for its peer, and keep neither. */
  private static void serveWithNothingHeld(DeviceOptions options) throws Exception {
    try (Device reader = Rdma.open(options)) {
      QueuePair queuePair = reader.defaultDomain().queuePair().build();
      RemoteRegion served = serve(Rdma.open(options), queuePair);
      System.gc();
      MemoryRegion sink = reader.defaultDomain().allocate(8, Access.LOCAL_WRITE, Access.READ_SINK);
      queuePair.postRead(1, sink, 0, 8, served, 0);
      List<CompletionStatus> ended = new ArrayList<>();
      queuePair.sendCompletions().await(done -> ended.add(done.status()), 1, PATIENCE);
      assertThat(ended).containsExactly(CompletionStatus.SUCCESS);
      assertThat(REPORTS).hasSize(2);
    }
  }

  private static RemoteRegion serve(Device device, QueuePair reader) throws Exception {
    connect(reader, device);
    return device.defaultDomain().allocate(8, Access.REMOTE_READ).remote();
  }

  /** Returns a device that has had a connection, of which it has closed nothing. */
  private static Device converse(DeviceOptions options) throws Exception {
    Device device = Rdma.open(options);
    Connection connection;
    try (Device other = Rdma.open(options)) {
      connection = connect(device.defaultDomain().queuePair().build(), other);
    }
    assertThat(connection.awaitDisconnect(PATIENCE)).isTrue();
    return device;
  }

  private static Connection connect(QueuePair queuePair, Device to) throws Exception {
    try (Listener listener =
        to.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
      FutureTask<Connection> accepting =
          new FutureTask<>(() ->
              listener.take(PATIENCE).accept(to.defaultDomain().queuePair().build(), PATIENCE));
      Thread.ofPlatform().daemon().start(accepting);
      Connection connection = queuePair.connect(listener.address(), PATIENCE);
      accepting.get();
      return connection;
    }
  }

  private static void collectUntil(String what, BooleanSupplier done) throws InterruptedException {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    do {
      assertThat(deadline - System.nanoTime()).as("time left for " + what).isPositive();
      System.gc();
      Thread.sleep(20);
    } while (!done.getAsBoolean());
  }

  private static boolean hasLibraryThread() {
    return Thread.getAllStackTraces().keySet().stream()
        .anyMatch(thread -> thread.getName().startsWith("verbs4j-"));
  }

  private static void collectReports() {
    LOG.addHandler(
        new Handler() {
          @Override
          public void publish(LogRecord report) {
            REPORTS.add(report);
          }

          @Override
          public void flush() {}

          @Override
          public void close() {}
        });
  }
}
