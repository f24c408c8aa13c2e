package io.verbs4j.connecting;

import io.verbs4j.Attributes;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.DatagramPeer;
import io.verbs4j.Limit;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.Route;
import io.verbs4j.monitoring.DeviceMonitor;
import io.verbs4j.queues.QueuePairControl;
import io.verbs4j.spi.AcceptingDriver;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.LookUpDriver;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.support.HostPort;
import io.verbs4j.waiting.Latch;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The state machine of one end of a connection. Guarded by the device's control lock. */
public final class Handshake implements ConnectionSink {
  public enum State {
    NEW,
    RESOLVING_ADDRESS,
    ADDRESS_RESOLVED,
    RESOLVING_ROUTE,
    ROUTE_RESOLVED,
    CONNECTING,
    RESPONDED,
    REQUESTED,
    ACCEPTING,
    ESTABLISHED,
    ENDED
  }

  /** The listener that a request has come to. */
  public interface Backlog {
    /** Stops counting a request against the backlog. Called once for each request. */
    void leave();

    /** Drops a request whose requester gave up, if the program has not taken it yet. */
    void withdraw(Connection request);
  }

  private interface Step {
    void start() throws RdmaException;
  }

  private final Connection connection;
  private final PortSpace space;
  private final DeviceMonitor monitor;
  private final EventRoute events;
  private final Multicast multicast;
  private final QueuePairMoves moves;
  private final Latch ended = new Latch();
  private Patience terms;
  private State state = State.NEW;
  private @Nullable ConnectionDriver driver;
  private @Nullable Backlog backlog;
  private @Nullable PeerOffer offer;
  private boolean cameToListener;
  private @Nullable DatagramPeer datagramPeer;
  private @Nullable QueuePairControl queuePair;
  private @Nullable Route route;
  private @Nullable RdmaException failure;
  private boolean wasEstablished;
  private boolean rejectedHere;
  private String peer = "the peer";
  private Latch step = new Latch();

  public Handshake(Connection connection, PortSpace space, Patience terms, DeviceMonitor monitor) {
    this.connection = connection;
    this.space = space;
    this.terms = terms;
    this.monitor = monitor;
    events = new EventRoute(connection, connection.toString());
    multicast = new Multicast(this, connection);
    moves = new QueuePairMoves(this, connection, space);
  }

  public PortSpace space() {
    return space;
  }

  public State state() {
    return state;
  }

  public EventRoute events() {
    return events;
  }

  public Multicast multicast() {
    return multicast;
  }

  public ConnectionOptions options() {
    return terms.options();
  }

  public Duration keepalive() {
    return terms.keepalive();
  }

  public @Nullable PeerOffer offer() {
    return offer;
  }

  public @Nullable DatagramPeer datagramPeer() {
    return datagramPeer;
  }

  public @Nullable QueuePairControl queuePair() {
    return queuePair;
  }

  public @Nullable Route route() {
    return route;
  }

  public @Nullable RdmaException failure() {
    return failure;
  }

  /** A latch that opens when the connection has ended. */
  public Latch ended() {
    return ended;
  }

  /** A latch that opens when the step under way has succeeded or failed. */
  public Latch step() {
    return step;
  }

  /** Throws if the step that a blocking call waited for has failed or has not ended. */
  public void conclude(Latch awaited, String what) throws RdmaException {
    if (!awaited.isReady()) {
      RdmaException known = state == State.CONNECTING ? connecting().timeoutCause() : null;
      disconnect(known != null ? known : Failures.timedOut(what));
    }
    // The blocking call reports the outcome itself, so the step's events are dropped.
    events.extract(event -> event.type().code() <= ConnectionEvent.Type.ESTABLISHED.code());
    if (failure != null && !wasEstablished) {
      throw failure;
    }
  }

  void post(
      ConnectionEvent.Type type, @Nullable RdmaException cause, @Nullable DatagramPeer group) {
    events.post(type, connection, cause, group);
  }

  boolean cameToListener() {
    return cameToListener;
  }

  ConnectionDriver driver() {
    return Objects.requireNonNull(driver);
  }

  public void beginActive(ConnectingDriver active) {
    driver = active;
  }

  public void beginPassive(AcceptingDriver passive, PeerOffer request, Backlog listener) {
    driver = passive;
    cameToListener = true;
    offer = request;
    route = passive.route();
    backlog = listener;
    state = State.REQUESTED;
  }

  public void resolveAddress(
      @Nullable InetAddress preferred, InetSocketAddress destination, Duration timeout)
      throws RdmaException {
    expect(State.NEW, "resolve an address");
    ConnectionOptions options = options();
    InetSocketAddress source =
        options.source() != null || preferred == null
            ? options.source()
            : new InetSocketAddress(preferred, 0);
    begin(State.RESOLVING_ADDRESS, () -> connecting().resolveAddress(source, destination, timeout));
  }

