package io.verbs4j.support;

import java.util.regex.Pattern;

/** Shows a user's or a peer's text in a message. */
public final class Text {
  private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{C}\\p{Zl}\\p{Zp}]");

  private Text() {}

  /**
   * Replaces each character that could steer a terminal or forge a log line with its code in
   * braces.
   */
  public static String escaped(String text) {
    return UNPRINTABLE
        .matcher(text)
        .replaceAll(found -> "\\\\x{%x}".formatted(found.group().codePointAt(0)));
  }

  /** {@linkplain #escaped Escaped}, and in quotes. */
  public static String quoted(String text) {
    return "'" + escaped(text) + "'";
  }
}
