package io.verbs4j.cli.doctor;

import io.verbs4j.cli.doctor.Finding.Level;
import java.util.List;
import java.util.stream.Stream;

/**
 * Finds the NICs that run RoCEv2 themselves. Such a NIC takes the packets for UDP port 4791 before
 * the kernel sees them, so {@code roce} binds the port and then hears nothing.
 */
record RoceNicCheck(Host host) {
  /** One for each such NIC. It is a warning only if {@code roce} is wanted. */
  List<Finding> findings(boolean wanted) {
    return host.kernelDevices().stream()
        .flatMap(device -> finding(device, wanted ? Level.WARNING : Level.NOTE))
        .toList();
  }

  private Stream<Finding> finding(String device, Level level) {
    String folder = "sys/class/infiniband/" + device;
    List<String> interfaces =
        host.names(folder + "/ports").stream()
            .flatMap(port -> roceInterfaces(folder + "/ports/" + port))
            .distinct()
            .toList();
    // Only rxe has this file. It takes the port with a socket, which another check sees.
    if (interfaces.isEmpty() || !host.lines(folder + "/parent").isEmpty()) {
      return Stream.empty();
    }
    String bus = folder + "/device/uevent";
    String slot = host.valueAfter(bus, "PCI_SLOT_NAME=");
    boolean connectX = "mlx5_core".equals(host.valueAfter(bus, "DRIVER="));
    String detail =
        "%s has RoCE on and %s UDP port 4791 before the kernel does, so roce %s nothing on %s"
            .formatted(
                device,
                connectX ? "takes" : "may take",
                connectX ? "hears" : "may hear",
                String.join(", ", interfaces));
    String remedy = "use the ibverbs provider there, or give both ends another verbs4j.roce.port";
    if (connectX && slot != null) {
      remedy +=
          "; or turn the NIC's RoCE off, which resets it: devlink dev param set pci/%s name enable_roce value false cmode driverinit && devlink dev reload pci/%s"
              .formatted(slot, slot);
    }
    return Stream.of(new Finding("RoCE NIC", level, detail, remedy));
  }

  /** A NIC with RoCE off has no GID table, and an entry that is not in use cannot be read. */
  private Stream<String> roceInterfaces(String port) {
    if (!host.lines(port + "/state").contains("4: ACTIVE")) {
      return Stream.empty();
    }
    return host.names(port + "/gid_attrs/types").stream()
        .filter(index -> host.lines(port + "/gid_attrs/types/" + index).contains("RoCE v2"))
        .flatMap(index -> host.lines(port + "/gid_attrs/ndevs/" + index).stream());
  }
}
