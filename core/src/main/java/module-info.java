import org.jspecify.annotations.NullMarked;

/** RDMA verbs and the connection manager. Start at {@link io.verbs4j.Rdma}. */
@NullMarked
@SuppressWarnings("module") // The modules that it exports to are compiled after it.
module io.verbs4j {
  requires static java.management;
  requires static jdk.jfr;
  requires static transitive org.jspecify;

  exports io.verbs4j;
  exports io.verbs4j.spi to
      io.verbs4j.ibverbs,
      io.verbs4j.iwarp,
      io.verbs4j.linux,
      io.verbs4j.roce,
      io.verbs4j.shm,
      io.verbs4j.soft,
      io.verbs4j.testkit;
  exports io.verbs4j.support to
      io.verbs4j.channel,
      io.verbs4j.fabric,
      io.verbs4j.ibverbs,
      io.verbs4j.iwarp,
      io.verbs4j.link,
      io.verbs4j.linux,
      io.verbs4j.netty,
      io.verbs4j.roce,
      io.verbs4j.shm,
      io.verbs4j.soft,
      io.verbs4j.testkit,
      io.verbs4j.via;

  uses io.verbs4j.spi.Provider;
}
