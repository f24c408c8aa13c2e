package io.verbs4j.soak;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Limit;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PortSpace;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.SharedReceiveQueue;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** Asks a device for too much, in a process that has little. The same device must then work. */
final class Capped {
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  private interface Attempt {
    Object make() throws Exception;
  }

  private final Trial trial;
  private final Listener listener;
  private final Device device;
  private final ProtectionDomain domain;

  private Capped(Trial trial, Listener listener, Device device) throws RdmaException {
    this.trial = trial;
    this.listener = listener;
    this.device = device;
    domain = device.defaultDomain();
  }

  public static void main(String[] args) throws Exception {
    Verdict.install();
    Watchdog.start(1);
    Trial trial = new Trial(args[1], "", InetAddress.getLoopbackAddress(), new SplittableRandom(1));
    try (Listener listener = trial.listen();
        Device device = trial.open()) {
      Capped capped = new Capped(trial, listener, device);
      switch (args[0]) {
        case "sizes" -> {
          capped.exceedSizes();
          capped.exceedMemory();
        }
        default -> capped.exceedDescriptors();
      }
      try (Server server = new Server(listener, PATIENCE, PATIENCE, trial.random().split());
          Session session = new Session(device, 4096, PATIENCE, trial.random())) {
        session.connect(server.listener.address(), PATIENCE);
        assertThat(session.run(20)).isEqualTo(Session.CLEAN);
      }
    }
    Watchdog.await(
        "freeing the library's threads and mappings", Footprint::holdsNothingOfTheLibrary);
    System.out.println("usable");
  }

  private void exceedSizes() throws Exception {
    MemoryRegion region = domain.allocate(8);
    QueuePair queuePair = domain.queuePair().build();
    for (int excess : new int[] {1, 1 << 29}) {
      refused(
          Limit.QUEUE_DEPTH,
          () -> domain.queuePair().depth(above(Limit.QUEUE_DEPTH, excess), 1).build());
      refused(
          Limit.QUEUE_DEPTH,
          () -> domain.queuePair().depth(1, above(Limit.QUEUE_DEPTH, excess)).build());
      refused(
          Limit.GATHER_ENTRIES,
          () -> domain.queuePair().gatherEntries(above(Limit.GATHER_ENTRIES, excess)).build());
      refused(
          Limit.INLINE_BYTES,
          () -> domain.queuePair().inlineBytes(above(Limit.INLINE_BYTES, excess)).build());
      refused(
          Limit.MESSAGE_BYTES,
          () -> queuePair.tryPostSend(0, region, 0, above(Limit.MESSAGE_BYTES, excess)));
      refused(
          Limit.COMPLETION_QUEUE_DEPTH,
          () -> device.newCompletionQueue(above(Limit.COMPLETION_QUEUE_DEPTH, excess)));
      refused(
          Limit.REGION_BYTES,
          () -> domain.allocate(device.info().limit(Limit.REGION_BYTES) + excess));
      refused(
          Limit.SHARED_QUEUE_DEPTH,
          () -> domain.newSharedReceiveQueue(above(Limit.SHARED_QUEUE_DEPTH, excess)));
      refused(
          Limit.SHARED_QUEUE_SCATTER_ENTRIES,
          () -> domain.newSharedReceiveQueue(1, above(Limit.SHARED_QUEUE_SCATTER_ENTRIES, excess)));
    }
    ConnectionOptions usual = ConnectionOptions.DEFAULT;
    refused(
        Limit.INITIATOR_DEPTH,
        () ->
            device.newConnection(
                PortSpace.RELIABLE, usual.withInitiatorDepth(above(Limit.INITIATOR_DEPTH, 1))));
    refused(
        Limit.RESPONDER_RESOURCES,
        () ->
            device.newConnection(
                PortSpace.RELIABLE,
                usual.withResponderResources(above(Limit.RESPONDER_RESOURCES, 1))));
    refused(
        Limit.CONNECT_DATA_BYTES,
        () ->
            device.newConnection(
                PortSpace.RELIABLE,
                usual.withPrivateData(new byte[above(Limit.CONNECT_DATA_BYTES, 1)])));
  }

