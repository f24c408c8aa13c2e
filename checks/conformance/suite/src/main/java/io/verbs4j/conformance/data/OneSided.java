package io.verbs4j.conformance.data;

import static io.verbs4j.Access.REMOTE_ATOMIC;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.conformance.harness.Bytes.setWord;
import static io.verbs4j.conformance.harness.Side.MAIN;

import io.verbs4j.Access;
import io.verbs4j.Feature;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SendBatch;
import io.verbs4j.conformance.harness.Side;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.Arguments;

/** The operations on a peer's memory, each on one word, and each changing a zero word if it can. */
enum OneSided {
  WRITE(Feature.RDMA_WRITE, REMOTE_WRITE),
  READ(Feature.RDMA_READ, REMOTE_READ),
  FETCH_AND_ADD(Feature.ATOMICS, REMOTE_ATOMIC),
  COMPARE_AND_SWAP(Feature.ATOMICS, REMOTE_ATOMIC);

  /** What the local word holds when the request is posted. */
  static final long MARK = 0x1122_3344_5566_7788L;

  private static final long WARM_ID = 7_000_000;

  final Feature feature;
  final Access right;

  OneSided(Feature feature, Access right) {
    this.feature = feature;
    this.right = right;
  }

  /** Every operation on every kind of memory. */
  static Stream<Arguments> everywhere() {
    return Stream.of(values())
        .flatMap(op -> Stream.of(Exposure.values()).map(memory -> Arguments.of(op, memory)));
  }

  /** Posts it, with the first word of the main region as its buffer. */
  void post(Side side, String name, long id, long address, int key) throws RdmaException {
    setWord(side.region(), 0, MARK);
    stage(side.queuePair(name).newSendBatch(1), id, address, key)
        .buffer(side.region(), 0, 8)
        .post();
  }

  void post(Side side, long id, RemoteRegion target, long offset) throws RdmaException {
    post(side, MAIN, id, target.address() + offset, target.key());
  }

  SendBatch stage(SendBatch batch, long id, long address, int key) {
    return switch (this) {
      case WRITE -> batch.write(id, address, key);
      case READ -> batch.read(id, address, key);
      case FETCH_AND_ADD -> batch.fetchAndAdd(id, address, key, MARK);
      case COMPARE_AND_SWAP -> batch.compareAndSwap(id, address, key, 0, MARK);
    };
  }

  /** Runs it with success on the target's first word, until any faster path is in use. */
  void warm(Side side, String name, RemoteRegion target) throws Exception {
    for (int i = 0; i < DataPath.WARM; i++) {
      post(side, name, WARM_ID, target.address(), target.key());
      side.expect(side.queuePair(name).sendCompletions(), WARM_ID, SUCCESS);
    }
    if (this == WRITE && !side.bothHave(Feature.COMPLETED_MEANS_PLACED)) {
      DataPath.linger(side);
    }
  }

  void warm(Side side, RemoteRegion target) throws Exception {
    warm(side, MAIN, target);
  }
}
