package io.verbs4j.link;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.RdmaException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** Two links on simulated wires and virtual time. A failure names its seed. */
class SimulationTest {
  private static final int SEEDS = Integer.getInteger("link.seeds", 150);
  private static final long SECOND = 1_000_000_000;
  private static final int[] WINDOWS = {0, 8192, 50_000, 512 << 10};

  private interface Scenario {
    void run(SplittableRandom random) throws RdmaException;
  }

  private long now;
  private SimulatedWire near;
  private List<SimulatedWire> ends;
  private List<Traffic> traffic;

  @Test
  void inAnyInterleavingAllMessagesArriveInOrderAndIdleEndsThenHoldNoMemory() {
    forEachSeed(random -> {
      start(random);
      for (int steps = 0; !traffic.stream().allMatch(Traffic::isOver); steps++) {
        assertThat(steps).as("bursts without an end").isLessThan(200_000);
        burst(random);
      }
      passTime(3);
      assertThat(ends).allMatch(end -> end.link.isAlive() && end.bytesHeld() == 0);
      assertThat(ends).allMatch(end -> end.link.tickNanos() == 0);
    });
  }

  @Test
  void aCloseThatSucceedsHasDeliveredAllThatWasAcceptedHoweverTheConnectionEnds() {
    int[] outcomes = new int[2];
    forEachSeed(random -> {
      start(random);
      for (int bursts = random.nextInt(200); bursts > 0; bursts--) {
        burst(random);
      }
      Traffic sent = traffic.getFirst();
      int stepsToCut = random.nextInt(random.nextBoolean() ? 4 : 100_000);
      while (!near.link.tryClose(!sent.isInMessage(), new byte[0])) {
        if (stepsToCut-- == 0) {
          near.disconnect();
        }
        near.step();
        near.peer.step();
        ends.forEach(end -> end.link.poll());
        if (near.link.isAlive() && near.link.writer().isKeeping()) {
          sent.receive();
          passTime(random.nextInt(50) == 0 ? 1 : 0);
        }
      }
      boolean succeeded = catchThrowable(near.link::checkNothingLost) == null;
      outcomes[succeeded ? 0 : 1]++;
      near.disconnect();
      near.settle();
      for (int tries = 0; succeeded && sent.received < sent.accepted; tries++) {
        assertThat(tries).as("tries, for a message that is lost").isLessThan(10_000);
        sent.receive();
      }
    });
    assertThat(outcomes).as("closes that succeeded, and that threw").doesNotContain(0);
  }

  @Test
  void aPostThatAnErrorCutsShortEndsTheLinkAndIsNeverRepeated() {
    int[] cutShort = {0};
    forEachSeed(random -> {
      start(random);
      near.postsUntilError = random.nextInt(40);
      for (int bursts = 0; bursts < 300; bursts++) {
        try {
          burst(random);
        } catch (OutOfMemoryError e) {
          assertThat(e).hasMessage("simulated");
        } catch (RdmaException e) {
          assertThat(near.postsUntilError).as("posts to go, when a link failed").isNegative();
        }
      }
      if (near.postsUntilError < 0) {
        cutShort[0]++;
        assertThat(near.postsUntilError).as("with no post after the error").isEqualTo(-1);
        assertThatThrownBy(near.link::checkAlive).hasMessageContaining("OutOfMemoryError");
      }
    });
    assertThat(cutShort[0]).isPositive();
  }

  @Test
  void smallMessagesFillTheWindowByTheirBytesWhileNobodyReads() throws RdmaException {
    connect(512 << 10, 0);
    int taken = 0;
    for (int refusals = 0; refusals < 3; ) {
      boolean took = near.link.writer().tryBegin(new Cursor().over(new byte[100], 0, 100));
      taken += took ? 1 : 0;
      refusals = took ? 0 : refusals + 1;
      near.link.out().flush();
      near.settle();
    }
    assertThat(taken * 104).isBetween(511 << 10, 513 << 10);
    assertThat(near.peer.link.reader().available()).isEqualTo(taken * 100L);

    passTime(3);
    assertThat(near.peer.link.reader().read(new Cursor().over(new byte[1 << 20], 0, 1 << 20)))
        .isEqualTo(taken * 100);
    assertThat(near.peer.link.reader().available()).isZero();
    passTime(2);
    assertThat(ends).allMatch(end -> end.bytesHeld() == 0);
  }

