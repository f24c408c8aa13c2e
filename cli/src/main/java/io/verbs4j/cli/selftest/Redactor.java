package io.verbs4j.cli.selftest;

import io.verbs4j.support.Text;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Makes a failure's message fit to publish: plain, short, and without names or addresses. */
final class Redactor {
  private static final int LONGEST = 600;

  /** IPv6 addresses, GIDs, GUIDs and MAC addresses, with any scope; and then IPv4 addresses. */
  private static final Pattern ADDRESS =
      Pattern.compile(
          "(?i)(?<![\\w.])(?=[0-9a-f:]*::|(?:[0-9a-f]+:){3})[0-9a-f]*(?::[0-9a-f]*){2,8}"
              + "(?:(?:\\.\\d+){3})?(?:%[\\w.-]+)?(?!\\w)"
              + "|(?<![\\w.])\\d{1,3}(?:\\.\\d{1,3}){3}(?!\\w)");

  private static final String HOST = "<host>";

  /** Java prints an address after its name and a slash. */
  private static final Pattern NAME_OF_ADDRESS =
      Pattern.compile("(?<![\\w.-])(?:[\\w.-]++|<host>)++(?=/\\[?<(?:address|unresolved)>)");

  // The longest first, since a home folder holds its user's name.
  private final Map<String, String> hidden =
      new TreeMap<>(
          Comparator.comparingInt((String text) -> -text.length())
              .thenComparing(Comparator.naturalOrder()));

  /** Hides each key behind its value from now on. */
  void hide(Map<String, String> words) {
    hidden.putAll(words);
    hidden.keySet().removeIf(word -> word.length() < 2);
  }

  String clean(String text) {
    String clean = text;
    for (Map.Entry<String, String> word : hidden.entrySet()) {
      String whole = "(?<![\\p{Alnum}<])" + Pattern.quote(word.getKey()) + "(?!\\p{Alnum})";
      String domain = word.getValue().equals(HOST) ? "(?:\\.[\\p{Alnum}-]++)*+" : "";
      clean = clean.replaceAll(whole + domain, word.getValue());
    }
    clean = ADDRESS.matcher(clean).replaceAll("<address>");
    clean = NAME_OF_ADDRESS.matcher(clean).replaceAll(HOST);
    // The end of a message says what was expected, and where.
    return Text.escaped(
        clean.length() <= LONGEST
            ? clean
            : clean.substring(0, LONGEST / 2)
                + " ... "
                + clean.substring(clean.length() - LONGEST / 2));
  }
}
