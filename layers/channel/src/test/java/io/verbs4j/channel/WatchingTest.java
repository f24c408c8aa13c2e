package io.verbs4j.channel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Rdma;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What an operator sees of channels: their counters, and the causes in their failures. */
class WatchingTest {
  @OnEachProvider
  void aSenderThatOutrunsItsPeerCountsWaitsForCreditAndPooledMemory(ChannelOptions options)
      throws Exception {
    String provider = options.devices().providers().getFirst();
    long before = Rdma.counters().get(provider).get("credit_waits");
    long waits;
    try (Ends ends = Ends.connect(options)) {
      ends.client().send(new byte[8]);
      assertThat(ends.server().receive()).hasSize(8);
      assertThat(Rdma.counters().get(provider)).containsEntry("credit_waits", before);

      var sending = Ends.run(() -> ends.client().send(new byte[4 << 20])).blocked();
      Map<String, Long> stalled = Rdma.counters().get(provider);
      assertThat(ends.server().receive()).hasSize(4 << 20);
      sending.get();

      waits = stalled.get("credit_waits");
      assertThat(waits).isGreaterThan(before);
      assertThat(stalled.get("pooled_bytes")).isPositive();
    }
    assertThat(Rdma.counters().get(provider).get("credit_waits")).isGreaterThanOrEqualTo(waits);
  }

  @OnEachProvider
  void aSendToAPeerThatHasClosedNamesIt(ChannelOptions options) throws Exception {
    try (Ends ends = Ends.connect(options)) {
      int port = ends.client().remoteAddress().getPort();
      ends.server().close();
      assertThat(ends.client().receive()).isNull();

      assertThatThrownBy(() -> ends.client().send(ByteBuffer.allocate(8)))
          .hasMessage("the connection with 127.0.0.1:%s ended: the peer closed the channel", port);
    }
  }

  @Test
  void aConnectSaysThatNothingListens() throws Exception {
    try (Socket holder = new Socket()) {
      holder.bind(Ends.ANY_PORT);

      assertThatThrownBy(
              () -> MessageChannel.connect((InetSocketAddress) holder.getLocalSocketAddress()))
          .hasMessage(
              "nothing listens at 127.0.0.1:%s; start the server first", holder.getLocalPort());
    }
  }
}
