package io.verbs4j.cli.selftest;

import io.verbs4j.DeviceInfo;
import io.verbs4j.Limit;
import io.verbs4j.Transport;
import io.verbs4j.cli.support.Words;
import io.verbs4j.conformance.harness.Place;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The device of one end, and the address at which it is tested.
 *
 * @param facts what a report says of it, in the order in which they are shown
 */
record Target(
    String provider,
    String device,
    Transport transport,
    boolean hardware,
    InetAddress address,
    Map<String, Object> facts) {

  static Target of(
      String provider, DeviceInfo info, List<Port> ports, InetAddress address, String note) {
    Map<String, Object> facts = factsOf(provider, info, ports, address, note);
    return new Target(provider, info.name(), info.transport(), info.isHardware(), address, facts);
  }

  /** Runs at the end, whose process has the device's libraries loaded. */
  static Map<String, Object> factsOf(
      String provider,
      DeviceInfo info,
      List<Port> ports,
      @Nullable InetAddress address,
      String note) {
    Map<String, Object> facts = new LinkedHashMap<>();
    facts.put("provider", provider);
    facts.put("device", info.name());
    facts.put("transport", Words.of(info.transport()));
    facts.put("hardware", info.isHardware());
    if (address != null) {
      facts.put("network", kindOf(address));
    }
    ports.forEach(port -> facts.put("port_" + port.number(), port.state()));
    facts.put("driver", info.driver());
    if (!info.driverNotes().isEmpty()) {
      facts.put("driver_notes", String.join("; ", info.driverNotes()));
    }
    facts.put("firmware", info.firmware().isEmpty() ? "none" : info.firmware());
    if (provider.equals(Choice.KERNEL)) {
      facts.putAll(kernelFacts(Path.of("/"), info.name()));
    }
    facts.put("features", info.features().stream().sorted().map(Words::of).toList());
    Map<String, Long> limits = new LinkedHashMap<>();
    for (Limit limit : Limit.values()) {
      limits.put(Words.of(limit), info.limit(limit));
    }
    facts.put("limits", limits);
    if (!note.isEmpty()) {
      facts.put("note", note);
    }
    return facts;
  }

  /** What Linux says of a device, below a root that tests replace. GUIDs would name the host. */
  static Map<String, Object> kernelFacts(Path root, String device) {
    Path folder = root.resolve("sys/class/infiniband").resolve(device);
    Map<String, Object> facts = new LinkedHashMap<>();
    facts.put("pci_id", Machine.find(folder.resolve("device/uevent"), "PCI_ID=(.+)"));
    // The library's file is named for its ABI and then the release, as in 1.14.44.0 for 44.0.
    facts.put(
        "rdma_core",
        Machine.find(root.resolve("proc/self/maps"), "/libibverbs\\.so\\.1\\.\\d+\\.([\\d.]+)"));
    return facts;
  }

  /** Its name, and whether a pass says anything of a NIC. */
  String title() {
    return device + (hardware ? " (hardware)" : " (software)");
  }

  /** Whether two processes can have the device at this address. */
  boolean servesBothEnds() {
    // For these two alone, roce gives each process a private address.
    return !provider.equals("roce")
        || address.equals(InetAddress.ofLiteral("127.0.0.1"))
        || address.equals(InetAddress.ofLiteral("::1"));
  }

  Place place(String name, int slowdown) {
    return Place.on(name, provider, device, address.getHostAddress(), slowdown);
  }

  private static String kindOf(InetAddress address) {
    return (address instanceof Inet6Address ? "IPv6" : "IPv4")
        + (address.isLoopbackAddress() ? " loopback" : "");
  }
}
