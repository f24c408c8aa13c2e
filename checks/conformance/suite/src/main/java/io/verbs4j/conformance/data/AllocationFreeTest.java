package io.verbs4j.conformance.data;

import static io.verbs4j.QueuePairBuilder.DEFAULT_QUEUE_KEY;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.verbs4j.AddressHandle;
import io.verbs4j.Completion;
import io.verbs4j.CompletionField;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SendBatch;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Query;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Once warm, posting and polling allocate nothing, on the caller's thread or the device's own. */
class AllocationFreeTest extends DataPath {
  private static final int WINDOW = 32;
  private static final int WINDOWS_IN_A_ROUND = 25;
  private static final int CLEAN_ROUNDS = 4;
  private static final int MOST_ROUNDS = 200;

  enum Traffic {
    SMALL_SENDS(true),
    LARGE_SENDS(true),
    INLINE_SENDS(true),
    GATHERED_BATCHES(true),
    SHARED_RECEIVES(true, Feature.SHARED_RECEIVE_QUEUE),
    DATAGRAMS(true, Feature.UNRELIABLE_DATAGRAM),
    WRITES(false, Feature.RDMA_WRITE),
    READS(false, Feature.RDMA_READ),
    ATOMICS(false, Feature.ATOMICS);

    private final boolean usesReceives;
    private final Feature feature;

    Traffic(boolean usesReceives) {
      this(usesReceives, null);
    }

    Traffic(boolean usesReceives, Feature feature) {
      this.usesReceives = usesReceives;
      this.feature = feature;
    }
  }

  @ParameterizedTest
  @EnumSource
  void postingAndPollingAllocateNothing(Traffic traffic) throws Exception {
    assertSettlesAtZero(traffic, Exposure.ALLOCATED);
  }

  @ParameterizedTest
  @CsvSource({"WRITES, BORROWED", "READS, BORROWED", "ATOMICS, BORROWED", "WRITES, WINDOW_2"})
  void servingOneSidedRequestsAllocatesNothing(Traffic traffic, Exposure memory) throws Exception {
    needs(memory.features());
    assertSettlesAtZero(traffic, memory);
  }

  private void assertSettlesAtZero(Traffic traffic, Exposure memory) throws Exception {
    if (traffic.feature != null) {
      needs(traffic.feature);
    }
    prepare(traffic);
    RemoteRegion target = b.call(side -> memory.open(side, 4096));
    a.run(side -> side.put(new Load(side, traffic, target)));
    b.run(side -> side.put(new Load(side, traffic, target)));

    List<List<Long>> rounds = new ArrayList<>();
    for (int clean = 0; clean < CLEAN_ROUNDS; ) {
      assertThat(rounds.size())
          .as(
              "rounds; the bytes of the sender, its device, the receiver and its device: %s",
              rounds)
          .isLessThan(MOST_ROUNDS);
      rounds.add(round(traffic, rounds.size() % 2 == 0));
      clean = rounds.getLast().stream().allMatch(bytes -> bytes == 0) ? clean + 1 : 0;
    }
  }

  private void prepare(Traffic traffic) throws Exception {
    Shape deep =
        (side, builder) -> builder.depth(WINDOW, WINDOW * WINDOWS_IN_A_ROUND).gatherEntries(2);
    if (traffic == Traffic.DATAGRAMS) {
      QueuePairAddress peer = datagrams(b, MAIN, deep);
      datagrams(a, MAIN, deep);
      a.run(side -> side.put(side.domain().newAddressHandle(ByHand.path(side.put(peer)))));
    } else if (traffic == Traffic.SHARED_RECEIVES) {
      connect(
          MAIN,
          deep,
          (side, builder) ->
              builder.sharedReceiveQueue(
                  side.put(side.domain().newSharedReceiveQueue(WINDOW * WINDOWS_IN_A_ROUND))));
    } else {
      connect(deep);
    }
  }

  /** The receiver either polls while the messages arrive, or leaves that work to its device. */
  private List<Long> round(Traffic traffic, boolean pollsMeanwhile) throws Exception {
    long deviceOfA = a.call(AllocationFreeTest::allocatedByDevices);
    long deviceOfB = b.call(AllocationFreeTest::allocatedByDevices);
    long receiver = traffic.usesReceives ? b.call(side -> side.get(Load.class).postReceives()) : 0;
    Query<Long> poll = side -> traffic.usesReceives ? side.get(Load.class).pollReceives() : 0;
    Pending<Long> polling = pollsMeanwhile ? b.startCall(poll) : null;
    long sender = a.call(side -> side.get(Load.class).send());
    receiver += pollsMeanwhile ? polling.get() : b.call(poll);
    return List.of(
        sender,
        a.call(AllocationFreeTest::allocatedByDevices) - deviceOfA,
        receiver,
        b.call(AllocationFreeTest::allocatedByDevices) - deviceOfB);
  }

