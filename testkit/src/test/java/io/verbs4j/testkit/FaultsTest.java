package io.verbs4j.testkit;

import static io.verbs4j.CompletionStatus.FLUSHED;
import static io.verbs4j.CompletionStatus.REMOTE_ACCESS_ERROR;
import static io.verbs4j.CompletionStatus.RETRY_EXCEEDED;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionOpcode;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.DeviceOptions;
import io.verbs4j.EventChannel;
import io.verbs4j.Feature;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException.Reason;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FaultsTest extends OnEachProvider {
  @Override
  Testbed newTestbed(DeviceOptions devices) {
    return Testbed.of(devices, 1);
  }

  @Test
  void withNoFaultEveryKindOfRequestPassesThrough() throws Exception {
    client.region().segment().set(JAVA_LONG, 0, 7);
    server.queuePair().postReceive(1, server.region(), 64, 64);
    server.queuePair().postReceive(2, server.region(), 128, 64);
    client
        .queuePair()
        .newSendBatch(5)
        .write(1, client.peerRegion(), 0)
        .buffer(client.region(), 0, 8)
        .unsignalled()
        .fetchAndAdd(2, client.peerRegion(), 0, 5)
        .buffer(client.region(), 8, 8)
        .read(3, client.peerRegion(), 0)
        .buffer(client.region(), 16, 8)
        .send(4)
        .inline(new byte[] {42}, 0, 1)
        .write(5, client.peerRegion(), 8)
        .buffer(client.region(), 0, 8)
        .immediate(9)
        .post();

    for (int id = 2; id <= 5; id++) {
      assertThat(client.awaitCompletion())
          .extracting(Outcome::id, Outcome::status)
          .containsExactly((long) id, SUCCESS);
    }
    assertThat(server.awaitCompletion())
        .extracting(Outcome::id, Outcome::status, Outcome::opcode, Outcome::length)
        .containsExactly(1L, SUCCESS, CompletionOpcode.RECEIVE, 1);
    assertThat(server.awaitCompletion().opcode())
        .isEqualTo(CompletionOpcode.RECEIVE_WRITE_IMMEDIATE);
    assertThat(client.region().segment().asSlice(0, 24).toArray(JAVA_LONG))
        .containsExactly(7, 7, 12);
    assertThat(server.region().segment().get(JAVA_BYTE, 64)).isEqualTo((byte) 42);
  }

  @Test
  void aChosenFailureFollowsEarlierRequestsAndFlushesLaterOnesUnrun() throws Exception {
    client.region().segment().set(JAVA_LONG, 0, 7);
    write(0);
    client.faults().failNext(REMOTE_ACCESS_ERROR);
    write(1);
    write(2);

    assertThat(statuses(3)).containsExactly(SUCCESS, REMOTE_ACCESS_ERROR, FLUSHED);
    assertThat(client.queuePair().state()).isEqualTo(QueuePairState.ERROR);
    assertThat(client.queuePair().failure()).hasMessageContaining("injected");
    assertThat(server.region().segment().asSlice(8, 16).toArray(JAVA_LONG)).containsOnly(0);
  }

  @Test
  void theSeedDecidesWhichRequestFails() throws Exception {
    List<Integer> first = List.of(firstFailure(1), firstFailure(2), firstFailure(3));

    assertThat(List.of(firstFailure(1), firstFailure(2), firstFailure(3))).isEqualTo(first);
    assertThat(Set.copyOf(first)).hasSizeGreaterThan(1);
  }

  private int firstFailure(long seed) throws Exception {
    try (Testbed own = Testbed.of(devices(), seed)) {
      use(own.newPair());
      client.faults().fail(0.1, REMOTE_ACCESS_ERROR).delay(0.3, Duration.ofMillis(2));
      LongStream.range(0, 100).forEach(this::write);
      return statuses(100).indexOf(REMOTE_ACCESS_ERROR);
    }
  }

  @Test
  void aDelayedRequestHoldsUpThoseBehindIt() throws Exception {
    client.faults().delay(1, Duration.ofHours(20));
    write(0);
    client.faults().heal();
    write(1);

    assertThat(client.queuePair().drain(Duration.ofMillis(50))).isFalse();
    client.connection().disconnect();
    assertThat(statuses(2)).containsOnly(FLUSHED);
  }

  @Test
  void messagesThatAreDelayedAndLostArriveInOrderThoughTheSenderNeverPolls() throws Exception {
    client.faults().delay(0.5, Duration.ofMillis(5)).lose(0.2);
    for (int i = 0; i < 100; i++) {
      server.queuePair().postReceive(i, server.region(), i, 1);
      client.queuePair().postSendInline(i, new byte[] {(byte) i}, 0, 1);
    }

    for (int i = 0; i < 100; i++) {
      assertThat(server.awaitCompletion().status()).isEqualTo(SUCCESS);
      assertThat(server.region().segment().get(JAVA_BYTE, i)).isEqualTo((byte) i);
    }
    assertThat(client.queuePair().counters().get("retransmissions")).isGreaterThan(5);
  }

  @Test
  void totalLossSpendsTheRetries() throws Exception {
    client.faults().lose(1);
    write(0);

    assertThat(statuses(1)).containsExactly(RETRY_EXCEEDED);
    assertThat(client.queuePair().counters()).containsEntry("retransmissions", 6L);
  }

  @Test
  void anUnreliableMessageIsLostSilentlyAndAFailureStopsOnlyTheSends() throws Exception {
    assumeTrue(client.device().info().has(Feature.UNRELIABLE_CONNECTED));
    try (QueuePair from =
            client.domain().queuePair().type(QueuePairType.UNRELIABLE_CONNECTED).build();
        QueuePair to =
            server.domain().queuePair().type(QueuePairType.UNRELIABLE_CONNECTED).build()) {
      from.connect(to.address());
      to.connect(from.address());
      to.postReceive(0, server.region(), 0, 8);
      client.faults().lose(1);
      from.postSend(1, client.region(), 0, 1);
      client.faults().lose(0).failNext(CompletionStatus.LOCAL_PROTECTION_ERROR);
      from.postSend(2, client.region(), 0, 2);
      assertThat(from.state()).isEqualTo(QueuePairState.SEND_QUEUE_ERROR);
      from.modify(QueuePairState.READY_TO_SEND);
      from.postSend(3, client.region(), 0, 3);

      List<Outcome> seen = new ArrayList<>();
      from.sendCompletions().poll(done -> seen.add(Outcome.of(done)), 2);
      to.receiveCompletions().await(done -> seen.add(Outcome.of(done)), 1, PATIENCE);
      assertThat(seen)
          .extracting(Outcome::status)
          .containsExactly(SUCCESS, CompletionStatus.LOCAL_PROTECTION_ERROR, SUCCESS);
      assertThat(seen.getLast().length()).isEqualTo(3);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCutFlushesBothEndsAndEachFindsItsPeerLost(boolean byChance) throws Exception {
    for (End end : List.of(client, server)) {
      end.queuePair().postReceive(0, end.region(), 0, 8);
    }
    if (byChance) {
      client.faults().cut(1);
      write(1);
    } else {
      server.faults().cutConnections();
    }

    for (End end : List.of(client, server)) {
      assertThat(end.awaitCompletion().status()).isEqualTo(FLUSHED);
      assertThat(end.connection().awaitDisconnect(PATIENCE)).isTrue();
      assertThat(end.connection().failure().reason()).isEqualTo(Reason.PEER_LOST);
    }
  }

  @Test
  void requestsWaitWhileThePeersPortIsDown() throws Exception {
    server.faults().portDown();
    write(0);

    assertThat(nextEvent(server)).isEqualTo(AsyncEvent.Type.PORT_ERROR);
    assertThat(server.device().port(1).isActive()).isFalse();
    assertThatThrownBy(
            () -> server.device().resolve(client.connection().route().source(), PATIENCE))
        .hasMessageContaining("port is down");
    assertThat(client.queuePair().drain(Duration.ofMillis(20))).isFalse();
    server.faults().portUp();
    assertThat(nextEvent(server)).isEqualTo(AsyncEvent.Type.PORT_ACTIVE);
    assertThat(statuses(1)).containsExactly(SUCCESS);
  }

  @Test
  void aPortThatStaysDownSpendsTheRetries() throws Exception {
    ConnectionOptions hasty = ConnectionOptions.DEFAULT.withAckTimeout(Duration.ofMillis(1));
    try (Listener listener = server.device().listen(ANY_PORT);
        QueuePair from = client.domain().queuePair().build();
        QueuePair to = server.domain().queuePair().build();
        Connection calling = client.device().newConnection(PortSpace.RELIABLE, hasty)) {
      calling.resolve(listener.address(), PATIENCE);
      calling.startConnect(from, PATIENCE);
      try (Connection _ = listener.await(PATIENCE).accept(to, PATIENCE)) {
        client.faults().portDown();
        assertThat(calling.isConnected()).isTrue();
        from.postSend(0, client.region(), 0, 8);

        assertThat(from.drain(PATIENCE)).isTrue();
        assertThat(from.failure()).hasMessageContainingAll("RETRY_EXCEEDED", "port is down");
      }
    }
  }

  @Test
  void aListenerHearsThatItsDeviceWasRemoved() throws Exception {
    InetSocketAddress anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (Listener listener = Rdma.listen(anyPort, server.faults().options())) {
      server.faults().removeDevice();

      assertThatThrownBy(() -> listener.take(PATIENCE)).hasMessageContaining("was removed");
    }
  }

  @Test
  void aRemovedDeviceFlushesAndIsGoodOnlyForClosing() throws Exception {
    client.queuePair().postReceive(0, client.region(), 0, 8);
    try (EventChannel events = Rdma.newEventChannel()) {
      client.connection().migrate(events);
      client.faults().removeDevice();
      assertThat(events.poll().type()).isEqualTo(ConnectionEvent.Type.DEVICE_REMOVAL);
      client.connection().close();
    }

    assertThat(nextEvent(client)).isEqualTo(AsyncEvent.Type.DEVICE_FATAL);
    assertThat(statuses(1)).containsExactly(FLUSHED);
    assertThatThrownBy(() -> client.domain().allocate(8)).hasMessageContaining("removed");
    assertThatThrownBy(() -> Rdma.open(client.faults().options())).hasMessageContaining("removed");
    assertThat(server.connection().awaitDisconnect(PATIENCE)).isTrue();
    client.faults().heal();
    Rdma.open(client.faults().options()).close();
  }

  @Test
  void senselessFaultsAreRefused() {
    assertThatThrownBy(() -> client.faults().lose(Double.NaN)).hasMessageContaining("from 0 to 1");
    assertThatThrownBy(() -> client.faults().failNext(SUCCESS)).hasMessageContaining("SUCCESS");
    assertThatThrownBy(() -> client.faults().delay(1, Duration.ofMillis(-1)))
        .hasMessageContaining("delay");
  }

  private List<CompletionStatus> statuses(int count) throws InterruptedException {
    List<CompletionStatus> statuses = new ArrayList<>();
    while (statuses.size() < count) {
      statuses.add(client.awaitCompletion().status());
    }
    return statuses;
  }
}
