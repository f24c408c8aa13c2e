package io.verbs4j.ibverbs;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;

/** The base of the tests that use the library in src/test/c. */
@SuppressWarnings("restricted")
abstract class MockNic {
  static final DeviceOptions IBVERBS = DeviceOptions.DEFAULT.withProviders("ibverbs");

  private static SymbolLookup mock;

  Device nic;
  MemoryRegion region;

  @BeforeAll
  static void load() throws Exception {
    if (mock == null) {
      Path library =
          Gcc.sharedLibrary(
              "libmlx5-mock.so",
              "-Wl,-Bsymbolic",
              "src/test/c/devices.c",
              "src/test/c/queues.c",
              "src/test/c/manager.c");
      Path stub = Gcc.sharedLibrary("libdriver.so", "src/test/c/driver.c");
      for (String driver : List.of("efa", "irdma", "erdma", "mana", "hns", "bnxt_re")) {
        Files.copy(stub, stub.resolveSibling("lib" + driver + "-rdmav34.so"), REPLACE_EXISTING);
      }
      System.setProperty("verbs4j.ibverbs.libibverbs", library.toString());
      System.setProperty("verbs4j.ibverbs.libmlx5", library.toString());
      System.setProperty("verbs4j.ibverbs.librdmacm", library.toString());
      mock = SymbolLookup.libraryLookup(library, Arena.global());
    }
  }

  @BeforeEach
  void open() throws RdmaException {
    set("device_count", 3);
    set("accepted", -1);
    set("deepest", 4096);
    List.of(
            "stalled",
            "slow_flush",
            "send_status",
            "busy_polls",
            "next_error",
            "interrupts",
            "modify_result",
            "silent_failures",
            "unpinnable",
            "removed",
            "rejections",
            "bound_to_loopback",
            "misuses",
            "objects")
        .forEach(name -> set(name, 0));
    nic = Rdma.open(IBVERBS.withDevice("nic0"));
    region = nic.defaultDomain().allocate(4096, Access.LOCAL_WRITE);
  }

  @AfterEach
  void close() {
    nic.close();
    assertThat(get("objects")).as("C objects that were not destroyed").isZero();
    assertThat(get("misuses")).as("calls that the manual forbids").isZero();
  }

  /** One of the devices beyond the first three. */
  static Device open(String name) throws RdmaException {
    set("device_count", 9);
    return Rdma.open(IBVERBS.withDevice(name));
  }

  static void call(String name, int argument) {
    Native.call(mock.findOrThrow("mock_" + name), argument, 0, 0);
  }

  static void set(String name, int value) {
    variable(name).set(JAVA_INT, 0, value);
  }

  static int get(String name) {
    return variable(name).get(JAVA_INT, 0);
  }

  QueuePairBuilder builder() throws RdmaException {
    return nic.defaultDomain().queuePair();
  }

  static QueuePair connected(QueuePairBuilder builder) throws RdmaException {
    QueuePair queuePair = builder.build();
    queuePair.connect(queuePair.address());
    return queuePair;
  }

  /** What a poll gives, each as "OPCODE id STATUS". */
  static List<String> poll(CompletionQueue queue) {
    List<String> seen = new ArrayList<>();
    queue.poll(each -> seen.add(each.opcode() + " " + each.id() + " " + each.status()), 1024);
    return seen;
  }

  private static MemorySegment variable(String name) {
    return mock.findOrThrow("mock_" + name).reinterpret(Integer.BYTES);
  }
}
