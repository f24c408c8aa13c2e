/** Blocking messages, byte streams and remote memory, on any provider. */
@SuppressWarnings("module") // the Netty module is built after this one
module io.verbs4j.channel {
  requires static transitive org.jspecify;
  requires transitive io.verbs4j;
  requires io.verbs4j.link;

  exports io.verbs4j.channel;
  exports io.verbs4j.channel.protocol to
      io.verbs4j.netty;
}
