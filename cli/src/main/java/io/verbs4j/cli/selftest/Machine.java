package io.verbs4j.cli.selftest;

import io.verbs4j.support.ProcessUsage;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a bug report needs to know of a host, apart from its device. Finding it calls no C library.
 *
 * @param facts in the order in which they are shown
 * @param identity what a report must not show, with the words that stand in for it
 */
record Machine(Map<String, Object> facts, Map<String, String> identity) {
  static final String UNKNOWN = "unknown";

  static Machine here() {
    Map<String, Object> facts = new LinkedHashMap<>();
    facts.put("verbs4j", Build.id());
    facts.put("jvm", System.getProperty("java.vm.name") + " " + Runtime.version());
    facts.put("os", find(Path.of("/etc/os-release"), "(?m)^PRETTY_NAME=\"?([^\"\\n]+)"));
    facts.put("kernel", System.getProperty("os.name") + " " + System.getProperty("os.version"));
    facts.put("architecture", System.getProperty("os.arch"));
    facts.put("cpus", Runtime.getRuntime().availableProcessors());
    facts.put("page_size", find(Path.of("/proc/self/smaps"), "KernelPageSize: +(\\d+ kB)"));
    long locked = ProcessUsage.lockLimit();
    facts.put(
        "locked_memory",
        locked == ProcessUsage.UNLIMITED
            ? "unlimited"
            : locked == ProcessUsage.UNKNOWN ? UNKNOWN : locked / 1024 + " kB");

    Map<String, String> identity = new LinkedHashMap<>();
    identity.put(System.getProperty("user.home"), "<home>");
    identity.put(System.getProperty("user.dir"), "<folder>");
    String host = find(Path.of("/proc/sys/kernel/hostname"), "(.+)");
    for (String name : List.of(host, host.replaceFirst("\\..*", ""))) {
      identity.put(name, "<host>");
    }
    identity.put(System.getProperty("user.name"), "<user>");
    identity.remove(UNKNOWN);
    return new Machine(facts, identity);
  }

  /** The first group of a pattern's first match in a file, or {@link #UNKNOWN}. */
  static String find(Path file, String pattern) {
    try {
      Matcher found =
          Pattern.compile(pattern).matcher(Files.readString(file, StandardCharsets.ISO_8859_1));
      return found.find() ? found.group(1) : UNKNOWN;
    } catch (IOException e) {
      return UNKNOWN;
    }
  }
}
