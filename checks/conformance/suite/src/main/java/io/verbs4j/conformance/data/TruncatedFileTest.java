package io.verbs4j.conformance.data;

import static io.verbs4j.CompletionStatus.LOCAL_PROTECTION_ERROR;
import static io.verbs4j.CompletionStatus.REMOTE_ACCESS_ERROR;
import static io.verbs4j.CompletionStatus.REMOTE_OPERATION_ERROR;
import static io.verbs4j.conformance.harness.Side.allRights;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.CompletionStatus;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SendBatch;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Terms;
import java.io.IOException;
import java.io.Serializable;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A mapped file that is cut short while it is registered. Its owner is in another JVM. */
class TruncatedFileTest extends DataPath {
  private static final int KEPT = 16 << 10;
  private static final int BYTES = 64 << 10;

  /** The JDK copies short and long ranges in different ways. The last fails part of the way. */
  private record Range(int offset, int length) {
    static final List<Range> ALL =
        List.of(new Range(KEPT, 8), new Range(KEPT, 1000), new Range(0, 50_000));
  }

  private End owner;
  private int connections;

  @Test
  @Tag("MR-7")
  @Needs(Feature.ATOMICS)
  void everyRequestThatMeetsTheMissingPartFailsAndTheOwnerGoesOn() throws Exception {
    needsSoftware();
    owner = b.isHere() ? ends.victim().end() : b;
    RemoteRegion file =
        owner.call(side ->
            side.put("file", side.domain().registerBorrowed(truncated(), allRights())).remote());
    RemoteRegion whole = a.call(side -> side.region().remote());

    for (Range range : Range.ALL) {
      int offset = range.offset();
      int length = range.length();
      fails(
          a,
          REMOTE_ACCESS_ERROR,
          (side, pair) -> pair.postRead(1, side.region(), 0, length, file, offset));
      isRefused(
          REMOTE_ACCESS_ERROR,
          connectAgain(),
          (side, pair) -> pair.postWrite(1, side.region(), 0, length, file, offset));
      String name = connectAgain();
      owner.run(side -> side.queuePair(name).postReceive(2, file(side), offset, length));
      isRefused(
          REMOTE_OPERATION_ERROR, name, (side, pair) -> pair.postSend(1, side.region(), 0, length));
      owner.run(side ->
          side.expect(side.queuePair(name).receiveCompletions(), 2, LOCAL_PROTECTION_ERROR));

      fails(
          owner,
          LOCAL_PROTECTION_ERROR,
          (side, pair) -> pair.postSend(1, file(side), offset, length));
      fails(
          owner,
          LOCAL_PROTECTION_ERROR,
          (side, pair) -> pair.postWrite(1, file(side), offset, length, whole, 0));
      fails(
          owner,
          LOCAL_PROTECTION_ERROR,
          (side, pair) -> pair.postRead(1, file(side), offset, length, whole, 0));
    }
    fails(
        a,
        REMOTE_ACCESS_ERROR,
        (side, pair) -> pair.postFetchAndAdd(1, side.region(), 0, file, KEPT, 1));
    fails(
        a,
        REMOTE_ACCESS_ERROR,
        (side, pair) -> pair.postCompareAndSwap(1, side.region(), 0, file, KEPT, 0, 1));
    fails(
        owner,
        LOCAL_PROTECTION_ERROR,
        (side, pair) -> pair.postFetchAndAdd(1, file(side), KEPT, whole, 0, 1));

    String name = connectAgain();
    owner.run(side -> {
      SendBatch batch = batch(side, name).send(1);
      assertThatThrownBy(() -> batch.inline(file(side).segment(), KEPT, 8))
          .isInstanceOf(InternalError.class);
    });
    a.run(side -> {
      side.queuePair(name).postRead(1, side.region(), 0, KEPT, file, 0);
      side.expect(side.queuePair(name).sendCompletions(), 1, CompletionStatus.SUCCESS);
    });
  }

