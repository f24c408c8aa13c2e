package io.verbs4j.cli.selftest;

import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.ProviderInfo;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.Transport;
import io.verbs4j.conformance.harness.Host;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.ProviderNames;
import io.verbs4j.support.Text;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the user asked for, and the way from that to a device and an address.
 *
 * @param providers empty for any
 * @param facing in a pair of hosts, this one's address on the connection to the other
 * @param transport what the other host's device speaks, once that is known
 */
record Choice(
    List<String> providers,
    @Nullable String device,
    @Nullable InetAddress address,
    @Nullable InetAddress facing,
    @Nullable Transport transport) {
  static final String KERNEL = "ibverbs";

  private record Candidate(String provider, DeviceInfo info) {
    boolean isKernels() {
      return provider.equals(KERNEL);
    }

    /** The order of preference; lowest for the kind of device that a user most likely means. */
    int rank() {
      return info.isHardware() ? 0 : isKernels() ? 1 : 2;
    }
  }

  private record Attempt(Candidate candidate, InetAddress local) {}

  Choice inPair(InetAddress ownAddress) {
    return new Choice(providers, device, address, ownAddress, transport);
  }

  Choice speaking(Transport peers) {
    return new Choice(providers, device, address, facing, peers);
  }

  /** All but the transport, a line each. */
  String encode() {
    return String.join(
        "\n",
        String.join(",", providers),
        device == null ? "" : device,
        text(address),
        text(facing));
  }

  static Choice decode(String text) throws IOException {
    String[] lines = text.split("\n", -1);
    if (lines.length != 4) {
      throw new IOException("the server's choice of device cannot be read");
    }
    String device = lines[1].isEmpty() ? null : lines[1];
    return new Choice(
        ProviderNames.parse(lines[0]), device, literal(lines[2]), literal(lines[3]), null);
  }

  /** Has an end {@link #resolve} it, since merely listing devices runs their libraries. */
  Target resolveAt(Host end, Duration limit) throws Exception {
    return (Target) end.call(this::resolve, limit);
  }

  boolean namesAnything() {
    return !providers.isEmpty() || device != null;
  }

  /**
   * Has an end look the names up, and open nothing.
   *
   * @throws IllegalArgumentException if no provider or device has the name
   */
  void checkNamesAt(Host end, Duration limit) throws Exception {
    end.call(() -> candidates(survey()).size(), limit);
  }

  /**
   * Picks a NIC, or else one of the kernel's software devices, or else the first of ours.
   *
   * @throws IllegalArgumentException if no provider or device has the name
   * @throws IOException if there is no such device, or Linux has one that cannot be listed
   * @throws Unusable if the device that was asked for, or every NIC, cannot be used
   */
  Target resolve() throws IOException {
    return resolve(Path.of("/sys/class/infiniband"));
  }

  /** With the folder in which Linux shows its devices, which tests replace. */
  Target resolve(Path kernelDevices) throws IOException {
    List<ProviderInfo> found = survey();
    List<Candidate> candidates = candidates(found);
    List<Candidate> others = new ArrayList<>(candidates);
    // A NIC that does not work must not pass for tested because a software device does.
    Candidate first = candidates.getFirst();
    if (!namesAnything() && !first.info.isHardware()) {
      requireListed(kernelDevices, found);
    }
    candidates.removeIf(candidate -> candidate.rank() != first.rank());
    // A software device's port exists only once it has an address.
    Map<Candidate, List<Port>> ports = new HashMap<>();
    candidates.forEach(next -> ports.put(next, next.isKernels() ? Port.of(next.info) : List.of()));
    List<Candidate> up = new ArrayList<>(candidates);
    up.removeIf(next -> Port.allDown(ports.getOrDefault(next, List.of())));
    List<Attempt> attempts = new ArrayList<>();
    List<InetAddress> addresses = addresses(first.isKernels());
    for (Candidate candidate : up) {
      addresses.forEach(local -> attempts.add(new Attempt(candidate, local)));
    }
    // Of several devices, the one that faces the other host is the likeliest to reach it.
    attempts.sort(Comparator.comparing(attempt -> !attempt.local.equals(facing)));
    String refusal = "this host has no address";
    for (Attempt attempt : attempts) {
      try {
        Candidate chosen = attempt.candidate;
        List<Port> bound = bind(chosen, attempt.local);
        others.remove(chosen);
        return Target.of(chosen.provider, chosen.info, bound, attempt.local, note(others, found));
      } catch (RdmaException e) {
        refusal = String.valueOf(e.getMessage());
      }
    }
    Candidate shown = up.isEmpty() ? first : up.getFirst();
    others.remove(shown);
    throw new Unusable(
        up.isEmpty()
            ? "port is down: no port of %s is active. Check the cable, the interface and, on InfiniBand, the subnet manager"
                .formatted(names(candidates))
            : cannotListen(names(up), refusal),
        Target.factsOf(
            shown.provider,
            shown.info,
            ports.getOrDefault(shown, List.of()),
            null,
            note(others, found)));
  }

  private List<ProviderInfo> survey() {
    return providers.isEmpty() ? Rdma.providers() : providers.stream().map(Rdma::provider).toList();
  }

  private static void requireListed(Path kernelDevices, List<ProviderInfo> found)
      throws IOException {
    if (!Files.isDirectory(kernelDevices)) {
      return;
    }
    Set<String> missing = new TreeSet<>();
    try (Stream<Path> entries = Files.list(kernelDevices)) {
      entries.forEach(entry -> missing.add(String.valueOf(entry.getFileName())));
    }
    List<ProviderInfo> kernels = found.stream().filter(next -> next.name().equals(KERNEL)).toList();
    kernels.forEach(next -> next.devices().forEach(info -> missing.remove(info.name())));
    if (!missing.isEmpty()) {
      String why = problems(kernels);
      throw new IOException(
          "Linux has %s, which ibverbs does not list (%s). To test another device, give --provider or --device"
              .formatted(
                  String.join(", ", missing),
                  why.isEmpty() ? "is ibverbs-providers installed?" : why));
    }
  }

  private String cannotListen(String devices, String refusal) {
    return address != null
        ? "%s cannot listen on the address that was given (%s). It must be one of the device's own interface"
            .formatted(devices, refusal)
        : "found no IP address on which %s can listen (%s). Bring its interface up with one, or give --address"
            .formatted(devices, refusal);
  }

  /** Says what was left out, so that nobody takes a pass for that of a NIC that was not found. */
  private static String note(List<Candidate> others, List<ProviderInfo> found) {
    return others.isEmpty()
        ? ""
        : "not tested: %s; choose with --device. %s"
            .formatted(names(others), problems(found))
            .strip();
  }

  private List<Candidate> candidates(List<ProviderInfo> found) throws IOException {
    List<Candidate> all = new ArrayList<>();
    for (ProviderInfo provider : found) {
      provider.devices().forEach(info -> all.add(new Candidate(provider.name(), info)));
    }
    if (all.isEmpty()) {
      throw new IOException("no device; " + problems(found));
    }
    List<Candidate> fit = new ArrayList<>(all);
    fit.removeIf(candidate -> device != null && !candidate.info.name().equalsIgnoreCase(device));
    if (fit.isEmpty()) {
      throw new IllegalArgumentException(
          "unknown device %s; the devices are: %s. %s"
              .formatted(Text.quoted(String.valueOf(device)), names(all), problems(found))
              .strip());
    }
    if (providers.isEmpty()) {
      fit.sort(Comparator.comparingInt(Candidate::rank));
    }
    if (transport != null) {
      String had = names(fit);
      if (fit.removeIf(next -> next.info.transport() != transport) && fit.isEmpty()) {
        throw new IOException(
            "the client's device speaks %s, and the server's (%s) do not; choose with --provider"
                .formatted(transport, had));
      }
    } else if (facing != null && providers.isEmpty() && device == null) {
      fit.removeIf(next -> next.info.transport() == Transport.SHARED_MEMORY);
    }
    return fit;
  }

  /** A kernel's device has only the addresses of its own interface, and never loopback. */
  private List<InetAddress> addresses(boolean kernels) throws IOException {
    if (address != null) {
      return List.of(address);
    }
    if (!kernels) {
      return List.of(facing != null ? facing : InetAddress.getLoopbackAddress());
    }
    List<InetAddress> all = new ArrayList<>();
    for (NetworkInterface link : Collections.list(NetworkInterface.getNetworkInterfaces())) {
      if (link.isUp() && !link.isLoopback()) {
        all.addAll(Collections.list(link.getInetAddresses()));
      }
    }
    all.sort(
        Comparator.comparing(InetAddress::isLinkLocalAddress)
            .thenComparing(next -> next instanceof Inet6Address));
    return all;
  }

  private static List<Port> bind(Candidate candidate, InetAddress local) throws RdmaException {
    DeviceOptions options =
        DeviceOptions.DEFAULT
            .withProviders(candidate.provider)
            .withDevice(candidate.info.name())
            .withSource(local);
    try (Device opened = Rdma.open(options)) {
      opened.listen(new InetSocketAddress(local, 0)).close();
      return Port.of(opened);
    }
  }

  /** A scope names an interface of one host, which the other may lack. */
  private static String text(@Nullable InetAddress host) {
    return host == null ? "" : host.getHostAddress().replaceFirst("%.*", "");
  }

  private static @Nullable InetAddress literal(String text) {
    return text.isEmpty() ? null : HostPort.literal(text);
  }

  private static String names(List<Candidate> candidates) {
    return candidates.stream().map(next -> next.info.name()).collect(Collectors.joining(", "));
  }

  private static String problems(List<ProviderInfo> found) {
    return found.stream()
        .flatMap(next -> next.problems().stream().map(problem -> next.name() + ": " + problem))
        .collect(Collectors.joining("; "));
  }
}
