package io.verbs4j.soak;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import javax.management.JMException;
import javax.management.ObjectName;

/**
 * What this process holds.
 *
 * @param mappings those of memory files and devices; the JVM's own merge and split as it runs
 * @param objects live instances of the library's classes
 * @param nativeBytes what arenas and direct buffers hold
 * @param otherBytes the address space that is not the JVM's: the C heap and anonymous mappings
 */
record Footprint(
    long descriptors,
    long threads,
    long mappings,
    long objects,
    long heapBytes,
    long nativeBytes,
    long otherBytes) {
  private static final Pattern LIBRARY_OBJECTS =
      Pattern.compile("(\\d+) +\\d+ +io\\.verbs4j\\.(?!soak)");

  static Footprint take() {
    // The histogram collects garbage first.
    long objects =
        LIBRARY_OBJECTS
            .matcher(diagnose("gcClassHistogram"))
            .results()
            .mapToLong(row -> Long.parseLong(row.group(1)))
            .sum();
    long heap =
        ManagementFactory.getMemoryPoolMXBeans().stream()
            .map(pool -> pool.getCollectionUsage())
            .filter(Objects::nonNull)
            .mapToLong(usage -> usage.getUsed())
            .sum();
    String tracked = diagnose("vmNativeMemory");
    Verdict.require(tracked.contains("Total:"), "the JVM needs -XX:NativeMemoryTracking=summary");
    long space = kibibytes("VmSize:\\s+(\\d+)", String.join("\n", lines("status")));
    return new Footprint(
        Objects.requireNonNull(new File("/proc/self/fd").list()).length,
        ManagementFactory.getThreadMXBean().getThreadCount(),
        lines("maps").stream()
            .filter(line -> line.contains("/memfd:") || line.contains("/dev/"))
            .count(),
        objects,
        heap,
        kibibytes("Other \\(reserved=(\\d+)KB", tracked),
        space - kibibytes("Total: reserved=(\\d+)KB", tracked));
  }

  static boolean holdsNothingOfTheLibrary() {
    return lines("maps").stream().noneMatch(line -> line.contains("memfd:verbs4j"))
        && Thread.getAllStackTraces().keySet().stream()
            .noneMatch(thread -> thread.getName().startsWith("verbs4j"));
  }

  Footprint minus(Footprint other) {
    return new Footprint(
        descriptors - other.descriptors,
        threads - other.threads,
        mappings - other.mappings,
        objects - other.objects,
        heapBytes - other.heapBytes,
        nativeBytes - other.nativeBytes,
        otherBytes - other.otherBytes);
  }

  boolean isWithin(Footprint most) {
    Footprint over = minus(most);
    return LongStream.of(
            over.descriptors,
            over.threads,
            over.mappings,
            over.objects,
            over.heapBytes,
            over.nativeBytes,
            over.otherBytes)
        .allMatch(excess -> excess <= 0);
  }

  @Override
  public String toString() {
    return "%+d descriptors, %+d threads, %+d mappings, %+d objects, %+d KiB heap, %+d KiB native, %+d KiB other"
        .formatted(
            descriptors,
            threads,
            mappings,
            objects,
            heapBytes >> 10,
            nativeBytes >> 10,
            otherBytes >> 10);
  }

  private static long kibibytes(String pattern, String text) {
    Matcher found = Pattern.compile(pattern).matcher(text);
    return found.find() ? Long.parseLong(found.group(1)) << 10 : 0;
  }

  private static List<String> lines(String file) {
    try {
      return Files.readAllLines(Path.of("/proc/self", file), StandardCharsets.ISO_8859_1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String diagnose(String command) {
    try {
      return (String)
          ManagementFactory.getPlatformMBeanServer()
              .invoke(
                  new ObjectName("com.sun.management:type=DiagnosticCommand"),
                  command,
                  new Object[] {new String[0]},
                  new String[] {String[].class.getName()});
    } catch (JMException e) {
      throw new IllegalStateException("cannot run the diagnostic command " + command, e);
    }
  }
}
