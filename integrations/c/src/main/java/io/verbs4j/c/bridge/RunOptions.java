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
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The flags of {@code verbs4j run}, which reach the program's processes in one variable. */
public final class RunOptions {
  public static final String VARIABLE = "VERBS4J_RUN_OPTIONS";

  private static final List<String> PROVIDERS = List.of("shm", "iwarp", "roce");
  private static final String SETTING_PREFIX = "verbs4j.";

  // The names in ibv_wc_status, by code.
  private static final String C_STATUSES =
      "SUCCESS LOC_LEN_ERR LOC_QP_OP_ERR - LOC_PROT_ERR WR_FLUSH_ERR MW_BIND_ERR BAD_RESP_ERR"
          + " LOC_ACCESS_ERR REM_INV_REQ_ERR REM_ACCESS_ERR REM_OP_ERR RETRY_EXC_ERR"
          + " RNR_RETRY_EXC_ERR - - REM_ABORT_ERR - - FATAL_ERR RESP_TIMEOUT_ERR GENERAL_ERR";

  private final Map<RunFlag, String> flags = new EnumMap<>(RunFlag.class);
  private final Map<String, String> settings = new LinkedHashMap<>();
  private List<String> program = List.of();

  private RunOptions() {}

  /**
   * Reads flags up to {@code --} or the first other word. A parser library would take longer to
   * load than all the rest of the command.
   *
   * @throws IllegalArgumentException for an unknown flag, or one that lacks its value
   */
  public static RunOptions parse(List<String> words) {
    RunOptions options = new RunOptions();
    Deque<String> rest = new ArrayDeque<>(words);
    while (!rest.isEmpty() && rest.getFirst().startsWith("-")) {
      String[] parts = rest.removeFirst().split("=", 2);
      if (parts.length == 1 && parts[0].equals("--")) {
        break;
      }
      RunFlag flag = RunFlag.written(parts[0]);
      if (flag == null) {
        throw new IllegalArgumentException("Unknown option: " + Text.quoted(parts[0]));
      }
      boolean takesValue = flag.label() != null;
      if (parts.length == 2
          ? !takesValue
          : takesValue && (rest.isEmpty() || rest.getFirst().equals("--"))) {
        throw new IllegalArgumentException(
            flag + (takesValue ? " needs a value" : " takes no value"));
      }
      options.add(flag, parts.length == 2 ? parts[1] : takesValue ? rest.removeFirst() : "");
    }
    options.program = List.copyOf(rest);
    return options;
  }

  /** The options that the command has left in this process's environment. */
  public static RunOptions inherited() {
    String text = Objects.requireNonNullElse(System.getenv(VARIABLE), "");
    return parse(text.isEmpty() ? List.of() : List.of(text.split(";")));
  }

  /** The options as the value of {@link #VARIABLE}. */
  public String text() {
    StringJoiner text = new StringJoiner(";");
    flags.forEach((flag, value) -> {
      if (flag != RunFlag.EXPORT) {
        text.add(flag + (flag.label() == null ? "" : "=" + value));
      }
    });
    settings.forEach((name, value) -> text.add(RunFlag.SET + "=" + name + "=" + value));
    return text.toString();
  }

  /** Throws {@link IllegalArgumentException} for a value that a program's process would refuse. */
  public void check() {
    var _ = providers();
    // Skip this for the usual run, with no faults or settings, which then loads none of the
    // library.
    if (injects() || !settings.isEmpty()) {
      var _ = devices((_, _) -> {});
    }
  }

  /** The words after the flags. */
  public List<String> program() {
    return program;
  }

  public @Nullable String exportFolder() {
    return flags.get(RunFlag.EXPORT);
  }

  public boolean explains() {
    return flags.containsKey(RunFlag.EXPLAIN);
  }

  /** The providers named by the flag, or else by {@code VERBS4J_PROVIDER}, or else all three. */
  public List<String> providers() {
    String named = flags.get(RunFlag.PROVIDER);
    List<String> names = named != null ? ProviderNames.parse(named) : ProviderNames.preset();
    for (String name : names) {
      if (!PROVIDERS.contains(name)) {
        throw new IllegalArgumentException(
            Text.quoted(name)
                + " is not the provider of a software device; those are shm, iwarp and roce");
      }
    }
    return names.isEmpty() ? PROVIDERS : names;
  }

  /**
   * The options that open devices with these settings and faults. Timed faults are scheduled
   * through {@code planner}.
   */
  public DeviceOptions devices(BiConsumer<Duration, Runnable> planner) {
    DeviceOptions options = DeviceOptions.DEFAULT;
    for (Map.Entry<String, String> setting : settings.entrySet()) {
      options = options.withSetting(setting.getKey(), setting.getValue());
    }
    return injects() ? inject(options, planner) : options;
  }

  private void add(RunFlag flag, String given) {
    String value = flag == RunFlag.EXPORT ? given : given.strip();
    if (flag == RunFlag.EXPORT && value.isBlank()) {
      throw new IllegalArgumentException(flag + " needs a folder");
    } else if (flag != RunFlag.EXPORT && value.contains(";")) {
      throw new IllegalArgumentException(flag + " cannot have a semicolon in its value");
    } else if (flag == RunFlag.SET) {
      String[] parts =
          value
              .substring(value.startsWith(SETTING_PREFIX) ? SETTING_PREFIX.length() : 0)
              .split("=", 2);
      if (parts.length < 2) {
        throw new IllegalArgumentException(flag + " needs NAME=VALUE, not " + Text.quoted(value));
      }
      settings.put(parts[0].strip(), parts[1].strip());
    } else {
      flags.merge(
          flag, value, (before, now) -> flag == RunFlag.PROVIDER ? before + "," + now : now);
    }
  }

  private boolean injects() {
    for (RunFlag flag : flags.keySet()) {
      if (flag.injects()) {
        return true;
      }
    }
    return false;
  }

  private DeviceOptions inject(DeviceOptions options, BiConsumer<Duration, Runnable> planner) {
    int seed =
        read(RunFlag.SEED, "1", text -> Numbers.parse(text, "a number", 0, Integer.MAX_VALUE));
    CompletionStatus status = read(RunFlag.STATUS, "RETRY_EXC_ERR", RunOptions::status);
    Faults host =
        (flags.containsKey(RunFlag.STRICT)
                ? Testbed.strict(options, seed)
                : Testbed.of(options, seed))
            .newHost();
    host.lose(chance(RunFlag.LOSS))
        .delay(chance(RunFlag.DELAY), read(RunFlag.LONGEST_DELAY, "10ms", Durations::parse))
        .fail(chance(RunFlag.FAIL), status)
        .cut(chance(RunFlag.CUT));
    if (flags.containsKey(RunFlag.FAIL_FIRST)) {
      host.failNext(status);
    }
    plan(RunFlag.CUT_AFTER, host::cutConnections, planner);
    plan(RunFlag.PORT_DOWN_AFTER, host::portDown, planner);
    plan(RunFlag.PORT_UP_AFTER, host::portUp, planner);
    plan(RunFlag.REMOVE_AFTER, host::removeDevice, planner);
    return host.options();
  }

  private void plan(RunFlag flag, Runnable fault, BiConsumer<Duration, Runnable> planner) {
    if (flags.containsKey(flag)) {
      planner.accept(read(flag, "", Durations::parse), fault);
    }
  }

  private double chance(RunFlag flag) {
    return read(flag, "0", RunOptions::probability);
  }

  private <T> T read(RunFlag flag, String usual, Function<String, T> parser) {
    try {
      return parser.apply(flags.getOrDefault(flag, usual));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(flag + ": " + e.getMessage(), e);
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
