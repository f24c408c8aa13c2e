package io.verbs4j.conformance.manager;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.CompletionStatus;
import io.verbs4j.Feature;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.Bytes;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Step;
import io.verbs4j.conformance.harness.Task;
import io.verbs4j.conformance.harness.Terms;
import io.verbs4j.conformance.harness.Victim;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class DisconnectTest extends ManagerConformance {
  /** The ways in which one end can end a connection. */
  enum Ending {
    DISCONNECT,
    CLOSE_CONNECTION,
    CLOSE_QUEUE_PAIR,
    CLOSE_DEVICE;

    void apply(Side side) {
      switch (this) {
        case DISCONNECT -> side.connection().disconnect();
        case CLOSE_CONNECTION -> side.connection().close();
        case CLOSE_QUEUE_PAIR -> side.queuePair().close();
        case CLOSE_DEVICE -> side.device().close();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  @Tag("CM-15")
  @Tag("CM-16")
  @Tag(SELFTEST)
  void oneDisconnectFlushesBothEnds(boolean byTheConnector) throws Exception {
    connect();
    for (End end : List.of(a, b)) {
      end.run(side -> side.queuePair().postReceive(1, side.region(), 0, 8));
    }
    (byTheConnector ? a : b).run(side -> side.connection().disconnect());
    for (End end : List.of(a, b)) {
      end.run(side -> {
        assertEnds(side);
        assertThat(side.connection().failure()).isNull();
        assertThat(side.queuePair().failure().reason()).isEqualTo(Reason.DISCONNECTED);
      });
    }
  }

  @Test
  @Tag("CM-15")
  void bothEndsMayDisconnectAtOnceAndThenConnectTheSameQueuePairsAgain() throws Exception {
    connect();
    for (int round = 0; round < 5; round++) {
      Step disconnect =
          side -> {
            side.connection().close();
            side.queuePair().reset();
          };
      Pending<Void> other = b.start(disconnect);
      a.run(disconnect);
      other.get();
      join(a, b, Side.MAIN, Terms.DEFAULT, Terms.DEFAULT);
      exchange();
    }
  }

  @ParameterizedTest
  @EnumSource
  @Tag("F-11")
  void sendsThatHaveCompletedArriveHoweverSoonTheSenderLeaves(Ending ending) throws Exception {
    connect();
    b.run(side -> {
      for (int id = 0; id < 8; id++) {
        side.queuePair().postReceive(id, side.region(), id * 8000L, 8000);
      }
    });
    a.run(side -> {
      Bytes.fill(side.region(), 0, 64_000, 1);
      for (int id = 0; id < 8; id++) {
        side.queuePair()
            .postSend(
                id,
                side.region(),
                id * 8000L,
                8000,
                id < 7 ? PostFlags.UNSIGNALLED : PostFlags.NONE);
      }
      side.sent(7);
      ending.apply(side);
    });
    b.run(side -> {
      assertThat(side.connection().awaitDisconnect(side.patience())).isTrue();
      for (int id = 0; id < 8; id++) {
        side.received(id);
      }
      Bytes.assertFilled(side.region(), 0, 64_000, 1);
    });
  }

  @ParameterizedTest
  @EnumSource(names = {"CLOSE_CONNECTION", "CLOSE_DEVICE"})
  @Tag("F-10")
  @Tag("long")
  void closingReturnsWhileThePeerIsFrozenAndThePeerLearnsOfItLater(Ending ending) throws Exception {
    // A device that has completed sends over TCP waits for its peer for as long as the keepalive.
    boolean waits = a.provider().equals("iwarp") && ending == Ending.CLOSE_DEVICE;
    Duration keepalive = a.call(side -> side.scaled(Duration.ofSeconds(2)));
    Victim victim = connectToAVictim(options -> waits ? options.withKeepalive(keepalive) : options);
    boolean silent = victim.end().isSoftware();
    RemoteRegion mine = a.call(side -> side.region().remote());
    victim.end().run(side -> side.queuePair().postReceive(0, side.region(), 0, 8));
    a.run(side -> side.queuePair().postSend(0, side.region(), 0, 8, PostFlags.UNSIGNALLED));
    victim
        .end()
        .run(side -> {
          side.received(0);
          side.queuePair().postWrite(1, side.region(), 0, 4096, mine, 0);
          side.sent(1);
        });
    victim.freeze();

    a.run(side -> {
      for (int id = 0; id < 64; id++) {
        side.queuePair().postSend(id, side.region(), 0, Side.REGION_BYTES);
      }
      Task.start(
              side,
              () -> {
                Throwable told = catchThrowable(() -> ending.apply(side));
                if (waits && silent) {
                  assertThat(told).hasMessageContaining("may not have reached");
                } else {
                  assertThat(told).isNull();
                }
                side.queuePair().close();
                side.region().close();
                return null;
              })
          .get();
    });

    victim.thaw();
    victim
        .end()
        .run(side -> {
          // There the disconnect comes behind the sends that have completed, which must be taken.
          for (int id = 0; id < 64 && side.info().provider().equals("iwarp"); id++) {
            side.queuePair().postReceive(id, side.region(), 0, Side.REGION_BYTES);
          }
          assertThat(side.connection().awaitDisconnect(side.patience())).isTrue();
        });
  }

  @Test
  void aPeerThatIsKilledEndsTheConnection() throws Exception {
    Victim victim = connectToAVictim(Terms.DEFAULT);
    a.run(side -> side.queuePair().postReceive(1, side.region(), 0, 8));
    boolean bothAreSoftware = a.isSoftware() && victim.end().isSoftware();
    victim.kill();
    // Off its own host, no kernel speaks for a RoCE device that died with its process.
    if (victim.end().provider().equals("roce") && !victim.end().address().isLoopbackAddress()) {
      a.run(side -> {
        side.queuePair().postSend(2, side.region(), 0, 8);
        side.expect(side.queuePair().sendCompletions(), 2, CompletionStatus.RETRY_EXCEEDED);
        side.expect(side.queuePair().receiveCompletions(), 1, CompletionStatus.FLUSHED);
      });
      return;
    }
    a.run(side -> {
      assertEnds(side);
      // A kernel device's peer cannot tell, since the kernel closes in good order for it.
      if (bothAreSoftware) {
        assertThat(side.connection().failure().reason()).isEqualTo(Reason.PEER_LOST);
      }
    });
  }

  @Test
  @Tag("F-12")
  @Tag("long")
  @Needs(Feature.KEEPALIVE)
  void keepaliveSparesAnIdlePeerAndNoticesOneThatStopsAnswering() throws Exception {
    Duration keepalive = a.call(side -> side.scaled(Duration.ofMillis(500)));
    Victim victim = connectToAVictim(options -> options.withKeepalive(keepalive));
    a.run(side -> {
      side.queuePair().postReceive(1, side.region(), 0, 8);
      assertThat(side.connection().awaitDisconnect(keepalive.multipliedBy(3))).isFalse();
      side.expectNothing(side.queuePair().sendCompletions());
    });
    // A kernel or NIC answers for a frozen process, so only a cut link would silence those.
    boolean answersItself = victim.end().isSoftware();
    if (answersItself) {
      victim.freeze();
    } else {
      victim.kill();
    }
    a.run(side -> {
      assertEnds(side);
      if (answersItself) {
        assertThat(side.connection().failure().reason()).isEqualTo(Reason.PEER_LOST);
      }
    });
  }

  @Test
  void byDefaultAnIdleConnectionOutlastsAPauseOfThePeer() throws Exception {
    Victim victim = connectToAVictim(Terms.DEFAULT);
    victim.freeze();
    a.run(side ->
        assertThat(side.connection().awaitDisconnect(side.pause().multipliedBy(10))).isFalse());
    victim.thaw();
    b = victim.end();
    exchange();
  }

  private Victim connectToAVictim(Terms terms) throws Exception {
    Victim victim = ends.victim();
    a.run(side -> side.build(Side.MAIN, Shape.DEFAULT));
    victim.end().run(side -> side.build(Side.MAIN, Shape.DEFAULT));
    join(a, victim.end(), Side.MAIN, terms, Terms.DEFAULT);
    return victim;
  }

  private static void assertEnds(Side side) throws InterruptedException {
    assertThat(side.connection().awaitDisconnect(side.patience())).isTrue();
    assertThat(side.connection().isConnected()).isFalse();
    assertThat(side.queuePair().state()).isEqualTo(QueuePairState.ERROR);
    side.expect(side.queuePair().receiveCompletions(), 1, CompletionStatus.FLUSHED);
  }
}
