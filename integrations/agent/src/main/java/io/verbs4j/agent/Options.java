package io.verbs4j.agent;

import io.verbs4j.agent.nic.Nic;
import io.verbs4j.support.Durations;
import io.verbs4j.support.Numbers;
import io.verbs4j.support.Setting;
import io.verbs4j.support.SettingNames;
import io.verbs4j.support.Subnet;
import io.verbs4j.support.Text;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.StringTokenizer;
import org.jspecify.annotations.Nullable;

/** What follows the jar in {@code -javaagent:verbs4j-agent.jar=ports=9092,9093,report}. */
final class Options {
  private static final List<String> NAMES =
      List.of(
          "ports",
          "skip-ports",
          "addresses",
          "skip-addresses",
          "providers",
          "nic-port",
          "secret-file",
          "spin",
          "eager",
          "report");
  private static final List<String> LISTS = NAMES.subList(0, 5);
  private static final List<String> PROVIDERS = List.of("shm", "ibverbs", "iwarp");
  private static final int LAST_PORT = 65_535;

  private final BitSet ports = new BitSet();
  private final BitSet skippedPorts = new BitSet();
  private final List<String> addresses = new ArrayList<>();
  private final List<String> skippedAddresses = new ArrayList<>();
  private final List<String> providers = new ArrayList<>();
  int nicPort = 21_470;
  @Nullable Path secretFile;
  // Long enough for the peer's program to work out a reply, and about ten times a wake-up's cost.
  Duration spin = Duration.ofNanos(250_000);
  boolean eager;
  boolean report;

  /** The filter of peer addresses whose connections may move. */
  record Peers(List<Subnet> wanted, List<Subnet> skipped) {
    boolean test(InetAddress peer) {
      return (wanted.isEmpty() || Subnet.anyHas(wanted, peer)) && !Subnet.anyHas(skipped, peer);
    }
  }

  private Options() {}

  /**
   * Parses the options.
   *
   * @throws IllegalArgumentException naming the option that is wrong
   */
  static Options parse(String text) {
    Options options = new Options();
    String list = null;
    for (StringTokenizer words = new StringTokenizer(text, ",;"); words.hasMoreTokens(); ) {
      String word = words.nextToken().strip();
      int equals = word.indexOf('=');
      String name =
          (equals < 0 ? word : word.substring(0, equals))
              .strip()
              .toLowerCase(Locale.ROOT)
              .replace('_', '-');
      if (word.isEmpty()) {
        continue;
      }
      if (equals < 0 && list != null && !NAMES.contains(name)) {
        options.set(new Setting(list, word));
      } else {
        SettingNames.check(name, NAMES);
        options.set(new Setting(name, equals < 0 ? "" : word.substring(equals + 1).strip()));
        list = LISTS.contains(name) ? name : null;
      }
    }
    if (options.providers.isEmpty()) {
      options.providers.addAll(List.of("shm", "ibverbs"));
    }
    return options;
  }

  boolean coversPort(int port) {
    return (ports.isEmpty() || ports.get(port)) && !skippedPorts.get(port);
  }

  /**
   * Parses the address options, which initialises {@link InetAddress}. Throws as {@link #parse}
   * does.
   */
  Peers peers() {
    return new Peers(subnets("addresses", addresses), subnets("skip-addresses", skippedAddresses));
  }

  boolean usesShm() {
    return providers.contains("shm");
  }

  List<String> nicProviders() {
    List<String> others = new ArrayList<>(providers);
    others.removeAll(List.of("shm"));
    return others;
  }

  private void set(Setting given) {
    switch (given.name()) {
      case "ports" -> ports.or(given.read(Options::portRange, ports));
      case "skip-ports" -> skippedPorts.or(given.read(Options::portRange, skippedPorts));
      case "addresses" -> addresses.add(given.read(String::strip, ""));
      case "skip-addresses" -> skippedAddresses.add(given.read(String::strip, ""));
      case "providers" -> providers.add(given.read(Options::provider, ""));
      case "nic-port" -> nicPort = given.number(nicPort, 1, LAST_PORT - Nic.PORTS + 1);
      case "secret-file" -> secretFile = given.read(Options::readable, Path.of(""));
      case "spin" -> spin = given.read(Options::spin, spin);
      case "eager" -> eager = given.flag(eager);
      case "report" -> report = given.flag(report);
      default -> throw new AssertionError(given.name());
    }
  }

  private static List<Subnet> subnets(String name, List<String> texts) {
    List<Subnet> subnets = new ArrayList<>();
    for (String text : texts) {
      subnets.add(new Setting(name, text).read(Subnet::parse, Subnet.NONE));
    }
    return subnets;
  }

  private static BitSet portRange(String text) {
    int dash = text.indexOf('-');
    int first = Numbers.parse(dash < 0 ? text : text.substring(0, dash), "a port", 1, LAST_PORT);
    BitSet range = new BitSet();
    range.set(first, Numbers.parse(text.substring(dash + 1), "a port", first, LAST_PORT) + 1);
    return range;
  }

  /**
   * Parses the spin time. It must be below a second, which catches a bare number that would be read
   * as seconds.
   */
  private static Duration spin(String text) {
    Duration time = Durations.parse(text);
    if (time.toMillis() >= 1000) {
      throw new IllegalArgumentException(
          Text.quoted(text) + " is not a time below a second, such as 50us");
    }
    return time;
  }

  private static String provider(String text) {
    String name = text.toLowerCase(Locale.ROOT);
    if (!PROVIDERS.contains(name)) {
      throw new IllegalArgumentException(Text.quoted(text) + " is not one of " + PROVIDERS);
    }
    return name;
  }

  private static Path readable(String text) {
    Path file = Path.of(text);
    if (!Files.isReadable(file) || Files.isDirectory(file)) {
      throw new IllegalArgumentException("cannot read " + Text.quoted(text));
    }
    return file;
  }
}
