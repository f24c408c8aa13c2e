/** A Netty transport over RDMA. */
@SuppressWarnings("requires-automatic") // Reactor Netty names its module only in its manifest.
module io.verbs4j.netty {
  requires static transitive org.jspecify;
  requires transitive io.netty.buffer;
  requires transitive io.netty.common;
  requires transitive io.netty.transport;
  requires transitive io.verbs4j.channel;
  requires io.verbs4j.link;
  requires static io.vertx.core;
  requires static reactor.core;
  requires static reactor.netty.core;

  exports io.verbs4j.netty;
}