  @Test
  @Tag("MR-7")
  @Needs(Feature.ATOMICS)
  void atomicsOnAFileExcludeEachOtherAndTheCpus() throws Exception {
    needsSoftware();
    int adds = 300;
    connect();
    connect(OTHER, Shape.DEFAULT);
    RemoteRegion file =
        b.call(side ->
            side.put("file", side.domain().registerBorrowed(truncated(), allRights())).remote());

    Pending<Void> plain = a.start(side -> add(side, Side.MAIN, file, 0, adds));
    a.run(side -> add(side, OTHER, file, 0, adds));
    plain.get();
    Pending<Void> global = a.start(side -> add(side, OTHER, file, 8, adds));
    b.run(side -> {
      MemorySegment words = file(side).segment();
      VarHandle word = JAVA_LONG.varHandle();
      long deadline = System.nanoTime() + side.patience().toNanos();
      // The CPU counts in the upper half, until every add of the peer's shows in the lower.
      long own = 0;
      for (long old = 0; (int) old != adds && deadline - System.nanoTime() > 0; own++) {
        old = (long) word.getAndAdd(words, 8L, 1L << 32);
      }
      assertThat(words.asSlice(0, 16).toArray(JAVA_LONG))
          .containsExactly(2L * adds, own << 32 | adds);
    });
    global.get();
  }

  private static void add(Side side, String name, RemoteRegion file, long offset, int times)
      throws Exception {
    for (int i = 0; i < times; i++) {
      side.queuePair(name).postFetchAndAdd(1, side.region(), 0, file, offset, 1);
      side.expect(side.queuePair(name).sendCompletions(), 1, CompletionStatus.SUCCESS);
    }
  }

  private interface Request extends Serializable {
    void post(Side side, QueuePair queuePair) throws Exception;
  }

  private void fails(End poster, CompletionStatus status, Request request) throws Exception {
    String name = connectAgain();
    a.run(side -> side.queuePair(name).postReceive(2, side.region(), 0, BYTES));
    poster.run(side -> {
      request.post(side, side.queuePair(name));
      side.expect(side.queuePair(name).sendCompletions(), 1, status);
    });
  }

  /** iWARP completes a send or write before the peer has seen it, and then fails the queue pair. */
  private void isRefused(CompletionStatus status, String name, Request request) throws Exception {
    CompletionStatus[] statuses =
        isIwarp() ? CompletionStatus.values() : new CompletionStatus[] {status};
    a.run(side -> {
      request.post(side, side.queuePair(name));
      side.expect(side.queuePair(name).sendCompletions(), 1, statuses);
      awaitError(side, name);
    });
  }

  private String connectAgain() throws Exception {
    String name = "connection " + ++connections;
    a.run(side -> side.build(name, Shape.DEFAULT));
    owner.run(side -> side.build(name, Shape.DEFAULT));
    join(a, owner, name, Terms.DEFAULT, Terms.DEFAULT);
    assertCarriesAMessage(a, owner, name);
    return name;
  }

  private static MemoryRegion file(Side side) {
    return side.region("file");
  }

  private static MemorySegment truncated() throws IOException {
    try (FileChannel file =
        FileChannel.open(Files.createTempFile("verbs4j", null), READ, WRITE, DELETE_ON_CLOSE)) {
      MemorySegment mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, BYTES, Arena.ofAuto());
      file.truncate(KEPT);
      return mapped;
    }
  }

  /** A connection that has been busy takes shorter ways than a new one. */
  @Test
  @Tag("MR-6")
  @Tag("MR-7")
  @Needs(Feature.COMPLETED_MEANS_PLACED)
  void aBusyConnectionCarriesTheKeptPartAndFailsAtTheMissingOne() throws Exception {
    needsSoftware();
    connect();
    int count = 2000;
    Pending<Void> receiving =
        b.start(side -> {
          MemoryRegion file = side.domain().registerBorrowedAt(1L << 40, truncated(), allRights());
          for (long word = 0; word < count; word++) {
            side.queuePair().postReceive(word, side.put("file", file), 64, 8);
            side.received(word);
            assertThat(file.segment().get(ValueLayout.JAVA_LONG, 64)).isEqualTo(word);
          }
        });
    a.run(side -> {
      MemoryRegion file =
          side.put("file", side.domain().registerBorrowed(truncated(), allRights()));
      for (long word = 0; word <= count; word++) {
        CompletionStatus expected =
            word < count ? CompletionStatus.SUCCESS : LOCAL_PROTECTION_ERROR;
        file.segment().set(ValueLayout.JAVA_LONG, 0, word);
        side.queuePair().postSend(word, file, word < count ? 0 : KEPT, 8);
        while (sends(side).poll(done -> assertThat(done.status()).isEqualTo(expected), 1) == 0) {
          Thread.onSpinWait();
        }
      }
    });
    receiving.get();
  }
}
