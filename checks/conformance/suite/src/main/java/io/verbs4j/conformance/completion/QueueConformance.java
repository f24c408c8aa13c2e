package io.verbs4j.conformance.completion;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionQueueBuilder;
import io.verbs4j.CompletionStatus;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePair;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.Query;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/** The base of tests in which messages from A complete on a queue that B has built. */
abstract class QueueConformance extends Conformance {
  static final int MESSAGE_BYTES = 24;
  static final Shape ON_THE_QUEUE = (side, builder) -> builder.completions(queue(side));

  /** The queue under test. */
  static CompletionQueue queue(Side side) {
    return side.get(CompletionQueue.class);
  }

  /** Connects, with both of B's work queues on the queue that this builds. */
  final void connectTo(Query<CompletionQueueBuilder> queue) throws Exception {
    b.run(side -> side.put(queue.ask(side).build()));
    connect(Side.MAIN, Shape.DEFAULT, ON_THE_QUEUE);
  }

  final void deliver(long... ids) throws Exception {
    deliver(Side.MAIN, PostFlags.NONE, ids);
  }

  /** Has receives with these ids complete at B, and returns once they have, with B not polling. */
  final void deliver(String queuePair, int flags, long... ids) throws Exception {
    RemoteRegion remote =
        b.call(side -> {
          for (long id : ids) {
            side.queuePair(queuePair).postReceive(id, side.region(), 0, 64);
          }
          return side.region().remote();
        });
    a.run(side -> {
      QueuePair sender = side.queuePair(queuePair);
      for (long id : ids) {
        sender.postSend(id, side.region(), 0, MESSAGE_BYTES, flags | PostFlags.UNSIGNALLED);
      }
      // Only a read shows on every transport that the sends before it have arrived.
      sender.postRead(-1, side.region(), 64, 8, remote, 64);
      side.expect(sender.sendCompletions(), -1, CompletionStatus.SUCCESS);
    });
  }

  /** The ids that one poll gives. */
  static List<Long> poll(Side side, int limit) {
    List<Long> ids = new ArrayList<>();
    int count = queue(side).poll(completion -> ids.add(completion.id()), limit);
    assertThat(ids).hasSize(count);
    return ids;
  }

  static long[] range(long first, long count) {
    return LongStream.range(first, first + count).toArray();
  }

  static List<Long> listOf(long... ids) {
    return LongStream.of(ids).boxed().toList();
  }
}
