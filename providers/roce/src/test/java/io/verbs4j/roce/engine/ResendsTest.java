package io.verbs4j.roce.engine;

import static io.verbs4j.roce.sim.Network.MICROSECOND;
import static io.verbs4j.roce.sim.Network.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Device;
import io.verbs4j.Gid;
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
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A peer that, like rxe, resends all that follows a gap, and must not be overtaken. */
class ResendsTest {
  private static final Gid PEER = Gid.of(InetAddress.ofLiteral("192.0.2.2"));
  private static final int FIRST = Terms.PLAIN.sequence();

  private final Device device = SimulatedProvider.openDevice();
  private final MemoryRegion region = device.defaultDomain().allocate(64, Terms.allRights());
  private final Network network = new Network(1);
  private final Node node = network.node("192.0.2.1");
  private final QueuePair pair = node.newPair(device, QueuePairType.RELIABLE_CONNECTED, 4);
  private final List<Integer> acknowledged = new ArrayList<>();

  ResendsTest() throws RdmaException {
    Terms.PLAIN.connect(pair, PEER, 0x77);
    network.tap =
        sent -> {
          Packet packet = sent.check();
          if (Syndrome.isAck(packet.syndrome)) {
            acknowledged.add(packet.sequence);
          }
        };
  }

  @AfterEach
  void close() {
    network.close();
    device.close();
  }

  @Test
  void acknowledgementsKeepBehindARequesterThatResendsEverything() {
    arrive(FIRST + 1, true);
    arrive(FIRST + 2, false);
    arrive(FIRST + 3, true);

    arrive(FIRST, false);
    assertThat(acknowledged).isEmpty();
    arrive(FIRST + 1, true);
    arrive(FIRST + 2, false);
    assertThat(acknowledged).containsExactly(FIRST + 1);

    network.runFor(SECOND / 5);
    assertThat(acknowledged).as("once it is quiet").containsExactly(FIRST + 1, FIRST + 3);
  }

  @Test
  void closingAcknowledgesAllThatWasPlaced() {
    arrive(FIRST + 1, true);
    arrive(FIRST, false);

    pair.close();

    assertThat(acknowledged).containsExactly(FIRST + 1);
  }

  @Test
  void anAcknowledgementOfPacketsKeptAfterAGapIsRepeatedForAWhile() {
    arrive(FIRST + 1);
    arrive(FIRST);
    assertThat(acknowledged).containsExactly(FIRST + 1);

    assertThat(network.runUntil(network::isStill, 5 * SECOND)).isTrue();

    assertThat(acknowledged).containsOnly(FIRST + 1).hasSize(5);
  }

  @Test
  void aNewPacketEndsTheRepeats() {
    arrive(FIRST + 1);
    arrive(FIRST);
    arrive(FIRST + 2);

    network.runFor(5 * SECOND);

    assertThat(acknowledged).containsExactly(FIRST + 1, FIRST + 2);
  }

  @Test
  void aKeepaliveProbeIsAnsweredOnce() {
    arrive(FIRST - 1);

    network.runFor(5 * SECOND);

    assertThat(acknowledged).containsExactly(FIRST - 1);
  }

  private void arrive(int sequence) {
    arrive(sequence, true);
  }

  private void arrive(int sequence, boolean wantsAck) {
    Packet write = new Packet();
    write.start(Operation.WRITE_ONLY, pair.number(), sequence);
    write.envelope().setSource(PEER, Datagram.PORT);
    write.wantsAck = wantsAck;
    // A keepalive probe is an empty write from before the first packet.
    write.length = sequence < FIRST ? 0 : Long.BYTES;
    write.payloadLength = write.length;
    write.payload = region.segment();
    write.key = region.remoteKey();
    write.address = region.address();
    node.inject(write);
    network.runFor(500 * MICROSECOND);
  }
}
