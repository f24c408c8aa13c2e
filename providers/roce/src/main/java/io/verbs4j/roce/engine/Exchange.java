package io.verbs4j.roce.engine;

import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.Gid;
import io.verbs4j.RdmaException;
import io.verbs4j.Route;
import io.verbs4j.roce.wire.Field;
import io.verbs4j.roce.wire.ManagerMessage;
import io.verbs4j.roce.wire.ManagerMessage.Kind;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.SoftRoute;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One end of a connection or a look-up, as the manager sees it (InfiniBand volume 1, 12.9): what
 * both ends share, which is resending, disconnecting and time-wait. It lives on for a while after
 * the program has closed its connection.
 */
public abstract sealed class Exchange permits ActiveExchange, PassiveExchange {
  /** The Q_Key that Linux gives the datagram queue pairs of its manager. */
  public static final int QUEUE_KEY = 0x0123_4567;

  /** The 69 s that a peer is asked to wait for a program, as a timer code. */
  static final int PROGRAM_TIMEOUT = 24;

  static final long TIME_WAIT_NANOS = 2_000_000_000;

  // The specification's fixed timeout would make each loss cost a second or more.
  private static final long FIRST_RESEND_NANOS = 40_000_000;
  private static final long LONGEST_RESEND_NANOS = 1_000_000_000;
  private static final long DISCONNECT_NANOS = 10_000_000_000L;

  enum Phase {
    /** The request is unanswered. */
    OPENING,
    /** The reply is unconfirmed. */
    REPLIED,
    ESTABLISHED,
    DISCONNECTING,
    TIME_WAIT
  }

  final Manager manager;
  final Gid ownGid;
  final Gid peerGid;
  final InetSocketAddress ownAddress;
  final InetSocketAddress peerAddress;
  // The peer starts to send at this number, and names the one that this end starts at.
  final int receiveSequence;
  Phase phase = Phase.OPENING;
  @Nullable ConnectionSink sink;
  int id;
  int peerId;
  int ownNumber;
  int peerNumber;
  int mtu;
  int trafficClass;
  Attributes fromPeer = Attributes.NONE;
  long due;

  private @Nullable ManagerMessage repeated;
  private long interval;
  private long deadline;
  private boolean wasEstablished;

  Exchange(Manager manager, Route route) {
    this.manager = manager;
    ownGid = route.sourceGid();
    peerGid = route.destinationGid();
    ownAddress = route.source();
    peerAddress = route.destination();
    mtu = route.mtu();
    receiveSequence = manager.random.nextInt() & Packet.MASK_24;
  }

  /** Takes a message that is not about disconnecting. */
  abstract void handle(ManagerMessage message, long now);

  /** Tells the peer that this end has given up before the connection was established. */
  abstract void abandon(long now);

  /** Returns the failure for a peer that has not answered in time. */
  public abstract RdmaException timeoutCause();

  public final Route route() {
    return new SoftRoute(ownAddress, peerAddress, ownGid, peerGid, mtu);
  }

  /** What the manager knows of the queue pair's attributes. */
  public final Attributes attributes() {
    return fromPeer
        .with(Attribute.PATH, path())
        .with(Attribute.PATH_MTU, mtu)
        .with(Attribute.RECEIVE_SEQUENCE, receiveSequence);
  }

  /** The connection or the attempt has ended here. */
  public final void disconnect(long now) {
    if (phase == Phase.ESTABLISHED) {
      phase = Phase.DISCONNECTING;
      manager.countDisconnecting(1);
      ManagerMessage message = addressed(Kind.DISCONNECT, manager.random.nextLong());
      repeat(message.set(Field.DISCONNECT_QUEUE_PAIR, peerNumber), now, DISCONNECT_NANOS);
    } else if (phase.compareTo(Phase.ESTABLISHED) < 0) {
      abandon(now);
      end(now);
    }
  }

  /** Reports nothing more. */
  public final void close() {
    sink = null;
  }

  final void receive(ManagerMessage message, long now) {
    boolean fromThePeer = message.get(Field.SENDER_ID) == peerId && phase != Phase.OPENING;
    switch (message.kind()) {
      case DISCONNECT -> {
        if (fromThePeer && message.get(Field.DISCONNECT_QUEUE_PAIR) == ownNumber) {
          send(confirmation(message));
          disconnectedByPeer(now);
        }
      }
      case DISCONNECTED -> {
        if (fromThePeer && phase == Phase.DISCONNECTING) {
          end(now);
        }
      }
      default -> handle(message, now);
    }
  }

  void disconnectedByPeer(long now) {
    if (end(now) && sink != null) {
      sink.disconnected(null);
    }
  }

