package io.verbs4j.iwarp.io;

import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.iwarp.engine.Agreement;
import io.verbs4j.iwarp.engine.Linger;
import io.verbs4j.iwarp.engine.Stream;
import io.verbs4j.iwarp.engine.StreamLimits;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.soft.SoftDomain;
import io.verbs4j.soft.Timer;
import io.verbs4j.spi.Delivery;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueuePairContext;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A queue pair, which while it is connected moves bytes between a socket and a {@link Stream}. */
final class TcpEndpoint extends Endpoint {
  private static final int WRITES_IN_A_STEP = 4;

  // Enough to fill a send buffer. What a post leaves, the reactor fights the next post for.
  private static final int WRITES_IN_A_POST = 20;

  /** The state that the queue pair has while it is connected. */
  private final class Session {
    final TcpSocket socket;
    final Stream stream;
    final TcpConnection connection;
    final InetSocketAddress peer;
    boolean announced;
    boolean cannotWrite;

    Session(TcpSocket socket, Stream stream, TcpConnection connection) {
      this.socket = socket;
      this.stream = stream;
      this.connection = connection;
      peer = connection.peer();
    }

    boolean step(boolean reading) {
      long now = System.nanoTime();
      try {
        boolean worked = reading && read(now);
        worked |= stream.advance(now);
        worked |= write(WRITES_IN_A_STEP);
        settle(now);
        return worked;
      } catch (OutOfMemoryError e) {
        breakDown(e);
        return true;
      }
    }

    /** A step for a post, whose bytes wait for nothing: the alarm sees to what time brings. */
    void send() {
      try {
        write(WRITES_IN_A_POST);
        settle(System.nanoTime());
      } catch (OutOfMemoryError e) {
        breakDown(e);
      }
    }

    private boolean read(long now) {
      if (!stream.wantsInput()) {
        return false;
      }
      try {
        int bytes = socket.channel.read(stream.room());
        if (bytes > 0) {
          stream.received(bytes, now);
        } else if (bytes < 0) {
          endInput(cannotWrite ? "the peer reset it" : null);
        }
        return bytes != 0;
      } catch (IOException e) {
        endInput(String.valueOf(e.getMessage()));
        return true;
      }
    }

    // Close the socket at once: messages may still wait for their receives, but the peer need not
    // wait for that.
    private void endInput(@Nullable String problem) {
      stream.endInput(problem);
      socket.close();
    }

    private boolean write(int rounds) {
      boolean worked = false;
      for (int round = 0; round < rounds && !cannotWrite; round++) {
        ByteBuffer output = stream.output();
        if (output == null) {
          break;
        }
        try {
          int bytes = socket.channel.write(output);
          stream.sent(bytes, System.nanoTime());
          worked |= bytes > 0;
        } catch (IOException e) {
          // Do not fail yet: a Terminate that says why may still be there to read, and then the
          // input ends.
          cannotWrite = true;
        }
        if (output.hasRemaining()) {
          break;
        }
      }
      return worked;
    }

    private void settle(long now) {
      if (!equals(session)) {
        return;
      }
      if (isParked()) {
        stream.setPolled(false);
      }
      stream.rest();
      if (!announced && stream.hasHeardFromPeer()) {
        announced = true;
        connection.peerIsReady();
        socket.resetIfKilled(false);
      }
      if (isParked()) {
        watch();
      }
      long nanos = stream.nanosToDeadline(now);
      // Setting a timer takes the reactor's lock, so a timer that would fire too early is left
      // alone.
      if (nanos != Stream.NO_DEADLINE && (!alarmIsSet || nanos < alarmTime - now)) {
        alarmIsSet = true;
        alarmTime = now + nanos;
        alarm.by(alarmTime);
      }
    }

    void watch() {
      socket.watch(
          (stream.wantsInput() ? SelectionKey.OP_READ : 0)
              | (stream.wantsOutput() && !cannotWrite ? SelectionKey.OP_WRITE : 0));
    }
  }

