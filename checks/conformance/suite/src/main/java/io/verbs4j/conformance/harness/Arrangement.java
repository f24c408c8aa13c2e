package io.verbs4j.conformance.harness;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** Where the two ends run. Every test runs once in each arrangement. */
public final class Arrangement {
  /** The providers that a plain build tests, separated by commas. */
  private static final String PROVIDERS = "shm,iwarp,roce";

  final Place a;
  final Place b;

  private final Map<Place, Host> hosts;

  private Arrangement(Place a, Place b, Map<Place, Host> hosts) {
    this.a = a;
    this.b = b;
    this.hosts = hosts;
  }

  /** Two ends in JVMs that the caller starts and stops. */
  public static Arrangement of(Place a, Host atA, Place b, Host atB) {
    return new Arrangement(a, b, Map.of(a, atA, b, atB));
  }

  /** Those that the system properties ask for. */
  public static List<Arrangement> all() {
    return from(System.getProperties());
  }

  static List<Arrangement> from(Properties properties) {
    List<List<Place>> pairs = new ArrayList<>();
    String near = properties.getProperty("conformance.a.host", Place.HERE);
    String far = properties.getProperty("conformance.b.host", Place.HERE + "," + Place.PROCESS);
    for (String provider :
        properties.getProperty("conformance.provider", PROVIDERS).split(",", -1)) {
      for (String host : far.split(",", -1)) {
        pairs.add(
            List.of(
                Place.of(properties, "a", provider, near),
                Place.of(properties, "b", provider, host)));
      }
    }
    return pairs.stream()
        .distinct()
        .map(p -> new Arrangement(p.get(0), p.get(1), Map.of()))
        .toList();
  }

  /** Opens a device at each end. For a test that cannot extend {@link Conformance}. */
  public Ends open() throws Exception {
    return new Ends(this);
  }

  Host reach(Place place) throws IOException {
    return hosts.containsKey(place) ? hosts.get(place) : place.reach();
  }

  Timeouts pace() {
    return new Timeouts(Math.max(a.slowdown(), b.slowdown()));
  }

  @Override
  public String toString() {
    return a + " to " + b;
  }
}
