package io.verbs4j.netty;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.handler.codec.dns.DatagramDnsQuery;
import io.netty.handler.codec.dns.DatagramDnsQueryDecoder;
import io.netty.handler.codec.dns.DatagramDnsResponse;
import io.netty.handler.codec.dns.DatagramDnsResponseEncoder;
import io.netty.handler.codec.dns.DefaultDnsRawRecord;
import io.netty.handler.codec.dns.DnsQuestion;
import io.netty.handler.codec.dns.DnsRecordType;
import io.netty.handler.codec.dns.DnsSection;
import io.netty.resolver.dns.DnsAddressResolverGroup;
import io.netty.resolver.dns.SingletonDnsServerAddressStreamProvider;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.MessageChannel;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.dns.AddressResolverOptions;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServer;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.resources.LoopResources;

/** Frameworks whose DNS resolver shares the RDMA loop, against a name server of the test's own. */
@Tag("long")
@SuppressWarnings("FutureReturnValueIgnored")
class HostNameTest {
  private static final String NAME = "rdma.test";

  @RegisterExtension final Loops loops = new Loops();

  private final Set<String> asked = ConcurrentHashMap.newKeySet();

  @Test
  void reactorNetty() throws Exception {
    InetSocketAddress dns = startNameServer();
    LoopResources rdma = new RdmaLoopResources(loops.group);
    DisposableServer server =
        reactor.netty.http.server.HttpServer.create()
            .runOn(rdma)
            .host("127.0.0.1")
            .handle((_, response) -> response.sendString(Mono.just("hello")))
            .bindNow();
    try {
      String body =
          HttpClient.newConnection()
              .runOn(rdma)
              .resolver(names ->
                  names
                      .runOn(rdma)
                      .searchDomains(List.of())
                      .dnsAddressResolverGroupProvider(builder ->
                          new DnsAddressResolverGroup(
                              builder.nameServerProvider(
                                  new SingletonDnsServerAddressStreamProvider(dns)))))
              .get()
              .uri("http://" + NAME + ":" + server.port() + "/")
              .responseContent()
              .aggregate()
              .asString()
              .block(Loops.PATIENCE);

      assertThat(server.channel()).isInstanceOf(RdmaServerChannel.class);
      assertThat(body).isEqualTo("hello");
      assertThat(asked).contains(NAME + ".");
    } finally {
      server.disposeNow();
    }
  }

  @Test
  void vertx() throws Exception {
    var names =
        new AddressResolverOptions()
            .addServer("127.0.0.1:" + startNameServer().getPort())
            .setSearchDomains(List.of());
    Vertx vertx =
        Vertx.builder()
            .with(new VertxOptions().setAddressResolverOptions(names))
            .withTransport(new RdmaVertxTransport())
            .build();
    try {
      HttpServer server =
          vertx
              .createHttpServer()
              .requestHandler(request -> request.response().end("hello"))
              .listen(0, "127.0.0.1")
              .await(30, SECONDS);
      var client = vertx.createHttpClient();
      var body =
          client
              .request(HttpMethod.GET, server.actualPort(), NAME, "/")
              .compose(request -> request.send().compose(HttpClientResponse::body))
              .await(30, SECONDS);

      assertThat(body).hasToString("hello");
      assertThat(asked).contains(NAME + ".");
      MessageChannel.connect(
              new InetSocketAddress(Loops.ANY_PORT.getAddress(), server.actualPort()),
              ChannelOptions.DEFAULT)
          .close();
      client.close().await(30, SECONDS);
    } finally {
      vertx.close().await(30, SECONDS);
    }
  }

  private InetSocketAddress startNameServer() throws InterruptedException {
    var answers =
        new SimpleChannelInboundHandler<DatagramDnsQuery>() {
          @Override
          protected void channelRead0(ChannelHandlerContext context, DatagramDnsQuery query) {
            DnsQuestion question = query.recordAt(DnsSection.QUESTION);
            asked.add(question.name());
            var response =
                new DatagramDnsResponse(query.recipient(), query.sender(), query.id())
                    .addRecord(DnsSection.QUESTION, question);
            if (question.type().equals(DnsRecordType.A)) {
              response.addRecord(
                  DnsSection.ANSWER,
                  new DefaultDnsRawRecord(
                      question.name(),
                      DnsRecordType.A,
                      60,
                      Unpooled.wrappedBuffer(new byte[] {127, 0, 0, 1})));
            }
            context.writeAndFlush(response, context.voidPromise());
          }
        };
    return (InetSocketAddress)
        new Bootstrap()
            .group(loops.group)
            .channel(NioDatagramChannel.class)
            .handler(
                Loops.initializer(channel ->
                    channel
                        .pipeline()
                        .addLast(
                            new DatagramDnsQueryDecoder(),
                            new DatagramDnsResponseEncoder(),
                            answers)))
            .bind(Loops.ANY_PORT)
            .sync()
            .channel()
            .localAddress();
  }
}
