package io.verbs4j.conformance.objects;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.READ_SINK;
import static io.verbs4j.Access.REMOTE_READ;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.CompletionStatus;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.io.FileInputStream;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The library leaves a program its last descriptors and mappings. */
class HeadroomTest {
  private static final int DESCRIPTORS = 512;
  private static final Duration PATIENCE = Duration.ofSeconds(20);
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  @ParameterizedTest
  @ValueSource(strings = {"shm", "iwarp", "roce"})
  void smallRegionsAndConnectionsLeaveTheProgramDescriptors(String provider) throws Exception {
    Child.run(DESCRIPTORS, HeadroomTest.class, "descriptors", provider);
  }

  @Test
  void largeRegionsAreRefusedWhileMappingsRemain() throws Exception {
    assumeTrue(mappingLimit() < 1 << 17, "this host allows too many mappings to use up");
    Child.run(DESCRIPTORS, HeadroomTest.class, "mappings", "shm");
  }

  public static void main(String[] args) throws Exception {
    try (Device device = Rdma.open(DeviceOptions.DEFAULT.withProviders(args[1]))) {
      if (args[0].equals("mappings")) {
        useUpMappings(device);
      } else {
        useManySmallRegions(device);
        if (!args[1].equals("roce")) {
          useUpDescriptors(device);
        }
      }
    }
  }

  private static void useManySmallRegions(Device device) throws Exception {
    int mappings = Child.mappings();
    List<MemoryRegion> regions = new ArrayList<>();
    for (int i = 0; i < 4 * DESCRIPTORS; i++) {
      regions.add(device.defaultDomain().allocate(4096, LOCAL_WRITE, READ_SINK, REMOTE_READ));
    }
    for (int i = 0; i < regions.size(); i += 2) {
      regions.get(i).close();
    }
    assertThat(Child.descriptors()).isLessThan(DESCRIPTORS / 4);
    assertThat(Child.mappings() - mappings).isLessThan(DESCRIPTORS / 2);

    MemoryRegion last = regions.getLast();
    last.segment().set(JAVA_LONG, 0, 42);
    try (Listener listener = device.listen(ANY_PORT)) {
      QueuePair reader = connect(device, listener);
      reader.postRead(1, last, 8, 8, last.remote(), 0);
      reader
          .sendCompletions()
          .await(
              done -> assertThat(done.status()).isEqualTo(CompletionStatus.SUCCESS), 1, PATIENCE);
    }
    assertThat(last.segment().get(JAVA_LONG, 8)).isEqualTo(42);
  }

  private static void useUpDescriptors(Device device) throws Exception {
    List<Listener> listeners = new ArrayList<>();
    Listener first = device.listen(ANY_PORT);
    isRefusedNaming(
        "ulimit -n",
        () -> {
          for (int i = 0; i < DESCRIPTORS; i++) {
            listeners.add(device.listen(ANY_PORT));
          }
        });
    isRefusedNaming(
        "ulimit -n",
        () -> device.defaultDomain().queuePair().build().connect(first.address(), PATIENCE));

    List<FileInputStream> files = new ArrayList<>();
    for (int i = 0; i < 16; i++) {
      files.add(new FileInputStream("/dev/null"));
    }
    for (FileInputStream file : files) {
      file.close();
    }
    listeners.forEach(Listener::close);
    connect(device, first);
  }

  private static void useUpMappings(Device device) throws Exception {
    int limit = mappingLimit();
    Path path = Files.createTempFile("verbs4j", null);
    try (FileChannel file =
        FileChannel.open(
            path,
            StandardOpenOption.READ,
            StandardOpenOption.WRITE,
            StandardOpenOption.DELETE_ON_CLOSE)) {
      for (int i = Child.mappings(); i < limit - limit / 8 - 500; i++) {
        file.map(FileChannel.MapMode.READ_WRITE, 0, 1, Arena.global());
      }
    }

    // The kernel counts these as one mapping until every other one is closed.
    List<MemoryRegion> regions = new ArrayList<>();
    isRefusedNaming(
        "vm.max_map_count",
        () -> {
          for (int i = 0; i < limit; i++) {
            regions.add(device.defaultDomain().allocate(2 << 20));
          }
        });
    for (int i = 0; i < regions.size(); i += 2) {
      regions.get(i).close();
    }
    assertThat(regions).hasSizeGreaterThan(100);
    assertThat(Child.mappings()).isLessThan(limit - limit / 10);

    regions.forEach(MemoryRegion::close);
    device.defaultDomain().allocate(2 << 20);
  }

  private static void isRefusedNaming(String limit, ThrowingCallable action) {
    assertThatExceptionOfType(RdmaException.class)
        .isThrownBy(action)
        .withMessageContainingAll(limit, "left to the program")
        .matches(e -> e.reason() == RdmaException.Reason.OUT_OF_RESOURCES);
  }

  private static QueuePair connect(Device device, Listener listener) throws Exception {
    FutureTask<?> accepting =
        new FutureTask<>(() -> {
          ConnectionRequest request = listener.take(PATIENCE);
          return request.accept(device.defaultDomain().queuePair().build(), PATIENCE);
        });
    Thread.ofPlatform().daemon().start(accepting);
    QueuePair queuePair = device.defaultDomain().queuePair().build();
    queuePair.connect(listener.address(), PATIENCE);
    accepting.get();
    return queuePair;
  }

  private static int mappingLimit() throws IOException {
    return Integer.parseInt(Files.readAllLines(Path.of("/proc/sys/vm/max_map_count")).getFirst());
  }
}