  @Test
  void aFullHeapOnlyPutsOffGivingMemoryBack() throws RdmaException {
    connect(512 << 10, 0);
    Cursor source = new Cursor().over(new byte[20_000], 0, 20_000);
    for (int tries = 0; source.remaining() > 0; tries++) {
      assertThat(tries).isLessThan(10);
      near.link.writer().write(source);
      near.link.out().flush();
      near.settle();
    }
    assertThat(near.peer.link.reader().read(new Cursor().over(new byte[20_000], 0, 20_000)))
        .isEqualTo(20_000);
    Set<SimulatedWire> askedForTicks = new HashSet<>();
    for (SimulatedWire end : ends) {
      end.heapFull = true;
      end.link.onNeedOfTicks(() -> askedForTicks.add(end));
    }

    passTime(3);
    assertThat(askedForTicks).containsAll(ends);
    assertThat(ends).allMatch(end -> end.bytesHeld() > 0 && end.link.tickNanos() > 0);
    ends.forEach(end -> end.heapFull = false);
    passTime(1);

    assertThat(ends).allMatch(end -> end.link.isAlive() && end.bytesHeld() == 0);
    assertThat(ends).allMatch(end -> end.link.tickNanos() == 0);
  }

  @Test
  void shortExchangesTakeNoRingAndOneFrameEachWay() throws RdmaException {
    connect(512 << 10, 0);
    for (int i = 0; i < 200; i++) {
      SimulatedWire end = ends.get(i % 2);
      assertThat(end.link.writer().tryBegin(new Cursor().over(new byte[500], 0, 500))).isTrue();
      end.link.out().flush();
      near.settle();
      assertThat(end.peer.link.reader().read(new Cursor().over(new byte[999], 0, 999)))
          .isEqualTo(500);
    }
    assertThat(ends).allMatch(end -> end.recording.size() == 1 + 100 && end.bytesHeld() == 0);
  }

  @Test
  void aMessageBetweenRegisteredBuffersIsNeverStaged() throws RdmaException {
    connect(512 << 10, 0);
    byte[] message = new byte[3 << 20];
    new SplittableRandom(1).nextBytes(message);
    byte[] received = new byte[message.length];
    Block target = near.peer.register(received);
    Cursor source = new Cursor().lend(near.register(message), 0, message.length);

    assertThat(near.link.writer().tryOffer(source)).isTrue();
    near.link.out().flush();
    near.settle();
    assertThat(near.peer.link.reader().next()).isEqualTo(message.length);
    near.peer.link.reader().pullTo(target.address(), target.key());
    near.settle();
    assertThat(near.link.writer().tryHandOver(source)).isTrue();
    near.link.out().flush();
    near.settle();

    assertThat(near.peer.link.reader().take(new Cursor().over(new byte[0], 0, 0))).isTrue();
    assertThat(Arrays.mismatch(received, message)).isEqualTo(-1);
    assertThat(near.bytesStaged).isZero();
  }

  @Test
  void aRecordThatNoRingCanBeHadForNamesTheShortage() {
    connect(512 << 10, 0);
    near.peer.memoryLimit = 16 << 10;
    for (int i = 0; i < 8; i++) {
      assertThat(near.link.out().reserve(32 << 10)).isFalse();
      near.settle();
    }
    assertThat(near.link.out().shortageFor(32 << 10)).hasMessageContaining("the peer cannot");
    assertThat(near.link.out().shortageFor(4 << 10)).isNull();
  }

