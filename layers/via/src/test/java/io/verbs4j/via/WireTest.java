package io.verbs4j.via;

import static io.verbs4j.via.Descriptor.STATUS_DESC_FLUSHED_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_PARTIAL_ERROR;
import static io.verbs4j.via.Reliability.UNRELIABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Access;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The protocol, against a peer that uses plain verbs and writes its bytes by hand. */
class WireTest extends TwoEnds {
  private static final HexFormat HEX = HexFormat.of();
  // Version 1, a client, unreliable, no rights, QoS 0, 1 MiB, port 9, from "" to "server".
  private static final String OFFER =
      "564901" + "00010000" + "00100000" + "0009" + "00" + "06736572766572";

  private QueuePair pair;
  private MemoryRegion buffer;

  private Connection dial(String offer) throws Exception {
    ProtectionDomain domain = a.nic.device().defaultDomain();
    pair = domain.queuePair().build();
    buffer = domain.allocate(4096, Access.LOCAL_WRITE);
    pair.postReceive(0, buffer, 2048, 64);
    return pair.connect(
        b.address("").socketAddress(),
        ConnectionOptions.DEFAULT.withPrivateData(HEX.parseHex(offer)),
        Duration.ofMillis(End.PATIENCE));
  }

  private void join() throws Exception {
    Future<ReturnCode> accepted = End.start(() -> Vip.connectAccept(b.awaitRequest(), b.vi));
    End.eventually(() -> {
      try {
        return dial(OFFER) != null;
      } catch (Exception notYetWaiting) {
        return false;
      }
    });
    send(1024, "0400 1f00 00000000 00000000 00000000");
    End.ok(accepted.get());
  }

  private void send(int offset, String packet) {
    byte[] bytes = HEX.parseHex(packet.replace(" ", ""));
    buffer.asByteBuffer(offset, bytes.length).put(bytes);
    pair.postSend(1, buffer, offset, bytes.length);
  }

  @Test
  @Tag("VD-8")
  void aMessageInTwoFragmentsIsJoinedAndAnAbandonedOneIsPartial() throws Exception {
    b.create(UNRELIABLE);
    join();
    End.Buffer target = b.buffer(3);
    b.receive(b.buffer(9));
    b.receive(target);

    send(0, "0101 0000 00000000 00000000 09000000 ff");
    send(64, "0103 0000 00000000 2a000000 03000000 0102");
    send(128, "0102 0000 00000000 2a000000 03000000 03");

    assertThat(End.faults(b.received())).isEqualTo(STATUS_PARTIAL_ERROR);
    assertThat(b.received().immediateData()).isEqualTo(42);
    assertThat(target.bytes()).containsExactly(1, 2, 3);
  }

  @Test
  void aPacketThatBreaksTheProtocolCostsOnlyItsConnection() throws Exception {
    End.Buffer target = b.buffer(8);
    b.create(UNRELIABLE);
    for (String packet :
        List.of(
            "0101",
            "0400 2000 00000000 00000000 00000000",
            "0400 0000 01000000 00000000 00000000",
            "0101 0000 00000000 00000000 01000000 ffff",
            "0101 0000 00000000 00000000 ffffffff ff",
            "0101 0000 00000000 00000000 01001000 ff",
            "0100 0000 00000000 00000000 01000000 ff",
            "0200 0000 00000000 00000000 ffffffff",
            "0500 0000 00000000 00000000 00000000",
            "0700 0000 00000000 00000000 00000000",
            "6300 0000 00000000 00000000 00000000")) {
      join();
      b.receive(target);

      send(0, packet);

      assertThat(b.nextError()).as(packet).isEqualTo(ErrorDescriptor.Code.RDMA_TRANSPORT);
      assertThat(b.nextError()).isEqualTo(ErrorDescriptor.Code.CONN_LOST);
      assertThat(End.faults(b.received())).isEqualTo(STATUS_DESC_FLUSHED_ERROR);
      End.ok(Vip.disconnect(b.vi));
    }
    assertThat(target.bytes()).containsOnly(0);
  }

  @Test
  void aClientRepeatsItsFirstPacketToAServerThatDoesNotAnswer() throws Exception {
    Duration patience = Duration.ofMillis(End.PATIENCE);
    Device device = b.nic.device();
    Listener listener = device.listen(new InetSocketAddress(b.nic.ip, 0));
    CompletionQueue queue = device.newCompletionQueue(32);
    pair = device.defaultDomain().queuePair().completions(queue).depth(16).build();
    buffer = device.defaultDomain().allocate(1024, Access.LOCAL_WRITE);
    for (int i = 0; i < 16; i++) {
      pair.postReceive(i, buffer, 64L * i, 64);
    }
    NetAddress server = NetAddress.of(b.nic.ip, listener.address().getPort());
    a.create(UNRELIABLE);
    Future<ReturnCode> requested = End.start(() -> a.request(server, End.PATIENCE, new Out<>()));
    listener
        .await(patience)
        .accept(pair, ConnectionOptions.DEFAULT.withPrivateData(HEX.parseHex(OFFER)), patience);
    End.ok(requested.get());

    queue.await(_ -> {}, 1, patience);
    queue.await(_ -> {}, 1, patience);

    assertThat(Packet.type(buffer.segment(), 0)).isEqualTo(Packet.UPDATE);
    assertThat(Packet.type(buffer.segment(), 64)).isEqualTo(Packet.UPDATE);
  }

  @Test
  void aDiscriminatorAboveTheLimitIsRefusedAsUnsupported() {
    String tooLong = "15" + "64".repeat(0x15);
    for (String offer :
        List.of(
            OFFER.replace("000900", "0009" + tooLong), OFFER.replace("06736572766572", tooLong))) {
      assertThatThrownBy(() -> dial(offer))
          .isInstanceOfSatisfying(
              RdmaException.class,
              refusal -> assertThat(HEX.formatHex(refusal.privateData())).startsWith("56490110"));
    }
  }

  @Test
  void anotherVersionOrProtocolIsRefusedAsUnsupported() {
    for (String offer :
        List.of(
            "",
            "0102030405",
            OFFER.replace("564901", "564902"),
            OFFER.replace("00010000", "00030000"))) {
      assertThatThrownBy(() -> dial(offer))
          .isInstanceOfSatisfying(
              RdmaException.class,
              refusal -> assertThat(HEX.formatHex(refusal.privateData())).startsWith("56490110"));
    }
  }
}
