package io.verbs4j.shm;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.AddressHandle;
import io.verbs4j.Attribute;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Gid;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.UnixSocket;
import io.verbs4j.spi.Opcodes;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The peer of an unreliable queue pair, played by hand. */
class UnreliablePeerTest {
  /** The lowest of all, so it is the one that calls. */
  private static final QueuePairAddress PEER =
      new QueuePairAddress(
          new Gid(Names.newDeviceGid().high(), Long.MIN_VALUE), 0, 2, 0, ShmDevice.MTU);

  private final End end = new End();
  private PeerSocket socket;
  private ShmLink link;

  UnreliablePeerTest() throws RdmaException {}

  @AfterEach
  void close() {
    end.close();
    if (link != null) {
      link.close();
      socket.close();
    }
  }

  @Test
  void aDatagramThatClaimsToBeLentIsDropped() throws Exception {
    QueuePair queuePair = build(QueuePairType.UNRELIABLE_DATAGRAM);
    queuePair.activate();
    queuePair.postReceive(0, end.region, 0, End.BYTES);
    int queueKey = queuePair.query().get(Attribute.QUEUE_KEY);
    call(queuePair);

    // Taken for data in the ring, it would run past the end of the mapping.
    long body = link.requests().claim(Records.LOAN_BYTES);
    Records.writeHead(body, 0, queueKey, 0, 0, DirectPath.PIECE_BYTES);
    Records.writeLoan(body, 0, 0, DirectPath.PIECE_BYTES);
    link.requests()
        .publish(Records.header(Opcodes.SEND, false, Records.LOAN_BYTES, 0) | Records.LENT);
    int length = AddressHandle.HEADER_BYTES + 8;
    Records.writeHead(
        link.requests().claim(Records.HEAD_BYTES + length), 0, queueKey, 0, 0, length);
    link.requests().publish(Records.header(Opcodes.SEND, false, Records.HEAD_BYTES + length, 0));
    link.announce();

    List<Integer> lengths = new ArrayList<>();
    end.completions.await(completion -> lengths.add(completion.length()), 1, End.PATIENCE);
    assertThat(lengths).containsExactly(length);
  }

  @Test
  void aLongMessageIsNotDroppedWhileThePeerKeepsTakingIt() throws Exception {
    QueuePair queuePair = build(QueuePairType.UNRELIABLE_CONNECTED);
    queuePair.connect(PEER);
    call(queuePair);
    link.open(queuePair.address().sequence());
    awaitAnswer();
    queuePair.postSend(0, end.region, 0, End.BYTES);

    // A ring at a time, that makes well over the second that a message waits for a silent peer.
    int taken = 0;
    Records.Head head = new Records.Head();
    RingReader ring = link.peerRequests();
    for (int round = 0; round < 100 && taken < End.BYTES; round++) {
      Thread.sleep(100);
      for (long header = ring.peek(); header != RingReader.EMPTY; header = ring.peek()) {
        assertThat(head.read(ring.body(), header)).isTrue();
        taken += head.length;
        ring.advance(header);
      }
      ring.release();
      link.announce();
    }

    assertThat(taken).isEqualTo(End.BYTES);
    assertThat(end.next()).isEqualTo(CompletionStatus.SUCCESS);
    assertThat(queuePair.counters()).containsEntry("dropped_undeliverable", 0L);
  }

  private QueuePair build(QueuePairType type) throws RdmaException {
    return end.device
        .defaultDomain()
        .queuePair()
        .type(type)
        .completions(end.completions)
        .depth(4)
        .build();
  }

  private void call(QueuePair called) throws Exception {
    Message call =
        Message.of(Message.Type.CALL).put(PEER.gid()).put(called.type().name().getBytes(US_ASCII));
    call.body().putInt(PEER.number()).putInt(called.number());
    socket = new PeerSocket(UnixSocket.connect(Names.ofDevice(called.address().gid())));
    link = ShmLink.call(socket, call, ShmLink.Role.CALLER);
  }

  private void awaitAnswer() throws InterruptedException {
    long deadline = System.nanoTime() + End.PATIENCE.toNanos();
    while (!link.peerExpects(PEER.sequence())) {
      assertThat(deadline - System.nanoTime()).as("time left for the answer").isPositive();
      Thread.sleep(1);
    }
  }
}
