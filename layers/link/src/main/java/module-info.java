/** The link that the layers stand on. Internal: it changes in any release. */
@SuppressWarnings("module") // The modules that it exports to are compiled after it.
module io.verbs4j.link {
  requires static transitive org.jspecify;
  requires transitive io.verbs4j;

  exports io.verbs4j.link to
      io.verbs4j.channel,
      io.verbs4j.fabric,
      io.verbs4j.netty,
      io.verbs4j.via;
  exports io.verbs4j.link.connect to
      io.verbs4j.channel,
      io.verbs4j.fabric,
      io.verbs4j.netty,
      io.verbs4j.via;
  exports io.verbs4j.link.work to
      io.verbs4j.channel,
      io.verbs4j.fabric,
      io.verbs4j.netty,
      io.verbs4j.via;
}
