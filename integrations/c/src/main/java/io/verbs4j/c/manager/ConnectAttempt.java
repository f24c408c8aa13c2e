package io.verbs4j.c.manager;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.EventThread;
import java.time.Duration;
import java.util.List;
import java.util.Objects;

/**
 * An id's attempt to connect. A kernel listens within microseconds and takes milliseconds to
 * resolve, and programs such as perftest count on that. Here it is the other way round, so an
 * attempt gives the listener a moment to appear.
 */
final class ConnectAttempt {
  static final Duration GRACE = Duration.ofSeconds(1);
  static final Duration PAUSE = Duration.ofMillis(10);

  private final Id id;
  private final ConnectionOptions options;
  private final QueuePair queuePair;
  private final boolean movedByProgram;
  private final long deadline = System.nanoTime() + GRACE.toNanos();

  ConnectAttempt(Id id, ConnectionOptions options, QueuePair queuePair) {
    this.id = id;
    this.queuePair = queuePair;
    movedByProgram = options.manualTransitions();
    // With manual transitions, the queue pair keeps its receives when a try finds no listener.
    this.options = options.withManualTransitions(!id.isDatagram());
  }

  /**
   * Starts one try. It resolves the address again, since C gives its options only now, and our API
   * takes them before resolving.
   */
  void start() throws RdmaException, InterruptedException {
    Device device = id.device();
    Connection connection = device.newConnection(id.space, options);
    try {
      connection.resolve(Objects.requireNonNull(id.destination), device.patience());
      connection.attach(id);
      connection.migrate(EventTranslator.SOURCE);
      connection.startConnect(queuePair, device.patience());
    } catch (RdmaException | InterruptedException | RuntimeException e) {
      connection.close();
      throw e;
    }
    id.replaceConnection(connection);
  }

  /** Makes the queue pair ready, unless the program does that, and tells the peer. */
  void establish(Connection connection) throws RdmaException {
    if (!movedByProgram || queuePair.equals(id.placeholderQp)) {
      for (QueuePairState next :
          List.of(
              QueuePairState.INIT, QueuePairState.READY_TO_RECEIVE, QueuePairState.READY_TO_SEND)) {
        queuePair.modify(next, connection.attributesFor(next));
      }
    }
    connection.establish();
  }

  /**
   * Schedules another try if the event says that there was no listener and time remains, and
   * returns whether it did.
   */
  boolean triesAgain(ConnectionEvent event) {
    RdmaException failure = event.failure();
    if (failure == null || failure.reason() != RdmaException.Reason.NO_LISTENER) {
      return false;
    }
    if (System.nanoTime() - deadline < 0) {
      EventThread.after(PAUSE, this::tryAgain);
      return true;
    }
    flush();
    return false;
  }

  /**
   * Establishes the connection when the program reads the peer's response. The peer may send only
   * from now on, since programs post their receives as late as this.
   *
   * @return false if the attempt has failed instead, which another event reports
   */
  boolean respond(UnreadEvent response) {
    if (movedByProgram) {
      return true;
    }
    Connection connection = Objects.requireNonNull(id.connection);
    try {
      establish(connection);
      response.type = ConnectionEvent.Type.ESTABLISHED;
      return true;
    } catch (RdmaException | RuntimeException e) {
      if (connection.failure() == null) {
        connection.disconnect();
        giveUp(e);
      }
      return false;
    }
  }

  private void tryAgain() {
    try {
      if (id.disconnects) {
        flush();
      } else if (id.stage != Id.Stage.ENDED) {
        start();
      }
    } catch (RdmaException | InterruptedException | RuntimeException e) {
      giveUp(e);
    }
  }

  private void flush() {
    try {
      if (!movedByProgram && !id.isDatagram()) {
        queuePair.modify(QueuePairState.ERROR);
      }
    } catch (RdmaException | IllegalStateException _) {
      // The program has reset or destroyed the queue pair, so there is nothing to flush.
    }
  }

  private void giveUp(Exception cause) {
    flush();
    new UnreadEvent(id, ConnectionEvent.Type.CONNECT_ERROR).failedWith(cause).post();
  }
}
