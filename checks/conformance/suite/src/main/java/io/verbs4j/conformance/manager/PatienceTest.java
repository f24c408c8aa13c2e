package io.verbs4j.conformance.manager;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.QueuePairState;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.RemoteRegion;
import io.verbs4j.Transport;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Terms;
import io.verbs4j.conformance.harness.Victim;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** How long a software device waits for a silent peer. */
class PatienceTest extends ManagerConformance {
  private static final Duration MINUTE = Duration.ofSeconds(60);

  @Test
  @Needs(Feature.KEEPALIVE)
  @Tag(SELFTEST)
  void byDefaultBothEndsProbeAndRetryForAMinute() throws Exception {
    connect();
    for (End end : List.of(a, b)) {
      end.run(side -> {
        assertThat(side.connection().keepalive()).isEqualTo(MINUTE);
        if (side.info().transport() != Transport.IWARP) {
          assertThat(retryTime(side.queuePair().query())).isBetween(MINUTE, MINUTE.plusSeconds(1));
        }
      });
    }
  }

  @Test
  void retriesAreReportedUnlessTcpDoesTheResending() throws Exception {
    connect();
    for (End end : List.of(a, b)) {
      end.run(side -> {
        Attributes inEffect = side.queuePair().query();
        boolean overTcp = side.info().transport() == Transport.IWARP;
        assertThat(inEffect.get(Attribute.ACK_TIMEOUT).isZero()).isEqualTo(overTcp);
        assertThat(inEffect.get(Attribute.RETRY_COUNT) == 0).isEqualTo(overTcp);
      });
    }
  }

  @Test
  @Needs(Feature.KEEPALIVE)
  void queuePairsThatAreConnectedByHandRetryForAMinute() throws Exception {
    connectByHand(Side.MAIN, Shape.DEFAULT);
    a.run(side ->
        assertThat(retryTime(side.queuePair().query())).isBetween(MINUTE, MINUTE.plusSeconds(1)));
  }

  @Test
  @Needs({Feature.KEEPALIVE, Feature.RNR_RETRY})
  void aRetryCountThatIsSetKeepsItsMeaningAndLeavesTheAcceptorItsPatience() throws Exception {
    connectWith(options -> options.withRetryCount(2));
    a.run(side ->
        assertThat(retryTime(side.queuePair().query())).isEqualTo(Duration.ofNanos(3L << 30)));
    b.run(side ->
        assertThat(retryTime(side.queuePair().query())).isBetween(MINUTE, MINUTE.multipliedBy(2)));
  }

  @Test
  @Needs(Feature.KEEPALIVE)
  void theDefaultKeepaliveDoesNotCutLongerRetriesShort() throws Exception {
    connectWith(options -> options.withAckTimeout(MINUTE));
    // The timeout is rounded up to a power of two, and there are seven tries.
    a.run(side -> assertThat(side.connection().keepalive()).isEqualTo(Duration.ofNanos(7L << 36)));

    connectWith(options -> options.withAckTimeout(Duration.ZERO));
    a.run(side -> assertThat(side.connection().keepalive()).isZero());
  }

  @Test
  @Needs(Feature.KEEPALIVE)
  @Tag("long")
  void aSilentPeerIsNoticedAfterTheQueuePairHasFailed() throws Exception {
    Duration patience = a.call(side -> side.scaled(Duration.ofMillis(1500)));
    Victim victim = ends.victim();
    a.run(side -> {
      Device device = side.own(Rdma.open(side.options().withPatience(patience)));
      side.put(device.defaultDomain().queuePair().build());
    });
    victim.end().run(side -> side.build(Side.MAIN, Shape.DEFAULT));
    join(a, victim.end(), Side.MAIN, Terms.DEFAULT, Terms.DEFAULT);
    victim.freeze();

    a.run(side -> {
      side.queuePair().modify(QueuePairState.ERROR);
      assertThat(side.connection().awaitDisconnect(side.patience())).isTrue();
    });
  }

  @Test
  @Needs(Feature.KEEPALIVE)
  @Tag("long")
  void aPausedPeerLosesNothingAndOneThatStaysSilentIsNoticedIdleOrBusy() throws Exception {
    Duration patience = a.call(side -> side.scaled(Duration.ofMillis(1500)));
    Victim victim = ends.victim();
    a.run(side -> {
      Device device = side.own(Rdma.open(side.options().withPatience(patience)));
      side.put(device.defaultDomain().allocate(64, Side.allRights()));
      for (String name : List.of(Side.MAIN, "idle")) {
        side.put(name, device.defaultDomain().queuePair().build());
      }
    });
    for (String name : List.of("idle", Side.MAIN)) {
      victim.end().run(side -> side.build(name, Shape.DEFAULT));
      join(a, victim.end(), name, Terms.DEFAULT, Terms.DEFAULT);
    }
    RemoteRegion remote =
        victim
            .end()
            .call(side -> {
              side.queuePair().postReceive(1, side.region(), 0, 8);
              return side.region().remote();
            });

    victim.freeze();
    a.run(side -> {
      side.queuePair().postSend(2, side.region(), 0, 8);
      assertThat(side.queuePair().drain(patience.dividedBy(5))).isFalse();
    });
    victim.thaw();
    victim.end().run(side -> side.received(1));
    a.run(side -> {
      side.sent(2);
      assertThat(side.queuePair().drain(side.patience())).isTrue();
    });

    long start = System.nanoTime();
    victim.freeze();
    a.run(side -> {
      side.queuePair().postRead(3, side.region(), 0, 8, remote, 0);
      assertThat(side.next(side.queuePair().sendCompletions()).status().name())
          .isIn("FLUSHED", "RETRY_EXCEEDED");
    });
    assertThat(Duration.ofNanos(System.nanoTime() - start))
        .isGreaterThan(patience.multipliedBy(3).dividedBy(4));
    a.run(side -> {
      var idle = side.get("idle", Connection.class);
      assertThat(idle.awaitDisconnect(side.patience())).isTrue();
      assertThat(idle.failure().reason()).isEqualTo(Reason.PEER_LOST);
    });
  }

  private void connectWith(Terms offer) throws Exception {
    a.run(side -> side.build(Side.MAIN, Shape.DEFAULT));
    b.run(side -> side.build(Side.MAIN, Shape.DEFAULT));
    join(a, b, Side.MAIN, offer, Terms.DEFAULT);
  }

  private static Duration retryTime(Attributes attributes) {
    return attributes
        .get(Attribute.ACK_TIMEOUT)
        .multipliedBy(1L + attributes.get(Attribute.RETRY_COUNT));
  }
}
