package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Bytes.setWord;
import static io.verbs4j.conformance.harness.Bytes.word;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PostFlags;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Side;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Long runs of messages, which wrap every queue and ring many times. */
@Needs(Feature.LATE_RECEIVE)
class StreamTest extends DataPath {
  private static final int DEPTH = 16;
  private static final int LARGEST = 150_000;

  @Test
  @Tag("ORD-1")
  void messagesOfMixedSizesFlowBothWaysAtOnce() throws Exception {
    int count = 1500;
    connect((side, builder) -> builder.depth(DEPTH));
    assertCarriesAMessage(MAIN);

    List<Pending<Void>> running = new ArrayList<>();
    for (End end : List.of(a, b)) {
      running.add(end.start(side -> consume(side, count)));
      running.add(end.start(side -> produce(side, count)));
    }
    for (Pending<Void> step : running) {
      step.get();
    }
  }

  private static int sizeOf(int id) {
    SplittableRandom random = new SplittableRandom(id);
    return random.nextInt(id % 50 == 0 ? LARGEST : id % 3 == 0 ? 5000 : 130);
  }

  private static void produce(Side side, int count) throws Exception {
    MemoryRegion slots = side.domain().allocate((long) DEPTH * LARGEST);
    for (int id = 0; id < count + DEPTH; id++) {
      if (id >= DEPTH) {
        side.sent(id - DEPTH);
      }
      if (id < count) {
        long offset = (long) (id % DEPTH) * LARGEST;
        fill(slots, offset, sizeOf(id), id);
        side.queuePair().postSend(id, slots, offset, sizeOf(id));
      }
    }
  }

  private static void consume(Side side, int count) throws Exception {
    MemoryRegion slots = side.domain().allocate((long) DEPTH * LARGEST, LOCAL_WRITE);
    for (int id = 0; id < count + DEPTH; id++) {
      long offset = (long) (id % DEPTH) * LARGEST;
      if (id >= DEPTH) {
        assertThat(side.received(id - DEPTH).length()).isEqualTo(sizeOf(id - DEPTH));
        assertFilled(slots, offset, sizeOf(id - DEPTH), id - DEPTH);
      }
      if (id < count) {
        side.queuePair().postReceive(id, slots, offset, LARGEST);
      }
    }
  }

  @Test
  @Tag("ORD-1")
  void threadsThatShareAQueuePairLoseNothingAndKeepTheirOwnOrder() throws Exception {
    int threads = 4;
    int each = 250;
    int count = threads * each;
    connect((side, builder) -> builder.depth(count));
    b.run(side -> {
      for (int id = 0; id < count; id++) {
        receive(side, id, 8L * id, 8);
      }
    });
    List<Pending<Void>> posters = new ArrayList<>();
    for (int thread = 0; thread < threads; thread++) {
      long first = (long) thread * each;
      posters.add(
          a.start(side -> {
            for (long id = first; id < first + each; id++) {
              setWord(side.region(), 8 * id, id);
              send(side, id, 8 * id, 8);
            }
          }));
    }
    List<Long> sent =
        a.call(side -> side.take(sends(side), count).stream().map(Completed::id).toList());
    for (Pending<Void> poster : posters) {
      poster.get();
    }

    b.run(side -> {
      expectRun(side, receives(side), 0, count, SUCCESS);
      long[] next = new long[threads];
      for (int i = 0; i < count; i++) {
        long id = word(side.region(), 8L * i);
        assertThat(id).isEqualTo(sent.get(i));
        assertThat(id % each).isEqualTo(next[(int) (id / each)]++);
      }
    });
  }

  @Test
  @Tag("ORD-1")
  void aConnectionThatWaitsForAReceiveHoldsUpNoOther() throws Exception {
    connect();
    connect(OTHER, (side, builder) -> builder.completions(sends(side), receives(side)));
    a.run(side -> side.queuePair().postSend(1, side.region(), 0, 8, PostFlags.UNSIGNALLED));

    assertCarriesAMessage(OTHER);
    b.run(side -> {
      receive(side, 1, 0, 8);
      side.received(1);
    });
  }
}