  @Test
  void probesBearAnIdlePeerAndFindOneThatHasVanishedWithinTwiceTheKeepalive() {
    connect(8192, 60 * SECOND);
    passTime(600);
    assertThat(near.link.isAlive()).isTrue();

    long vanishedAt = now;
    while (near.link.isAlive() && now - vanishedAt < 600 * SECOND) {
      now += near.link.tickNanos();
      near.link.tick(now);
    }
    assertThat(now - vanishedAt).isBetween(60 * SECOND, 120 * SECOND);
    assertThatThrownBy(near.link::checkAlive).hasMessageContaining("stopped answering");
  }

  @Test
  void aLinkThatAlwaysHasAProbeUnderWayIsNotTakenForLost() {
    connect(8192, 60 * SECOND);
    for (int i = 0; i < 100; i++) {
      near.link.tryProbe();
      near.link.tick(now += near.link.tickNanos());
      near.settle();
    }
    assertThat(near.link.isAlive()).isTrue();
  }

  @Test
  void withNoMemoryForARingAMessageStartsInFramesAtTheFirstTry() {
    connect(1 << 19, 0);
    near.memoryLimit = 0;

    assertThat(near.link.writer().tryBegin(new Cursor().over(new byte[10_000], 0, 10_000)))
        .isTrue();
  }

  @Test
  void aSourceThatThrowsOnceItsMessageHasBegunEndsTheLink() {
    connect(8192, 0);
    MemorySegment freed;
    try (Arena arena = Arena.ofConfined()) {
      freed = arena.allocate(100_000);
    }
    Cursor source = new Cursor().over(freed, 0, freed.byteSize());

    assertThatThrownBy(() -> near.link.writer().write(source)).hasMessageContaining("closed");
    assertThat(near.link.isAlive()).as("with nothing taken").isTrue();
    assertThatThrownBy(() -> near.link.writer().tryBegin(source)).hasMessageContaining("closed");
    assertThat(near.link.isAlive()).isFalse();
  }

  @Test
  void whatReachesAPeerThatHasClosedDoesNotCountAsDelivered() {
    connect(8192, 0);
    near.peer.link.tryClose(true, new byte[] {7});
    assertThat(near.link.writer().tryBegin(new Cursor().over(new byte[1], 0, 1))).isTrue();
    near.link.markAccepted();
    near.link.tryClose(true, new byte[0]);
    near.settle();

    assertThat(near.link.peersNote()).containsExactly(7);
    assertThatThrownBy(near.link::checkNothingLost).hasMessageContaining("may not have arrived");
  }

  private void connect(int window, long keepalive) {
    near = SimulatedWire.connect(window, keepalive);
    ends = List.of(near, near.peer);
  }

  private void start(SplittableRandom random) {
    connect(WINDOWS[random.nextInt(WINDOWS.length)], 0);
    boolean shared = random.nextBoolean();
    for (SimulatedWire end : ends) {
      end.shared = shared;
      end.memoryLimit = random.nextInt(4) == 0 ? random.nextInt(200_000) : Integer.MAX_VALUE;
    }
    traffic = ends.stream().map(end -> new Traffic(end, random, random.nextInt(80))).toList();
  }

  /** One party does one thing many times over, which is what fills queues. */
  private void burst(SplittableRandom random) throws RdmaException {
    int side = random.nextInt(2);
    int action = random.nextInt(41);
    SimulatedWire end = ends.get(side);
    for (int times = 1 + random.nextInt(1 << random.nextInt(7)); times > 0; times--) {
      switch (action / 10) {
        case 0 -> traffic.get(side).send();
        case 1 -> traffic.get(side).receive();
        case 2 -> end.step();
        case 3 -> end.link.poll();
        default -> end.link.tick(now += SECOND / 4);
      }
    }
  }

  private void passTime(int seconds) {
    for (int i = 0; i < 2 * seconds; i++) {
      now += SECOND / 2;
      near.settle();
      ends.forEach(end -> end.link.tick(now));
      near.settle();
    }
  }

  private void forEachSeed(Scenario scenario) {
    for (int seed = 0; seed < SEEDS; seed++) {
      try {
        scenario.run(new SplittableRandom(seed));
      } catch (RdmaException | RuntimeException | AssertionError e) {
        throw new AssertionError("seed " + seed, e);
      }
    }
  }
}
