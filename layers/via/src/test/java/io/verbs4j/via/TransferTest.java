package io.verbs4j.via;

import static io.verbs4j.via.Descriptor.CONTROL_IMMEDIATE;
import static io.verbs4j.via.Descriptor.CONTROL_OP_RDMAREAD;
import static io.verbs4j.via.Descriptor.CONTROL_OP_RDMAWRITE;
import static io.verbs4j.via.Descriptor.CONTROL_QFENCE;
import static io.verbs4j.via.Descriptor.STATUS_DESC_FLUSHED_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_DONE;
import static io.verbs4j.via.Descriptor.STATUS_IMMEDIATE;
import static io.verbs4j.via.Descriptor.STATUS_OP_RDMA_READ;
import static io.verbs4j.via.Descriptor.STATUS_OP_RDMA_WRITE;
import static io.verbs4j.via.Descriptor.STATUS_OP_RECEIVE;
import static io.verbs4j.via.Descriptor.STATUS_OP_REMOTE_RDMA_WRITE;
import static io.verbs4j.via.Descriptor.STATUS_OP_SEND;
import static io.verbs4j.via.Reliability.RELIABLE_DELIVERY;
import static io.verbs4j.via.Reliability.RELIABLE_RECEPTION;
import static io.verbs4j.via.Reliability.UNRELIABLE;
import static io.verbs4j.via.ReturnCode.DESCRIPTOR_ERROR;
import static io.verbs4j.via.ReturnCode.ERROR_RESOURCE;
import static io.verbs4j.via.ReturnCode.INVALID_PARAMETER;
import static io.verbs4j.via.ReturnCode.NOT_DONE;
import static io.verbs4j.via.ReturnCode.SUCCESS;
import static io.verbs4j.via.ReturnCode.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Allocation;
import io.verbs4j.Rdma;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Sends, receives and RDMA that succeed. */
class TransferTest extends TwoEnds {
  private final Out<Descriptor> out = new Out<>();

  @Test
  @Tag("VD-1")
  void anUnconnectedViTakesReceivesButFailsSends() throws Exception {
    a.create(RELIABLE_DELIVERY);
    b.create(RELIABLE_DELIVERY);
    b.receive();
    assertThat(a.run(a.descriptor())).isEqualTo(STATUS_DESC_FLUSHED_ERROR);
    connect();
    assertThat(a.run(a.descriptor())).isZero();
    assertThat(End.faults(b.received())).isZero();

    End.ok(Vip.disconnect(a.vi));
    b.nextError();

    assertThat(b.run(b.descriptor())).isEqualTo(STATUS_DESC_FLUSHED_ERROR);
    assertThat(End.faults(b.receive())).isEqualTo(STATUS_DESC_FLUSHED_ERROR);
  }

  @Test
  @Tag("VD-1")
  void aFullQueueRefusesAPost() {
    a.create(UNRELIABLE);
    Descriptor descriptor = a.descriptor();
    IntStream.range(0, a.limits.maxDescriptorsPerQueue()).forEach(i -> a.postRecv(descriptor));

    assertThat(Vip.postRecv(a.vi, descriptor, a.descriptors.handle())).isEqualTo(ERROR_RESOURCE);
    assertThat(Vip.postSend(a.vi, descriptor, a.descriptors.handle() + 1))
        .isEqualTo(INVALID_PARAMETER);
  }

  @Test
  @Tag("VD-2")
  void doneLooksOnlyAtTheHead() throws Exception {
    connect(UNRELIABLE);
    Descriptor first = b.receive(b.buffer(8));
    Descriptor second = b.receive(b.buffer(4));
    assertThat(Vip.recvDone(b.vi, out)).isEqualTo(NOT_DONE);
    a.send(a.buffer(8));
    a.send(a.buffer(8));
    End.eventually(() -> second.status() != 0);

    End.ok(Vip.recvDone(b.vi, out));
    assertThat(out.get()).isSameAs(first);
    assertThat(Vip.recvDone(b.vi, out)).isEqualTo(DESCRIPTOR_ERROR);
    assertThat(out.get()).isSameAs(second);
    assertThat(Vip.recvDone(b.vi, out)).isEqualTo(DESCRIPTOR_ERROR);
    assertThat(out.isNull()).isTrue();
  }

  @Test
  @Tag("VD-3")
  void doneDoesNotBlockBehindAWait() throws Exception {
    connect(RELIABLE_DELIVERY);
    Descriptor posted = b.receive();
    Future<Descriptor> waiting = End.start(b::received);
    Thread.sleep(End.PAUSE);

    assertThat(Vip.recvDone(b.vi, out)).isEqualTo(NOT_DONE);
    assertThat(Vip.sendDone(b.vi, out)).isEqualTo(DESCRIPTOR_ERROR);

    a.send();
    assertThat(waiting.get()).isSameAs(posted);
    End.eventually(() -> Vip.sendDone(a.vi, out) == SUCCESS);
  }

