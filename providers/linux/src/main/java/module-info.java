import org.jspecify.annotations.NullMarked;

/** The few libc calls that the providers need. Not for applications. */
@NullMarked
@SuppressWarnings("module") // The providers are compiled after this module.
module io.verbs4j.linux {
  requires static transitive org.jspecify;
  requires transitive io.verbs4j;

  exports io.verbs4j.linux to
      io.verbs4j.ibverbs,
      io.verbs4j.roce,
      io.verbs4j.shm,
      io.verbs4j.soft;
}
