package io.verbs4j.support;

import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads times. */
public final class Durations {
  // Compiled at each use and not at start-up, since every connection loads this class for share().
  private static final String FORM = "([0-9]{1,7}|[0-9]{0,7}\\.[0-9]+)\\s*(us|ms|s|sec|m|min|)";

  private Durations() {}

  /**
   * Reads a time such as {@code 0.5s}, {@code 200ms} or {@code 1m}. A bare number is seconds.
   *
   * @throws IllegalArgumentException if it is none
   */
  public static Duration parse(String text) {
    Matcher form = Pattern.compile(FORM).matcher(text.strip().toLowerCase(Locale.ROOT));
    if (!form.matches()) {
      throw new IllegalArgumentException(
          Text.quoted(text) + " is not a time such as 2, 0.5s or 200ms");
    }
    double nanosPerUnit =
        switch (form.group(2)) {
          case "us" -> 1e3;
          case "ms" -> 1e6;
          case "m", "min" -> 60e9;
          default -> 1e9;
        };
    return Duration.ofNanos(Math.round(Double.parseDouble(form.group(1)) * nanosPerUnit));
  }

  /**
   * One of so many equal parts. {@link Duration#dividedBy(long)} initialises {@code BigDecimal},
   * which takes a new JVM over ten milliseconds, so it serves only where nanoseconds overflow.
   */
  public static Duration share(Duration whole, long parts) {
    return !whole.isNegative() && whole.toSeconds() < Long.MAX_VALUE / 1_000_000_000
        ? Duration.ofNanos(whole.toNanos() / parts)
        : whole.dividedBy(parts);
  }
}
