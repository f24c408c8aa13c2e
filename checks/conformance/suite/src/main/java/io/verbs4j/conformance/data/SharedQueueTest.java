package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.AddressHandle.HEADER_BYTES;
import static io.verbs4j.CompletionStatus.LOCAL_LENGTH_ERROR;
import static io.verbs4j.CompletionStatus.REMOTE_INVALID_REQUEST;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.QueuePairBuilder.DEFAULT_QUEUE_KEY;
import static io.verbs4j.QueuePairState.ERROR;
import static io.verbs4j.QueuePairType.UNRELIABLE_CONNECTED;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static io.verbs4j.conformance.harness.Side.REGION_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.AddressHandle;
import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionField;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.RdmaException;
import io.verbs4j.ReceiveBatch;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** B takes the receives of two connections from one shared queue. */
@Needs(Feature.SHARED_RECEIVE_QUEUE)
class SharedQueueTest extends DataPath {
  private static final Shape SHARING = (side, builder) -> builder.sharedReceiveQueue(shared(side));

  private void prepare(int depth, int posted) throws Exception {
    b.run(side -> side.put(side.domain().newSharedReceiveQueue(depth, 2)));
    connect(MAIN, Shape.DEFAULT, SHARING);
    connect(OTHER, Shape.DEFAULT, SHARING);
    b.run(side -> share(side, 0, posted));
  }

  private static SharedReceiveQueue shared(Side side) {
    return side.get(SharedReceiveQueue.class);
  }

  private static void share(Side side, long firstId, int count) throws RdmaException {
    for (long id = firstId; id < firstId + count; id++) {
      shared(side).postReceive(id, side.region(), 64 * id, 64);
    }
  }

  /** Messages through a queue pair take the receives with these ids. */
  private void assertTakes(String name, long firstId, int count) throws Exception {
    a.run(side -> {
      for (long id = firstId; id < firstId + count; id++) {
        fill(side.region(), 64 * id, 64, id);
        side.queuePair(name).postSend(id, side.region(), 64 * id, 64);
      }
      expectRun(side, side.queuePair(name).sendCompletions(), firstId, count, SUCCESS);
    });
    b.run(side -> {
      QueuePair queuePair = side.queuePair(name);
      for (long id = firstId; id < firstId + count; id++) {
        assertThat(side.expect(queuePair.receiveCompletions(), id, SUCCESS).queuePair())
            .isEqualTo(queuePair.number());
        assertFilled(side.region(), 64 * id, 64, id);
      }
    });
  }

