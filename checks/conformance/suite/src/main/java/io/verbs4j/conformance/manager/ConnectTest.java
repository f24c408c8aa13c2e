package io.verbs4j.conformance.manager;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Gid;
import io.verbs4j.Listener;
import io.verbs4j.PortInfo;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.Route;
import io.verbs4j.Transport;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Query;
import io.verbs4j.conformance.harness.Terms;
import io.verbs4j.conformance.harness.Victim;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The blocking form. */
class ConnectTest extends ManagerConformance {
  @Test
  @Tag("CM-1")
  void anAddressResolvesToARouteOfTheDevice() throws Exception {
    InetSocketAddress address = listen();
    a.run(side -> {
      Route route = side.device().resolve(address, side.patience());
      PortInfo port = side.device().port(route.port());
      assertThat(route.destination()).isEqualTo(address);
      assertThat(route.source().getAddress()).isEqualTo(side.address());
      assertThat(route.mtu()).isBetween(256, port.mtu());
      if (side.info().transport() != Transport.IWARP) {
        assertThat(port.gids()).extracting(PortInfo.GidEntry::gid).contains(route.sourceGid());
        assertThat(port.partitionKeys()).contains(route.partitionKey());
      }
    });
    b.run(side -> assertThat(side.get(Listener.class).await(side.pause())).isNull());
  }

  @Test
  @Tag("CM-1")
  void stepsOutOfOrderAreRefusedAndChangeNothing() throws Exception {
    InetSocketAddress address = listen();
    Pending<Void> accepting = b.start(ManagerConformance::accept);
    a.run(side -> {
      Connection connection =
          side.device().newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
      assertThatIllegalStateException()
          .isThrownBy(() -> connection.connect(side.queuePair(), side.patience()))
          .withMessageContaining("ROUTE_RESOLVED");
      assertThatIllegalStateException()
          .isThrownBy(() -> connection.startResolveRoute(side.patience()));
      assertThatIllegalStateException().isThrownBy(connection::route);

      connection.resolve(address, side.patience());
      assertThatIllegalStateException()
          .isThrownBy(() -> connection.resolve(address, side.patience()));
      assertThatIllegalStateException().isThrownBy(connection::establish);
      connection.connect(side.queuePair(), side.patience());
    });
    accepting.get();
    exchange();
  }

  @Test
  @Tag("CM-2")
  void aRequestShowsItsListenerDeviceAndPeerAndBothEndsAgreeOnTheRoute() throws Exception {
    InetSocketAddress address = listen();
    Pending<Void> connecting = connecting(address, Terms.DEFAULT);
    InetSocketAddress peer =
        b.call(side -> {
          ConnectionRequest request = request(side);
          assertThat(request.listener()).isSameAs(side.get(Listener.class));
          assertThat(request.device()).isSameAs(side.device());
          assertThat(request.connection().route().source()).isEqualTo(address);
          InetSocketAddress shown = request.peer();
          assertThat(side.put(request.accept(side.queuePair(), side.patience())))
              .isSameAs(request.connection());
          return shown;
        });
    connecting.get();

    assertThat(peer.getPort()).isPositive();
    assertThat(a.<InetSocketAddress>call(side -> side.connection().route().source()))
        .isEqualTo(peer);
    // iWARP's handshake carries no MTU and no GID.
    if (a.transport() != Transport.IWARP) {
      Query<Integer> mtu = side -> side.connection().route().mtu();
      assertThat(a.call(mtu)).isEqualTo(b.call(mtu));
      assertThat(a.<Gid>call(side -> side.connection().route().sourceGid()))
          .isEqualTo(b.call(side -> side.connection().route().destinationGid()));
      assertThat(b.<Gid>call(side -> side.connection().route().sourceGid()))
          .isEqualTo(a.call(side -> side.connection().route().destinationGid()));
    }
  }

  @Test
  @Tag("CM-4")
  void theManagerMakesAQueuePairReadyAndKeepsItsEarlyReceives() throws Exception {
    InetSocketAddress address = listen();
    Pending<Void> accepting =
        b.start(side -> {
          ConnectionRequest request = request(side);
          QueuePair plain = side.put(request.device().defaultDomain().queuePair().build());
          plain.postReceive(1, side.region(), 0, 8);
          assertThat(request.accept(plain, side.patience()).queuePair()).isSameAs(plain);
          assertThat(plain.state()).isEqualTo(QueuePairState.READY_TO_SEND);
          side.received(1);
        });
    connecting(address, Terms.DEFAULT).get();
    a.run(side -> {
      assertThat(side.connection().isConnected()).isTrue();
      side.queuePair().postSend(2, side.region(), 0, 8);
    });
    accepting.get();
  }

  @Test
  @Tag("CM-4")
  void aConnectionHasOneQueuePairAndAQueuePairOneConnection() throws Exception {
    connect();
    InetSocketAddress address = b.call(side -> side.device().listen(side.anyPort()).address());
    a.run(side -> {
      assertThatIllegalStateException()
          .isThrownBy(() -> side.connection().connect(side.builder().build(), side.patience()));
      assertThatIllegalStateException()
          .isThrownBy(() -> side.queuePair().connect(address, side.patience()))
          .withMessageContaining("already has");
    });
    exchange();
  }

  @Test
  @Tag("CM-7")
  @Tag("CM-10")
  @Tag("CM-11")
  @Tag("F-8")
  @Tag(SELFTEST)
  void whereNothingListensTheErrorSaysSo() throws Exception {
    InetSocketAddress address = listen();
    b.run(side -> side.get(Listener.class).close());

    RdmaException failure = failing(address).get();

    assertThat(failure.reason()).isEqualTo(Reason.NO_LISTENER);
    assertThat(failure.status()).isEqualTo(a.transport() == Transport.IWARP ? -111 : 8);
    assertThat(failure).hasMessageContaining(":" + address.getPort());
    assertThat(failure.remedy()).isNotNull();
  }

