package io.verbs4j.cli.selftest;

import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.PortInfo;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.util.ArrayList;
import java.util.List;

/** What a report says of a port. Its GIDs and LID would name the host. */
record Port(int number, boolean active, int mtu) {
  static List<Port> of(Device device) throws RdmaException {
    List<Port> ports = new ArrayList<>();
    for (int number = 1; number <= device.info().portCount(); number++) {
      PortInfo port = device.port(number);
      ports.add(new Port(number, port.isActive(), port.mtu()));
    }
    return ports;
  }

  /** None if the device does not open, for which the attempt to listen gives the reason. */
  static List<Port> of(DeviceInfo info) {
    try (Device device = Rdma.open(info)) {
      return of(device);
    } catch (RdmaException e) {
      return List.of();
    }
  }

  static boolean allDown(List<Port> ports) {
    return !ports.isEmpty() && ports.stream().noneMatch(Port::active);
  }

  String state() {
    return (active ? "active" : "down") + ", MTU " + mtu;
  }
}
