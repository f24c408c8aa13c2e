/** The counters of verbs4j as Micrometer meters. */
module io.verbs4j.micrometer {
  requires static transitive org.jspecify;
  requires transitive micrometer.core;
  requires io.verbs4j;

  exports io.verbs4j.micrometer;
}
