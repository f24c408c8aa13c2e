package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.REMOTE_ATOMIC;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;
import static io.verbs4j.Access.WINDOW_BIND;
import static io.verbs4j.Access.ZERO_BASED;
import static io.verbs4j.CompletionStatus.REMOTE_ACCESS_ERROR;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.CompletionStatus.WINDOW_BIND_ERROR;
import static io.verbs4j.conformance.harness.Bytes.assertHolds;
import static io.verbs4j.conformance.harness.Bytes.word;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static io.verbs4j.conformance.harness.Side.allRights;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.Access;
import io.verbs4j.CompletionOpcode;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.MemoryWindow;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SendBatch;
import io.verbs4j.conformance.harness.Bytes;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Step;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Memory windows at B, over the middle of a region that has no remote right of its own. */
class WindowTest extends DataPath {
  private static final int START = 64;
  private static final int LENGTH = 64;
  private static final Set<Access> READ_WRITE = Set.of(REMOTE_READ, REMOTE_WRITE);

  /** Connects two pairs of queue pairs, and makes an unbound window. */
  private void prepare(MemoryWindow.Type type) throws Exception {
    needs(featureOf(type));
    connectWithWindow(type);
  }

  private static Feature featureOf(MemoryWindow.Type type) {
    return type == MemoryWindow.Type.ONE ? Feature.WINDOWS_TYPE_1 : Feature.WINDOWS_TYPE_2;
  }

  private void connectWithWindow(MemoryWindow.Type type) throws Exception {
    Feature windows = featureOf(type);
    connect(MAIN, Shape.DEFAULT, (_, builder) -> builder.require(windows));
    connect(OTHER, Shape.DEFAULT);
    b.run(side -> {
      side.put(Exposure.TARGET, side.domain().allocate(256, LOCAL_WRITE, WINDOW_BIND));
      side.put(side.domain().newWindow(type));
    });
  }

  private RemoteRegion prepareAndBind(MemoryWindow.Type type) throws Exception {
    prepare(type);
    return bindAndUse();
  }

  private RemoteRegion bindAndUse() throws Exception {
    RemoteRegion remote = b.call(side -> bind(side, MAIN, START, LENGTH, SUCCESS));
    a.run(side -> OneSided.WRITE.warm(side, remote));
    return remote;
  }

  private static MemoryWindow window(Side side) {
    return side.get(MemoryWindow.class);
  }

  private static RemoteRegion bind(
      Side side, String name, long offset, long length, CompletionStatus status) throws Exception {
    batch(side, name)
        .bind(7, window(side), Exposure.target(side), offset, length, READ_WRITE)
        .post();
    Completed done = side.expect(side.queuePair(name).sendCompletions(), 7, status);
    assertThat(done.opcode()).isEqualTo(CompletionOpcode.BIND_WINDOW);
    return window(side).remote();
  }

  private void assertGrantsNothing(String name, RemoteRegion remote, long offset) throws Exception {
    byte[] before = b.call(side -> Bytes.read(Exposure.target(side), 0, 256));
    a.run(side -> OneSided.WRITE.post(side, name, 1, remote.address() + offset, remote.key()));
    assertAccessRefused(name, 1);
    b.run(side -> assertHolds(Exposure.target(side), 0, before));
  }

  @ParameterizedTest
  @EnumSource
  @Tag("MW-1")
  void aNewWindowGrantsNothing(MemoryWindow.Type type) throws Exception {
    prepare(type);
    RemoteRegion guess =
        b.call(side ->
            new RemoteRegion(Exposure.target(side).address(), window(side).remoteKey(), 256));

    assertGrantsNothing(MAIN, guess, START);
  }

  @ParameterizedTest
  @EnumSource
  @Tag("MW-1")
  void closingABoundWindowUnbindsIt(MemoryWindow.Type type) throws Exception {
    RemoteRegion remote = prepareAndBind(type);
    b.run(side -> window(side).close());

    assertGrantsNothing(MAIN, remote, 8);
    b.run(side -> Exposure.target(side).close());
  }

  @ParameterizedTest
  @CsvSource({"ONE, -8", "ONE, 60", "TWO, -8", "TWO, 60"})
  @Tag("MW-3")
  @Tag("MW-4")
  void aWindowGrantsItsPartOfTheRegionAndNoMore(MemoryWindow.Type type, long offset)
      throws Exception {
    RemoteRegion remote = prepareAndBind(type);
    b.run(side -> assertThat(word(Exposure.target(side), START)).isEqualTo(OneSided.MARK));

    assertGrantsNothing(MAIN, remote, offset);
  }

