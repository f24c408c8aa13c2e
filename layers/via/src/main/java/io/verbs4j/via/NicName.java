package io.verbs4j.via;

import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.ProviderNames;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The device and address that a name of the form {@code DEVICE[@HOST[:PORT]]} stands for. */
record NicName(DeviceInfo device, InetSocketAddress address) {
  private static final String ADDRESS_PROPERTY = "verbs4j.via.address";
  private static final Pattern NUMBERED = Pattern.compile("(?i)VINIC(\\d{0,4})");

  /** Throws {@link IllegalArgumentException} if it names no device, or no single address. */
  static NicName parse(String name) throws UnknownHostException {
    int at = name.indexOf('@');
    DeviceInfo device = device((at < 0 ? name : name.substring(0, at)).strip());
    String host =
        at < 0 ? System.getProperty(ADDRESS_PROPERTY, "127.0.0.1") : name.substring(at + 1);
    InetSocketAddress address =
        Objects.requireNonNull(NameService.resolve(host, 0).getFirst().socketAddress());
    if (address.getAddress().isAnyLocalAddress()) {
      throw new IllegalArgumentException(
          "a NIC needs an address that peers can reach, not " + host);
    }
    // Debian resolves a host's own name to loopback, and a handle listens on only one address.
    if (address.getAddress().isLoopbackAddress()
        && HostPort.isOwnNameOnLoopback(HostPort.parse(host).host())) {
      throw new IllegalArgumentException(
          "%s resolves to the loopback address %s, which no other host reaches; give an IP address, or localhost"
              .formatted(host, HostPort.text(address.getAddress())));
    }
    return new NicName(device, address);
  }

  Device open() throws RdmaException {
    return Rdma.open(
        DeviceOptions.DEFAULT
            .withProviders(device.provider())
            .withDevice(device.name())
            .withSource(address.getAddress()));
  }

  private static DeviceInfo device(String name) {
    Matcher numbered = NUMBERED.matcher(name);
    List<String> chosen = numbered.matches() ? ProviderNames.preset() : List.of();
    List<DeviceInfo> devices =
        (chosen.isEmpty() ? Rdma.providers().stream() : chosen.stream().map(Rdma::provider))
            .flatMap(provider -> provider.devices().stream())
            .toList();
    Stream<DeviceInfo> matching =
        numbered.matches()
            ? devices.stream().skip(Integer.parseInt("0" + numbered.group(1)))
            : devices.stream()
                .filter(d ->
                    name.equalsIgnoreCase(d.provider())
                        || name.equals(d.name())
                        || name.equals(d.id()));
    return matching
        .findFirst()
        .orElseThrow(() ->
            new IllegalArgumentException(
                "the devices are " + devices.stream().map(DeviceInfo::id).toList()));
  }
}
