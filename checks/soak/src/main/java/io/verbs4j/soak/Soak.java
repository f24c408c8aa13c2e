package io.verbs4j.soak;

import io.verbs4j.ProviderInfo;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.Addresses;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command line of the soak. */
@Command(
    name = "bin/soak",
    sortOptions = false,
    description = "Looks for hangs, crashes, leaks and wrong data. See docs/soak.md.",
    footer = {"", "bin/soak fuzz [DURATION [PATTERN]] runs each Jazzer test, for 10m unless told."})
public final class Soak implements Callable<Integer> {
  /** Each has its full size and its short one. */
  enum Scenario {
    KILLS(1000, 18, Kills::run),
    CYCLES(100_000, 1000, Cycles::run),
    RACES(5000, 150, Races::run),
    NETWORK(200, 6, Network::run),
    HOSTILE(3000, 100, Hostile::run),
    DELIVERY(400, 10, Delivery::run);

    private final int full;
    private final int brief;

    @SuppressWarnings("ImmutableEnumChecker") // a reference to a static method
    private final Body body;

    Scenario(int full, int brief, Body body) {
      this.full = full;
      this.brief = brief;
      this.body = body;
    }
  }

  private interface Body {
    Object run(Trial trial, int rounds) throws IOException, InterruptedException;
  }

  @Parameters(
      paramLabel = "SCENARIO",
      description = "Any of kills, cycles, races, network, hostile and delivery. Default: all.")
  private List<Scenario> scenarios = List.of(Scenario.values());

  @Option(
      names = "--provider",
      split = ",",
      paramLabel = "NAME",
      description = "Default: every software provider.")
  private List<String> providers = List.of();

  @Option(names = "--device", paramLabel = "NAME", description = "Default: the provider's first.")
  private String device = "";

  @Option(
      names = "--address",
      paramLabel = "IP",
      description = "A local address of the device. Default: loopback.")
  private InetAddress address = InetAddress.getLoopbackAddress();

  @Option(names = "--seed", paramLabel = "N", description = "Default: random.")
  private long seed = ThreadLocalRandom.current().nextLong(1_000_000_000);

  @Option(names = "--short", description = "The sizes that CI runs.")
  private boolean brief;

  @Option(
      names = "--rounds",
      paramLabel = "N",
      description = "The size of each scenario, in place of its own.")
  private @Nullable Integer rounds;

  @Option(
      names = "--slowdown",
      paramLabel = "N",
      description = "Multiplies deadlines, for an emulated machine.")
  private int slowdown = 1;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Shows this.")
  boolean help;

  @CommandLine.Spec CommandLine.Model.CommandSpec spec;

  private Soak() {}

  public static void main(String[] args) {
    System.exit(
        new CommandLine(new Soak())
            .setCaseInsensitiveEnumValuesAllowed(true)
            .setExecutionExceptionHandler((failure, _, _) -> {
              Verdict.fail(failure);
              return 1;
            })
            .execute(args));
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    List<String> chosen = providers.isEmpty() ? softwareProviders() : providers;
    checkArguments(chosen);
    Verdict.install();
    Watchdog.start(slowdown);
    System.out.println("seed " + seed);
    for (Scenario scenario : scenarios) {
      for (String provider : chosen) {
        int size = rounds != null ? rounds : brief ? scenario.brief : scenario.full;
        String name = scenario.name().toLowerCase(Locale.ROOT) + " on " + provider;
        Verdict.during(name + " with --seed " + seed + " --rounds " + size);
        long start = System.nanoTime();
        Object seen =
            scenario.body.run(
                new Trial(provider, device, address, new SplittableRandom(seed)), size);
        System.out.printf(
            "%s, %d rounds, %d s: %s%n",
            name, size, (System.nanoTime() - start) / 1_000_000_000, seen);
      }
    }
    return 0;
  }

  private void checkArguments(List<String> chosen) {
    try {
      if ((rounds != null && rounds < 1) || slowdown < 1) {
        throw new IllegalArgumentException("--rounds and --slowdown are at least 1");
      }
      if (!Addresses.isLocal(address)) {
        throw new IllegalArgumentException(
            address.getHostAddress() + " is not an address of this host");
      }
      for (String provider : chosen) {
        Rdma.open(Trial.devices(provider, device)).close();
      }
    } catch (IllegalArgumentException | RdmaException e) {
      throw new CommandLine.ParameterException(
          spec.commandLine(), String.valueOf(e.getMessage()), e);
    }
  }

  static List<String> softwareProviders() {
    return Rdma.providers().stream()
        .filter(found -> found.devices().stream().anyMatch(info -> !info.isHardware()))
        .map(ProviderInfo::name)
        .toList();
  }
}
