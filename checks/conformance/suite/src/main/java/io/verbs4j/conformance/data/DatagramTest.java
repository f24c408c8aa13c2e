package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.AddressHandle.HEADER_BYTES;
import static io.verbs4j.Attribute.CURRENT_STATE;
import static io.verbs4j.Attribute.QUEUE_KEY;
import static io.verbs4j.CompletionStatus.FLUSHED;
import static io.verbs4j.CompletionStatus.LOCAL_LENGTH_ERROR;
import static io.verbs4j.CompletionStatus.LOCAL_OPERATION_ERROR;
import static io.verbs4j.CompletionStatus.LOCAL_PROTECTION_ERROR;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.QueuePairBuilder.DEFAULT_QUEUE_KEY;
import static io.verbs4j.QueuePairState.READY_TO_SEND;
import static io.verbs4j.QueuePairState.SEND_QUEUE_ERROR;
import static io.verbs4j.QueuePairType.UNRELIABLE_DATAGRAM;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.assertZero;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Bytes.pattern;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.AddressHandle;
import io.verbs4j.AddressPath;
import io.verbs4j.Attributes;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionOpcode;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.RdmaException;
import io.verbs4j.ReceiveBatch;
import io.verbs4j.SendBatch;
import io.verbs4j.conformance.harness.Bytes;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Step;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Unreliable datagrams, and the address handles that they travel by. */
@Needs(Feature.UNRELIABLE_DATAGRAM)
class DatagramTest extends DataPath {
  private static final int ROOM = HEADER_BYTES + 64;

  private QueuePairAddress ofA;
  private QueuePairAddress ofB;

  @BeforeEach
  void aimAAtB() throws Exception {
    ofA = datagrams(a, MAIN, (side, builder) -> builder.gatherEntries(2));
    ofB = datagrams(b, MAIN, (side, builder) -> builder.gatherEntries(2));
    QueuePairAddress peer = ofB;
    a.run(side -> aim(side, peer));
  }

  private static void aim(Side side, QueuePairAddress peer) throws RdmaException {
    side.put(peer);
    side.put(side.domain().newAddressHandle(ByHand.path(peer)));
  }

  /** Sends bytes whose seed is their length. */
  private static void sendTo(Side side, int size, int queuePair, int queueKey) throws Exception {
    fill(side.region(), 0, size, size);
    side.queuePair()
        .postSendTo(
            size, side.region(), 0, size, side.get(AddressHandle.class), queuePair, queueKey);
    assertThat(side.sent(size).opcode()).isEqualTo(CompletionOpcode.SEND);
  }

  private static void sendToPeer(Side side, int size) throws Exception {
    sendTo(side, size, side.get(QueuePairAddress.class).number(), DEFAULT_QUEUE_KEY);
  }

  private static SendBatch addressed(Side side, long id) {
    int peer = side.get(QueuePairAddress.class).number();
    return batch(side).send(id).to(side.get(AddressHandle.class), peer, DEFAULT_QUEUE_KEY);
  }

  /** Receive 1, at offset 0, gets what {@link #sendTo} sent with this size. */
  private static Completed assertArrives(Side side, int size) throws Exception {
    Completed received = side.received(1);
    assertThat(received.length()).isEqualTo(HEADER_BYTES + size);
    assertFilled(side.region(), HEADER_BYTES, size, size);
    assertThat(side.queuePair().state()).isEqualTo(READY_TO_SEND);
    return received;
  }

  @Test
  @Tag("UD-1")
  @Tag("UD-3")
  @Tag("WC-5")
  @Tag("ZL-1")
  @Tag(SELFTEST)
  void thePayloadFollowsFortyBytesAndMayBeAsLongAsTheMtu() throws Exception {
    for (int size : List.of(0, 1, 100, Math.min(ofA.mtu(), ofB.mtu()))) {
      b.run(side -> receive(side, 1, 0, HEADER_BYTES + size));
      a.run(side -> sendToPeer(side, size));

      Completed received = b.call(side -> assertArrives(side, size));
      assertThat(received.sourceQueuePairNumber()).isEqualTo(ofA.number());
      assertThat(received.globalHeader()).isTrue();
      b.run(side -> assertZero(side.region(), HEADER_BYTES + size, 64));
    }
  }

