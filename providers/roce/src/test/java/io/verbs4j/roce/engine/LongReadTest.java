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
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A peer that asks for a long read in one packet, as a NIC does and our own requester never. */
class LongReadTest {
  private static final Gid PEER = Gid.of(InetAddress.ofLiteral("192.0.2.2"));
  private static final int MTU = Terms.PLAIN.mtu();
  private static final int FIRST = Terms.PLAIN.sequence();
  private static final int PACKETS = 8 * Pacer.BURST;

  private record Response(long time, Packet packet) {}

  private final Device device = SimulatedProvider.openDevice();
  private final MemoryRegion region =
      device.defaultDomain().allocate(PACKETS * MTU, Terms.allRights());
  private final Network network = new Network(1);
  private final Node node = network.node("192.0.2.1");
  private final QueuePair pair = node.newPair(device, QueuePairType.RELIABLE_CONNECTED, 4);
  private final List<Response> responses = new ArrayList<>();

  LongReadTest() throws RdmaException {
    byte[] noise = new byte[PACKETS * MTU];
    new SplittableRandom(1).nextBytes(noise);
    region.segment().copyFrom(MemorySegment.ofArray(noise));
    Terms.PLAIN.connect(pair, PEER, 0x77);
    network.tap = (Datagram sent) -> responses.add(new Response(network.elapsed(), sent.check()));
  }

  @AfterEach
  void close() {
    network.close();
    device.close();
  }

  @Test
  void theResponsesGoInBurstsWithGapsBetween() {
    askFrom(0);

    expectResponsesFrom(0);
    assertThat(firstGap()).isBetween(90 * MICROSECOND, 110 * MICROSECOND);
    assertThat(responses.getLast().time).isGreaterThan(500 * MICROSECOND);
  }

  @Test
  void askingAgainResumesThereAtHalfThePace() {
    askFrom(0);
    responses.clear();

    askFrom(5);

    expectResponsesFrom(5);
    assertThat(responses.getLast().time - responses.getFirst().time)
        .isGreaterThan(1000 * MICROSECOND);
  }

  @Test
  void aCongestionNoticeHalvesThePace() {
    node.inject(fromPeer(Operation.CONGESTION_NOTICE, 0));
    askFrom(0);

    expectResponsesFrom(0);
    assertThat(firstGap()).isBetween(190 * MICROSECOND, 210 * MICROSECOND);
  }

  private void askFrom(int index) {
    Packet request = fromPeer(Operation.READ_REQUEST, FIRST + index);
    request.key = region.remoteKey();
    request.address = region.address() + (long) index * MTU;
    request.length = (PACKETS - index) * MTU;
    node.inject(request);
  }

  private Packet fromPeer(int opcode, int sequence) {
    Packet packet = new Packet();
    packet.start(opcode, pair.number(), sequence);
    packet.envelope().setSource(PEER, Datagram.PORT);
    return packet;
  }

  private void expectResponsesFrom(int start) {
    assertThat(network.runUntil(network::isStill, SECOND)).isTrue();
    assertThat(responses).hasSize(PACKETS - start);
    for (int index = start; index < PACKETS; index++) {
      Packet packet = responses.get(index - start).packet;
      assertThat(packet.sequence).isEqualTo(FIRST + index);
      assertThat(packet.opcode)
          .isEqualTo(Operation.readResponse(index == start, index == PACKETS - 1));
      MemorySegment payload = packet.payload.asSlice(packet.payloadOffset, packet.payloadLength);
      assertThat(payload.mismatch(region.segment().asSlice((long) index * MTU, MTU))).isEqualTo(-1);
    }
  }

  // The first burst is not paced, so the second follows it at once.
  private long firstGap() {
    return responses.get(2 * Pacer.BURST).time - responses.getFirst().time;
  }
}
