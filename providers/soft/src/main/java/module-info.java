import org.jspecify.annotations.NullMarked;

/** What the software devices share. Not for applications. */
@NullMarked
// The providers are compiled after this module, and those that use soft.linux require its base too.
@SuppressWarnings({"module", "exports"})
module io.verbs4j.soft {
  requires static transitive org.jspecify;
  requires static io.verbs4j.linux;
  requires transitive io.verbs4j;

  exports io.verbs4j.soft to
      io.verbs4j.iwarp,
      io.verbs4j.roce,
      io.verbs4j.shm;
  exports io.verbs4j.soft.linux to
      io.verbs4j.roce,
      io.verbs4j.shm;
}
