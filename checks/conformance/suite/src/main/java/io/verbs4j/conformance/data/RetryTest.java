package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Attribute.ACK_TIMEOUT;
import static io.verbs4j.Attribute.RECEIVE_SEQUENCE;
import static io.verbs4j.Attribute.RETRY_COUNT;
import static io.verbs4j.Attribute.RNR_RETRY_COUNT;
import static io.verbs4j.Attribute.RNR_TIMER;
import static io.verbs4j.Attribute.SEND_SEQUENCE;
import static io.verbs4j.CompletionStatus.FLUSHED;
import static io.verbs4j.CompletionStatus.RETRY_EXCEEDED;
import static io.verbs4j.CompletionStatus.RNR_RETRY_EXCEEDED;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.QueuePairState.INIT;
import static io.verbs4j.QueuePairState.READY_TO_RECEIVE;
import static io.verbs4j.QueuePairState.READY_TO_SEND;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.assertZero;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Attributes;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Feature;
import io.verbs4j.QueuePairState;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Victim;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A receiver that is not ready, and a peer that does not answer. */
class RetryTest extends DataPath {
  private static final Duration RNR_PAUSE = Duration.ofNanos(15_360_000);
  private static final Duration SHORT_TIMEOUT = Duration.ofNanos(4096L << 12);
  private static final ByHand.Tuning IMPATIENT =
      all -> all.with(ACK_TIMEOUT, SHORT_TIMEOUT).with(RETRY_COUNT, 2);

  @ParameterizedTest
  @ValueSource(ints = {8, 1 << 20})
  @Tag("F-18")
  @Tag("RTY-2")
  @Tag("IW-3")
  @Tag(SELFTEST)
  void aSendWaitsForALateReceiveOrElseEndsTheConnection(int size) throws Exception {
    connect();
    a.run(side -> {
      fill(side.put(side.domain().allocate(size)), 0, size, 1);
      send(side, 1, 0, size);
    });
    if (!b.features().contains(Feature.LATE_RECEIVE)) {
      assertRefused(MAIN, 1, RNR_RETRY_EXCEEDED);
      return;
    }

    b.run(side -> {
      side.put(side.domain().allocate(size, LOCAL_WRITE));
      linger(side);
      assertThat(side.queuePair().state()).isEqualTo(READY_TO_SEND);
      long posted = System.nanoTime();
      receive(side, 2, 0, size);
      side.received(2);
      // The kernel's connection manager would make the sender pause for 655 ms.
      assertThat(since(posted)).isLessThan(side.scaled(Duration.ofMillis(500)));
      assertFilled(side.region(), 0, size, 1);
    });
    a.run(side -> side.sent(1));
  }

