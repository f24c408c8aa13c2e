package io.verbs4j.cli.doctor;

import io.verbs4j.cli.doctor.Finding.Level;
import io.verbs4j.support.HostPort;
import java.io.IOException;
import java.net.InetAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.DatagramChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Checks of what Linux allows this process.
 *
 * @param roceIsWanted whether the user named {@code roce}; if not, what only it needs is a note
 */
record KernelChecks(Host host, boolean roceIsWanted) {
  private static final long ENOUGH_LOCKED_BYTES = 1L << 30;
  private static final long ENOUGH_DESCRIPTORS = 16_384;
  // What a roce device asks for.
  private static final int SOCKET_BUFFER_BYTES = 4 << 20;
  private static final int ROCE_PORT = 4791;

  Finding deviceFiles() {
    String check = "device files";
    List<String> devices = host.kernelDevices();
    if (devices.isEmpty()) {
      return new Finding(
          check,
          Level.NOTE,
          "the kernel shows no RDMA device; the software providers need none",
          host.isContainer()
              ? "to use a NIC, docker run --device /dev/infiniband --network host"
              : "to use a NIC, load its driver, such as with modprobe mlx5_ib");
    }
    List<String> names = new ArrayList<>(host.names("sys/class/infiniband_verbs"));
    names.removeIf(name -> !name.startsWith("uverbs"));
    if (names.isEmpty()) {
      return Finding.warning(
          check,
          "the kernel offers " + String.join(", ", devices) + " to no program",
          onTheHost("modprobe ib_uverbs"));
    }
    names.add("rdma_cm");
    for (String name : names) {
      String shown = "/dev/infiniband/" + name;
      Path file = host.root().resolve(shown.substring(1));
      if (!Files.exists(file)) {
        return Finding.warning(
            check,
            shown + " is missing",
            onTheHost("modprobe -a ib_uverbs rdma_ucm")
                + (host.isContainer() ? ", then docker run --device /dev/infiniband" : ""));
      }
      if (!Files.isReadable(file) || !Files.isWritable(file)) {
        return Finding.warning(
            check,
            "this user may not read and write " + shown,
            onTheHost("install rdma-core's udev rules, or chmod 666 " + shown));
      }
    }
    return Finding.ok(check, "usable for " + String.join(", ", devices));
  }

  Finding lockedMemory() {
    String check = "locked memory";
    long bytes = host.limit("Max locked memory");
    if (bytes == Host.UNLIMITED || host.mayLockAnyMemory()) {
      return Finding.ok(check, "unlimited");
    }
    String detail = "at most " + size(bytes);
    return bytes >= ENOUGH_LOCKED_BYTES
        ? Finding.ok(check, detail)
        : new Finding(
            check,
            host.kernelDevices().isEmpty() ? Level.NOTE : Level.WARNING,
            detail + ", which bounds what a NIC can register; the software providers lock none",
            host.isContainer()
                ? "docker run --ulimit memlock=-1, or add the capability IPC_LOCK"
                : "put '* - memlock unlimited' in /etc/security/limits.conf, or LimitMEMLOCK=infinity in the service's unit");
  }

  Finding descriptors() {
    String check = "descriptors";
    long most = host.limit("Max open files");
    return most >= ENOUGH_DESCRIPTORS
        ? Finding.ok(check, most == Host.UNLIMITED ? "unlimited" : "at most " + most)
        : Finding.warning(
            check,
            "at most "
                + most
                + "; each shm or iwarp connection takes one, and so does each shared region",
            host.isContainer()
                ? "docker run --ulimit nofile=65536"
                : "put '* - nofile 65536' in /etc/security/limits.conf, or LimitNOFILE=65536 in the service's unit");
  }

