package io.verbs4j.via;

import static io.verbs4j.via.Descriptor.CONTROL_OP_RDMAREAD;
import static io.verbs4j.via.Descriptor.CONTROL_OP_RDMAWRITE;
import static io.verbs4j.via.Descriptor.CONTROL_OP_RESERVED;
import static io.verbs4j.via.Descriptor.STATUS_DESC_FLUSHED_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_FORMAT_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_LENGTH_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_PROTECTION_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_RDMA_PROT_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_REMOTE_DESC_ERROR;
import static io.verbs4j.via.Reliability.RELIABLE_DELIVERY;
import static io.verbs4j.via.Reliability.RELIABLE_RECEPTION;
import static io.verbs4j.via.Reliability.UNRELIABLE;
import static io.verbs4j.via.ReturnCode.DESCRIPTOR_ERROR;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Feature;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Descriptors that fail, and what becomes of the connection at each level. */
class FaultTest extends TwoEnds {
  private void assertBothEndsAreBroken() throws InterruptedException {
    for (End end : List.of(a, b)) {
      assertThat(end.nextError()).isEqualTo(ErrorDescriptor.Code.CONN_LOST);
      assertThat(end.state()).isEqualTo(ViState.ERROR);
    }
  }

  @Test
  @Tag("VD-6")
  @Tag("VD-7")
  void aMalformedSendGetsItsStatusAndMovesNothing() throws Exception {
    connect(UNRELIABLE);
    End.Buffer data = a.buffer(End.MTU + 1).randomized();
    End.Buffer few = data.part(0, 8);
    End.Buffer target = b.exposed(64);
    Descriptor receive = b.receive(target);
    End.Buffer stale = a.buffer(8);
    End.ok(Vip.deregisterMem(a.nic, stale.address(), stale.handle()));
    long end = data.address() + data.size();

    assertThat(
            Stream.of(
                    a.descriptor(few).control(0x10),
                    a.descriptor(few).control(CONTROL_OP_RESERVED),
                    a.descriptor(few).reserved(1),
                    a.descriptor(few).segCount(a.limits.maxSegmentsPerDesc() + 1),
                    a.descriptor().control(CONTROL_OP_RDMAWRITE),
                    a.rdma(CONTROL_OP_RDMAWRITE, target, few)
                        .dataSegment(0, target.address(), target.handle(), 1),
                    a.rdma(CONTROL_OP_RDMAREAD, target, few))
                .map(a::run))
        .containsOnly(STATUS_FORMAT_ERROR);
    assertThat(
            Stream.of(
                    a.descriptor(few, stale),
                    a.rdma(CONTROL_OP_RDMAWRITE, target, few, stale),
                    a.descriptor(few).dataSegment(0, data.address() - 1, data.handle(), 8),
                    a.descriptor(few).dataSegment(0, end - 7, data.handle(), 8),
                    a.descriptor(few).dataSegment(0, Long.MAX_VALUE, data.handle(), 8),
                    a.descriptor(few).dataSegment(0, data.address(), data.handle(), -1),
                    Descriptor.at(a.descriptors.memory(), a.descriptors.size() - 64).segCount(3))
                .map(a::run))
        .containsOnly(STATUS_PROTECTION_ERROR);
    assertThat(
            Stream.of(a.descriptor(data), a.descriptor(few).length(7), a.descriptor(few).length(9))
                .map(a::run))
        .containsOnly(STATUS_LENGTH_ERROR);

    a.send();
    assertThat(b.received()).isSameAs(receive);
    assertThat(receive.length()).isZero();
    assertThat(target.bytes()).containsOnly(0);
  }

  @Test
  @Tag("VD-6")
  @Tag("VD-8")
  void aFaultyReceiveFailsWhenAMessageComesAndIsLeftUntouched() throws Exception {
    connect(UNRELIABLE);
    End.Buffer source = a.buffer(20_000).randomized();
    End.Buffer target = b.buffer(20_000);
    End.Buffer revoked = b.buffer(20_000);
    b.postRecv(b.descriptor(target).control(CONTROL_OP_RDMAWRITE));
    b.receive(target, new End.Buffer(revoked.memory(), target.handle()));
    b.receive(revoked);
    b.receive(target.part(0, 19_999));
    End.ok(Vip.deregisterMem(b.nic, revoked.address(), revoked.handle()));

    IntStream.range(0, 4).forEach(i -> a.send(source));

    assertThat(IntStream.range(0, 4).map(i -> End.faults(b.received())))
        .containsExactly(
            STATUS_FORMAT_ERROR,
            STATUS_PROTECTION_ERROR,
            STATUS_PROTECTION_ERROR,
            STATUS_LENGTH_ERROR);
    roundTrip();
    assertThat(target.bytes()).containsOnly(0);
    assertThat(revoked.bytes()).containsOnly(0);
  }