  @Test
  @Needs(Feature.WINDOWS_TYPE_1)
  @Tag("MW-2")
  void eachBindAdvancesTheTagAndKeepsTheIndex() throws Exception {
    prepare(MemoryWindow.Type.ONE);
    RemoteRegion last =
        b.call(side -> {
          int first = window(side).remoteKey();
          for (int i = 1; i <= 260; i++) {
            int key = bind(side, MAIN, START, LENGTH, SUCCESS).key();
            assertThat(key).isEqualTo((first & ~0xFF) | ((first + i) & 0xFF));
          }
          return window(side).remote();
        });

    a.run(side -> OneSided.WRITE.warm(side, last));
  }

  @Test
  @Tag("MW-2")
  void twoWindowsBoundWithOneTagHaveDifferentKeys() throws Exception {
    prepare(MemoryWindow.Type.TWO);
    List<RemoteRegion> remotes =
        b.call(side -> {
          MemoryWindow second = side.domain().newWindow(MemoryWindow.Type.TWO);
          SendBatch batch = batch(side);
          batch.bind(1, window(side), Exposure.target(side), 0, 8, READ_WRITE, 0x5A);
          batch.bind(2, second, Exposure.target(side), 8, 8, READ_WRITE, 0x5A).post();
          expectRun(side, sends(side), 1, 2, SUCCESS);
          return List.of(window(side).remote(), second.remote());
        });

    assertThat(remotes).extracting(RemoteRegion::key).doesNotHaveDuplicates();
    for (RemoteRegion remote : remotes) {
      assertThat(remote.key() & 0xFF).isEqualTo(0x5A);
      a.run(side -> OneSided.WRITE.warm(side, remote));
    }
  }

  @ParameterizedTest
  @EnumSource
  @Tag("MW-4")
  @Tag("MW-5")
  @Tag("MW-6")
  @Tag("MW-7")
  void aBindThatCannotWorkIsRefusedAtTheCall(MemoryWindow.Type type) throws Exception {
    prepare(type);
    b.run(side -> {
      ProtectionDomain foreign = side.device().newProtectionDomain();
      MemoryWindow window = window(side);
      MemoryRegion region = Exposure.target(side);
      MemoryRegion readOnly = side.domain().allocate(8, WINDOW_BIND);
      List<Step> mistakes =
          List.of(
              s -> batch(s).bind(1, window, s.domain().allocate(8, LOCAL_WRITE), 0, 8, READ_WRITE),
              s -> batch(s).bind(1, window, readOnly, 0, 8, Set.of(REMOTE_WRITE)),
              s -> batch(s).bind(1, window, readOnly, 0, 8, Set.of(REMOTE_ATOMIC)),
              s -> batch(s).bind(1, window, foreign.allocate(8, allRights()), 0, 8, READ_WRITE),
              s -> batch(s).bind(1, foreign.newWindow(type), region, 0, 8, READ_WRITE),
              type == MemoryWindow.Type.ONE
                  ? s -> batch(s).bind(1, window, region, 0, 8, Set.of(REMOTE_READ, ZERO_BASED))
                  : s -> batch(s).bind(1, window, region, 0, 0, READ_WRITE));
      for (Step mistake : mistakes) {
        assertThatIllegalArgumentException().isThrownBy(() -> mistake.run(side));
      }
      assertThatIndexOutOfBoundsException()
          .isThrownBy(() -> batch(side).bind(1, window, region, 250, 8, READ_WRITE));

      batch(side).bind(2, window, readOnly, 0, 8, Set.of(REMOTE_READ)).post();
      side.sent(2);
    });
  }

  @ParameterizedTest
  @EnumSource
  @Tag("MW-4")
  void aBindWhoseRegionHasGoneFailsEvenUnsignalled(MemoryWindow.Type type) throws Exception {
    prepare(type);
    b.run(side -> {
      SendBatch batch = batch(side).bind(1, window(side), Exposure.target(side), 0, 8, READ_WRITE);
      Exposure.target(side).close();
      batch.unsignalled().post();

      side.expect(sends(side), 1, WINDOW_BIND_ERROR);
      awaitError(side, MAIN);
    });
  }

