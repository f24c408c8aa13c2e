package io.verbs4j.roce.engine;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import io.verbs4j.Allocation;
import io.verbs4j.Attribute;
import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.roce.sim.Datagram;
import io.verbs4j.roce.sim.Network;
import io.verbs4j.roce.sim.Node;
import io.verbs4j.roce.sim.Office;
import io.verbs4j.roce.sim.Reports;
import io.verbs4j.roce.sim.Samples;
import io.verbs4j.roce.sim.SimulatedProvider;
import io.verbs4j.roce.sim.Terms;
import io.verbs4j.roce.wire.ManagerMessage;
import io.verbs4j.roce.wire.Operation;
import io.verbs4j.roce.wire.Packet;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Fuzzes all that a peer sends: datagrams, each after two bytes of length. The seeds are what our
 * own engines send. The CRC is not checked, since it would hide the rest from every mutation.
 */
@SuppressWarnings("EnumOrdinal") // The index never leaves one input.
class PeerFuzzTest {
  private static final String PEER = "192.0.2.1";
  private static final String OWN = "192.0.2.2";
  private static final int PAGE = 4096;
  private static final int RECEIVES = 8;
  private static final int MOST_DATAGRAMS = 200;
  // These stand for numbers that differ from run to run.
  private static final int KEY = 0x4B45_5921;
  private static final int QUEUE_PAIR = 2;

  private static Device device;
  private static Allocation pages;
  private static MemoryRegion granted;

  @BeforeAll
  static void open() throws RdmaException {
    device = SimulatedProvider.openDevice();
    pages = Rdma.allocate(3 * PAGE);
    granted = device.defaultDomain().registerAt(PAGE, pages, PAGE, PAGE, Terms.allRights());
  }

  @AfterAll
  static void close() {
    device.close();
    pages.close();
  }

  static List<byte[]> seeds() throws Exception {
    List<byte[]> seeds = new ArrayList<>();
    for (QueuePairType type : QueuePairType.values()) {
      seeds.add(record(Samples.ofTransport(granted, device, type, PEER, OWN)));
      seeds.add(record(Samples.ofTransport(granted, device, type, OWN, PEER)));
    }
    seeds.add(record(Samples.ofManager(PEER, OWN)));
    seeds.add(record(Samples.ofManager(OWN, PEER)));
    return seeds;
  }

  @MethodSource("seeds")
  @FuzzTest(maxDuration = "15s")
  void noByteOutsideTheRegionChangesAndEveryRequestCompletesOnce(byte[] bytes) throws Exception {
    List<AutoCloseable> made = new ArrayList<>();
    try (Network network = new Network(1)) {
      Node own = network.node(OWN);
      Node peer = network.node(PEER);
      startManager(network, own, peer);
      Map<QueuePairType, QueuePair> pairs = new EnumMap<>(QueuePairType.class);
      int posted = 0;
      for (QueuePairType type : QueuePairType.values()) {
        QueuePair pair = own.newPair(device, type, 32);
        pairs.put(type, pair);
        posted += start(pair, peer, made);
      }
      network.runFor(5 * Network.MICROSECOND);

      ByteBuffer input = ByteBuffer.wrap(bytes == null ? new byte[0] : bytes);
      for (int i = 0; i < MOST_DATAGRAMS && input.remaining() >= Character.BYTES; i++) {
        byte[] datagram = new byte[Math.min(input.getChar(), input.remaining())];
        input.get(datagram);
        Packet packet = new Datagram(peer.gid, own.gid, 0, datagram).parse();
        if (packet != null) {
          own.inject(withRealNumbers(packet, pairs));
          network.runFor(100 * Network.MICROSECOND);
        }
      }

      int completed = 0;
      for (QueuePair pair : pairs.values()) {
        pair.modify(QueuePairState.ERROR);
        completed += pair.sendCompletions().poll(_ -> {}, 100);
      }
      assertThat(completed).isEqualTo(posted);
    }
    for (AutoCloseable each : made) {
      each.close();
    }
    assertThat(pages.segment().asSlice(0, PAGE).toArray(JAVA_BYTE)).isEqualTo(new byte[PAGE]);
    assertThat(pages.segment().asSlice(2 * PAGE).toArray(JAVA_BYTE)).isEqualTo(new byte[PAGE]);
  }

  private static int start(QueuePair pair, Node peer, List<AutoCloseable> made)
      throws RdmaException {
    if (pair.type() == QueuePairType.UNRELIABLE_DATAGRAM) {
      pair.activate();
    } else {
      Samples.TERMS.connect(pair, peer.gid, QUEUE_PAIR);
    }
    for (int i = 0; i < RECEIVES; i++) {
      pair.postReceive(i, granted, PAGE - 700, 700);
    }
    return RECEIVES + Samples.postEverything(pair, granted, peer.gid, QUEUE_PAIR, made);
  }

  // Its names come from the network's seed, so those in a recording fit.
  private static void startManager(Network network, Node own, Node peer) {
    Office office = new Office(own);
    office.listener =
        answer -> {
          answer.reportTo(new Reports());
          assertThat(answer.route().source().getPort()).isEqualTo(Office.PORT);
          assertThat(answer.attributes().has(Attribute.PATH_MTU)).isTrue();
          office.accept(answer, QUEUE_PAIR, answer.offer().privateData());
        };
    Reports reports = new Reports();
    ActiveExchange call =
        office.call(peer, PortSpace.RELIABLE, Samples.CALLER, new byte[0], reports);
    reports.onResponse = () -> network.after(0, call::establish);
    office.call(peer, PortSpace.RELIABLE, Samples.CALLER, new byte[0], new Reports());
    office.call(peer, PortSpace.DATAGRAM, Samples.CALLER, new byte[0], new Reports());
  }

  private static Packet withRealNumbers(Packet packet, Map<QueuePairType, QueuePair> pairs) {
    packet.key = packet.key == KEY ? granted.remoteKey() : packet.key;
    int index = packet.destination - QUEUE_PAIR;
    if (index >= 0 && index < pairs.size()) {
      packet.destination = pairs.get(QueuePairType.values()[index]).number();
    }
    return packet;
  }

  private static byte[] record(List<Datagram> conversation) throws IOException {
    ByteArrayOutputStream seed = new ByteArrayOutputStream();
    for (Datagram datagram : conversation) {
      Packet packet = datagram.parse();
      if (datagram.to().toAddress().getHostAddress().equals(OWN)) {
        packet.key = KEY;
        if (packet.destination != ManagerMessage.QUEUE_PAIR) {
          packet.destination = QUEUE_PAIR + List.of(QueuePairType.values()).indexOf(typeOf(packet));
        }
        new DataOutputStream(seed).writeShort(packet.wireLength());
        seed.write(Datagram.bytesOf(packet));
      }
    }
    return seed.toByteArray();
  }

  private static QueuePairType typeOf(Packet packet) {
    return switch (Operation.service(packet.opcode)) {
      case Operation.UNRELIABLE -> QueuePairType.UNRELIABLE_CONNECTED;
      case Operation.DATAGRAM -> QueuePairType.UNRELIABLE_DATAGRAM;
      default -> QueuePairType.RELIABLE_CONNECTED;
    };
  }
}
