package io.verbs4j.via;

import static io.verbs4j.via.ReturnCode.ERROR_RESOURCE;
import static io.verbs4j.via.ReturnCode.NOT_DONE;
import static io.verbs4j.via.ReturnCode.NO_MATCH;
import static io.verbs4j.via.ReturnCode.REJECT;
import static io.verbs4j.via.ReturnCode.SUCCESS;
import static io.verbs4j.via.ReturnCode.TIMEOUT;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.RdmaException;
import io.verbs4j.link.connect.Dialler;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to take a VI from {@code IDLE} to {@code CONNECTED}, by requesting or by accepting,
 * also for a peer-to-peer request. Guarded by the NIC handle's lock.
 */
final class ConnectAttempt {

  private static final long FIRST_RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
  private static final long LONGEST_RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  private final ViHandle vi;
  private final NicHandle nic;
  private final Offer own;
  private final long start = System.nanoTime();
  private final long allowed;
  private ReturnCode outcome = NOT_DONE;
  private @Nullable ViAttributes theirs;
  private @Nullable Connection connection;
  private @Nullable ViConnection link;
  private boolean dials;
  private boolean awaitsGreeting;
  private int repeats;
  private long retryAt;
  private long retryAfter = FIRST_RETRY_NANOS;

  private ConnectAttempt(ViHandle vi, Offer own, long timeout) {
    this.vi = vi;
    this.own = own;
    nic = vi.nic();
    allowed = timeout < 0 ? Long.MAX_VALUE : TimeUnit.MILLISECONDS.toNanos(timeout);
  }

  static ConnectAttempt begin(
      ViHandle vi, boolean peerToPeer, NetAddress local, NetAddress remote, long timeout) {
    ConnectAttempt attempt =
        new ConnectAttempt(vi, new Offer(peerToPeer, vi.attributes(), local, remote), timeout);
    vi.connecting(attempt);
    vi.nic().beginAttempt(attempt);
    return attempt;
  }

  boolean isPeerToPeer() {
    return own.peerToPeer();
  }

  /**
   * Whether this is the passive end of a peer-to-peer request, and the offer comes from its peer.
   */
  boolean awaits(Offer offer) {
    return isPeerToPeer()
        && !dials
        && connection == null
        && own.from().equals(offer.to())
        && own.to().equals(offer.from());
  }

  void dial() {
    dials = true;
    try {
      link = ViConnection.open(vi, true);
      Connection made = nic.newConnection(options());
      connection = made;
      made.attach(this);
      nic.routeEvents(made);
      made.startResolveAddress(Objects.requireNonNull(own.to().socketAddress()), left());
    } catch (RdmaException e) {
      failed(e);
    }
  }

  void accept(ConnectionRequest request, Offer offer) {
    ReturnCode match = vi.match(offer.attributes());
    if (match != SUCCESS) {
      Connector.refuse(request, match);
      fail(match);
      return;
    }
    theirs = offer.attributes();
    connection = request.connection();
    connection.attach(this);
    try {
      ViConnection opened = ViConnection.open(vi, false);
      link = opened;
      request.startAccept(opened.pair, options(), left());
    } catch (RdmaException e) {
      failed(e);
    }
  }

  void handle(ConnectionEvent event) {
    Connection made = event.connection();
    if (awaitsGreeting) {
      // Ignore the event: a disconnect also flushes the link, after delivering the greeting if
      // there was one.
      return;
    }
    try {
      switch (event.type()) {
        case ADDRESS_RESOLVED -> made.startResolveRoute(left());
        case ROUTE_RESOLVED -> made.startConnect(Objects.requireNonNull(link).pair, left());
        case ESTABLISHED -> established(made);
        default ->
            failed(
                Objects.requireNonNullElseGet(
                    event.failure(),
                    () -> new RdmaException(RdmaException.Reason.DISCONNECTED, "the peer left")));
      }
    } catch (RdmaException e) {
      failed(e);
    }
  }

  private void established(Connection made) {
    if (dials) {
      Offer reply = Offer.decode(made.privateData(), nic.ip, own.from());
      ReturnCode code =
          reply == null ? ReturnCode.ERROR_NOT_SUPPORTED : vi.match(reply.attributes());
      if (reply == null || code != SUCCESS) {
        fail(code);
        return;
      }
      theirs = reply.attributes();
      connect();
      // Keep getting ticks, to repeat the greeting until the peer answers it.
      retryAt = System.nanoTime() + Dialler.NUDGE_NANOS;
      nic.addAttempt(this);
    } else {
      awaitsGreeting = true;
      checkConfirmation();
    }
  }