  @Test
  @Tag("MW-6")
  @Needs(Feature.WINDOWS_TYPE_1)
  @Tag(SELFTEST)
  void typeOneWorksThroughAnyQueuePairAndOutlivesTheOneThatBoundIt() throws Exception {
    RemoteRegion remote = prepareAndBind(MemoryWindow.Type.ONE);
    b.run(side -> side.queuePair().close());

    a.run(side -> OneSided.READ.warm(side, OTHER, remote));
    assertThat(a.<Long>call(side -> word(side.region(), 0))).isEqualTo(OneSided.MARK);
  }

  @Test
  @Tag("MW-6")
  void rebindingTypeOneFromAnyQueuePairKillsTheOldKey() throws Exception {
    RemoteRegion old = prepareAndBind(MemoryWindow.Type.ONE);
    RemoteRegion fresh = b.call(side -> bind(side, OTHER, 0, 256, SUCCESS));
    a.run(side -> OneSided.WRITE.warm(side, fresh));

    assertGrantsNothing(MAIN, old, 8);
  }

  @Test
  @Tag("MW-6")
  void anEmptyBindUnbindsTypeOne() throws Exception {
    RemoteRegion old = prepareAndBind(MemoryWindow.Type.ONE);
    int key = b.call(side -> bind(side, MAIN, START, 0, SUCCESS).key());

    assertGrantsNothing(MAIN, old, 8);
    assertGrantsNothing(OTHER, new RemoteRegion(old.address(), key, LENGTH), 8);
    b.run(side -> Exposure.target(side).close());
  }

  @Test
  @Needs(Feature.WINDOWS_TYPE_2)
  @Tag("MW-6")
  void typeOneCannotBeInvalidated() throws Exception {
    RemoteRegion remote = prepareAndBind(MemoryWindow.Type.ONE);
    b.run(side -> {
      batch(side).invalidate(1, remote.key()).post();
      assertThat(side.next(sends(side)).status()).isNotEqualTo(SUCCESS);
    });

    a.run(side -> OneSided.READ.warm(side, OTHER, remote));
  }

  @Test
  @Tag("MW-7")
  @Needs(Feature.WINDOWS_TYPE_2)
  @Tag(SELFTEST)
  void typeTwoWorksOnlyThroughTheQueuePairThatBoundIt() throws Exception {
    RemoteRegion remote = prepareAndBind(MemoryWindow.Type.TWO);

    assertGrantsNothing(OTHER, remote, 8);
    a.run(side -> OneSided.WRITE.warm(side, remote));
  }

  @Test
  @Tag("MW-7")
  void typeTwoMayBeZeroBased() throws Exception {
    prepare(MemoryWindow.Type.TWO);
    RemoteRegion remote =
        b.call(side -> {
          Set<Access> rights = Set.of(REMOTE_WRITE, ZERO_BASED);
          batch(side).bind(1, window(side), Exposure.target(side), START, LENGTH, rights).post();
          side.sent(1);
          return window(side).remote();
        });
    assertThat(remote.address()).isZero();

    a.run(side -> OneSided.WRITE.warm(side, remote));
    b.run(side -> assertThat(word(Exposure.target(side), START)).isEqualTo(OneSided.MARK));
    assertGrantsNothing(MAIN, remote, LENGTH);
  }

  @Test
  @Tag("MW-7")
  void typeTwoCannotBeBoundTwiceAndDoesNotHoldItsQueuePairOpen() throws Exception {
    prepareAndBind(MemoryWindow.Type.TWO);

    b.run(side -> {
      bind(side, MAIN, 0, 8, WINDOW_BIND_ERROR);
      awaitError(side, MAIN);
      side.queuePair().close();
      window(side).close();
      Exposure.target(side).close();
    });
  }

  @Test
  @Tag("MW-8")
  @Tag(SELFTEST)
  void aLocalInvalidationUnbindsTypeTwoSoThatItCanBeBoundAgain() throws Exception {
    RemoteRegion old = prepareAndBind(MemoryWindow.Type.TWO);
    RemoteRegion fresh =
        b.call(side -> {
          batch(side).invalidate(1, old.key()).post();
          assertThat(side.sent(1).opcode()).isEqualTo(CompletionOpcode.LOCAL_INVALIDATE);
          return bind(side, OTHER, START, LENGTH, SUCCESS);
        });

    assertGrantsNothing(MAIN, old, 8);
    a.run(side -> OneSided.WRITE.warm(side, OTHER, fresh));
  }

