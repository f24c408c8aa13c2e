package io.verbs4j.iwarp.io;

import io.verbs4j.RdmaException;
import io.verbs4j.iwarp.engine.Linger;
import io.verbs4j.soft.Reactor;
import io.verbs4j.soft.Timer;
import io.verbs4j.spi.Delivery;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.Logs;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Closes sockets without losing what was sent on them. Input that reaches a closed socket resets
 * it, so each is half-closed and read until the peer closes too, or until a deadline. A socket
 * <em>owes</em> if sends have completed that the peer has not confirmed. Thread-safe.
 */
final class ClosingSockets {
  private static final System.Logger LOG = Logs.named("io.verbs4j");
  // For a socket that owes nothing, and has only a rejection, a Terminate or a goodbye to deliver.
  private static final Duration COURTESY = Duration.ofSeconds(10);
  private static final Duration COURTESY_AT_CLOSE = Duration.ofSeconds(1);
  // A peer that talks and never closes must not hold a socket for ever.
  private static final int MOST_PATIENCES = 10;
  private static final int MOST_SOCKETS_OWING_NOTHING = 4096;
  private static final long MOST_UNSENT_BYTES = 16 << 20;
  private static final int DISCARD_BYTES = 64 * 1024;

  private final class Closing {
    final TcpSocket socket;
    final Timer deadline = new Timer(reactor, () -> expire(this));
    final long lastMoment = System.nanoTime() + MOST_PATIENCES * patience.toNanos();
    ByteBuffer unsent;
    long renewalNanos;
    boolean resetIsLoss;
    volatile Delivery fate = Delivery.DONE;
    @Nullable InetSocketAddress creditor;

    Closing(TcpSocket socket, ByteBuffer unsent) {
      this.socket = socket;
      this.unsent = unsent;
    }
  }

  private final Reactor reactor;
  private final Duration patience;
  private final Set<Closing> owing = new HashSet<>();
  private final LinkedHashSet<Closing> others = new LinkedHashSet<>();
  private final ByteBuffer discard = ByteBuffer.allocate(DISCARD_BYTES);
  private long unsentBytes;
  private @Nullable RdmaException loss;

  ClosingSockets(Reactor reactor, Duration patience) {
    this.reactor = reactor;
    this.patience = patience;
  }

  /** Takes over a socket that owes nothing, with the last bytes to send on it. */
  synchronized void add(TcpSocket socket, ByteBuffer unsent) {
    if (socket.channel.isOpen()) {
      Closing closing = new Closing(socket, unsent);
      others.add(closing);
      begin(closing, COURTESY.toNanos());
      if (others.size() > MOST_SOCKETS_OWING_NOTHING) {
        finish(others.getFirst());
      }
    }
  }

  /** Takes over a socket that owes, and returns a way to learn what has become of its sends. */
  synchronized Supplier<Delivery> addOwing(
      TcpSocket socket, ByteBuffer unsent, InetSocketAddress peer, Linger linger) {
    Closing closing = new Closing(socket, unsent);
    if (socket.channel.isOpen()) {
      closing.fate = Delivery.PENDING;
      closing.creditor = peer;
      closing.renewalNanos = linger.laterNanos();
      owing.add(closing);
      begin(closing, linger.firstNanos());
      // Set only now: a peer that was gone before the close is a failed connection, not a failed
      // close.
      closing.resetIsLoss = linger.closesInOrder();
    }
    return () -> closing.fate;
  }

  /**
   * Waits, also on an interrupted thread, until no socket owes, and briefly for the other sockets.
   *
   * @throws RdmaException if it has had to give up on a socket that owes
   */
  synchronized void awaitAll() throws RdmaException {
    long start = System.nanoTime();
    // The timers end each wait. This deadline is in case the reactor cannot run them.
    long lastMoment = start + (MOST_PATIENCES + 1) * patience.toNanos();
    boolean interrupted = false;
    loss = null;
    while (!owing.isEmpty() || !others.isEmpty()) {
      long end = owing.isEmpty() ? start + COURTESY_AT_CLOSE.toNanos() : lastMoment;
      if (end - System.nanoTime() <= 0) {
        break;
      }
      try {
        TimeUnit.NANOSECONDS.timedWait(this, end - System.nanoTime());
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    List.copyOf(owing).forEach(this::expire);
    if (loss != null) {
      throw loss;
    }
  }

  private void begin(Closing closing, long nanos) {
    unsentBytes += closing.unsent.capacity();
    closing.socket.handTo(() -> drain(closing));
    allow(closing, nanos);
    try {
      closing.socket.resetIfKilled(false);
      send(closing);
      // These bytes belong to flushed requests, so dropping them loses only the orderly close.
      if (unsentBytes > MOST_UNSENT_BYTES) {
        dropUnsent(closing);
        send(closing);
      }
    } catch (IOException peerIsGone) {
      closing.fate = Delivery.IN_DOUBT;
      finish(closing);
    }
  }

  private void allow(Closing closing, long nanos) {
    long now = System.nanoTime();
    closing.deadline.cancel();
    closing.deadline.by(now + Math.min(nanos, closing.lastMoment - now));
  }

  private synchronized void drain(Closing closing) {
    try {
      int bytes = closing.socket.channel.read(discard.clear());
      if (bytes < 0) {
        finish(closing);
      } else if ((send(closing) || bytes > 0) && closing.creditor != null) {
        allow(closing, closing.renewalNanos);
      }
    } catch (IOException peerIsGone) {
      if (closing.resetIsLoss) {
        giveUp(closing, "which was lost while this end closed");
      } else {
        finish(closing);
      }
    }
  }

  /** Tells whether TCP took anything. */
  private boolean send(Closing closing) throws IOException {
    TcpSocket socket = closing.socket;
    boolean took = closing.unsent.hasRemaining() && socket.channel.write(closing.unsent) > 0;
    if (closing.unsent.hasRemaining()) {
      socket.watch(SelectionKey.OP_READ | SelectionKey.OP_WRITE);
    } else {
      dropUnsent(closing);
      socket.channel.shutdownOutput();
      socket.watch(SelectionKey.OP_READ);
    }
    return took;
  }

  private void dropUnsent(Closing closing) {
    ByteBuffer none = ByteBuffer.allocate(0);
    unsentBytes -= closing.unsent.capacity();
    closing.unsent = none;
  }

  private synchronized void expire(Closing closing) {
    giveUp(closing, "which did not answer the close in time");
  }

  private void giveUp(Closing closing, String why) {
    if (closing.creditor != null && owing.contains(closing)) {
      closing.fate = Delivery.IN_DOUBT;
      loss =
          new RdmaException(
              RdmaException.Reason.PEER_LOST,
              "sends that have completed may not have reached "
                  + HostPort.text(closing.creditor)
                  + ", "
                  + why);
      LOG.log(System.Logger.Level.WARNING, loss.getMessage());
    }
    finish(closing);
  }

  private void finish(Closing closing) {
    if (owing.remove(closing) || others.remove(closing)) {
      unsentBytes -= closing.unsent.capacity();
      if (closing.fate == Delivery.PENDING) {
        closing.fate = Delivery.DONE;
      }
      closing.deadline.cancel();
      notifyAll();
      closing.socket.close();
    }
  }
}
