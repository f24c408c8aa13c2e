package io.verbs4j.spark;

import io.verbs4j.support.HostPort;
import io.verbs4j.support.Numbers;
import io.verbs4j.support.Setting;
import io.verbs4j.support.Subnet;
import java.io.IOException;
import java.net.BindException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.SparkConf;
import org.jspecify.annotations.Nullable;

/**
 * Where executors listen for RDMA. One configuration serves every host, so each executor looks for
 * its own address only when it needs it; the driver need not have one.
 *
 * @param firstPort 0 for any
 */
record Network(
    @Nullable Subnet subnet, @Nullable String interfaceName, int firstPort, int lastPort) {
  static final String ADDRESS = "spark.verbs4j.address";
  static final String INTERFACE = "spark.verbs4j.interface";
  static final String PORTS = "spark.verbs4j.ports";

  static Network of(SparkConf conf) {
    int[] ports = new Setting(PORTS, conf.get(PORTS, null)).read(Network::ports, new int[2]);
    return new Network(
        new Setting(ADDRESS, conf.get(ADDRESS, null)).<@Nullable Subnet>read(Subnet::parse, null),
        new Setting(INTERFACE, conf.get(INTERFACE, null))
            .<@Nullable String>read(String::strip, null),
        ports[0],
        ports[1]);
  }

  /** This host's address that fits both settings, IPv4 first; null if neither is set. */
  @Nullable InetAddress address() throws IOException {
    if (subnet == null && interfaceName == null) {
      return null;
    }
    List<InetAddress> fitting = new ArrayList<>();
    List<String> all = new ArrayList<>();
    for (NetworkInterface each : NetworkInterface.networkInterfaces().toList()) {
      for (InetAddress address :
          each.inetAddresses().filter(a -> !a.isLinkLocalAddress()).toList()) {
        all.add(each.getName() + " " + HostPort.text(address));
        if ((interfaceName == null || interfaceName.equalsIgnoreCase(each.getName()))
            && (subnet == null || subnet.contains(address))) {
          fitting.add(address);
        }
      }
    }
    String chosen =
        subnet == null
            ? INTERFACE
            : interfaceName == null ? ADDRESS : ADDRESS + " and " + INTERFACE;
    return fitting.stream()
        .min(Comparator.comparing(address -> !(address instanceof Inet4Address)))
        .orElseThrow(
            () -> new BindException("no address of this host fits " + chosen + "; it has " + all));
  }

  private static int[] ports(String text) {
    String[] ends = text.split("-|–|:|\\.\\.", 2);
    int first = Numbers.parse(ends[0], "a port", 1, 65_535);
    return new int[] {first, Numbers.parse(ends[ends.length - 1], "a last port", first, 65_535)};
  }
}