  private final IwarpDevice device;
  private final Timer alarm;
  private @Nullable Session session;
  // Cleared only when the timer fires: until then the timer would ignore a later time.
  private volatile boolean alarmIsSet;
  private long alarmTime;
  // For the last connection: the first send that was not confirmed, and whether it was delivered.
  private long confirmedAtEnd;
  private Delivery fateAtEnd = Delivery.DONE;
  private @Nullable Supplier<Delivery> laterFate;
  private long completedAtEnd;

  TcpEndpoint(IwarpDevice device, SoftDomain domain, QueuePairContext queues) {
    super(domain, queues);
    this.device = device;
    alarm = new Timer(device.reactor(), this::ring);
  }

  private void ring() {
    alarmIsSet = false;
    serve();
  }

  /** Takes a socket over after its handshake. Called without the queue lock. */
  void attach(TcpSocket socket, Agreement agreement, StreamLimits terms, TcpConnection connection)
      throws RdmaException {
    HeldLock held = queues().lock().acquire();
    try {
      if (queues().state() != QueuePairState.READY_TO_SEND
          && queues().state() != QueuePairState.READY_TO_RECEIVE) {
        throw new RdmaException(
            Reason.DISCONNECTED, "the queue pair is in state " + queues().state() + ", not ready");
      }
      Stream stream = new Stream(this, agreement, terms, device.counters, System.nanoTime());
      session = new Session(socket, stream, connection);
      socket.handToLendably(this::serve, device.reactor().loans());
      resume();
    } catch (OutOfMemoryError e) {
      throw new RdmaException(Reason.OUT_OF_RESOURCES, "there is no buffer to connect", null, e);
    } finally {
      held.release();
    }
  }

  @Override
  protected boolean progress() {
    return session != null && session.step(true);
  }

  // The selector is level-triggered, so whatever is there already wakes it too.
  @Override
  protected boolean sleep() {
    if (session != null) {
      session.watch();
    }
    return true;
  }

  @Override
  protected void wake() {
    if (session != null) {
      session.socket.watch(0);
      session.stream.setPolled(true);
    }
  }

  @Override
  protected void brokeDown(RdmaException cause) {
    if (session != null) {
      session.stream.breakDown(cause);
    }
  }

  @Override
  protected void stop() {
    Session ended = session;
    if (ended == null) {
      return;
    }
    session = null;
    alarm.cancel();
    alarmIsSet = false;
    Stream stream = ended.stream;
    completedAtEnd = stream.completed();
    confirmedAtEnd = stream.confirmed();
    fateAtEnd = stream.hasLastWord() ? Delivery.IN_DOUBT : Delivery.DONE;
    laterFate = null;
    if (stream.hasHeardFromPeer()) {
      ended.connection.peerIsReady();
    }
    ended.connection.streamEnded(stream.failure());
    try {
      if (confirmedAtEnd < completedAtEnd
          && !stream.hasLastWord()
          && ended.connection.deliversAtClose) {
        Linger linger = stream.linger(device.patience, System.nanoTime());
        laterFate = device.closeAfterDelivering(ended.socket, stream.close(), ended.peer, linger);
      } else {
        device.closeAfterSending(ended.socket, stream.close());
      }
    } catch (OutOfMemoryError e) {
      ended.socket.close();
      throw e;
    }
  }

  @Override
  public long deliveryMark() {
    return session == null ? completedAtEnd : session.stream.completed();
  }

  @Override
  public Delivery delivery(long mark) {
    if (session != null && session.stream.confirmed() < mark) {
      if (!session.stream.askForConfirmation()) {
        return Delivery.DONE;
      }
      session.step(true);
    }
    if (session == null) {
      Delivery fate = laterFate == null ? fateAtEnd : laterFate.get();
      return confirmedAtEnd < mark ? fate : Delivery.DONE;
    }
    return session.stream.confirmed() < mark ? Delivery.PENDING : Delivery.DONE;
  }

  @Override
  protected void entered(QueuePairState state) {}

  @Override
  public void sendsPosted() {
    if (session != null) {
      session.send();
      expectPolls();
    }
  }

  @Override
  public void receivesPosted() {
    if (session != null && session.stream.awaitsReceive()) {
      session.step(false);
    }
  }
}