  /**
   * Completes an acceptance once the client's first packet has come. An iWARP device may accept for
   * a client that has gone; a live client sends its credits.
   */
  void checkConfirmation() {
    ViConnection opened = Objects.requireNonNull(link);
    if (awaitsGreeting && opened.hasReceived()) {
      connect();
      opened.greet();
    } else if (awaitsGreeting && opened.isLost()) {
      failed(new RdmaException(RdmaException.Reason.DISCONNECTED, "the peer left"));
    }
  }

  private void connect() {
    ViConnection opened = Objects.requireNonNull(link);
    vi.link = opened;
    end(SUCCESS, ViState.CONNECTED);
    opened.established(Objects.requireNonNull(connection));
  }

  private void repeatGreeting(long now) {
    ViConnection opened = Objects.requireNonNull(link);
    if (opened.hasReceived() || opened.isLost() || repeats == Dialler.MOST_NUDGES) {
      nic.removeAttempt(this);
    } else if (now - retryAt >= 0) {
      opened.greet();
      retryAt = now + Dialler.NUDGE_NANOS;
      repeats++;
    }
  }

  private void failed(RdmaException cause) {
    ReturnCode code =
        switch (cause.reason()) {
          case REJECTED -> dials ? Offer.refusalIn(cause.privateData()) : TIMEOUT;
          case NO_LISTENER -> NO_MATCH;
          case TIMED_OUT, DISCONNECTED, PEER_LOST -> TIMEOUT;
          case UNREACHABLE -> ReturnCode.NOT_REACHABLE;
          case INCOMPATIBLE_PEER, PROTOCOL_ERROR -> ReturnCode.ERROR_NOT_SUPPORTED;
          default -> Log.failed(ERROR_RESOURCE, "cannot connect to " + own.to(), cause);
        };
    if (isPeerToPeer() && (code == NO_MATCH || code == TIMEOUT || code == REJECT)) {
      // The peer has not asked yet, or will ask again.
      release();
      retryAt = System.nanoTime() + retryAfter;
      retryAfter = Math.min(2 * retryAfter, LONGEST_RETRY_NANOS);
    } else {
      fail(code);
    }
  }

  void tick(long now) {
    if (outcome == SUCCESS) {
      repeatGreeting(now);
    } else if (now - start >= allowed) {
      fail(TIMEOUT);
    } else if (outcome == NOT_DONE && dials && connection == null && now - retryAt >= 0) {
      dial();
    }
  }

  /** Fails the attempt, unless it has ended already. */
  void fail(ReturnCode code) {
    if (outcome == NOT_DONE) {
      release();
      end(code, ViState.IDLE);
    }
  }

  /**
   * The outcome so far. A final outcome is detached from the VI, so it is reported once. Needs the
   * lock.
   */
  ReturnCode result(Out<ViAttributes> out) {
    if (outcome != NOT_DONE && vi.attempt == this) {
      vi.attempt = null;
    }
    if (outcome == SUCCESS) {
      out.set(theirs);
    }
    return outcome;
  }

  /** Waits for the outcome; an interrupt fails the attempt. Call without the lock. */
  ReturnCode await(Out<ViAttributes> out) {
    nic.await(() -> outcome != NOT_DONE, Vip.INFINITE);
    try (var _ = nic.hold()) {
      fail(TIMEOUT);
      return result(out);
    }
  }

  private void end(ReturnCode code, ViState state) {
    outcome = code;
    vi.state = state;
    nic.removeAttempt(this);
    nic.wakeWaiters();
  }

  private void release() {
    awaitsGreeting = false;
    if (connection != null) {
      connection.close();
      connection = null;
    }
    if (link != null) {
      link.abort("");
      link = null;
    }
  }

  private ConnectionOptions options() {
    // The connection need not wait for delivery at close, since a VI's own disconnect does.
    return ConnectionOptions.DEFAULT
        .withDeliveryAtClose(false)
        .withPrivateData(own.encode())
        .withTypeOfService(vi.attributes().qos());
  }

  private Duration left() {
    return Duration.ofNanos(Math.max(1, allowed - (System.nanoTime() - start)));
  }
}
