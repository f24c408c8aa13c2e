/** The counters of verbs4j as Micrometer meters. */
// Micrometer's jar is an automatic module.
@SuppressWarnings({"requires-automatic", "requires-transitive-automatic"})
module io.verbs4j.micrometer {
  requires static transitive org.jspecify;
  requires transitive micrometer.core;
  requires io.verbs4j;

  exports io.verbs4j.micrometer;
}
