package io.verbs4j.ibverbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.verbs4j.Access;
import io.verbs4j.AddressHandle;
import io.verbs4j.AddressPath;
import io.verbs4j.Allocation;
import io.verbs4j.AllocationOptions;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.CompletionQueue;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.SendBatch;
import io.verbs4j.linux.Errno;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the drivers of NICs do, and rxe and siw do not. */
class DriverHabitsTest extends MockNic {
  @Test
  @Tag("F-16")
  void unsignalledSendsKeepMovingThoughOnlyAPolledCompletionFreesSlots() throws Exception {
    QueuePair queuePair = connected(builder().depth(4));

    for (int id = 0; id < 10_000; id++) {
      queuePair.postSend(id, region, 0, 8, PostFlags.UNSIGNALLED);
    }

    assertThat(poll(queuePair.sendCompletions())).isEmpty();
    assertThat(queuePair.failure()).isNull();
  }

  @Test
  void oneCallPostsABatchAndOneCallPollsIt() throws Exception {
    CompletionQueue queue = nic.completionQueue(64).channel(nic.newCompletionChannel()).build();
    SendBatch batch = connected(builder().completions(queue)).newSendBatch(16);
    for (int id = 0; id < 16; id++) {
      batch.send(id).buffer(region, 0, 8);
    }
    set("posts", 0);
    set("polls", 0);

    batch.post();

    assertThat(poll(queue)).hasSize(16);
    assertThat(get("posts")).isOne();
    assertThat(get("polls")).isOne();
  }

  @Test
  @Tag("F-17")
  void aListThatIsTakenInPartFailsTheQueuePairAndEachRequestEndsOnce() throws Exception {
    QueuePair queuePair = connected(builder());
    SendBatch batch = queuePair.newSendBatch(4);
    for (int id = 1; id <= 4; id++) {
      batch.send(id).buffer(region, 0, 8);
    }
    set("accepted", 2);

    batch.post();

    assertThat(poll(queuePair.sendCompletions()))
        .containsExactly(
            "SEND 1 SUCCESS", "SEND 2 SUCCESS", "SEND 3 LOCAL_OPERATION_ERROR", "SEND 4 FLUSHED");
    assertThat(queuePair.state()).isEqualTo(QueuePairState.ERROR);
    assertThat(queuePair.failure()).hasMessageContaining("post send 3");
  }

  @Test
  @Tag("F-17")
  void aSendThatIsRefusedFailsTheQueuePairAndEndsOnce() throws Exception {
    QueuePair queuePair = connected(builder());
    set("accepted", 1);

    queuePair.postSend(1, region, 0, 8);
    queuePair.postSend(2, region, 0, 8);

    assertThat(poll(queuePair.sendCompletions()))
        .containsExactly("SEND 1 SUCCESS", "SEND 2 LOCAL_OPERATION_ERROR");
    assertThat(queuePair.failure()).hasMessageContaining("post send 2");
  }

  @Test
  void listsOfChangingLengthsPostEachRequestOnce() throws Exception {
    QueuePair queuePair = connected(builder());
    SendBatch batch = queuePair.newSendBatch(8);

    for (int length : new int[] {3, 1, 8, 2, 2, 7, 8}) {
      set("requests", 0);
      for (int id = 0; id < length; id++) {
        batch.send(id).buffer(region, 0, 8);
      }
      batch.post();
      queuePair.postSend(length, region, 0, 8);

      assertThat(get("requests")).isEqualTo(length + 1);
      assertThat(poll(queuePair.sendCompletions())).hasSize(length + 1);
    }
  }

  @Test
  void sendsOfTwoQueuePairsWhoseNumbersRunOnAreToldApart() throws Exception {
    CompletionQueue queue = nic.newCompletionQueue(16);
    QueuePair first = connected(builder().completions(queue));
    QueuePair second = connected(builder().completions(queue));
    second.postSend(1, region, 0, 8);
    assertThat(poll(queue)).hasSize(1);

    first.postSend(2, region, 0, 8);
    second.postSend(3, region, 0, 8);

    assertThat(poll(queue)).containsExactly("SEND 2 SUCCESS", "SEND 3 SUCCESS");
  }

  @ParameterizedTest
  @CsvSource({"REMOTE_READ, true", "LOCAL_WRITE, false"})
  void orderingIsRelaxedOnlyWhereTheDeviceNeverWrites(Access right, boolean relaxed)
      throws Exception {
    int bit = Access.RELAXED_ORDERING.code();

    nic.defaultDomain().allocate(64, right);
    assertThat(get("access")).isEqualTo(right.code() | (relaxed ? bit : 0));

    nic.defaultDomain().allocate(64, right, Access.RELAXED_ORDERING);
    assertThat(get("access")).isEqualTo(right.code() | bit);
  }