  @Test
  @Tag("UD-2")
  @Tag("F-27")
  void theFortyBytesHoldTheSendersAddressWhereItsIpVersionPutsIt() throws Exception {
    b.run(side -> receive(side, 1, 0, ROOM));
    a.run(side -> sendToPeer(side, 8));
    b.run(side -> assertArrives(side, 8));

    byte[] header = b.call(side -> Bytes.read(side.region(), 0, HEADER_BYTES));
    byte[] source = ofA.gid().toAddress().getAddress();
    byte[] destination = ofB.gid().toAddress().getAddress();
    boolean ipv4 = source.length == 4;
    assertThat((header[ipv4 ? 20 : 0] >> 4) & 0xF).isEqualTo(ipv4 ? 4 : 6);
    int sourceAt = ipv4 ? 32 : 8;
    assertThat(Arrays.copyOfRange(header, sourceAt, sourceAt + source.length)).isEqualTo(source);
    assertThat(header).endsWith(destination);
  }

  @Test
  @Needs(Feature.SEND_WITH_IMMEDIATE)
  @Tag("WR-1")
  @Tag("WR-7")
  @Tag("WR-9")
  @Tag(SELFTEST)
  void aDatagramMayBeGatheredOrInlineAndCarryAnImmediate() throws Exception {
    for (boolean inline : List.of(false, true)) {
      b.run(side -> {
        ReceiveBatch batch = side.queuePair().newReceiveBatch(1).receive(1);
        batch.buffer(side.region(), 1000, 30).buffer(side.region(), 30, 100).post();
      });
      int size = inline ? 50 : 60;
      a.run(side -> {
        fill(side.region(), 0, size, size);
        SendBatch batch = addressed(side, 2).immediate(-size);
        if (inline) {
          batch.inline(pattern(size, size), 0, size);
        } else {
          batch.buffer(side.region(), 0, 7).buffer(side.region(), 7, size - 7);
        }
        batch.post();
        side.sent(2);
      });

      assertThat(b.call(side -> assertArrives(side, size)).immediate()).isEqualTo(-size);
    }
  }

  @Test
  @Tag("UD-3")
  @Tag("UD-7")
  @Tag("WR-1")
  @Tag("ORD-4")
  void whatADatagramCannotBeIsRefusedAtTheCall() throws Exception {
    int mtu = ofA.mtu();
    a.run(side -> {
      QueuePair queuePair = side.queuePair();
      MemoryRegion region = side.region();
      AddressPath path = side.get(AddressHandle.class).path();
      AddressHandle foreign = side.device().newProtectionDomain().newAddressHandle(path);
      AddressHandle closed = side.domain().newAddressHandle(path);
      closed.close();
      assertThatIllegalArgumentException()
          .isThrownBy(() -> sendToPeer(side, mtu + 1))
          .withMessageContaining("MTU");
      assertThatIllegalArgumentException().isThrownBy(() -> send(side, 1, 0, 8));
      assertThatIllegalArgumentException().isThrownBy(() -> batch(side).send(1).post());
      assertThatIllegalArgumentException().isThrownBy(() -> addressed(side, 1).fence());
      assertThatIllegalArgumentException()
          .isThrownBy(() -> queuePair.postSendTo(1, region, 0, 8, foreign, 2, 0));
      assertThatIllegalStateException()
          .isThrownBy(() -> queuePair.postSendTo(1, region, 0, 8, closed, 2, 0));
      for (OneSided operation : OneSided.values()) {
        assertThatExceptionOfType(UnsupportedOperationException.class)
            .isThrownBy(() -> operation.stage(batch(side), 1, 0, 0));
      }
    });

    b.run(side -> receive(side, 1, 0, ROOM));
    a.run(side -> sendToPeer(side, 8));
    b.run(side -> assertArrives(side, 8));
  }