  final void peerEnded(long now) {
    if (phase == Phase.OPENING && this instanceof ActiveExchange call) {
      call.refused(Refusal.NO_LISTENER, now);
    } else if (end(now) && sink != null) {
      String problem = "the device of " + HostPort.text(peerAddress) + " is gone";
      sink.disconnected(new RdmaException(RdmaException.Reason.PEER_LOST, problem));
    }
  }

  final void expire(long now) {
    if (phase == Phase.TIME_WAIT) {
      leaveTimeWait();
    } else if (now - deadline < 0) {
      manager.count(Counter.MANAGER_MESSAGES_RESENT);
      interval = Math.min(2 * interval, LONGEST_RESEND_NANOS);
      sendRepeated(now);
    } else if (phase == Phase.DISCONNECTING) {
      end(now);
    } else {
      fail(ConnectionEvent.Type.UNREACHABLE, timeoutCause());
      disconnect(now);
    }
  }

  final void leaveTimeWait() {
    manager.forget(this);
    if (wasEstablished && sink != null) {
      sink.inform(ConnectionEvent.Type.TIMEWAIT_EXIT);
    }
  }

  final void enterEstablished() {
    phase = Phase.ESTABLISHED;
    wasEstablished = true;
    manager.untime(this);
  }

  /** How long the exchange is remembered after its end. */
  long timeWait() {
    return TIME_WAIT_NANOS;
  }

  /** Enters time-wait, and tells whether the program has yet to learn of the end. */
  final boolean end(long now) {
    Phase last = phase;
    if (last != Phase.TIME_WAIT) {
      manager.countDisconnecting(last == Phase.DISCONNECTING ? -1 : 0);
      phase = Phase.TIME_WAIT;
      manager.time(this, now + timeWait());
      manager.remember(this);
    }
    return last.compareTo(Phase.ESTABLISHED) <= 0;
  }

  /** Ends the exchange on a rejection, which may also come just after this end is established. */
  final void rejected(ManagerMessage rejection, long now) {
    boolean established = phase == Phase.ESTABLISHED;
    int reason = rejection.get(Field.REJECT_REASON);
    RdmaException cause = Refusal.explain(peerAddress, false, reason, rejection.privateData());
    if (end(now) && sink != null) {
      if (established) {
        sink.disconnected(cause);
      } else {
        sink.failed(ConnectionEvent.Type.REJECTED, cause);
      }
    }
  }

  final void fail(ConnectionEvent.Type type, RdmaException cause) {
    if (sink != null) {
      sink.failed(type, cause);
    }
  }

  /** Sends a message again and again, until the phase changes or the time runs out. */
  final void repeat(ManagerMessage message, long now, long patience) {
    repeated = message;
    // Linux forgets a look-up that it has answered, and gives its program a repeat as a new one.
    interval = message.kind() == Kind.LOOK_UP ? LONGEST_RESEND_NANOS : FIRST_RESEND_NANOS;
    deadline = now + patience;
    sendRepeated(now);
  }

  /** The time left to the message that is being repeated. */
  final long patience(long now) {
    return deadline - now;
  }

  final boolean isWith(Gid peer) {
    return peerGid.equals(peer);
  }

  /** Whether a message comes from this exchange's peer, to its own address. */
  final boolean hasEndsOf(AddressedMessage addressed) {
    return isWith(addressed.from()) && ownGid.equals(addressed.to());
  }

  private void sendRepeated(long now) {
    send(Objects.requireNonNull(repeated));
    manager.time(this, now + Math.min(interval, patience(now)));
  }

  final void send(ManagerMessage message) {
    manager.send(new AddressedMessage(ownGid, peerGid, message));
  }

  final void sendReceipt(long transaction, int answered) {
    send(
        addressed(Kind.RECEIPT, transaction)
            .set(Field.ANSWERED, answered)
            .set(Field.RECEIPT_TIMEOUT, PROGRAM_TIMEOUT));
  }

  final ManagerMessage addressed(Kind kind, long transaction) {
    return ManagerMessage.of(kind, transaction)
        .set(Field.SENDER_ID, id)
        .set(Field.RECIPIENT_ID, peerId);
  }

  final AddressPath path() {
    return manager.path(ownGid, peerGid).withTrafficClass(trafficClass);
  }

  /** A GUID that no other device on the network has, and that reveals nothing beyond the GID. */
  final long adapter() {
    return ownGid.high() ^ ownGid.low();
  }

  static ManagerMessage confirmation(ManagerMessage disconnect) {
    return ManagerMessage.of(Kind.DISCONNECTED, disconnect.transaction())
        .set(Field.SENDER_ID, disconnect.get(Field.RECIPIENT_ID))
        .set(Field.RECIPIENT_ID, disconnect.get(Field.SENDER_ID));
  }
}