  @Test
  @Tag("VD-4")
  void waitsTimeOutAndAreRefusedOnAQueueWithACq() {
    a.create(UNRELIABLE);
    a.receive();
    assertThat(Vip.recvWait(a.vi, 0, out)).isEqualTo(TIMEOUT);
    assertThat(Vip.recvWait(a.vi, 20, out)).isEqualTo(TIMEOUT);

    CqHandle cq = a.newCq(4);
    a.create(a.attributes(UNRELIABLE), cq, cq);
    Vip.DescriptorHandler handler = (context, nic, vi, descriptor) -> {};
    assertThat(
            List.of(
                Vip.sendWait(a.vi, 1, out),
                Vip.recvWait(a.vi, 1, out),
                Vip.sendNotify(a.vi, null, handler),
                Vip.recvNotify(a.vi, null, handler)))
        .containsOnly(ERROR_RESOURCE);
  }

  @ParameterizedTest
  @EnumSource
  @Tag("VD-5")
  @Tag("VD-7")
  void messagesAreGatheredAndScattered(Reliability level) throws Exception {
    connect(level);
    End.Buffer source = a.buffer(End.MTU).randomized();
    End.Buffer target = b.buffer(End.MTU + 1);
    for (int size : new int[] {0, 1, 1023, 1024, 8191, 8192, 8193, 100_000, End.MTU}) {
      target.memory().fill((byte) 0);
      int cut = size / 3;
      b.receive(
          target.part(0, size / 2), target.part(0, 0), target.part(size / 2, size - size / 2 + 1));

      a.send(source.part(size - cut, cut), source.part(0, size - cut));

      Descriptor got = b.received();
      assertThat(got.status()).isEqualTo(STATUS_DONE | STATUS_OP_RECEIVE);
      assertThat(got.length()).isEqualTo(size);
      assertThat(target.part(0, cut).bytes()).isEqualTo(source.part(size - cut, cut).bytes());
      assertThat(target.part(cut, size - cut).bytes())
          .isEqualTo(source.part(0, size - cut).bytes());
      assertThat(target.part(size, 1).bytes()).containsOnly(0);
      assertThat(a.sent().status()).isEqualTo(STATUS_DONE | STATUS_OP_SEND);
    }
  }

  @Test
  @Tag("VD-5")
  void aDescriptorMayHaveTheMostSegments() throws Exception {
    connect(RELIABLE_DELIVERY);
    int most = a.limits.maxSegmentsPerDesc();
    End.Buffer source = a.buffer(most).randomized();
    End.Buffer target = b.buffer(most);
    b.receive(target);

    a.send(IntStream.range(0, most).mapToObj(i -> source.part(i, 1)).toArray(End.Buffer[]::new));

    assertThat(b.received().length()).isEqualTo(most);
    assertThat(target.bytes()).isEqualTo(source.bytes());
  }

  @Test
  @Tag("VD-5")
  void aProgramMayWatchTheStatusAndCallNothing() throws Exception {
    connect(RELIABLE_RECEPTION);
    End.Buffer source = a.buffer(500_000).randomized();
    End.Buffer target = b.buffer(500_000);
    Descriptor receive = b.receive(target);

    Descriptor send =
        a.postSend(a.descriptor(source).control(CONTROL_IMMEDIATE).immediateData(0xCAFE_F00D));

    End.eventually(() -> receive.status() != 0);
    assertThat(receive.status()).isEqualTo(STATUS_DONE | STATUS_OP_RECEIVE | STATUS_IMMEDIATE);
    assertThat(receive.immediateData()).isEqualTo(0xCAFE_F00D);
    assertThat(target.bytes()).isEqualTo(source.bytes());
    End.eventually(() -> send.status() == STATUS_DONE);
  }

  @ParameterizedTest
  @EnumSource
  @Tag("VD-5")
  void aWriteUsesAReceiveOnlyWithImmediateData(Reliability level) throws Exception {
    connect(level);
    End.Buffer source = a.buffer(40_000).randomized();
    End.Buffer target = b.exposed(40_000);
    End.Buffer untouched = b.buffer(8);
    b.receive(untouched);

    a.postSend(a.rdma(CONTROL_OP_RDMAWRITE, target, source.part(0, 7), source.part(7, 29_993)));
    a.postSend(
        a.rdma(
                CONTROL_OP_RDMAWRITE | CONTROL_IMMEDIATE,
                target.part(30_000, 10_000),
                source.part(30_000, 10_000))
            .immediateData(7));

    Descriptor notice = b.received();
    assertThat(notice.status())
        .isEqualTo(STATUS_DONE | STATUS_OP_REMOTE_RDMA_WRITE | STATUS_IMMEDIATE);
    assertThat(notice.immediateData()).isEqualTo(7);
    assertThat(notice.length()).isEqualTo(10_000);
    assertThat(target.bytes()).isEqualTo(source.bytes());
    assertThat(untouched.bytes()).containsOnly(0);
    assertThat(List.of(a.sent().status(), a.sent().status()))
        .containsOnly(STATUS_DONE | STATUS_OP_RDMA_WRITE);
  }