  public void resolveRoute(Duration timeout) throws RdmaException {
    expect(State.ADDRESS_RESOLVED, "resolve a route");
    begin(State.RESOLVING_ROUTE, () -> connecting().resolveRoute(timeout));
  }

  public void connect(QueuePairControl with, Duration timeout) throws RdmaException {
    expect(State.ROUTE_RESOLVED, "connect");
    moves.checkFits(with, false);
    answer(
        with,
        State.CONNECTING,
        () -> {
          if (space.isDatagram()) {
            moves.makeReady(with, terms);
            ((LookUpDriver) driver()).lookUp(with.driver(), timeout);
          } else {
            connecting().connect(with.driver(), timeout);
          }
        });
  }

  public void accept(QueuePairControl with, Patience chosen, Duration timeout)
      throws RdmaException {
    expect(State.REQUESTED, "accept");
    moves.checkFits(with, chosen.options().manualTransitions());
    terms = Negotiation.settle(space, chosen, offer);
    answer(
        with,
        State.ACCEPTING,
        () -> {
          moves.makeReady(with, terms);
          accepting().accept(with.driver(), options(), timeout);
          if (space.isDatagram()) {
            enterEstablished();
          }
        });
  }

  public void reject(byte[] privateData) throws RdmaException {
    expect(State.REQUESTED, "reject");
    Negotiation.checkData(
        connection.device().info(),
        privateData,
        space.isDatagram() ? Limit.DATAGRAM_ACCEPT_DATA_BYTES : Limit.REJECT_DATA_BYTES);
    sendRejection(privateData);
  }

  private void sendRejection(byte[] privateData) throws RdmaException {
    accepting().reject(privateData);
    rejectedHere = true;
    end(null, new RdmaException(Reason.REJECTED, "the request was rejected"));
  }

  public void establish() throws RdmaException {
    expect(State.RESPONDED, "establish");
    connecting().establish();
    enterEstablished();
  }

  /** The attributes for a move of the queue pair: the manager's, and the user's choices. */
  public Attributes attributesFor(QueuePairState next) throws RdmaException {
    return moves.attributes(terms, next);
  }

  /** As {@link #attributesFor}, for a request that is to be accepted with these options. */
  public Attributes attributesToAccept(QueuePairState next, Patience chosen) throws RdmaException {
    return moves.attributes(Negotiation.settle(space, chosen, offer), next);
  }

  /** Ends the connection from this side, and tells the peer. */
  public void disconnect(@Nullable RdmaException cause) {
    if (state == State.REQUESTED) {
      try {
        sendRejection(new byte[0]);
      } catch (RdmaException e) {
        end(null, e);
      }
    } else if (state == State.ESTABLISHED) {
      end(ConnectionEvent.Type.DISCONNECTED, cause, "this end disconnected");
    } else if (state != State.ENDED) {
      end(
          null,
          cause != null
              ? cause
              : new RdmaException(Reason.DISCONNECTED, "the attempt was cancelled"));
    }
  }

  public void close() {
    events.close();
    ended.close();
    disconnect(null);
    multicast.leaveAll();
    driver().close();
  }

  /** Throws if the requester has given up. */
  public void checkNotWithdrawn(String action) throws RdmaException {
    if (state == State.ENDED && failure != null && !rejectedHere && queuePair == null) {
      throw new RdmaException(
          failure.reason(), "cannot " + action + ": " + failure.getMessage(), null, failure);
    }
  }

  private void answer(QueuePairControl with, State next, Step start) throws RdmaException {
    queuePair = with;
    // One datagram queue pair may answer or make any number of look-ups.
    with.connection = space.isDatagram() ? null : connection;
    if (route != null && !space.isDatagram()) {
      peer = HostPort.text(route.destination());
      with.setPeer(peer);
    }
    leaveBacklog();
    begin(next, start);
  }

  private void begin(State next, Step start) throws RdmaException {
    state = next;
    step = new Latch();
    try {
      start.start();
    } catch (RdmaException e) {
      disconnect(e);
      throw e;
    } catch (RuntimeException e) {
      disconnect(null);
      throw e;
    }
  }

  private void expect(State expected, String action) {
    if (state != expected) {
      throw new IllegalStateException(
          "%s cannot %s in state %s, only in %s".formatted(connection, action, state, expected));
    }
  }

  private void advance(State next, ConnectionEvent.Type event) {
    state = next;
    events.post(event, connection, null, null);
    step.reach();
  }

  private void enterEstablished() {
    state = State.ESTABLISHED;
    wasEstablished = true;
    monitor.established(route);
    step.reach();
  }

