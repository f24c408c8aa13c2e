package io.verbs4j.netty;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.MessageChannel;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;
import reactor.netty.resources.LoopResources;

/** The manual's recipes for Reactor Netty and Vert.x. */
@Tag("long")
class RecipeTest {
  private static final String HOST = "127.0.0.1";
  // Several times the window of a channel.
  private static final String BODY = "0123456789".repeat(200_000);

  @Test
  void reactorNetty() throws Exception {
    EventLoopGroup group = new MultiThreadIoEventLoopGroup(RdmaIoHandler.newFactory());
    LoopResources rdma = new RdmaLoopResources(group);
    HttpServer server = HttpServer.create().runOn(rdma);
    HttpClient client = HttpClient.create().runOn(rdma);
    DisposableServer bound =
        server.host(HOST).handle((_, reply) -> reply.sendString(Mono.just(BODY))).bindNow();
    try {
      for (int i = 0; i < 3; i++) {
        var content = client.get().uri("http://" + HOST + ":" + bound.port()).responseContent();
        assertThat(content.aggregate().asString().block(Loops.PATIENCE)).isEqualTo(BODY);
      }
      connectOverRdma(bound.port());
    } finally {
      bound.disposeNow();
      Loops.stop(group);
    }
  }

  @Test
  void vertx() throws Exception {
    Vertx vertx = Vertx.builder().withTransport(new RdmaVertxTransport()).build();
    try {
      var server = vertx.createHttpServer().requestHandler(request -> request.response().end(BODY));
      int port = server.listen(0, HOST).await(30, SECONDS).actualPort();
      var client = vertx.createHttpClient();
      for (int i = 0; i < 3; i++) {
        var body =
            client
                .request(HttpMethod.GET, port, HOST, "/")
                .compose(request -> request.send().compose(HttpClientResponse::body));
        assertThat(body.await(30, SECONDS)).hasToString(BODY);
      }
      connectOverRdma(port);
      client.close().await(30, SECONDS);
    } finally {
      vertx.close().await(30, SECONDS);
    }
  }

  /** Throws if the server is on TCP after all. */
  private static void connectOverRdma(int port) throws Exception {
    var server = new InetSocketAddress(Loops.ANY_PORT.getAddress(), port);
    MessageChannel.connect(server, ChannelOptions.DEFAULT).close();
  }
}
