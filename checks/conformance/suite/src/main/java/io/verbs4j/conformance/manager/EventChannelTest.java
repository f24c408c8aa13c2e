package io.verbs4j.conformance.manager;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairState;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.WaitSet;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Terms;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The event-channel form. */
class EventChannelTest extends ManagerConformance {
  @Test
  @Tag("CM-1")
  @Tag("CM-2")
  @Tag("CM-15")
  void eachStepEndsInOneEventAtBothEnds() throws Exception {
    InetSocketAddress address = listenWithEvents();
    a.run(side -> startConnect(side, address));
    b.run(side -> {
      ConnectionEvent event = expect(side, ConnectionEvent.Type.CONNECT_REQUEST);
      assertThat(event.request().listener()).isSameAs(side.get(Listener.class));
      side.put(
              event
                  .request()
                  .startAccept(side.queuePair(), ConnectionOptions.DEFAULT, side.patience()))
          .attach("mine");
      assertThat(event.connection()).isSameAs(side.connection());
      assertThat(expect(side, ConnectionEvent.Type.ESTABLISHED).connection().attachment())
          .isEqualTo("mine");
    });
    a.run(side -> expect(side, ConnectionEvent.Type.ESTABLISHED));
    exchange();

    a.run(side -> side.connection().disconnect());
    for (End end : List.of(a, b)) {
      end.run(side -> {
        assertThat(expect(side, ConnectionEvent.Type.DISCONNECTED).failure()).isNull();
        side.connection().disconnect();
        expectNoEvent(side);
      });
    }
  }

  @Test
  @Tag("CM-1")
  @Tag("CM-10")
  @Tag("F-8")
  void aRejectionAndAMissingListenerBothEndInRejected() throws Exception {
    InetSocketAddress address = listen();
    a.run(side -> startConnect(side, address));
    b.run(side -> {
      request(side).reject();
      side.get(Listener.class).close();
    });
    a.run(side -> {
      assertThat(expect(side, ConnectionEvent.Type.REJECTED).failure().reason())
          .isEqualTo(Reason.REJECTED);
      assertThat(side.queuePair().state()).isEqualTo(QueuePairState.ERROR);
      expectNoEvent(side);

      side.queuePair().reset();
      startConnect(side, address);
      assertThat(expect(side, ConnectionEvent.Type.REJECTED).failure().reason())
          .isEqualTo(Reason.NO_LISTENER);
    });
  }

  @Test
  @Tag("CM-1")
  @Tag("CM-10")
  @Tag("F-8")
  void silenceEndsInUnreachable() throws Exception {
    InetSocketAddress address = listen();
    a.run(side -> {
      resolved(side, PortSpace.RELIABLE, address, ConnectionOptions.DEFAULT)
          .startConnect(side.queuePair(), side.pause());
      RdmaException failure = expect(side, ConnectionEvent.Type.UNREACHABLE).failure();
      assertThat(failure.reason()).isEqualTo(Reason.TIMED_OUT);
      assertThat(failure.status()).isEqualTo(-110);
      expectNoEvent(side);
    });
  }

  @Test
  @Tag("CM-5")
  void withManualTransitionsEachCallerMovesItsOwnQueuePair() throws Exception {
    InetSocketAddress address = listenWithEvents();
    a.run(side -> {
      Connection connection = resolved(side, PortSpace.RELIABLE, address, manual());
      assertThatIllegalStateException()
          .isThrownBy(() -> connection.attributesFor(QueuePairState.READY_TO_RECEIVE));
      connection.startConnect(side.queuePair(), side.patience());
    });
    b.run(side -> {
      ConnectionRequest request = expect(side, ConnectionEvent.Type.CONNECT_REQUEST).request();
      for (QueuePairState next : moves()) {
        side.queuePair().modify(next, request.attributesFor(next, manual()));
      }
      request.startAccept(side.queuePair(), manual(), side.patience());
    });
    a.run(side -> {
      expect(side, ConnectionEvent.Type.CONNECT_RESPONSE);
      assertThat(side.queuePair().state()).isEqualTo(QueuePairState.INIT);
      for (QueuePairState next : moves()) {
        side.queuePair().modify(next, side.connection().attributesFor(next));
      }
      side.connection().establish();
      assertThat(side.connection().isConnected()).isTrue();
      expectNoEvent(side);
    });
    b.run(side -> expect(side, ConnectionEvent.Type.ESTABLISHED));
    exchange();
  }