  @Test
  @Tag("MW-8")
  void anotherQueuePairCannotInvalidateTypeTwo() throws Exception {
    RemoteRegion remote = prepareAndBind(MemoryWindow.Type.TWO);
    b.run(side -> {
      batch(side, OTHER).invalidate(1, remote.key()).post();
      side.expect(side.queuePair(OTHER).sendCompletions(), 1, WINDOW_BIND_ERROR);
    });

    a.run(side -> OneSided.WRITE.warm(side, remote));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 50_000})
  @Tag("MW-8")
  @Tag("WC-2")
  @Tag("WC-4")
  @Needs(Feature.SEND_WITH_INVALIDATE)
  @Tag(SELFTEST)
  void aSendWithInvalidateUnbindsTypeTwoAndReportsTheKey(int size) throws Exception {
    // The key is B's, so A needs no windows.
    assumeTrue(b.features().contains(Feature.WINDOWS_TYPE_2), "it lacks " + Feature.WINDOWS_TYPE_2);
    connectWithWindow(MemoryWindow.Type.TWO);
    RemoteRegion remote = bindAndUse();
    b.run(side -> receive(side, 2, 0, size));
    a.run(side -> {
      batch(side).send(3).buffer(side.region(), 0, size).invalidating(remote.key()).post();
      assertThat(side.sent(3).opcode()).isEqualTo(CompletionOpcode.SEND);
    });

    Completed received = b.call(side -> side.received(2));
    assertThat(received.invalidatedKey()).isEqualTo(remote.key());
    assertThat(received.immediate()).isNull();
    assertThat(received.length()).isEqualTo(size);
    assertGrantsNothing(MAIN, remote, 8);
  }

  @ParameterizedTest
  @ValueSource(strings = {"unknown", "type 1", "another queue pair's", "a region's"})
  @Needs(Feature.WINDOWS_TYPE_2)
  @Tag("ERR-11")
  void aSendThatInvalidatesAWrongKeyFailsItsReceive(String kind) throws Exception {
    RemoteRegion remote =
        prepareAndBind(kind.equals("type 1") ? MemoryWindow.Type.ONE : MemoryWindow.Type.TWO);
    int key =
        switch (kind) {
          case "unknown" -> ~remote.key();
          case "a region's" -> b.call(side -> side.region().remoteKey());
          default -> remote.key();
        };
    b.run(side -> side.queuePair(OTHER).postReceive(2, side.region(), 0, 8));
    a.run(side -> batch(side, OTHER).send(1).invalidating(key).post());

    b.run(side ->
        assertThat(side.next(side.queuePair(OTHER).receiveCompletions()).status())
            .isNotEqualTo(SUCCESS));
    if (b.isSoftware()) {
      assertRefused(OTHER, 1, REMOTE_ACCESS_ERROR);
    }
    a.run(side -> OneSided.WRITE.warm(side, remote));
  }

  @ParameterizedTest
  @EnumSource
  @Tag("MW-9")
  void aBoundWindowKeepsItsRegionOpenOrDiesWithIt(MemoryWindow.Type type) throws Exception {
    RemoteRegion remote = prepareAndBind(type);
    Throwable refusal = b.call(side -> catchThrowable(Exposure.target(side)::close));

    if (refusal == null && !b.isSoftware()) {
      a.run(side -> OneSided.WRITE.post(side, 1, remote, 0));
      assertAccessRefused(MAIN, 1);
    } else {
      assertThat(refusal).isInstanceOf(IllegalStateException.class).hasMessageContaining("window");
      a.run(side -> OneSided.READ.warm(side, remote));
    }
  }

  @ParameterizedTest
  @EnumSource
  @Tag("MW-10")
  void aSendBehindABindMayCarryTheNewKey(MemoryWindow.Type type) throws Exception {
    prepare(type);
    assertCarriesAMessage(MAIN);
    a.run(side -> receive(side, 1, 64, 64));
    Pending<Void> user =
        a.start(side -> {
          side.received(1);
          OneSided.WRITE.warm(side, RemoteRegion.decode(Bytes.read(side.region(), 64, 64)));
        });
    b.run(side -> {
      SendBatch batch = batch(side);
      batch.bind(2, window(side), Exposure.target(side), START, LENGTH, READ_WRITE).unsignalled();
      batch.send(3).inline(window(side).remote().encode(), 0, RemoteRegion.ENCODED_BYTES).post();
    });

    user.get();
    b.run(side -> assertThat(word(Exposure.target(side), START)).isEqualTo(OneSided.MARK));
  }
}