  /** Each is within the device's limits, and beyond the process's. */
  private void exceedMemory() throws Exception {
    int deepest = above(Limit.COMPLETION_QUEUE_DEPTH, 0);
    CompletionQueue small = device.newCompletionQueue(1);
    SharedReceiveQueue shared = domain.newSharedReceiveQueue(1, 32);
    exhausted(() -> domain.allocate(8L << 30, LOCAL_WRITE, REMOTE_WRITE));
    exhausted(() -> domain.allocate(8L << 30));
    exhausted(() -> device.newCompletionQueue(deepest));
    exhausted(() ->
        domain
            .queuePair()
            .completions(small)
            .depth(above(Limit.QUEUE_DEPTH, 0))
            .maxInline()
            .build());
    exhausted(() -> domain.newSharedReceiveQueue(above(Limit.SHARED_QUEUE_DEPTH, 0), 32));
    exhausted(() -> {
      small.resize(deepest);
      return small;
    });
    exhausted(() -> {
      shared.resize(above(Limit.SHARED_QUEUE_DEPTH, 0));
      return shared;
    });
    assertThat(List.of(small.capacity(), shared.depth())).containsOnly(1);
    small.close();
    shared.close();
  }

  /** With each further descriptor, a connection gets one step further before it fails. */
  private void exceedDescriptors() throws Exception {
    loadLibraryClasses();
    Device serving = listener.devices().getFirst();
    List<FileInputStream> hoard = new ArrayList<>();
    boolean connected = false;
    int refusals = 0;
    for (int spare = 0; !connected; spare++) {
      assertThat(spare).as("descriptors that a connection needs").isLessThan(20);
      try (QueuePair caller = domain.queuePair().build();
          QueuePair called = serving.defaultDomain().queuePair().build()) {
        hoardAllBut(spare, hoard);
        // The first log record of a process may well be about the lack of descriptors.
        System.getLogger("io.verbs4j").log(System.Logger.Level.WARNING, spare + " to spare");
        refusals += failsCleanly(trial::open) ? 1 : 0;
        failsCleanly(() -> serving.listen(new InetSocketAddress(trial.address(), 0)));
        failsCleanly(() -> domain.allocate(8, REMOTE_READ));
        connected = connects(caller, called);
      }
      for (FileInputStream file : hoard) {
        file.close();
      }
      hoard.clear();
    }
    assertThat(refusals).isPositive();
  }

  private boolean connects(QueuePair caller, QueuePair called) throws Exception {
    Duration brief = Duration.ofMillis(300);
    try (Connection calling = device.newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT)) {
      calling.resolve(listener.address(), brief);
      calling.startConnect(caller, PATIENCE);
      try (ConnectionRequest request = listener.await(brief)) {
        if (request != null) {
          request.accept(called, PATIENCE).close();
        }
        return request != null;
      }
    } catch (RdmaException e) {
      // When the listener is the one that has run out, the caller sees it go away.
      assertThat(e.reason())
          .as("%s", e)
          .isIn(Reason.OUT_OF_RESOURCES, Reason.DISCONNECTED, Reason.PEER_LOST);
      return false;
    }
  }

  private static boolean failsCleanly(Attempt attempt) throws Exception {
    try {
      ((AutoCloseable) attempt.make()).close();
      return false;
    } catch (RdmaException e) {
      assertThat(e.reason()).as("%s", e).isIn(Reason.OUT_OF_RESOURCES, Reason.NO_DEVICE);
      assertThat(e).hasMessageContaining("open files");
      return true;
    }
  }

  private static void hoardAllBut(int spare, List<FileInputStream> hoard) throws IOException {
    try {
      while (hoard.size() < 1000) {
        hoard.add(new FileInputStream("/dev/null"));
      }
      throw new AssertionError("descriptors are not capped");
    } catch (IOException exhausted) {
      for (int i = 0; i < spare; i++) {
        hoard.removeLast().close();
      }
    }
  }

  /** A class in a folder, unlike one in a jar, takes a descriptor to load. */
  private static void loadLibraryClasses() throws Exception {
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      Path root = Path.of(entry);
      if (Files.isDirectory(root.resolve("io"))) {
        try (Stream<Path> files = Files.walk(root.resolve("io"))) {
          for (Path file : files.filter(found -> found.toString().endsWith(".class")).toList()) {
            Class.forName(
                root.relativize(file).toString().replace(".class", "").replace('/', '.'),
                false,
                Capped.class.getClassLoader());
          }
        }
      }
    }
    // AssertJ reads files when it is first used.
    assertThat(new IOException("ready")).hasMessageContaining("ready");
  }

  private int above(Limit limit, int excess) {
    return Math.toIntExact(device.info().limit(limit) + excess);
  }

  private void refused(Limit limit, Attempt attempt) {
    assertThatThrownBy(attempt::make)
        .hasMessageContainingAll(limit.name(), Long.toString(device.info().limit(limit)));
  }

  private static void exhausted(Attempt attempt) {
    assertThatThrownBy(attempt::make)
        .isInstanceOfSatisfying(
            RdmaException.class, e -> assertThat(e.reason()).isEqualTo(Reason.OUT_OF_RESOURCES));
  }
}
