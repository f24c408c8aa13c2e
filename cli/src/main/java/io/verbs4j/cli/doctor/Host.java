package io.verbs4j.cli.doctor;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What Linux says of this process and machine, below a root that tests replace. */
record Host(Path root) {
  static final long UNLIMITED = Long.MAX_VALUE;

  private static final int CAP_IPC_LOCK = 14;

  boolean isLinux() {
    return Files.exists(root.resolve("proc/self/limits"));
  }

  /** A container's limits and devices are set from outside it, so its remedies differ. */
  boolean isContainer() {
    return Stream.of(
                ".dockerenv",
                "run/.containerenv",
                "run/systemd/container",
                "var/run/secrets/kubernetes.io")
            .anyMatch(mark -> Files.exists(root.resolve(mark)))
        || hasOwnUsers();
  }

  /** The soft limit that /proc/self/limits gives under this name. */
  long limit(String name) {
    String value = valueAfter("proc/self/limits", name);
    return value == null || value.equals("unlimited") ? UNLIMITED : Long.parseLong(value);
  }

  /** The kernel honours the capability only in the first user namespace. */
  boolean mayLockAnyMemory() {
    String effective = valueAfter("proc/self/status", "CapEff:");
    return effective != null
        && !hasOwnUsers()
        && (Long.parseUnsignedLong(effective, 16) >> CAP_IPC_LOCK & 1) != 0;
  }

  /** The kernel's RDMA devices, whether or not this process can open them. */
  List<String> kernelDevices() {
    return names("sys/class/infiniband");
  }

  /** The names in a folder, or none if it cannot be read. */
  List<String> names(String folder) {
    try (Stream<Path> entries = Files.list(root.resolve(folder))) {
      return entries.map(entry -> String.valueOf(entry.getFileName())).sorted().toList();
    } catch (IOException e) {
      return List.of();
    }
  }

  /** The lines of a file, or none if it cannot be read. */
  List<String> lines(String file) {
    try {
      return Files.readAllLines(root.resolve(file), StandardCharsets.ISO_8859_1);
    } catch (IOException e) {
      return List.of();
    }
  }

  private boolean hasOwnUsers() {
    return lines("proc/self/uid_map").stream()
        .anyMatch(line -> !line.matches(" *0 +0 +4294967295"));
  }

  /** The first word after a label that starts a line of a file. */
  @Nullable String valueAfter(String file, String label) {
    return lines(file).stream()
        .filter(line -> line.startsWith(label))
        .map(line -> line.substring(label.length()).strip().split("\\s+", 2)[0])
        .findFirst()
        .orElse(null);
  }
}