  @Test
  @Tag("SRQ-1")
  void itsSizesAreBoundedAtCreationAndAtEachPost() throws Exception {
    b.run(side -> {
      int deepest = (int) limit(side, Limit.SHARED_QUEUE_DEPTH);
      int widest = (int) limit(side, Limit.SHARED_QUEUE_SCATTER_ENTRIES);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> side.domain().newSharedReceiveQueue(deepest + 1))
          .withMessageContaining("SHARED_QUEUE_DEPTH");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> side.domain().newSharedReceiveQueue(1, widest + 1))
          .withMessageContaining("SHARED_QUEUE_SCATTER_ENTRIES");

      SharedReceiveQueue queue = side.put(side.domain().newSharedReceiveQueue(5, 2));
      assertThat(queue.depth()).isGreaterThanOrEqualTo(5);
      assertThat(queue.scatterEntries()).isGreaterThanOrEqualTo(2);
      assertThat(queue.limit()).isZero();
      ReceiveBatch batch = queue.newReceiveBatch(1).receive(1);
      for (int i = 0; i < queue.scatterEntries(); i++) {
        batch.buffer(side.region(), i, 1);
      }
      assertThatIllegalArgumentException().isThrownBy(() -> batch.buffer(side.region(), 0, 1));
      share(side, 0, queue.depth());
      assertThat(queue.tryPostReceive(9, side.region(), 0, 8)).isFalse();
    });
  }

  @Test
  @Tag("SRQ-2")
  void aQueuePairThatUsesOneHasNoReceivesOfItsOwn() throws Exception {
    b.run(side -> {
      SharedReceiveQueue queue = side.domain().newSharedReceiveQueue(4);
      side.put(side.builder().sharedReceiveQueue(queue).depth(1, Integer.MAX_VALUE).build());
      assertThat(side.queuePair().receiveDepth()).isZero();
      assertThatIllegalStateException()
          .isThrownBy(() -> receive(side, 1, 0, 8))
          .withMessageContaining("shared receive queue");
      if (side.info().has(Feature.UNRELIABLE_CONNECTED)) {
        assertThatIllegalArgumentException()
            .isThrownBy(side.builder().type(UNRELIABLE_CONNECTED).sharedReceiveQueue(queue)::build);
      }
    });
  }

  @Test
  @Tag("SRQ-3")
  @Tag("ORD-1")
  @Tag(SELFTEST)
  void receivesAreTakenInOrderAndCompleteAtTheQueuePairThatTookThem() throws Exception {
    prepare(4, 4);
    for (int i = 0; i < 3; i++) {
      long first = 4L * i;
      assertTakes(MAIN, first, 1);
      assertTakes(OTHER, first + 1, 2);
      assertTakes(MAIN, first + 3, 1);
      b.run(side -> share(side, first + 4, 4));
    }
  }

  @Test
  @Tag("SRQ-3")
  @Tag("WR-9")
  void itsBuffersBelongToItsOwnDomain() throws Exception {
    b.run(side -> {
      ProtectionDomain own = side.device().newProtectionDomain();
      SharedReceiveQueue queue = side.put(own.newSharedReceiveQueue(4, 2));
      assertThatIllegalArgumentException().isThrownBy(() -> share(side, 0, 1));
      MemoryRegion region = side.put(own.allocate(REGION_BYTES, LOCAL_WRITE));
      queue.newReceiveBatch(1).receive(0).buffer(region, 0, 10).buffer(region, 10, 54).post();
    });
    connect(MAIN, Shape.DEFAULT, SHARING);

    assertTakes(MAIN, 0, 1);
  }

  @Test
  @Needs(Feature.LATE_RECEIVE)
  @Tag("SRQ-3")
  @Tag("F-18")
  void sendersWaitWhileItIsEmpty() throws Exception {
    prepare(4, 0);
    a.run(side -> {
      send(side, 1, 0, 8);
      side.queuePair(OTHER).postSend(2, side.region(), 0, 8);
    });

    b.run(side -> {
      side.expectNothing(receives(side));
      share(side, 0, 2);
      assertThat(
              List.of(
                  side.next(receives(side)), side.next(side.queuePair(OTHER).receiveCompletions())))
          .allMatch(received -> received.status() == SUCCESS)
          .extracting(Completed::id)
          .containsExactlyInAnyOrder(0L, 1L);
    });
    a.run(side -> side.sent(1));
  }

  @Test
  @Tag("SRQ-4")
  @Tag(SELFTEST)
  void theLimitEventFiresOnceWhenFewerThanTheLimitAreLeft() throws Exception {
    prepare(100, 100);
    b.run(side -> shared(side).arm(50));
    assertTakes(MAIN, 0, 50);
    b.run(side -> {
      assertThat(side.events()).isEmpty();
      assertThat(shared(side).limit()).isEqualTo(50);
    });

    assertTakes(OTHER, 50, 1);
    b.run(side -> {
      assertThat(side.awaitEvent(AsyncEvent.Type.SHARED_QUEUE_LIMIT_REACHED).sharedReceiveQueue())
          .isSameAs(shared(side));
      assertThat(shared(side).limit()).isZero();
    });
    assertTakes(MAIN, 51, 10);
    assertThat(b.call(Side::events)).isEmpty();

    b.run(side -> shared(side).arm(39));
    assertTakes(MAIN, 61, 1);
    b.run(side -> side.awaitEvent(AsyncEvent.Type.SHARED_QUEUE_LIMIT_REACHED));
  }

  @Test
  @Tag("SRQ-5")
  void aQueuePairInErrorLeavesTheReceivesToTheOthers() throws Exception {
    prepare(4, 4);
    assertTakes(MAIN, 0, 1);
    b.run(side -> {
      side.queuePair().modify(ERROR);
      assertThat(side.awaitEvent(AsyncEvent.Type.LAST_RECEIVE_REACHED).queuePair())
          .isSameAs(side.queuePair());
      side.expectNothing(receives(side));
    });

    assertTakes(OTHER, 1, 3);
  }

  @Test
  @Tag("SRQ-5")
  @Tag("ERR-5")
  void aSendThatIsTooLongCostsOneReceiveAndOneConnection() throws Exception {
    prepare(4, 4);
    a.run(side -> send(side, 1, 0, 65));

    assertRefused(MAIN, 1, REMOTE_INVALID_REQUEST);
    CompletionStatus[] statuses = oneOf(b, LOCAL_LENGTH_ERROR, REMOTE_INVALID_REQUEST);
    b.run(side -> side.expect(receives(side), 0, statuses));
    assertTakes(OTHER, 1, 3);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  @Tag("SRQ-5")
  void closingAQueuePairInMidStreamAccountsForEachReceiveOnce(int closeAfter) throws Exception {
    int count = 24;
    int size = 2 << 20;
    prepare(count, 0);
    b.run(side -> {
      MemoryRegion sink = side.domain().allocate(size, LOCAL_WRITE);
      for (int id = 0; id < count; id++) {
        shared(side).postReceive(id, sink, 0, size);
      }
    });
    Pending<List<Completed>> closer =
        b.startCall(side -> {
          List<Completed> taken = new ArrayList<>(side.take(receives(side), closeAfter));
          side.queuePair().close();
          receives(side)
              .poll(view -> taken.add(Completed.of(view, CompletionField.STANDARD)), count);
          return taken;
        });
    a.run(side -> {
      MemoryRegion source = side.domain().allocate(size);
      for (int id = 0; id < count - 1; id++) {
        side.queuePair().postSend(id, source, 0, size);
      }
    });
    List<Completed> taken = new ArrayList<>(closer.get());

    int left = count - taken.size();
    a.run(side -> {
      for (int id = 0; id < left; id++) {
        side.queuePair(OTHER).postSend(id, side.region(), 0, 8);
      }
    });
    taken.addAll(b.call(side -> side.take(side.queuePair(OTHER).receiveCompletions(), left)));
    assertThat(taken)
        .extracting(Completed::id)
        .containsExactlyElementsOf(LongStream.range(0, count).boxed().toList());
  }

  @Test
  @Needs(Feature.SHARED_RECEIVE_QUEUE_RESIZE)
  @Tag("SRQ-6")
  @Tag(SELFTEST)
  void resizingKeepsItsReceivesAndABadSizeOrLimitChangesNothing() throws Exception {
    prepare(4, 4);
    assertTakes(MAIN, 0, 1);
    b.run(side -> {
      SharedReceiveQueue queue = shared(side);
      int depth = queue.depth();
      queue.arm(2);
      assertThatIllegalArgumentException().isThrownBy(() -> queue.resize(2));
      assertThatIllegalArgumentException()
          .isThrownBy(() -> queue.resize((int) limit(side, Limit.SHARED_QUEUE_DEPTH) + 1));
      assertThatIllegalArgumentException().isThrownBy(() -> queue.arm(depth + 1));
      assertThat(List.of(queue.depth(), queue.limit())).containsExactly(depth, 2);

      queue.resize(40);
      share(side, 4, 37);
    });

    assertTakes(OTHER, 1, 40);
  }

  @Test
  @Tag("SRQ-2")
  void aDatagramQueuePairTakesFromItToo() throws Exception {
    b.run(side -> {
      side.put(side.domain().newSharedReceiveQueue(4));
      share(side, 0, 2);
    });
    QueuePairAddress peer = datagrams(b, MAIN, SHARING);
    datagrams(a, MAIN, Shape.DEFAULT);
    a.run(side -> {
      AddressHandle path = side.domain().newAddressHandle(ByHand.path(peer));
      for (int size : new int[] {64, 24}) {
        fill(side.region(), 0, size, size);
        side.queuePair()
            .postSendTo(1, side.region(), 0, size, path, peer.number(), DEFAULT_QUEUE_KEY);
        side.sent(1);
      }
    });

    CompletionStatus[] statuses = oneOf(b, SUCCESS, LOCAL_LENGTH_ERROR, REMOTE_INVALID_REQUEST);
    b.run(side -> {
      // A real device may spend a shared receive on the datagram that is too long.
      Completed first = side.expect(receives(side), 0, statuses);
      Completed fitting = first.status() == SUCCESS ? first : side.received(1);
      assertThat(fitting.length()).isEqualTo(64);
      assertFilled(side.region(), fitting.id() * 64 + HEADER_BYTES, 24, 24);
    });
  }

  @Test
  void closingHandsBackTheReceivesThatNobodyTookOnce() throws Exception {
    prepare(8, 6);
    assertTakes(MAIN, 0, 2);
    b.run(side -> {
      List<Long> unused = new ArrayList<>();
      assertThatIllegalStateException().isThrownBy(() -> shared(side).close(unused::add));
      assertThat(unused).isEmpty();
      side.queuePair(MAIN).close();
      side.queuePair(OTHER).close();

      shared(side).close(unused::add);
      shared(side).close(unused::add);

      assertThat(unused).containsExactlyInAnyOrder(2L, 3L, 4L, 5L);
    });
  }
}
