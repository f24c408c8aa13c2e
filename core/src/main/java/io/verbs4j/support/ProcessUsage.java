package io.verbs4j.support;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.NoSuchElementException;
import java.util.StringTokenizer;

/** What Linux says of this process's limits, and of its use of them. */
public final class ProcessUsage {
  /** A figure that cannot be read, as on another system or with no descriptor free. */
  public static final long UNKNOWN = -1;

  /** No limit. */
  public static final long UNLIMITED = Long.MAX_VALUE;

  private static final String LIMITS = "/proc/self/limits";
  private static final String STATUS = "/proc/self/status";
  private static final long CAP_IPC_LOCK = 1 << 14;
  private static final long EVERY_USER = 0xFFFF_FFFFL;

  private ProcessUsage() {}

  /** The most bytes that it may pin. */
  public static long lockLimit() {
    return numberAfter(LIMITS, "Max locked memory", 10);
  }

  /** The bytes that it has pinned. */
  public static long pinnedBytes() {
    return bytes("VmPin");
  }

  /** An amount of memory that its status file has under this name. */
  public static long bytes(String name) {
    long kibibytes = numberAfter(STATUS, "\n" + name + ":", 10);
    return kibibytes == UNKNOWN ? UNKNOWN : kibibytes << 10;
  }

  static boolean mayExceedLockLimit() {
    // Root of a user namespace, as in a rootless container, has the capability to no effect. Only
    // the first namespace maps every user, and a kernel without namespaces has no such file.
    long mapped = numberAfter("/proc/self/uid_map", " 0          0 ", 10);
    boolean outermost = mapped == EVERY_USER || !new File("/proc/self/uid_map").exists();
    return outermost && (numberAfter(STATUS, "\nCapEff:", 16) & CAP_IPC_LOCK) != 0;
  }

  static long descriptorLimit() {
    return numberAfter(LIMITS, "Max open files", 10);
  }

  static long descriptors() {
    File folder = new File("/proc/self/fd");
    // Since Linux 6.2 the folder's size is the count.
    long count = folder.length();
    if (count > 0) {
      return count;
    }
    String[] names = folder.list();
    return names == null ? UNKNOWN : names.length;
  }

  static long mappingLimit() {
    return numberAfter("/proc/sys/vm/max_map_count", "", 10);
  }

  static long mappings() {
    try (InputStream in = new FileInputStream("/proc/self/maps")) {
      byte[] text = new byte[4096];
      long lines = 0;
      for (int length = in.read(text); length > 0; length = in.read(text)) {
        for (int i = 0; i < length; i++) {
          lines += text[i] == '\n' ? 1 : 0;
        }
      }
      return lines;
    } catch (IOException e) {
      return UNKNOWN;
    }
  }

  private static long numberAfter(String file, String label, int radix) {
    try (InputStream in = new FileInputStream(file)) {
      // A file in /proc/sys must be read in one call.
      byte[] bytes = new byte[4096];
      String text = new String(bytes, 0, in.readNBytes(bytes, 0, bytes.length), ISO_8859_1);
      int at = text.indexOf(label);
      if (at < 0) {
        return UNKNOWN;
      }
      String word = new StringTokenizer(text.substring(at + label.length())).nextToken();
      return word.equals("unlimited") ? UNLIMITED : Long.parseLong(word, radix);
    } catch (IOException | NumberFormatException | NoSuchElementException e) {
      return UNKNOWN;
    }
  }
}