  @Test
  @Tag("CM-7")
  @Tag("CM-10")
  @Tag("CM-11")
  @Tag("F-8")
  @Tag(SELFTEST)
  void aRejectionFailsTheQueuePairWhichConnectsAgainAfterAReset() throws Exception {
    InetSocketAddress address = listen();
    a.run(side -> side.queuePair().postReceive(9, side.region(), 0, 8));
    Pending<RdmaException> attempt = failing(address);
    b.run(side -> request(side).reject());

    assertThat(attempt.get().reason()).isEqualTo(Reason.REJECTED);
    assertThat(attempt.get().status())
        .isIn(a.transport() == Transport.IWARP ? List.of(-111, -104) : List.of(28));
    a.run(side -> {
      side.expect(side.queuePair().receiveCompletions(), 9, CompletionStatus.FLUSHED);
      assertThat(side.queuePair().failure().reason()).isEqualTo(Reason.REJECTED);
      assertThat(side.device().counters()).containsEntry("connections_failed", 1L);
      assertThatIllegalStateException()
          .isThrownBy(() -> side.queuePair().connect(address, side.patience()))
          .withMessageContaining("reset it");
      side.queuePair().reset();
    });
    Pending<Void> accepting = b.start(ManagerConformance::accept);
    connecting(address, Terms.DEFAULT).get();
    accepting.get();
    exchange();
  }

  @Test
  @Tag("CM-10")
  @Tag("CM-11")
  @Tag("F-8")
  void aFrozenListenerGivesATimeoutByTheDeadline() throws Exception {
    Victim victim = ends.victim();
    InetSocketAddress address =
        victim.end().call(side -> side.device().listen(side.anyPort()).address());
    victim.freeze();
    a.run(side -> {
      QueuePair queuePair = side.builder().build();
      Duration timeout = side.scaled(Duration.ofMillis(200));
      long start = System.nanoTime();

      RdmaException failure =
          assertThrows(RdmaException.class, () -> queuePair.connect(address, timeout));

      assertThat(Duration.ofNanos(System.nanoTime() - start)).isBetween(timeout, side.patience());
      assertThat(failure.reason()).isEqualTo(Reason.TIMED_OUT);
      assertThat(failure.status()).isEqualTo(-110);
    });
  }

  @Test
  @Tag("CM-2")
  void acceptingAPeerThatGaveUpFailsOrEndsAtOnce() throws Exception {
    InetSocketAddress address = listen();
    a.run(side -> startConnect(side, address));
    b.run(ManagerConformance::request);
    a.run(side -> side.connection().close());
    b.run(side -> {
      ConnectionRequest request = side.get(ConnectionRequest.class);
      try {
        Connection connection = request.accept(side.queuePair(), side.patience());
        // iWARP has no third message by which the acceptor could know.
        assertThat(side.info().transport()).isEqualTo(Transport.IWARP);
        assertThat(connection.awaitDisconnect(side.patience())).isTrue();
      } catch (RdmaException expected) {
        assertThat(request.connection().isOpen()).isFalse();
      }
    });
  }

  @Test
  void aRequestIsAnsweredOnceAndClosingItRejectsOnlyAnUnansweredOne() throws Exception {
    InetSocketAddress address = listen();
    Pending<RdmaException> attempt = failing(address);
    b.run(side -> request(side).close());
    assertThat(attempt.get().reason()).isEqualTo(Reason.REJECTED);

    a.run(side -> side.queuePair().reset());
    Pending<Void> connecting = connecting(address, Terms.DEFAULT);
    b.run(side -> {
      accept(side);
      ConnectionRequest request = side.get(ConnectionRequest.class);
      assertThatIllegalStateException().isThrownBy(request::reject);
      assertThatIllegalStateException()
          .isThrownBy(() -> request.accept(side.builder().build(), side.patience()));
      request.close();
    });
    connecting.get();
    exchange();
  }

  @Test
  void aChosenSourcePortIsTheOneThatThePeerSees() throws Exception {
    InetSocketAddress address = listen();
    InetSocketAddress source =
        a.call(side -> {
          try (Listener probe = side.device().listen(side.anyPort())) {
            return probe.address();
          }
        });
    Pending<Void> connecting = connecting(address, options -> options.withSource(source));
    b.run(side -> {
      accept(side);
      assertThat(side.connection().route().destination()).isEqualTo(source);
    });
    connecting.get();
  }

  @Test
  void connectOpensADeviceThatClosesWithItsConnection() throws Exception {
    InetSocketAddress address = listen();
    Pending<Void> accepting = b.start(ManagerConformance::accept);
    a.run(side -> {
      try (Device chosen = Rdma.deviceFor(address, side.options())) {
        assertThat(chosen.info().id()).isEqualTo(side.info().id());
      }
      side.put(
          side.own(
              Rdma.connect(
                  address,
                  side.options(),
                  side.patience(),
                  (device, timeout) ->
                      device.defaultDomain().queuePair().build().connect(address, timeout))));
    });
    accepting.get();
    a.run(side -> {
      side.connection().close();
      assertThat(side.connection().device().isOpen()).isFalse();
    });
    b.run(side -> {
      assertThat(side.connection().awaitDisconnect(side.patience())).isTrue();
      assertThat(side.get(Listener.class).poll()).as("a request made by the choice").isNull();
    });
  }
}