  private static long allocatedByDevices(Side side) {
    long[] threads =
        Stream.of(Load.THREADS.getThreadInfo(Load.THREADS.getAllThreadIds()))
            .filter(thread -> thread != null && thread.getThreadName().startsWith("verbs4j"))
            .mapToLong(thread -> thread.getThreadId())
            .toArray();
    if (side.isSoftware()) {
      assertThat(threads).as("the device's threads").isNotEmpty();
    }
    return LongStream.of(Load.THREADS.getThreadAllocatedBytes(threads)).sum();
  }

  /** The work of one end. Each method returns the bytes that its thread allocated. */
  private static final class Load implements CompletionHandler {
    static final ThreadMXBean THREADS = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

    private final Side side;
    private final Traffic traffic;
    private final RemoteRegion target;
    private final QueuePair queuePair;
    private final MemoryRegion region;
    private final SendBatch batch;
    private final long patience;
    private final byte[] inline = new byte[24];
    private final MemorySegment inlineSegment = MemorySegment.ofArray(inline);
    private final ByteBuffer inlineBuffer = ByteBuffer.allocateDirect(inline.length);

    Load(Side side, Traffic traffic, RemoteRegion target) throws RdmaException {
      this.side = side;
      this.traffic = traffic;
      this.target = target;
      queuePair = side.queuePair();
      region = side.region();
      batch = queuePair.newSendBatch(1);
      patience = side.patience().toNanos();
    }

    long postReceives() {
      SharedReceiveQueue shared =
          traffic == Traffic.SHARED_RECEIVES ? side.get(SharedReceiveQueue.class) : null;
      long before = THREADS.getCurrentThreadAllocatedBytes();
      for (int id = 0; id < WINDOW * WINDOWS_IN_A_ROUND; id++) {
        if (shared != null) {
          shared.postReceive(id, region, 0, 16_384);
        } else {
          queuePair.postReceive(id, region, 0, 16_384);
        }
      }
      return THREADS.getCurrentThreadAllocatedBytes() - before;
    }

    long send() {
      boolean datagrams = traffic == Traffic.DATAGRAMS;
      AddressHandle path = datagrams ? side.get(AddressHandle.class) : null;
      int peer = datagrams ? side.get(QueuePairAddress.class).number() : 0;
      long before = THREADS.getCurrentThreadAllocatedBytes();
      for (int window = 0; window < WINDOWS_IN_A_ROUND; window++) {
        for (int id = 0; id < WINDOW; id++) {
          post(id, path, peer);
        }
        poll(queuePair.sendCompletions(), WINDOW);
      }
      return THREADS.getCurrentThreadAllocatedBytes() - before;
    }

    long pollReceives() {
      long before = THREADS.getCurrentThreadAllocatedBytes();
      poll(queuePair.receiveCompletions(), WINDOW * WINDOWS_IN_A_ROUND);
      return THREADS.getCurrentThreadAllocatedBytes() - before;
    }

    @Override
    public void onCompletion(Completion completion) {
      if (!completion.isSuccess() || (completion.isReceive() && completion.length() == 0)) {
        throw new AssertionError(Completed.of(completion, CompletionField.STANDARD));
      }
    }

    private void post(long id, AddressHandle path, int peer) {
      switch (traffic) {
        case SMALL_SENDS, SHARED_RECEIVES -> queuePair.postSend(id, region, 0, 8);
        case LARGE_SENDS -> queuePair.postSend(id, region, 0, 16_384);
        case INLINE_SENDS -> postInline(id);
        case GATHERED_BATCHES -> batch.send(id).buffer(region, 0, 8).buffer(region, 64, 200).post();
        case DATAGRAMS -> queuePair.postSendTo(id, region, 0, 8, path, peer, DEFAULT_QUEUE_KEY);
        case WRITES -> queuePair.postWrite(id, region, 0, 512, target, 0);
        case READS -> queuePair.postRead(id, region, 0, 512, target, 0);
        case ATOMICS -> queuePair.postFetchAndAdd(id, region, 0, target, 0, 1);
      }
    }

    private void postInline(long id) {
      switch ((int) (id % 3)) {
        case 0 -> queuePair.postSendInline(id, inline, 0, inline.length);
        case 1 -> queuePair.postSendInline(id, inlineSegment, 0, inline.length);
        default -> queuePair.postSendInline(id, inlineBuffer.clear());
      }
    }

    @SuppressWarnings("ThreadPriorityCheck") // The other end may need this core.
    private void poll(CompletionQueue queue, int count) {
      long deadline = System.nanoTime() + patience;
      for (int left = count - queue.poll(this, count); left > 0; left -= queue.poll(this, left)) {
        if (System.nanoTime() - deadline > 0) {
          throw new AssertionError(left + " of " + count + " completions never came");
        }
        Thread.yield();
      }
    }
  }
}
