/** The Virtual Interface Architecture library. */
module io.verbs4j.via {
  requires transitive io.verbs4j;
  requires io.verbs4j.link;
  requires static transitive org.jspecify;

  exports io.verbs4j.via;
}