  @Test
  @Tag("OBJ-6")
  void completionsOutliveADestroyThatErasesThem() throws Exception {
    CompletionQueue queue = nic.newCompletionQueue(16);
    QueuePair queuePair = connected(builder().completions(queue));
    queuePair.postSend(1, region, 0, 8);
    set("stalled", 1);
    queuePair.postWrite(2, region, 0, 8, 0, 0);
    queuePair.postReceive(3, region, 0, 8);

    queuePair.close();

    assertThat(poll(queue))
        .containsExactlyInAnyOrder("SEND 1 SUCCESS", "RDMA_WRITE 2 FLUSHED", "RECEIVE 3 FLUSHED");
  }

  @Test
  @Tag("OBJ-6")
  void completionsOutliveAResetThatErasesThem() throws Exception {
    QueuePair queuePair = connected(builder());
    queuePair.postSend(1, region, 0, 8);

    queuePair.reset();
    queuePair.connect(queuePair.address());
    queuePair.postSend(2, region, 0, 8);

    assertThat(poll(queuePair.sendCompletions()))
        .containsExactly("SEND 1 SUCCESS", "SEND 2 SUCCESS");
  }

  @Test
  void aCallThatASignalInterruptsIsMadeAgain() throws Exception {
    QueuePair queuePair = builder().build();

    set("interrupts", 3);
    nic.newProtectionDomain();
    assertThat(get("interrupts")).isZero();
    set("interrupts", 3);
    queuePair.connect(queuePair.address());
    assertThat(get("interrupts")).isZero();

    assertThat(queuePair.state()).isEqualTo(QueuePairState.READY_TO_SEND);
  }

  @Test
  void anInterruptionOfAnEarlierCallIsNotTakenForTheCause() throws Exception {
    // The mock leaves EINTR behind even when it succeeds.
    nic.newProtectionDomain();
    set("silent_failures", 2);

    assertThatExceptionOfType(RdmaException.class)
        .isThrownBy(nic::newProtectionDomain)
        .satisfies(e -> assertThat(e.errno()).isEqualTo(Errno.EIO));
    assertThat(get("silent_failures")).isOne();
  }

  @Test
  void aCallThatIsAlwaysInterruptedEnds() {
    set("interrupts", 1_000_000);

    assertThatExceptionOfType(RdmaException.class)
        .isThrownBy(nic::newProtectionDomain)
        .satisfies(e -> assertThat(e.errno()).isEqualTo(Errno.EINTR));
  }

  @Test
  void ourMemoryCanBeZeroBasedWithPagesOf64KiB() throws Exception {
    IbverbsProvider.pretendedPageSize = 64 << 10;
    try {
      // One in 16 would be aligned by chance.
      for (int i = 0; i < 8; i++) {
        assertThat(nic.defaultDomain().allocate(100, Access.ZERO_BASED).address()).isZero();
        try (Allocation memory = Rdma.allocate(100, AllocationOptions.DEFAULT, IBVERBS)) {
          nic.defaultDomain().register(memory, Access.ZERO_BASED).close();
        }
      }
    } finally {
      IbverbsProvider.pretendedPageSize = 0;
    }
  }

  @Test
  void pagesThatTheKernelCannotPinAreNamedWithTheRemedy() throws Exception {
    set("unpinnable", Errno.EFAULT);

    assertThatExceptionOfType(RdmaException.class)
        .isThrownBy(() -> nic.defaultDomain().registerBorrowed(ByteBuffer.allocateDirect(8)))
        .withMessageContainingAll("read-only mapping", "allocated region")
        .satisfies(e -> assertThat(e.reason()).isEqualTo(RdmaException.Reason.UNSUPPORTED));
  }

  @Test
  void connectingByHandKeepsToTheReadsThatThePeerServes() throws Exception {
    QueuePair queuePair = builder().build();
    QueuePairAddress own = QueuePairAddress.decode(queuePair.address().encode());
    assertThat(own.responderResources()).isEqualTo(16);

    queuePair.connect(own.withResponderResources(4));

    assertThat(queuePair.query().get(Attribute.INITIATOR_DEPTH)).isEqualTo(4);
  }

  @ParameterizedTest
  @ValueSource(ints = {Errno.ENOSPC, -Errno.ENOSPC, -1})
  void everyWayOfReturningAnErrorGivesItsNumber(int result) throws Exception {
    QueuePair queuePair = builder().build();
    set("modify_result", result);

    assertThatExceptionOfType(RdmaException.class)
        .isThrownBy(() -> queuePair.connect(queuePair.address()))
        .satisfies(e -> assertThat(e.errno()).isEqualTo(Errno.ENOSPC));

    assertThat(queuePair.state()).isEqualTo(QueuePairState.INIT);
  }

  @Test
  @Tag("F-22")
  void theInlineLimitIsWhatTheDriverGrants() throws Exception {
    assertThat(nic.info().limit(Limit.INLINE_BYTES)).isEqualTo(828);
    assertThat(builder().maxInline().build().inlineBytes()).isEqualTo(828);
  }