  @Test
  @Tag("VD-5")
  void aFencedSendCarriesWhatTheReadBeforeItFetched() throws Exception {
    connect(RELIABLE_DELIVERY);
    End.Buffer source = b.exposed(400_000).randomized();
    End.Buffer copy = a.buffer(400_000);
    End.Buffer echo = b.buffer(100);
    b.receive(echo);

    a.postSend(a.rdma(CONTROL_OP_RDMAREAD, source, copy.part(0, 9), copy.part(9, 399_991)));
    a.postSend(a.descriptor(copy.part(399_900, 100)).control(CONTROL_QFENCE));

    b.received();
    assertThat(echo.bytes()).isEqualTo(source.part(399_900, 100).bytes());
    assertThat(a.sent().status()).isEqualTo(STATUS_DONE | STATUS_OP_RDMA_READ);
    assertThat(copy.bytes()).isEqualTo(source.bytes());
  }

  @Test
  @Tag("VD-5")
  void rdmaNeedsNothingOfTheTargetOnceItsKeyIsKnown() throws Exception {
    connect(RELIABLE_DELIVERY);
    try (Allocation pool = Rdma.allocate(4096)) {
      MemAttributes open = new MemAttributes(b.tag, true, true);
      End.Buffer target =
          new End.Buffer(
              pool.segment(), End.<Integer>result(o -> Vip.registerMem(b.nic, pool, open, o)));
      End.Buffer source = a.buffer(4096);
      End.Buffer copy = a.buffer(4096);
      assertThat(a.run(a.rdma(CONTROL_OP_RDMAWRITE, target, source))).isZero();
      assertThat(a.run(a.rdma(CONTROL_OP_RDMAREAD, target, copy))).isZero();

      try (var _ = b.nic.hold()) {
        assertThat(a.run(a.rdma(CONTROL_OP_RDMAWRITE, target, source.randomized()))).isZero();
        assertThat(a.run(a.rdma(CONTROL_OP_RDMAREAD, target, copy))).isZero();
      }

      assertThat(copy.bytes()).isEqualTo(source.bytes());
      End.ok(Vip.deregisterMem(b.nic, target.address(), target.handle()));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"RELIABLE_DELIVERY", "RELIABLE_RECEPTION"})
  @Tag("VD-9")
  void burstsBothWaysArriveOnceAndInOrder(Reliability level) throws Exception {
    connect(level);
    int count = 200;
    for (End end : List.of(a, b)) {
      End.Buffer buffer = end.buffer(20_000);
      IntStream.range(0, count).forEach(i -> end.receive(buffer));
    }
    for (End end : List.of(a, b)) {
      End.Buffer buffer = end.buffer(20_000);
      for (int i = 0; i < count; i++) {
        end.postSend(
            end.descriptor(buffer.part(0, i * 100L)).control(CONTROL_IMMEDIATE).immediateData(i));
      }
    }

    for (End end : List.of(a, b)) {
      for (int i = 0; i < count; i++) {
        Descriptor got = end.received();
        assertThat(List.of(End.faults(got), got.immediateData(), got.length()))
            .containsExactly(0, i, i * 100);
        assertThat(End.faults(end.sent())).isZero();
      }
    }
  }

  @Test
  @Tag("VD-10")
  void aSendWithReliableReceptionWaitsForThePeer() throws Exception {
    connect(RELIABLE_RECEPTION);
    End.Buffer source = a.buffer(64).randomized();
    End.Buffer target = b.buffer(64);
    b.receive(target);
    try (var _ = b.nic.hold()) {
      a.send(source);
      assertThat(Vip.sendWait(a.vi, End.PAUSE, out)).isEqualTo(TIMEOUT);
    }

    assertThat(End.faults(a.sent())).isZero();
    assertThat(target.bytes()).isEqualTo(source.bytes());

    End.Buffer large = a.buffer(End.MTU).randomized();
    End.Buffer written = b.exposed(End.MTU);
    assertThat(a.run(a.rdma(CONTROL_OP_RDMAWRITE, written, large))).isZero();
    assertThat(written.bytes()).isEqualTo(large.bytes());
  }

  @Test
  @Tag("VD-1")
  void aDescriptorAllocatesNothing() throws Exception {
    connect(RELIABLE_RECEPTION);
    Descriptor receive = b.descriptor(b.buffer(8));
    Descriptor send = a.descriptor(a.buffer(8));
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    long least = Long.MAX_VALUE;
    // The first rounds link method handles, and the interpreter boxes their arguments.
    for (int round = 0; round < 200 && least > 0; round++) {
      long before = threads.getCurrentThreadAllocatedBytes();
      for (int i = 0; i < 100; i++) {
        Vip.postRecv(b.vi, receive, b.descriptors.handle());
        Vip.postSend(a.vi, send, a.descriptors.handle());
        while (Vip.recvDone(b.vi, out) == NOT_DONE) {
          Thread.onSpinWait();
        }
        while (Vip.sendDone(a.vi, out) == NOT_DONE) {
          Thread.onSpinWait();
        }
      }
      least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
    }

    assertThat(End.faults(send)).isZero();
    assertThat(least).isZero();
  }
}
