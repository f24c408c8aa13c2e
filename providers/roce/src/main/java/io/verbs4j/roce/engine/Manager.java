package io.verbs4j.roce.engine;

import io.verbs4j.AddressPath;
import io.verbs4j.Gid;
import io.verbs4j.roce.wire.Field;
import io.verbs4j.roce.wire.ManagerMessage;
import io.verbs4j.roce.wire.ManagerMessage.Kind;
import io.verbs4j.soft.Counters;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * A device's connection manager (InfiniBand volume 1, chapter 12): it finds the {@link Exchange}
 * that a message is for, and runs their timers. Guarded by the control lock, except for {@link
 * #knows}. Times are in nanoseconds.
 */
public final class Manager {
  static final int MOST_ENDED = 4096;

  /** What the manager needs of its device. */
  public interface Host {
    void send(AddressedMessage addressed);

    /** The largest MTU at one of the device's addresses. */
    int mtu(Gid own);

    AddressPath path(Gid own, Gid peer);

    /**
     * The listener that takes a request or a look-up, and then calls {@link
     * PassiveExchange#reportTo}; null if there is none.
     */
    @Nullable Consumer<PassiveExchange> listenerFor(AddressedMessage request);

    /** Asks for a call of {@link Manager#expire}, unless an earlier one is asked for. */
    void expireBy(long time);
  }

  private record Caller(Gid gid, int id) {
    // Written by hand, for the same reason as in Gid.
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Caller that && id == that.id && gid.equals(that.gid);
    }

    @Override
    public int hashCode() {
      return 31 * gid.hashCode() + id;
    }
  }

  private final Counters<Counter> counters;
  final RandomGenerator random;
  private final Host host;
  private final Map<Integer, Exchange> byId = new ConcurrentHashMap<>();
  private final Map<Caller, PassiveExchange> byCaller = new ConcurrentHashMap<>();
  private final LinkedHashSet<Exchange> ended = new LinkedHashSet<>();
  private final TreeSet<Exchange> timed =
      new TreeSet<>((one, other) ->
          one.due == other.due
              ? Integer.compare(one.id, other.id)
              : Long.signum(one.due - other.due));
  private int disconnecting;

  public Manager(Host host, Counters<Counter> counters, RandomGenerator random) {
    this.host = host;
    this.counters = counters;
    this.random = random;
  }

  /** Whether a message belongs to one of its exchanges. Needs no lock. */
  public boolean knows(AddressedMessage addressed) {
    return find(addressed) != null;
  }

  /** Whether a peer has yet to confirm a disconnect. */
  public boolean isDisconnecting() {
    return disconnecting > 0;
  }

  public void receive(AddressedMessage addressed, long now) {
    Exchange exchange = find(addressed);
    ManagerMessage message = addressed.message();
    if (addressed.translated()) {
      refuseTranslated(addressed, exchange, now);
    } else if (exchange != null) {
      exchange.receive(message, now);
    } else if (message.kind().opens()) {
      open(addressed);
    } else if (message.kind() == Kind.DISCONNECT) {
      host.send(addressed.reply(Exchange.confirmation(message)));
    } else if (message.kind() == Kind.REPLY) {
      host.send(
          addressed.reply(Refusal.UNKNOWN_EXCHANGE.of(message, message.get(Field.RECIPIENT_ID))));
    }
  }

  /** Resends messages, and gives exchanges up, where that is due. */
  public void expire(long now) {
    while (!timed.isEmpty() && timed.first().due - now <= 0) {
      // The exchange reschedules or removes itself, so it stays due if a full heap cuts this short.
      timed.first().expire(now);
    }
    if (!timed.isEmpty()) {
      host.expireBy(timed.first().due);
    }
  }

  void count(Counter counter) {
    counters.count(counter);
  }

  void send(AddressedMessage addressed) {
    host.send(addressed);
  }

  AddressPath path(Gid own, Gid peer) {
    return host.path(own, peer);
  }

  /** The largest MTU at one of the device's addresses. */
  int mtu(Gid own) {
    return host.mtu(own);
  }

  private @Nullable Exchange find(AddressedMessage addressed) {
    ManagerMessage message = addressed.message();
    int id = message.get(message.kind() == Kind.LOOKED_UP ? Field.SENDER_ID : Field.RECIPIENT_ID);
    // A requester that gives up before any answer knows only its own id for the exchange.
    Exchange found =
        message.kind().opens() || (message.kind() == Kind.REJECT && id == 0)
            ? byCaller.get(new Caller(addressed.from(), message.get(Field.SENDER_ID)))
            : byId.get(id);
    return found != null && found.hasEndsOf(addressed) ? found : null;
  }

  /** A packet that failed its CRC can only end the call that it names, and opens nothing. */
  private void refuseTranslated(AddressedMessage addressed, @Nullable Exchange exchange, long now) {
    ManagerMessage message = addressed.message();
    if (message.kind() == Kind.REQUEST) {
      counters.count(Counter.REQUESTS_REFUSED);
      host.send(addressed.reply(Refusal.INVALID_GID.of(message, 0)));
    } else if (exchange instanceof ActiveExchange call) {
      call.refusedForTranslation(message, now);
    }
  }

  private void open(AddressedMessage addressed) {
    ManagerMessage request = addressed.message();
    Consumer<PassiveExchange> listener =
        request.hasAddressing() ? host.listenerFor(addressed) : null;
    ManagerMessage refusal =
        listener == null ? Refusal.NO_LISTENER.of(request, 0) : check(addressed);
    if (listener != null && refusal == null) {
      PassiveExchange answer = new PassiveExchange(this, addressed);
      byCaller.put(new Caller(addressed.from(), answer.peerId), answer);
      listener.accept(answer);
      if (answer.sink == null) {
        forget(answer);
        refusal = Refusal.BUSY.of(request, 0);
      }
    }
    if (refusal != null) {
      counters.count(Counter.REQUESTS_REFUSED);
      host.send(addressed.reply(refusal));
    }
  }

  private @Nullable ManagerMessage check(AddressedMessage addressed) {
    ManagerMessage request = addressed.message();
    if (request.kind() == Kind.LOOK_UP) {
      return null;
    }
    if (request.get(Field.REQUEST_TRANSPORT) != 0) {
      return Refusal.UNSUPPORTED_TRANSPORT.of(request, 0);
    }
    int asked = ManagerMessage.mtuBytes(request.get(Field.REQUEST_MTU));
    int largest = host.mtu(addressed.to());
    return asked > 0 && asked <= largest
        ? null
        : Refusal.INVALID_MTU
            .of(request, 0)
            .set(Field.REJECT_INFO_LENGTH, 1)
            .set(Field.REJECT_INFO_MTU, ManagerMessage.mtuCode(largest));
  }

  /** Gives an exchange a new name, which is never 0. */
  void name(Exchange exchange) {
    untime(exchange);
    byId.remove(exchange.id, exchange);
    do {
      exchange.id = random.nextInt();
    } while (exchange.id == 0 || byId.putIfAbsent(exchange.id, exchange) != null);
  }

  void time(Exchange exchange, long due) {
    untime(exchange);
    exchange.due = due;
    timed.add(exchange);
    host.expireBy(due);
  }

  void untime(Exchange exchange) {
    timed.remove(exchange);
  }

  void countDisconnecting(int change) {
    disconnecting += change;
  }

  /** Keeps an exchange that has ended, for the sake of late messages, while there is room. */
  void remember(Exchange exchange) {
    ended.add(exchange);
    if (ended.size() > MOST_ENDED) {
      ended.getFirst().leaveTimeWait();
    }
  }

  void forget(Exchange exchange) {
    untime(exchange);
    ended.remove(exchange);
    byId.remove(exchange.id, exchange);
    byCaller.remove(new Caller(exchange.peerGid, exchange.peerId), exchange);
  }

  /**
   * Ends the exchanges with an address whose process has ended, since nothing will ever come from
   * it.
   */
  public void peerEnded(Gid peer, long now) {
    for (Exchange exchange : List.copyOf(byId.values())) {
      if (exchange.isWith(peer)) {
        exchange.peerEnded(now);
      }
    }
  }
}
