package io.verbs4j.roce.engine;

import static io.verbs4j.roce.sim.Network.MICROSECOND;
import static io.verbs4j.roce.sim.Network.MILLISECOND;
import static io.verbs4j.roce.sim.Network.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.roce.sim.Datagram;
import io.verbs4j.roce.sim.Network;
import io.verbs4j.roce.sim.Node;
import io.verbs4j.roce.sim.SimulatedProvider;
import io.verbs4j.roce.sim.Terms;
import io.verbs4j.roce.wire.Operation;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.roce.wire.Syndrome;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Messages in quick succession share an acknowledgement, where that holds nobody up. */
class SharedAcknowledgementTest {
  private static final int MESSAGES = 1000;
  private static final long GAP = 25 * MICROSECOND;

  private final Device device = SimulatedProvider.openDevice();
  private final MemoryRegion region = device.defaultDomain().allocate(64, Terms.allRights());
  private final Network network = new Network(1);
  private final Node sender = network.node("192.0.2.1");
  private final Node receiver = network.node("192.0.2.2");
  private QueuePair pair;
  private QueuePair other;
  private int acknowledgements;
  private int unasking;
  private Packet lastRequest;
  private int posted;
  private int completed;

  SharedAcknowledgementTest() throws RdmaException {
    network.latency = 2 * MICROSECOND;
    network.tap =
        sent -> {
          Packet packet = sent.check();
          if (packet.opcode == Operation.ACKNOWLEDGE) {
            acknowledgements++;
          } else {
            lastRequest = packet;
            unasking += packet.wantsAck ? 0 : 1;
          }
        };
  }

  @AfterEach
  void close() {
    network.close();
    device.close();
  }

  @Test
  void quickMessagesShareAcknowledgementsAndTheLastNeedsNoResending() throws RdmaException {
    connect(64);
    sendUntilOneDoesNotAsk();

    network.runFor(200 * MICROSECOND);

    assertThat(reap()).isEqualTo(posted);
    assertThat(acknowledgements).isLessThan(MESSAGES / 5);
    assertThat(pair.counters()).containsEntry("retransmissions", 0L);
  }

  @Test
  void closingAcknowledgesWhatDidNotAsk() throws RdmaException {
    connect(64);
    sendUntilOneDoesNotAsk();
    assertThat(reap()).isLessThan(posted);

    other.close();
    network.runFor(MILLISECOND);

    assertThat(reap()).isEqualTo(posted);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4, 8, 16})
  void mostOfTheSendQueueStaysFree(int depth) throws RdmaException {
    connect(depth);
    for (int i = 0; i < MESSAGES; i++) {
      send(GAP);
      assertThat(posted - reap()).isLessThanOrEqualTo(depth / 4);
    }
  }

  @Test
  void aProgramThatWaitsForEachCompletionIsHeldUpOnce() throws RdmaException {
    connect(64);
    for (int i = 0; i < MESSAGES; i++) {
      send(0);
      assertThat(network.runUntil(() -> reap() == posted, SECOND)).isTrue();
    }

    assertThat(unasking).isOne();
  }

  @Test
  void theyAreSharedAsWidelyAgainAfterALongSilence() throws RdmaException {
    connect(64);
    sendUntilOneDoesNotAsk();
    network.loss = 1;
    send(SECOND / 10);
    network.loss = 0;
    assertThat(network.runUntil(() -> reap() == posted, 10 * SECOND)).isTrue();
    for (int i = 0; i < 10 * MESSAGES; i++) {
      send(GAP);
    }

    acknowledgements = 0;
    for (int i = 0; i < MESSAGES; i++) {
      send(GAP);
    }

    assertThat(acknowledgements).isLessThan(MESSAGES / 15);
  }

  @Test
  void slowMessagesAllAsk() throws RdmaException {
    connect(64);
    for (int i = 0; i < MESSAGES; i++) {
      send(4 * GAP);
    }

    assertThat(unasking).isZero();
  }

  @Test
  void aPeerWithASourcePortOfItsOwnIsAlwaysAsked() throws RdmaException {
    pair = sender.newPair(device, QueuePairType.RELIABLE_CONNECTED, 64);
    Terms.PLAIN.connect(pair, receiver.gid, 0x77);
    for (int i = 0; i < MESSAGES; i++) {
      send(GAP);
      Packet ack = new Packet();
      ack.start(Operation.ACKNOWLEDGE, pair.number(), lastRequest.sequence);
      ack.syndrome = Syndrome.ACK;
      ack.envelope().setSource(receiver.gid, 0xC123);
      ack.envelope().setDestination(sender.gid, Datagram.PORT);
      sender.inject(ack);
    }

    assertThat(reap()).isEqualTo(MESSAGES);
    assertThat(unasking).isZero();
  }

  private void connect(int depth) throws RdmaException {
    pair = sender.newPair(device, QueuePairType.RELIABLE_CONNECTED, depth);
    other = receiver.newPair(device, QueuePairType.RELIABLE_CONNECTED, depth);
    Terms.PLAIN.join(sender, pair, receiver, other);
  }

  private void sendUntilOneDoesNotAsk() {
    while (posted < MESSAGES || lastRequest.wantsAck) {
      assertThat(posted).isLessThan(2 * MESSAGES);
      send(GAP);
    }
  }

  private void send(long pause) {
    reap();
    pair.postWrite(posted++, region, 0, Long.BYTES, region.remote(), Long.BYTES);
    network.runFor(pause);
  }

  private int reap() {
    completed += pair.sendCompletions().poll(done -> assertThat(done.isSuccess()).isTrue(), 64);
    return completed;
  }
}
