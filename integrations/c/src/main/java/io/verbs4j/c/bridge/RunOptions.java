package io.verbs4j.c.bridge;

import io.verbs4j.CompletionStatus;
import io.verbs4j.DeviceOptions;
import io.verbs4j.support.Durations;
import io.verbs4j.support.Numbers;
import io.verbs4j.support.ProviderNames;
import io.verbs4j.support.Text;
import io.verbs4j.testkit.Faults;
import io.verbs4j.testkit.Testbed;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.StringTokenizer;
import java.util.function.BiConsumer;
import java.util.function.Function;

/**
 * The flags of {@code verbs4j run}, which reach the program's processes in one variable. Immutable.
 * A name that is not a flag's is a device's setting.
 */
public final class RunOptions {
  public static final String VARIABLE = "VERBS4J_RUN_OPTIONS";

  private static final List<String> PROVIDERS = List.of("shm", "iwarp", "roce");
  private static final List<String> PLAIN = List.of("provider", "explain");
  private static final List<String> FAULTS =
      List.of(
          "strict",
          "seed",
          "loss",
          "delay",
          "longest-delay",
          "fail",
          "fail-first",
          "status",
          "cut",
          "cut-after",
          "port-down-after",
          "port-up-after",
          "remove-after");

  // Those of ibv_wc_status, by code.
  private static final String C_STATUSES =
      "SUCCESS LOC_LEN_ERR LOC_QP_OP_ERR - LOC_PROT_ERR WR_FLUSH_ERR MW_BIND_ERR BAD_RESP_ERR"
          + " LOC_ACCESS_ERR REM_INV_REQ_ERR REM_ACCESS_ERR REM_OP_ERR RETRY_EXC_ERR"
          + " RNR_RETRY_EXC_ERR - - REM_ABORT_ERR - - FATAL_ERR RESP_TIMEOUT_ERR GENERAL_ERR";

  private final Map<String, String> values = new LinkedHashMap<>();

  /** Takes flags by their names less the dashes. Nothing is checked before {@link #check}. */
  public RunOptions(Map<String, String> given) {
    given.forEach((name, value) -> values.put(name.strip(), value.strip()));
  }

  /** Reads what {@link #text} wrote. */
  public static RunOptions parse(String text) {
    Map<String, String> given = new LinkedHashMap<>();
    for (StringTokenizer words = new StringTokenizer(text, ";"); words.hasMoreTokens(); ) {
      String[] parts = words.nextToken().split("=", 2);
      given.put(parts[0], parts.length == 2 ? parts[1] : "true");
    }
    return new RunOptions(given);
  }

  public String text() {
    StringJoiner text = new StringJoiner(";");
    values.forEach((name, value) -> text.add(name + "=" + value));
    return text.toString();
  }

  /** Throws {@link IllegalArgumentException} for a value that a program's process would refuse. */
  public void check() {
    var _ = providers();
    // The usual run has no other, and loads none of the library to start its program.
    if (!PLAIN.containsAll(values.keySet())) {
      var _ = devices((_, _) -> {});
    }
  }

  public boolean explains() {
    return isOn("explain");
  }

  /** Those that were named, or else all three. */
  public List<String> providers() {
    List<String> names = ProviderNames.parse(values.getOrDefault("provider", ""));
    for (String name : names) {
      if (!PROVIDERS.contains(name)) {
        throw new IllegalArgumentException(
            Text.quoted(name)
                + " is not a software device's provider; those are shm, iwarp and roce");
      }
    }
    return names.isEmpty() ? PROVIDERS : names;
  }

  /** The options that open devices with these settings and faults. It plans the timed ones. */
  public DeviceOptions devices(BiConsumer<Duration, Runnable> planner) {
    DeviceOptions options = DeviceOptions.DEFAULT;
    boolean injects = false;
    for (Map.Entry<String, String> value : values.entrySet()) {
      String name = value.getKey();
      if (value.getValue().contains(";")) {
        throw new IllegalArgumentException(
            Text.quoted(name) + " cannot have a semicolon in its value");
      } else if (FAULTS.contains(name)) {
        injects = true;
      } else if (!PLAIN.contains(name)) {
        options = options.withSetting(name, value.getValue());
      }
    }
    return injects ? inject(options, planner) : options;
  }

  private DeviceOptions inject(DeviceOptions options, BiConsumer<Duration, Runnable> planner) {
    int seed = read("seed", "1", text -> Numbers.parse(text, "a number", 0, Integer.MAX_VALUE));
    CompletionStatus status = read("status", "RETRY_EXC_ERR", RunOptions::status);
    Faults host =
        (isOn("strict") ? Testbed.strict(options, seed) : Testbed.of(options, seed)).newHost();
    host.lose(chance("loss"))
        .delay(chance("delay"), read("longest-delay", "10ms", Durations::parse))
        .fail(chance("fail"), status)
        .cut(chance("cut"));
    if (isOn("fail-first")) {
      host.failNext(status);
    }
    plan("cut-after", host::cutConnections, planner);
    plan("port-down-after", host::portDown, planner);
    plan("port-up-after", host::portUp, planner);
    plan("remove-after", host::removeDevice, planner);
    return host.options();
  }

  private void plan(String name, Runnable fault, BiConsumer<Duration, Runnable> planner) {
    if (values.containsKey(name)) {
      planner.accept(read(name, "", Durations::parse), fault);
    }
  }

  private boolean isOn(String name) {
    return Boolean.parseBoolean(values.get(name));
  }

  private double chance(String name) {
    return read(name, "0", RunOptions::probability);
  }

  private <T> T read(String name, String usual, Function<String, T> parser) {
    try {
      return parser.apply(values.getOrDefault(name, usual));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("--" + name + ": " + e.getMessage(), e);
    }
  }

  private static double probability(String text) {
    String problem = Text.quoted(text) + " is not a probability such as 0.01 or 1%";
    try {
      double value =
          text.endsWith("%")
              ? Double.parseDouble(text.substring(0, text.length() - 1)) / 100
              : Double.parseDouble(text);
      if (value >= 0 && value <= 1) {
        return value;
      }
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(problem, e);
    }
    throw new IllegalArgumentException(problem);
  }

  private static CompletionStatus status(String text) {
    String name = text.toUpperCase(Locale.ROOT).replace('-', '_').replace("IBV_WC_", "");
    int code = List.of(C_STATUSES.split(" ")).indexOf(name);
    for (CompletionStatus status : CompletionStatus.values()) {
      boolean named =
          status.code() == code || status.name().equals(name) || name.equals("" + status.code());
      if (named && status != CompletionStatus.SUCCESS && status != CompletionStatus.FLUSHED) {
        return status;
      }
    }
    throw new IllegalArgumentException(
        Text.quoted(text) + " is not a failure such as RETRY_EXC_ERR or REM_ACCESS_ERR");
  }
}