  @Test
  @Tag("CM-5")
  void aQueuePairThatItsUserMovesOutlastsAMissingListenerAndMayAcceptHalfReady() throws Exception {
    assumeTrue(a.isSoftware() && b.isSoftware());
    InetSocketAddress nobody = listenWithEvents();
    InetSocketAddress address =
        b.call(side -> {
          Listener first = side.get(Listener.class);
          Listener second =
              side.put(
                  Rdma.listener(side.anyPort())
                      .on(side.device())
                      .events(side.get(EventChannel.class))
                      .listen());
          first.close();
          return second.address();
        });
    a.run(side -> {
      side.queuePair().postReceive(7, side.region(), 0, 64);
      resolved(side, PortSpace.RELIABLE, nobody, manual())
          .startConnect(side.queuePair(), side.patience());
      assertThat(expect(side, ConnectionEvent.Type.REJECTED).failure().reason())
          .isEqualTo(Reason.NO_LISTENER);
      resolved(side, PortSpace.RELIABLE, address, manual())
          .startConnect(side.queuePair(), side.patience());
    });
    b.run(side -> {
      ConnectionRequest request = expect(side, ConnectionEvent.Type.CONNECT_REQUEST).request();
      QueuePairState half = QueuePairState.READY_TO_RECEIVE;
      side.queuePair().modify(half, request.attributesFor(half, manual()));
      side.put(request.startAccept(side.queuePair(), manual(), side.patience()));
      assertThat(side.queuePair().state()).isEqualTo(half);
    });
    a.run(side -> {
      expect(side, ConnectionEvent.Type.CONNECT_RESPONSE);
      for (QueuePairState next : moves()) {
        side.queuePair().modify(next, side.connection().attributesFor(next));
      }
      side.connection().establish();
    });
    b.run(side -> {
      expect(side, ConnectionEvent.Type.ESTABLISHED);
      QueuePairState ready = QueuePairState.READY_TO_SEND;
      side.queuePair().modify(ready, side.connection().attributesFor(ready));
      side.queuePair().postSend(2, side.region(), 0, 8);
      side.sent(2);
    });
    a.run(side -> side.received(7));
  }

  @Test
  @Tag("CM-6")
  @Tag("F-9")
  void closingAConnectionDropsItsUnreadEventsAndFreesTheChannel() throws Exception {
    connect();
    a.run(side -> {
      EventChannel channel = newChannel(side, Side.MAIN);
      side.connection().migrate(channel);
      side.connection().disconnect();
      assertThatIllegalStateException()
          .isThrownBy(channel::close)
          .withMessageEndingWith("used by " + side.connection());

      side.connection().close();

      assertThat(channel.await(side.pause())).isNull();
      channel.close();
      Connection late = side.device().newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
      assertThatIllegalStateException().isThrownBy(() -> late.migrate(channel));
    });
  }

  @Test
  @Tag("CM-6")
  void closingAConnectionCancelsItsAttempt() throws Exception {
    InetSocketAddress address = listen();
    a.run(side -> startConnect(side, address));
    b.run(ManagerConformance::request);
    a.run(side -> side.connection().close());
    b.run(side -> side.get(ConnectionRequest.class).close());
    a.run(side -> {
      assertThat(side.get(EventChannel.class).await(side.pause())).isNull();
      assertThat(side.queuePair().state()).isEqualTo(QueuePairState.ERROR);
    });
  }

  @Test
  @Tag("CM-7")
  void migrationTakesAlongTheUnreadEventsOfThatConnectionOnly() throws Exception {
    connect("stays", Shape.DEFAULT);
    InetSocketAddress address = listen();
    a.run(side -> startConnect(side, address));
    b.run(ManagerConformance::accept);
    a.run(side -> {
      EventChannel old = side.get(EventChannel.class);
      Connection staying = side.get("stays", Connection.class);
      staying.migrate(old);
      side.until("the connection", side.connection()::isConnected);
      staying.disconnect();

      side.connection().migrate(newChannel(side, Side.MAIN));

      expect(side, ConnectionEvent.Type.ESTABLISHED);
      assertThat(old.poll().connection()).isSameAs(staying);
      staying.close();
      old.close();
    });
    b.run(side -> side.connection().disconnect());
    a.run(side -> expect(side, ConnectionEvent.Type.DISCONNECTED));
  }

  @Test
  @Tag("CM-7")
  void aListenerMigratesWithItsUnreadRequestsToAChannelAndBack() throws Exception {
    Pending<Void> connecting = connecting(listen(), Terms.DEFAULT);
    b.run(side -> {
      Listener listener = side.get(Listener.class);
      WaitSet set = side.own(Rdma.newWaitSet());
      set.add(listener);
      assertThat(set.await((member, attachment) -> {}, side.patience())).isOne();

      EventChannel passing = newChannel(side, "passing");
      listener.migrate(passing);
      assertThatIllegalStateException()
          .isThrownBy(listener::poll)
          .withMessageContaining("event channel");
      listener.migrate(null);
      passing.close();

      listener.poll().accept(side.queuePair(), side.patience());
    });
    connecting.get();
    exchange();
  }

  @Test
  @Tag("CM-7")
  void aBlockingCallLeavesNoEventOfItsOwnStep() throws Exception {
    Pending<Void> connecting = connecting(listenWithEvents(), Terms.DEFAULT);
    b.run(side -> {
      expect(side, ConnectionEvent.Type.CONNECT_REQUEST)
          .request()
          .accept(side.queuePair(), side.patience());
      expectNoEvent(side);
    });
    connecting.get();
    a.run(side -> side.connection().close());
    b.run(side -> expect(side, ConnectionEvent.Type.DISCONNECTED));
  }

  private InetSocketAddress listenWithEvents() throws Exception {
    listen();
    return b.call(side ->
        side.put(
                Rdma.listener(side.anyPort())
                    .on(side.device())
                    .events(newChannel(side, Side.MAIN))
                    .listen())
            .address());
  }

  private static ConnectionOptions manual() {
    return ConnectionOptions.DEFAULT.withManualTransitions(true);
  }

  private static List<QueuePairState> moves() {
    return List.of(
        QueuePairState.INIT, QueuePairState.READY_TO_RECEIVE, QueuePairState.READY_TO_SEND);
  }
}