  @Test
  @Tag("VD-6")
  void aDescriptorWhoseOwnMemoryIsGoneIsNotWritten() throws Exception {
    connect(UNRELIABLE);
    End.Buffer home = b.buffer(64);
    End.ok(Vip.postRecv(b.vi, Descriptor.at(home.memory(), 0), home.handle()));
    End.ok(Vip.deregisterMem(b.nic, home.address(), home.handle()));

    a.send();

    assertThat(b.nextError()).isEqualTo(ErrorDescriptor.Code.COMP_PROT);
    assertThat(Vip.recvDone(b.vi, new Out<>())).isEqualTo(DESCRIPTOR_ERROR);
    assertThat(home.bytes()).containsOnly(0);
  }

  @Test
  @Tag("VD-6")
  @Tag("VN-8")
  void aWriteNeedsTheHandleTheRangeTheTagAndTheRight() throws Exception {
    connect(UNRELIABLE);
    End.Buffer source = a.buffer(64).randomized();
    End.Buffer open = b.exposed(64);
    assertThat(a.run(a.rdma(CONTROL_OP_RDMAWRITE, open, a.buffer(64)))).isZero();

    for (End.Buffer target :
        List.of(
            new End.Buffer(open.memory(), ~open.handle()),
            open.part(1, 63),
            b.buffer(64, new MemAttributes(b.newTag(), true, true)),
            b.buffer(64, new MemAttributes(b.tag, false, true)))) {
      assertThat(a.run(a.rdma(CONTROL_OP_RDMAWRITE, target, source)))
          .isEqualTo(STATUS_RDMA_PROT_ERROR);
      assertThat(b.nextError()).isEqualTo(ErrorDescriptor.Code.RDMAW_PROT);
      assertThat(target.bytes()).containsOnly(0);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  @Tag("VD-6")
  @Tag("VN-8")
  void aReadMustBeEnabledOnBothTheViAndTheRegion(boolean onVi) throws Exception {
    a.create(RELIABLE_DELIVERY);
    b.create(new ViAttributes(RELIABLE_DELIVERY, End.MTU, 0, b.tag, true, onVi), null, null);
    connect();
    End.Buffer secret = b.buffer(64, new MemAttributes(b.tag, true, !onVi)).randomized();
    End.Buffer copy = a.buffer(64);

    assertThat(a.run(a.rdma(CONTROL_OP_RDMAREAD, secret, copy))).isEqualTo(STATUS_RDMA_PROT_ERROR);

    assertThat(copy.bytes()).containsOnly(0);
    assertThat(b.nextError()).isEqualTo(ErrorDescriptor.Code.RDMAR_PROT);
    assertBothEndsAreBroken();
  }

  @Test
  @Tag("VN-8")
  @Tag("VT-3")
  void oneHandleServesThroughChangesOfItsRights() throws Exception {
    connect(UNRELIABLE);
    End.Buffer target = b.exposed(8);
    End.Buffer source = a.buffer(8).randomized();
    for (boolean enabled : new boolean[] {true, false, true}) {
      target.memory().fill((byte) 0);
      End.ok(
          Vip.setMemAttributes(
              b.nic, target.address(), target.handle(), new MemAttributes(b.tag, enabled, false)));
      roundTrip();

      assertThat(a.run(a.rdma(CONTROL_OP_RDMAWRITE, target, source)))
          .isEqualTo(enabled ? 0 : STATUS_RDMA_PROT_ERROR);

      b.receive(target.part(0, 0));
      assertThat(a.run(a.descriptor())).isZero();
      b.received();
      assertThat(target.bytes()).isEqualTo(enabled ? source.bytes() : new byte[8]);
    }
  }

  @Test
  @Tag("VN-8")
  void aKeyIsDeadBeforeThePeerHearsOfIt() throws Exception {
    connect(RELIABLE_RECEPTION);
    End.Buffer target = b.exposed(8);
    assertThat(a.run(a.rdma(CONTROL_OP_RDMAWRITE, target, a.buffer(8)))).isZero();
    Descriptor late = a.rdma(CONTROL_OP_RDMAWRITE, target, a.buffer(8).randomized());

    try (var _ = a.nic.hold()) {
      End.ok(Vip.deregisterMem(b.nic, target.address(), target.handle()));
      a.postSend(late);
    }

    // iWARP cannot say which write it refused.
    assertThat(End.faults(a.sent()))
        .isIn(
            STATUS_RDMA_PROT_ERROR,
            a.nic.device().info().has(Feature.COMPLETED_MEANS_PLACED)
                ? -1
                : STATUS_DESC_FLUSHED_ERROR);
    assertBothEndsAreBroken();
    assertThat(target.bytes()).containsOnly(0);
  }

  @Test
  @Tag("VD-8")
  void anUnreliableMessageWithNoReceiveIsDropped() throws Exception {
    connect(UNRELIABLE);
    assertThat(a.run(a.descriptor(a.buffer(50_000)))).isZero();
    // B answers a request for a key only after it has dealt with the message.
    assertThat(a.run(a.rdma(CONTROL_OP_RDMAWRITE, b.exposed(1), a.buffer(1)))).isZero();

    b.receive(b.buffer(50_000));
    a.send(a.buffer(3));

    assertThat(b.received().length()).isEqualTo(3);
    assertThat(List.of(a.state(), b.state())).containsOnly(ViState.CONNECTED);
    assertThat(b.errors).isEmpty();
  }

  @Test
  @Tag("VD-9")
  void aMissingReceiveBreaksAReliableConnection() throws Exception {
    connect(RELIABLE_DELIVERY);
    a.receive();

    a.send();

    assertThat(b.nextError()).isEqualTo(ErrorDescriptor.Code.RECVQ_EMPTY);
    assertBothEndsAreBroken();
    assertThat(End.faults(a.received())).isEqualTo(STATUS_DESC_FLUSHED_ERROR);
  }

  @Test
  @Tag("VD-6")
  @Tag("VD-9")
  void aMalformedSendBreaksAReliableConnectionInItsTurn() throws Exception {
    connect(RELIABLE_DELIVERY);
    b.receive();
    b.receive();

    a.send();
    a.postSend(a.descriptor().control(CONTROL_OP_RESERVED));
    a.send();

    assertThat(IntStream.range(0, 3).map(i -> End.faults(a.sent())))
        .containsExactly(0, STATUS_FORMAT_ERROR, STATUS_DESC_FLUSHED_ERROR);
    assertThat(IntStream.range(0, 2).map(i -> End.faults(b.received())))
        .containsExactly(0, STATUS_DESC_FLUSHED_ERROR);
    assertBothEndsAreBroken();
  }

  @ParameterizedTest
  @ValueSource(ints = {8, End.MTU})
  @Tag("VD-6")
  @Tag("VD-10")
  void aRemoteFaultIsInTheStatusAndNothingRunsAfterIt(int size) throws Exception {
    connect(RELIABLE_RECEPTION);
    End.Buffer target = b.exposed(8);
    End.Buffer source = a.buffer(size).randomized();
    assertThat(a.run(a.rdma(CONTROL_OP_RDMAWRITE, target, a.buffer(8)))).isZero();
    b.receive();
    b.receive(b.buffer(size - 1));
    b.receive(target);

    a.send();
    a.send(source);
    a.send(source.part(0, 8));
    a.postSend(a.rdma(CONTROL_OP_RDMAWRITE, target, source.part(0, 8)));

    assertThat(IntStream.range(0, 4).map(i -> End.faults(a.sent())))
        .containsExactly(
            0, STATUS_REMOTE_DESC_ERROR, STATUS_DESC_FLUSHED_ERROR, STATUS_DESC_FLUSHED_ERROR);
    assertThat(IntStream.range(0, 3).map(i -> End.faults(b.received())))
        .containsExactly(0, STATUS_LENGTH_ERROR, STATUS_DESC_FLUSHED_ERROR);
    assertBothEndsAreBroken();
    assertThat(target.bytes()).containsOnly(0);
  }
}