  @Test
  @Tag("UD-4")
  @Tag("ST-3")
  void aDatagramThatNobodyMayTakeIsDroppedSilently() throws Exception {
    List<Integer> wrongNumbers =
        b.call(side -> {
          QueuePair reliable = side.builder().completions(receives(side)).build();
          QueuePair idle =
              side.builder().type(UNRELIABLE_DATAGRAM).completions(receives(side)).build();
          QueuePair closed = side.builder().type(UNRELIABLE_DATAGRAM).build();
          closed.close();
          reliable.postReceive(8, side.region(), 1000, ROOM);
          idle.postReceive(9, side.region(), 1000, ROOM);
          receive(side, 1, 0, ROOM);
          return List.of(reliable.number(), idle.number(), closed.number());
        });
    int right = ofB.number();
    a.run(side -> {
      sendTo(side, 1, right, DEFAULT_QUEUE_KEY + 1);
      for (int wrong : wrongNumbers) {
        sendTo(side, 2, wrong, DEFAULT_QUEUE_KEY);
      }
      sendToPeer(side, 8);
    });

    b.run(side -> {
      assertArrives(side, 8);
      side.expectNothing(receives(side));
    });
  }

  @Test
  @Tag("UD-4")
  void aDatagramThatFindsNoReceiveIsNotKept() throws Exception {
    a.run(side -> sendToPeer(side, 1));
    b.run(side -> {
      side.expectNothing(receives(side));
      receive(side, 1, 0, ROOM);
    });
    a.run(side -> sendToPeer(side, 8));

    b.run(side -> assertArrives(side, 8));
  }

  @Test
  @Tag("UD-4")
  void aFloodThatNobodyReceivesNeverBlocksItsSender() throws Exception {
    int size = Math.min(ofA.mtu(), ofB.mtu());
    a.run(side -> {
      for (int i = 0; i < 500; i++) {
        sendToPeer(side, size);
      }
    });
    b.run(side -> side.device().close());

    a.run(side -> {
      for (int i = 0; i < 500; i++) {
        sendToPeer(side, size);
      }
    });
  }

  @Test
  @Tag("UD-5")
  @Tag("QP-7")
  void aQueueKeyWithItsTopBitSetStandsForTheSendersOwn() throws Exception {
    int peer = ofB.number();
    Step rekey = side -> side.queuePair().modify(READY_TO_SEND, Attributes.of(QUEUE_KEY, 77));
    b.run(rekey);
    b.run(side -> receive(side, 1, 0, ROOM));
    a.run(side -> {
      sendTo(side, 1, peer, 0x8000_0000 | 77);
      rekey.run(side);
      sendTo(side, 8, peer, 0x8000_0000);
    });

    b.run(side -> assertArrives(side, 8));
  }

  @Test
  @Tag("UD-6")
  void aDatagramThatIsTooLongLeavesTheReceiveForTheNext() throws Exception {
    b.run(side -> receive(side, 1, 0, ROOM));
    a.run(side -> {
      sendToPeer(side, 65);
      sendToPeer(side, 64);
    });

    CompletionStatus[] statuses = oneOf(b, SUCCESS, LOCAL_LENGTH_ERROR);
    b.run(side -> {
      if (side.expect(receives(side), 1, statuses).status() == SUCCESS) {
        assertFilled(side.region(), HEADER_BYTES, 64, 64);
      }
      assertZero(side.region(), ROOM, 64);
    });
  }