  /** Asks a socket, because a container often cannot see the settings that bound it. */
  Finding socketBuffers() {
    String check = "socket buffers";
    try (DatagramChannel socket = DatagramChannel.open()) {
      socket.setOption(StandardSocketOptions.SO_RCVBUF, SOCKET_BUFFER_BYTES);
      socket.setOption(StandardSocketOptions.SO_SNDBUF, SOCKET_BUFFER_BYTES);
      return socketBuffers(
          socket.getOption(StandardSocketOptions.SO_RCVBUF),
          socket.getOption(StandardSocketOptions.SO_SNDBUF));
    } catch (IOException e) {
      return new Finding(
          check,
          levelForRoce(),
          "cannot open a UDP socket, which roce needs: " + e.getMessage(),
          "allow UDP sockets in the seccomp profile or security policy");
    }
  }

  Finding socketBuffers(int receiving, int sending) {
    String check = "socket buffers";
    String detail =
        "UDP gets %s for receiving and %s for sending".formatted(size(receiving), size(sending));
    return Math.min(receiving, sending) >= SOCKET_BUFFER_BYTES
        ? Finding.ok(check, detail)
        : new Finding(
            check,
            levelForRoce(),
            detail + "; roce is slower with less than " + size(SOCKET_BUFFER_BYTES),
            onTheHost(
                "sysctl -w net.core.rmem_max=%s net.core.wmem_max=%s"
                    .formatted(SOCKET_BUFFER_BYTES, SOCKET_BUFFER_BYTES)));
  }

  /** Reads the kernel's tables, because binding the port could take it from a starting server. */
  Finding rocePort() {
    String check = "port " + ROCE_PORT;
    Pattern bound = Pattern.compile("^ *[0-9]+: ([0-9A-F]+):%04X ".formatted(ROCE_PORT));
    List<InetAddress> holders =
        Stream.of("proc/net/udp", "proc/net/udp6")
            .flatMap(table -> host.lines(table).stream())
            .flatMap(line -> bound.matcher(line).results())
            .map(match -> address(match.group(1)))
            .filter(address -> !isPrivateToADevice(address))
            .distinct()
            .toList();
    if (holders.isEmpty()) {
      return Finding.ok(check, "free for roce on every address");
    }
    // On one address the holder is most likely a roce server, which is as it should be.
    boolean everywhere = holders.stream().anyMatch(InetAddress::isAnyLocalAddress);
    return new Finding(
        check,
        everywhere ? levelForRoce() : Level.NOTE,
        "UDP port %s is taken on %s, so no further process can use roce there"
            .formatted(
                ROCE_PORT, holders.stream().map(HostPort::text).collect(Collectors.joining(", "))),
        "find the holder with ss -ulpn sport = %s (none is shown for the kernel's rxe); give roce another address, or both ends another port"
            .formatted(ROCE_PORT));
  }

  /** Each roce device picks a free address of its own in 127.128.0.0/9, which hinders no other. */
  private static boolean isPrivateToADevice(InetAddress address) {
    byte[] bytes = address.getAddress();
    return bytes.length == 4 && bytes[0] == 127 && bytes[1] < 0;
  }

  private Level levelForRoce() {
    return roceIsWanted ? Level.WARNING : Level.NOTE;
  }

  /** The kernel prints each 32 bits of an address as a number in its own byte order. */
  private static InetAddress address(String hex) {
    ByteBuffer bytes = ByteBuffer.allocate(hex.length() / 2).order(ByteOrder.nativeOrder());
    for (int at = 0; at < hex.length(); at += 8) {
      bytes.putInt(Integer.parseUnsignedInt(hex, at, at + 8, 16));
    }
    try {
      return InetAddress.getByAddress(bytes.array());
    } catch (IOException e) {
      throw new IllegalArgumentException("the kernel lists the address " + hex, e);
    }
  }

  private String onTheHost(String remedy) {
    return host.isContainer() ? "on the host, " + remedy : remedy;
  }

  private static String size(long bytes) {
    return bytes >= 1 << 20 ? (bytes >> 20) + " MiB" : (bytes >> 10) + " KiB";
  }
}
