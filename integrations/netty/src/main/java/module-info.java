/** A Netty transport over RDMA. */
module io.verbs4j.netty {
  requires static transitive org.jspecify;
  requires transitive io.netty.buffer;
  requires transitive io.netty.common;
  requires transitive io.netty.transport;
  requires transitive io.verbs4j.channel;
  requires io.verbs4j.link;

  exports io.verbs4j.netty;
}
