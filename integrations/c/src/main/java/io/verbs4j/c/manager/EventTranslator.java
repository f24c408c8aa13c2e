package io.verbs4j.c.manager;

import io.verbs4j.Attributes;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.QueuePairState;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.EventThread;
import io.verbs4j.c.bridge.Explanations;
import java.io.IOException;
import java.time.Duration;

/** Turns the events of all connections and listeners into those of their ids. */
final class EventTranslator {
  static final EventChannel SOURCE = Rdma.newEventChannel();

  // The same time as on roce.
  private static final Duration TIME_WAIT = Duration.ofSeconds(2);

  static {
    EventThread.watch(SOURCE, EventTranslator::passOn);
  }

  private EventTranslator() {}

  /** Translates every event that is waiting. */
  static void passOn() {
    for (ConnectionEvent event; (event = SOURCE.poll()) != null; ) {
      ConnectionRequest request = event.request();
      Listener deprived = event.listener();
      if (request != null) {
        requested(request, System.nanoTime() + ConnectAttempt.GRACE.toNanos());
      } else if (event.connection().attachment() instanceof Id id) {
        if (!id.triesAgain(event)) {
          post(happened(id, event), event.connection());
        }
      } else if (event.connection().attachment() instanceof MulticastGroups.Membership membership) {
        membership.notice(event).post();
      } else if (deprived != null) {
        for (Id orphaned : BoundPort.orphaned(deprived)) {
          new UnreadEvent(orphaned, event.type()).post();
        }
      }
    }
  }

  /**
   * Delivers a connection request. If the port is bound but not listened on, the request waits as
   * long as a connect waits for a port.
   */
  private static void requested(ConnectionRequest request, long deadline) {
    Id listener = BoundPort.listenerFor(request);
    if (listener == null
        || !request.connection().isOpen()
        || request.connection().failure() != null) {
      if (listener == null && request.listener().isOpen() && System.nanoTime() - deadline < 0) {
        EventThread.after(ConnectAttempt.PAUSE, () -> requested(request, deadline));
      } else {
        request.close();
      }
      return;
    }
    try {
      Id id = Id.requested(listener, request);
      UnreadEvent notice = new UnreadEvent(id, ConnectionEvent.Type.CONNECT_REQUEST);
      notice.listener = listener;
      notice.privateData = request.privateData();
      notice.initiatorDepth = request.initiatorDepth();
      notice.responderResources = request.responderResources();
      notice.peer = peerOf(id, request.connection());
      notice.post();
    } catch (IOException | RuntimeException e) {
      Explanations.give("taking a connection request", e);
      request.close();
    }
  }

  /**
   * Posts an event, delaying a disconnect that destroying or resetting the queue pair has caused.
   * That ends a connection here but not on RoCE, so a program that goes on to destroy the id does
   * not expect the event.
   */
  private static void post(UnreadEvent notice, Connection connection) {
    Id id = notice.id;
    boolean ends =
        notice.type == ConnectionEvent.Type.DISCONNECTED
            && !id.disconnects
            && !id.adapter().isIwarp();
    if (ends && connection.queuePair().state() == QueuePairState.RESET) {
      id.withheld = notice;
      EventThread.after(ConnectAttempt.GRACE, id::postWithheld);
    } else {
      notice.post();
    }
  }

  private static UnreadEvent happened(Id id, ConnectionEvent event) {
    UnreadEvent notice = new UnreadEvent(id, event.type());
    Connection connection = event.connection();
    RdmaException failure = event.failure();
    switch (event.type()) {
      case CONNECT_RESPONSE, ESTABLISHED -> {
        notice.privateData = id.request == null ? connection.privateData() : new byte[0];
        if (id.isDatagram()) {
          notice.found = connection.datagramPeer();
        } else {
          notice.initiatorDepth = connection.initiatorDepth();
          notice.responderResources = connection.responderResources();
          notice.peer = peerOf(id, connection);
        }
        Routes.show(id, connection.route());
      }
      case DISCONNECTED -> {
        if (failure != null) {
          Explanations.give("DISCONNECTED", failure);
        }
        // shm has no time-wait state, but a program takes it for RoCE, and may wait for this event.
        if (id.adapter().isShm()) {
          EventThread.after(
              TIME_WAIT, () -> id.postUnlessEnded(ConnectionEvent.Type.TIMEWAIT_EXIT));
        }
      }
      default -> {
        if (failure != null) {
          notice.failedWith(failure);
        }
      }
    }
    return notice;
  }

  private static Attributes peerOf(Id id, Connection connection) {
    try {
      return id.isDatagram()
          ? Attributes.NONE
          : connection
              .attributesFor(QueuePairState.READY_TO_RECEIVE)
              .with(connection.attributesFor(QueuePairState.READY_TO_SEND));
    } catch (RdmaException e) {
      // The connection has ended meanwhile, and its next event says so.
      return Attributes.NONE;
    }
  }
}
