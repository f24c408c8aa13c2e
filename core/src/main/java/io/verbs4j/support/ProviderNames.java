package io.verbs4j.support;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringTokenizer;

/** Reads the names of providers. Whether one is installed is checked where it is used. */
public final class ProviderNames {
  private ProviderNames() {}

  /** Reads names between commas or spaces, in any letter case. Each is kept once, in order. */
  public static List<String> parse(String text) {
    Set<String> names = new LinkedHashSet<>();
    StringTokenizer words = new StringTokenizer(text.toLowerCase(Locale.ROOT), ", \t\n\r\f");
    while (words.hasMoreTokens()) {
      names.add(words.nextToken());
    }
    return List.copyOf(names);
  }

  /** Those of the property {@code verbs4j.provider}, or else of {@code VERBS4J_PROVIDER}. */
  public static List<String> preset() {
    String names = System.getProperty("verbs4j.provider", System.getenv("VERBS4J_PROVIDER"));
    return names == null ? List.of() : parse(names);
  }
}