  @ParameterizedTest
  @EnumSource(names = {"ALLOCATED", "BORROWED"})
  @Needs({Feature.RNR_RETRY, Feature.WRITE_WITH_IMMEDIATE})
  @Tag("RTY-1")
  void aWriteWithImmediateWaitsForALateReceive(Exposure memory) throws Exception {
    connect();
    RemoteRegion target = b.call(side -> memory.open(side, 64));
    a.run(side -> {
      OneSided.READ.warm(side, target);
      fill(side.region(), 0, 64, 1);
      batch(side).write(1, target, 0).buffer(side.region(), 0, 64).immediate(7).post();
      side.expectNothing(sends(side));
    });

    b.run(side -> {
      receive(side, 2, 0, 0);
      assertThat(side.received(2).immediate()).isEqualTo(7);
      assertFilled(Exposure.target(side), 0, 64, 1);
    });
    a.run(side -> side.sent(1));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 6})
  @Needs({Feature.RNR_RETRY, Feature.CONNECT_BY_HAND})
  @Tag("RTY-1")
  @Tag("RTY-2")
  @Tag(SELFTEST)
  void rnrRetriesRunOutAtTheRequesterAloneAfterThePeersPauses(int retries) throws Exception {
    ByHand.connect(
        a, all -> all.with(RNR_RETRY_COUNT, retries), b, all -> all.with(RNR_TIMER, RNR_PAUSE));
    a.run(side -> {
      long posted = System.nanoTime();
      batch(side).send(1).send(2).post();
      side.expect(sends(side), 1, RNR_RETRY_EXCEEDED);
      assertThat(since(posted)).isGreaterThanOrEqualTo(RNR_PAUSE.multipliedBy(retries));
      side.expect(sends(side), 2, FLUSHED);
      awaitError(side, MAIN);
    });

    b.run(side -> {
      receive(side, 3, 0, 8);
      side.expectNothing(receives(side));
      assertThat(side.queuePair().state()).isEqualTo(READY_TO_SEND);
    });
  }

  @Test
  @Needs({Feature.RNR_RETRY, Feature.CONNECT_BY_HAND})
  @Tag("RTY-1")
  @Tag("RTY-4")
  void waitingForAReceiveSpendsNoTransportRetry() throws Exception {
    Duration timeout = a.call(side -> side.scaled(Duration.ofMillis(250)));
    ByHand.connect(
        a, all -> all.with(ACK_TIMEOUT, timeout).with(RETRY_COUNT, 0), b, ByHand.Tuning.NONE);
    assertCarriesAMessage(MAIN);
    a.run(side -> {
      send(side, 1, 0, 8);
      Duration twice = side.queuePair().query().get(ACK_TIMEOUT).multipliedBy(2);
      assertThat(sends(side).await(view -> {}, 1, twice)).isZero();
    });

    b.run(side -> receive(side, 2, 0, 8));
    a.run(side -> side.sent(1));
  }

  @Test
  @Needs({Feature.RNR_RETRY, Feature.CONNECT_BY_HAND})
  @Tag("RTY-4")
  void progressRefillsTheRnrRetries() throws Exception {
    Duration longest = Duration.ofNanos(655_360_000);
    ByHand.connect(a, all -> all.with(RNR_RETRY_COUNT, 1), b, all -> all.with(RNR_TIMER, longest));
    for (int i = 0; i < 2; i++) {
      a.run(side -> send(side, 1, 0, 8));
      b.run(side -> {
        Thread.sleep(30);
        receive(side, 2, 0, 8);
      });

      a.run(side -> side.sent(1));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"RESET", "INIT", "ERROR"})
  @Needs(Feature.CONNECT_BY_HAND)
  @Tag("ST-3")
  @Tag("RTY-4")
  void aPeerThatIsNotReadyIgnoresRequestsUntilTheRetriesRunOut(QueuePairState state)
      throws Exception {
    ByHand.connect(a, IMPATIENT, b, ByHand.Tuning.NONE, state);
    RemoteRegion target = b.call(side -> side.region().remote());
    a.run(side -> {
      long posted = System.nanoTime();
      OneSided.WRITE.post(side, 1, target, 0);
      send(side, 2, 0, 8);
      side.expect(sends(side), 1, RETRY_EXCEEDED);
      if (state == INIT) {
        assertThat(since(posted)).isGreaterThanOrEqualTo(SHORT_TIMEOUT.multipliedBy(2));
      }
      side.expect(sends(side), 2, FLUSHED);
      awaitError(side, MAIN);
    });

    b.run(side -> {
      assertThat(side.queuePair().state()).isEqualTo(state);
      assertZero(side.region(), 0, 8);
    });
  }

  @Test
  @Needs(Feature.CONNECT_BY_HAND)
  @Tag("RTY-4")
  void aPeerThatGetsReadyWithinTheRetriesIsReached() throws Exception {
    ByHand.connect(a, ByHand.Tuning.NONE, b, ByHand.Tuning.NONE, INIT);
    b.run(side -> receive(side, 2, 0, 8));
    a.run(side -> send(side, 1, 0, 8));

    b.run(side -> {
      side.expectNothing(receives(side));
      ByHand.move(side.queuePair(), READY_TO_RECEIVE, side.get(Attributes.class));
      side.received(2);
    });
    a.run(side -> side.sent(1));
  }

  @Test
  @Needs(Feature.CONNECT_BY_HAND)
  @Tag("RTY-4")
  void aTimeoutOfZeroNeverExpires() throws Exception {
    ByHand.Tuning endless = all -> all.with(ACK_TIMEOUT, Duration.ZERO).with(RETRY_COUNT, 0);
    ByHand.connect(a, endless, b, ByHand.Tuning.NONE, INIT);

    a.run(side -> {
      send(side, 1, 0, 8);
      assertThat(sends(side).await(view -> {}, 1, side.pause().multipliedBy(5))).isZero();
      assertThat(side.queuePair().state()).isEqualTo(READY_TO_SEND);
    });
  }

  @Test
  @Needs(Feature.CONNECT_BY_HAND)
  @Tag("RTY-4")
  void aPeersPauseIsOutlastedWithinTheRetriesAndFatalBeyondThem() throws Exception {
    Victim victim = ends.victim();
    End peer = victim.end();
    ByHand.connect(a, ByHand.Tuning.NONE, peer, ByHand.Tuning.NONE);
    assertCarriesAMessage(a, peer, MAIN);
    peer.run(side -> receive(side, 1, 0, 8));
    victim.freeze();
    a.run(side -> send(side, 1, 0, 8));
    a.run(DataPath::linger);
    victim.thaw();
    a.run(side -> side.sent(1));

    Duration timeout = a.call(side -> side.scaled(Duration.ofMillis(100)));
    ByHand.Tuning hasty = all -> all.with(ACK_TIMEOUT, timeout).with(RETRY_COUNT, 2);
    ByHand.connect(a, hasty, peer, ByHand.Tuning.NONE);
    assertCarriesAMessage(a, peer, MAIN);
    peer.run(side -> receive(side, 2, 0, 8));
    victim.freeze();
    // A kernel device goes on answering for its frozen owner.
    CompletionStatus status = peer.isSoftware() ? RETRY_EXCEEDED : SUCCESS;
    a.run(side -> {
      long posted = System.nanoTime();
      send(side, 2, 0, 8);
      side.expect(sends(side), 2, status);
      if (status == RETRY_EXCEEDED) {
        assertThat(since(posted)).isGreaterThanOrEqualTo(timeout.multipliedBy(3));
      }
    });
  }

  @Test
  @Needs(Feature.CONNECT_BY_HAND)
  @Tag("RTY-5")
  void aRequestAheadOfTheExpectedSequenceNumberIsNeverApplied() throws Exception {
    ByHand.connect(
        a,
        all -> IMPATIENT.apply(all).with(SEND_SEQUENCE, 2000),
        b,
        all -> all.with(RECEIVE_SEQUENCE, 1000));
    b.run(side -> receive(side, 2, 0, 8));

    a.run(side -> {
      send(side, 1, 0, 8);
      side.expect(sends(side), 1, RETRY_EXCEEDED);
    });
    b.run(side -> side.expectNothing(receives(side)));
  }

  private static Duration since(long nanoTime) {
    return Duration.ofNanos(System.nanoTime() - nanoTime);
  }
}