  private void leaveBacklog() {
    Backlog listener = backlog;
    backlog = null;
    if (listener != null) {
      listener.leave();
    }
  }

  private void end(ConnectionEvent.@Nullable Type event, RdmaException cause) {
    end(event, cause, "");
  }

  /**
   * What must not be lost comes before the change of state, so that if the heap is full the driver
   * can report the end again.
   *
   * @param how who ended it, if there is no cause
   */
  private void end(
      ConnectionEvent.@Nullable Type event, @Nullable RdmaException cause, String how) {
    if (queuePair != null && !space.isDatagram()) {
      // If nothing listened, no peer knows the queue pair, so a program that moves it by hand can
      // try again. An iWARP NIC fails the queue pair by itself.
      boolean triesAgain =
          cause != null
              && cause.reason() == Reason.NO_LISTENER
              && options().manualTransitions()
              && terms.waitsForPrograms();
      if (!triesAgain) {
        queuePair.halt(cause != null ? cause : Failures.connectionEnded(peer, how));
      }
      queuePair.connection = null;
    }
    if (event != null) {
      events.post(event, connection, cause, null);
    }
    State last = state;
    state = State.ENDED;
    failure = cause;
    try {
      leaveBacklog();
      if (last.compareTo(State.CONNECTING) >= 0 && last != State.REQUESTED) {
        driver().disconnect();
      }
      monitor.ended(route, cause, last == State.ESTABLISHED);
    } finally {
      step.reach();
      ended.reach();
    }
  }

  @Override
  public void addressResolved() {
    if (state == State.RESOLVING_ADDRESS) {
      advance(State.ADDRESS_RESOLVED, ConnectionEvent.Type.ADDRESS_RESOLVED);
    }
  }

  @Override
  public void routeResolved() {
    if (state == State.RESOLVING_ROUTE) {
      route = driver().route();
      advance(State.ROUTE_RESOLVED, ConnectionEvent.Type.ROUTE_RESOLVED);
    }
  }

  @Override
  public void responded(PeerOffer response) {
    if (state != State.CONNECTING) {
      return;
    }
    offer = response;
    route = driver().route();
    if (options().manualTransitions()) {
      advance(State.RESPONDED, ConnectionEvent.Type.CONNECT_RESPONSE);
      return;
    }
    try {
      moves.makeReady(Objects.requireNonNull(queuePair), terms);
      connecting().establish();
      announceEstablished();
    } catch (RdmaException e) {
      failed(ConnectionEvent.Type.CONNECT_ERROR, e);
    } catch (IllegalArgumentException | IllegalStateException e) {
      failed(
          ConnectionEvent.Type.CONNECT_ERROR,
          new RdmaException(Reason.PROTOCOL_ERROR, "cannot connect: " + e.getMessage(), null, e));
    }
  }

  @Override
  public void lookedUp(DatagramPeer peer, byte[] privateData) {
    if (state == State.CONNECTING) {
      datagramPeer = peer;
      route = driver().route();
      offer = new PeerOffer(privateData, 0, 0);
      announceEstablished();
    }
  }

  @Override
  public void established() {
    if (state == State.ACCEPTING) {
      announceEstablished();
    }
  }

  private void announceEstablished() {
    if (state != State.ENDED) {
      events.post(ConnectionEvent.Type.ESTABLISHED, connection, null, null);
      enterEstablished();
    }
  }

  @Override
  public void failed(ConnectionEvent.Type type, RdmaException cause) {
    if (state != State.ENDED) {
      Backlog unansweredAt = backlog;
      end(type, cause);
      if (unansweredAt != null) {
        unansweredAt.withdraw(connection);
      }
    }
  }

  @Override
  public void disconnected(@Nullable RdmaException cause) {
    if (state == State.ESTABLISHED) {
      RdmaException named = cause == null ? null : Failures.connectionEnded(peer, cause);
      end(ConnectionEvent.Type.DISCONNECTED, named, "the peer disconnected");
    } else {
      failed(
          ConnectionEvent.Type.CONNECT_ERROR,
          cause != null ? cause : new RdmaException(Reason.DISCONNECTED, "the peer gave up"));
    }
  }

  @Override
  public void joined(InetAddress group, DatagramPeer peer) {
    multicast.joined(group, peer);
  }

  @Override
  public void joinFailed(InetAddress group, RdmaException cause) {
    multicast.failed(group, cause);
  }

  @Override
  public void inform(ConnectionEvent.Type type) {
    events.post(type, connection, null, null);
  }

  // The casts are safe: only the connecting end reaches the states that need a connecting driver,
  // and likewise for the accepting end.
  private ConnectingDriver connecting() {
    return (ConnectingDriver) driver();
  }

  private AcceptingDriver accepting() {
    return (AcceptingDriver) driver();
  }
}
