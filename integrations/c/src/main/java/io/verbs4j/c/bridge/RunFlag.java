package io.verbs4j.c.bridge;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The flags of {@code verbs4j run}. */
public enum RunFlag {
  PROVIDER("NAME", "Show only these of shm, iwarp and roce, in this order."),
  SET("NAME=VALUE", "A device's setting, such as roce.address=192.0.2.1."),
  EXPORT(
      "FOLDER",
      "Put the library and the jar there. With no program, print the environment for a shell."),
  EXPLAIN(null, "Say on standard error why each call or connection fails."),
  // The flags from here to the end configure the testkit.
  STRICT(null, "Forgive as little as the least forgiving NIC."),
  LOSS("P", "Lose this share of messages, such as 0.01."),
  DELAY("P", "Hold this share of requests for a random time."),
  LONGEST_DELAY("TIME", "The longest such time (default: 10ms)."),
  FAIL("P", "Fail this share of requests."),
  FAIL_FIRST(null, "Fail each process's first request."),
  STATUS("STATUS", "What those fail with (default: RETRY_EXC_ERR)."),
  CUT("P", "Cut the connection of this share of requests."),
  CUT_AFTER("TIME", "Cut all connections, this long after a process opens its first device."),
  PORT_DOWN_AFTER("TIME", "Take the ports down then."),
  PORT_UP_AFTER("TIME", "Bring them up again then."),
  REMOVE_AFTER("TIME", "Remove the devices then."),
  SEED("N", "Decides which requests are struck (default: 1).");

  private final @Nullable String label;
  private final String description;

  RunFlag(@Nullable String label, String description) {
    this.label = label;
    this.description = description;
  }

  /** The flag with this spelling, in any letter case; null if there is none. */
  public static @Nullable RunFlag written(String text) {
    for (RunFlag flag : values()) {
      if (flag.toString().equalsIgnoreCase(text.replace('_', '-'))) {
        return flag;
      }
    }
    return null;
  }

  /** The name of the flag's value in the help; null if it takes none. */
  public @Nullable String label() {
    return label;
  }

  public String description() {
    return description;
  }

  boolean injects() {
    return compareTo(STRICT) >= 0;
  }

  @Override
  public String toString() {
    return "--" + name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