  @Test
  @Tag("UD-7")
  void aCompletionAndItsFortyBytesAreEnoughToAnswerEachSender() throws Exception {
    QueuePairAddress server = ofB;
    End second = ends.beside(a);
    datagrams(second, MAIN, Shape.DEFAULT);
    second.run(side -> aim(side, server));
    for (End client : List.of(a, second)) {
      b.run(side -> receive(side, 1, 0, ROOM));
      client.run(side -> {
        receive(side, 1, 0, ROOM);
        sendToPeer(side, 8);
      });
      b.run(DatagramTest::answer);

      assertThat(client.call(side -> assertArrives(side, 9)).sourceQueuePairNumber())
          .isEqualTo(server.number());
    }
  }

  private static void answer(Side side) throws Exception {
    ProtectionDomain domain = side.domain();
    MemoryRegion region = side.region();
    List<Integer> senders = new ArrayList<>();
    CompletionHandler handler =
        datagram -> {
          senders.add(datagram.sourceQueuePairNumber());
          try {
            side.put(domain.newReplyHandle(datagram, region, 0, 1));
          } catch (RdmaException e) {
            throw new AssertionError(e);
          }
        };
    assertThat(receives(side).await(handler, 1, side.patience())).isOne();
    sendTo(side, 9, senders.getFirst(), DEFAULT_QUEUE_KEY);
  }

  @Test
  @Tag("ORD-1")
  void aBurstWithinThePostedReceivesArrivesInOrder() throws Exception {
    int count = 100;
    b.run(side -> {
      for (int id = 0; id < count; id++) {
        receive(side, id, 200L * id, 200);
      }
    });
    a.run(side -> {
      for (int size = 0; size < count; size++) {
        sendToPeer(side, size);
      }
    });

    b.run(side -> {
      for (int size = 0; size < count; size++) {
        assertThat(side.received(size).length()).isEqualTo(HEADER_BYTES + size);
        assertFilled(side.region(), 200L * size + HEADER_BYTES, size, size);
      }
    });
  }

  @Test
  @Tag("ST-6")
  @Tag("QP-2")
  @Tag("QP-7")
  void aSendErrorFlushesOnlySendsUntilTheQueuePairIsMadeReadyAgain() throws Exception {
    QueuePairAddress back = ofA;
    a.run(side -> {
      receive(side, 1, 0, ROOM);
      MemoryRegion doomed = side.domain().allocate(8);
      SendBatch batch = addressed(side, 2).buffer(doomed, 0, 8);
      doomed.close();
      batch.post();
      side.expect(sends(side), 2, LOCAL_PROTECTION_ERROR);
      assertThat(side.queuePair().state()).isEqualTo(SEND_QUEUE_ERROR);
      addressed(side, 3).post();
      side.expect(sends(side), 3, FLUSHED);
    });
    b.run(side -> {
      aim(side, back);
      sendToPeer(side, 8);
      receive(side, 1, 0, ROOM);
    });

    a.run(side -> {
      side.received(1);
      side.queuePair().modify(READY_TO_SEND, Attributes.of(CURRENT_STATE, SEND_QUEUE_ERROR));
      sendToPeer(side, 9);
    });
    b.run(side -> assertArrives(side, 9));
  }

  @Test
  @Tag("WR-4")
  void aSendThatOutlivesItsAddressHandleFails() throws Exception {
    needsSoftware();
    a.run(side -> {
      SendBatch batch = addressed(side, 1);
      side.get(AddressHandle.class).close();
      batch.post();

      side.expect(sends(side), 1, LOCAL_OPERATION_ERROR);
    });
  }

  @Test
  @Tag("ERR-6")
  void aReceiveWhoseRegionWasClosedFailsTheReceiverAlone() throws Exception {
    b.run(side -> {
      try (MemoryRegion region = side.domain().allocate(ROOM, LOCAL_WRITE)) {
        side.queuePair().postReceive(1, region, 0, ROOM);
      }
    });
    a.run(side -> sendToPeer(side, 8));

    CompletionStatus[] statuses = oneOf(b, LOCAL_PROTECTION_ERROR, LOCAL_OPERATION_ERROR);
    b.run(side -> side.expect(receives(side), 1, statuses));
    a.run(side -> sendToPeer(side, 8));
  }
}