  @Test
  void aQueryGivesTheDepthThatTheDriverRoundedUpTo() throws Exception {
    QueuePair queuePair = builder().build();
    queuePair.modify(
        QueuePairState.READY_TO_RECEIVE,
        Attributes.of(Attribute.PATH, AddressPath.to(queuePair.address().gid()))
            .with(Attribute.PATH_MTU, 1024)
            .with(Attribute.PEER_NUMBER, queuePair.number())
            .with(Attribute.RECEIVE_SEQUENCE, 0)
            .with(Attribute.RNR_TIMER, ConnectionOptions.DEFAULT.rnrTimer())
            .with(Attribute.RESPONDER_RESOURCES, 3));

    assertThat(queuePair.query().get(Attribute.RESPONDER_RESOURCES)).isEqualTo(4);
  }

  @Test
  @Tag("F-25")
  void theRoutableVersion2GidIsChosen() throws Exception {
    QueuePair queuePair = connected(builder());

    assertThat(queuePair.address().gid().toAddress().getHostAddress()).isEqualTo("192.0.2.1");
    assertThat(get("gid_index")).isEqualTo(3);
    assertThat(nic.port(1).gids().getFirst().roceVersion()).isEqualTo(2);
  }

  @Test
  void theGidOfAChosenSourceComesFirst() throws Exception {
    InetAddress source = InetAddress.ofLiteral("fe80::1");
    try (Device bound = Rdma.open(IBVERBS.withDevice("nic0").withSource(source))) {
      QueuePair queuePair = connected(bound.defaultDomain().queuePair());

      assertThat(queuePair.address().gid().toAddress()).isEqualTo(source);
      assertThat(get("gid_index")).isOne();
    }
  }

  @Test
  void eachPortHasItsOwnGids() throws Exception {
    QueuePair queuePair = builder().port(2).build();

    assertThat(get("port")).isEqualTo(2);
    assertThat(queuePair.address().gid().toAddress().getHostAddress()).isEqualTo("198.51.100.1");
    assertThat(nic.port(2).gids()).hasSize(4);
    assertThat(nic.port(2).partitionKeys()).containsExactly(0x8001);
  }

  @Test
  void mlx5IsKeptFromCopyingAShortMessageToARegionThatHasClosed() throws Exception {
    QueuePair queuePair = connected(builder());
    queuePair.postReceive(1, region, 0, 8);
    queuePair.postSend(2, region, 8, 8);

    region.close();

    assertThat(poll(queuePair.receiveCompletions())).contains("RECEIVE 1 SUCCESS");
    assertThat(get("misuses")).isZero();
    assertThat(nic.info().features()).doesNotContain(Feature.SEND_QUEUE_DRAIN);
  }

  @Test
  void theSignalsThatEfaInsistsOnDoNotOverrunItsQueue() throws Exception {
    try (Device efa = Rdma.open(IBVERBS.withDevice("efa0"))) {
      CompletionQueue queue = efa.completionQueue(16).channel(efa.newCompletionChannel()).build();
      QueuePair queuePair =
          efa.defaultDomain()
              .queuePair()
              .type(QueuePairType.UNRELIABLE_DATAGRAM)
              .completions(queue)
              .depth(1024, 1)
              .build();
      queuePair.activate();
      AddressHandle self =
          efa.defaultDomain().newAddressHandle(AddressPath.to(queuePair.address().gid()));
      SendBatch batch = queuePair.newSendBatch(64);

      for (int id = 1; id <= 4096; id++) {
        batch.send(id).to(self, queuePair.number(), 0).unsignalled();
        if (batch.size() == 64) {
          batch.post();
        }
      }

      assertThat(poll(queue)).isEmpty();
      assertThat(get("misuses")).isZero();
    }
  }

  @Test
  void efaSendsDatagramsWhateverTheirFlags() throws Exception {
    try (Device efa = Rdma.open(IBVERBS.withDevice("efa0"))) {
      assertThat(efa.info().features())
          .containsExactlyInAnyOrder(Feature.UNRELIABLE_DATAGRAM, Feature.SEND_WITH_IMMEDIATE);
      QueuePair queuePair =
          efa.defaultDomain().queuePair().type(QueuePairType.UNRELIABLE_DATAGRAM).build();
      queuePair.activate();
      AddressHandle self =
          efa.defaultDomain().newAddressHandle(AddressPath.to(queuePair.address().gid()));
      SendBatch batch = queuePair.newSendBatch(2);

      batch.send(1).to(self, queuePair.number(), 0).unsignalled();
      batch.send(2).to(self, queuePair.number(), 0).solicited();
      batch.post();

      assertThat(poll(queuePair.sendCompletions())).containsExactly("SEND 2 SUCCESS");
    }
  }
}
