package io.verbs4j.conformance.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Access;
import io.verbs4j.CompletionChannel;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.conformance.harness.Bytes;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Task;
import io.verbs4j.conformance.model.Model.Completions;
import io.verbs4j.conformance.model.Model.Entry;
import io.verbs4j.conformance.model.Model.Item;
import io.verbs4j.conformance.model.Model.Pair;
import io.verbs4j.conformance.model.Model.Request;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Runs each verb on the {@link Model} and on a device, and requires the same of both. */
final class Lockstep {
  /** What became of a verb. */
  enum Outcome {
    DONE,
    REFUSED,
    /** Not run, because its object exists already or transports differ on it. */
    SKIPPED
  }

  private interface Action {
    void run() throws Exception;
  }

  private static final int CAPACITY = 1024;
  private static final int REGION_BYTES = 4096;

  private final Side side;
  private final Device device;
  private final Listener listener;
  private final Item[] domains = new Item[2];
  private final Item[] regions = new Item[2];
  private final Item[] channels = new Item[2];
  private final Completions[] queues = new Completions[4];
  private final Pair[] pairs = new Pair[4];
  private final Map<Item, AutoCloseable> real = new LinkedHashMap<>();
  private final Map<Pair, Connection> connections = new HashMap<>();
  private long lastId;

  /** Starts with two connected queue pairs and two more, all in the first domain. */
  Lockstep(Side side) throws Exception {
    this.side = side;
    device = side.device();
    listener = device.listen(side.anyPort());
    for (Verb.Kind kind : EnumSet.range(Verb.Kind.NEW_DOMAIN, Verb.Kind.NEW_PAIR)) {
      for (int slot = 0; slot < pairs.length; slot++) {
        run(new Verb(kind, slot, kind == Verb.Kind.NEW_QUEUE ? slot : 0, slot % 3));
      }
    }
    run(new Verb(Verb.Kind.CONNECT, 0, 1, 0));
  }

  Outcome run(Verb verb) throws Exception {
    Pair pair = at(pairs, verb.x());
    Completions queue = at(queues, verb.x());
    Pair peer = pair == null ? null : pair.peer;
    Outcome outcome =
        switch (verb.kind()) {
          case NEW_DOMAIN -> create(domains, verb, Item::new, device::newProtectionDomain);
          case NEW_CHANNEL -> create(channels, verb, Item::new, device::newCompletionChannel);
          case NEW_REGION -> newRegion(verb, domainFor(verb));
          case NEW_QUEUE -> newQueue(verb);
          case NEW_PAIR ->
              newPair(verb, domainFor(verb), at(queues, verb.z()), at(queues, verb.z() + verb.y()));
          case CLOSE_DOMAIN -> close(at(domains, verb.x()));
          case CLOSE_REGION -> closeRegion(at(regions, verb.x()));
          case CLOSE_CHANNEL -> close(at(channels, verb.x()));
          case CLOSE_QUEUE -> close(queue);
          case CLOSE_PAIR -> close(pair);
          case CONNECT -> connect(pair, at(pairs, verb.y()));
          case DISCONNECT -> disconnect(pair);
          case RESET -> compare(pair.reset(), of(pair)::reset);
          case MOVE -> move(pair, at(QueuePairState.values(), verb.y()));
          case RECEIVE -> receive(pair, new Request(++lastId, at(regions, verb.y())));
          case SEND -> send(pair, new Request(++lastId, at(regions, verb.y())));
          case POLL -> compare(queue.open, () -> poll(queue, 1 + verb.y()));
          case RESIZE -> resize(queue, verb.y() / 2);
          case ARM -> arm(queue);
          case TAKE_EVENTS -> takeEvents(at(channels, verb.x()));
        };
    if (peer != null && pair.peer == null) {
      assertThat(connections.get(peer).awaitDisconnect(side.patience())).isTrue();
    }
    for (Pair each : pairs) {
      if (each != null && each.open) {
        assertThat(of(each).state()).as("the state of %s", of(each)).isEqualTo(each.state);
      }
    }
    return outcome;
  }

  /** Closes everything in order, and requires each request to have completed once. */
  void finish() throws Exception {
    for (int slot = 0; slot < pairs.length; slot++) {
      run(new Verb(Verb.Kind.CLOSE_PAIR, slot, 0, 0));
    }
    for (Completions queue : queues) {
      if (queue.open) {
        poll(queue, CAPACITY);
      }
    }
    for (Item[] kind : List.of(queues, channels, regions, domains)) {
      for (Item item : kind) {
        assertThat(close(item)).isEqualTo(Outcome.DONE);
      }
    }
  }

  private static Outcome compare(boolean legal, Action action) throws Exception {
    if (legal) {
      action.run();
      return Outcome.DONE;
    }
    assertThatThrownBy(action::run)
        .isInstanceOfAny(IllegalStateException.class, IllegalArgumentException.class);
    return Outcome.REFUSED;
  }

  private <T extends Item> Outcome create(
      T[] slots, Verb verb, Supplier<T> model, Callable<AutoCloseable> make) throws Exception {
    T earlier = at(slots, verb.x());
    if (earlier != null && earlier.open) {
      return Outcome.SKIPPED;
    }
    T item = model.get();
    return compare(
        item.create(),
        () -> {
          real.put(item, make.call());
          slots[verb.x() % slots.length] = item;
        });
  }

  /** Mostly the first, so that most posts name a region of the right domain. */
  private Item domainFor(Verb verb) {
    return domains[verb.y() < 8 ? 0 : 1];
  }

  private Outcome newRegion(Verb verb, Item domain) throws Exception {
    return create(
        regions,
        verb,
        () -> new Item(domain),
        () -> domain(domain).allocate(REGION_BYTES, Access.LOCAL_WRITE));
  }

  private Outcome newQueue(Verb verb) throws Exception {
    if (verb.y() % 3 == 2) {
      return create(queues, verb, Completions::new, () -> device.newCompletionQueue(CAPACITY));
    }
    Item channel = at(channels, verb.y());
    return create(
        queues,
        verb,
        () -> new Completions(channel),
        () -> device.completionQueue(CAPACITY).channel(channel(channel)).build());
  }

  private Outcome newPair(Verb verb, Item domain, Completions sent, Completions received)
      throws Exception {
    return create(
        pairs,
        verb,
        () -> new Pair(domain, sent, received),
        () ->
            domain(domain)
                .queuePair()
                .completions(of(sent), of(received))
                .depth(Model.DEPTH)
                .build());
  }

  private Outcome close(Item item) throws Exception {
    return compare(item.close(), real.get(item)::close);
  }

  private Outcome closeRegion(Item region) throws Exception {
    boolean named =
        Stream.of(pairs)
            .flatMap(pair -> pair.receives.posted.stream())
            .anyMatch(request -> request.region().equals(region));
    return named ? Outcome.SKIPPED : close(region);
  }

  private Outcome connect(Pair active, Pair passive) throws Exception {
    if (!active.canConnect()) {
      return compare(false, () -> of(active).connect(listener.address(), side.patience()));
    }
    if (!passive.canConnect() || passive.equals(active)) {
      return Outcome.SKIPPED;
    }
    active.connect(passive);
    Task<Connection> accepting =
        Task.start(
            side, () -> listener.await(side.patience()).accept(of(passive), side.patience()));
    connections.put(active, of(active).connect(listener.address(), side.patience()));
    connections.put(passive, accepting.get());
    return Outcome.DONE;
  }

  private Outcome disconnect(Pair pair) {
    if (!connections.containsKey(pair)) {
      return Outcome.SKIPPED;
    }
    pair.disconnect();
    connections.get(pair).disconnect();
    return Outcome.DONE;
  }

  private Outcome move(Pair pair, QueuePairState next) throws Exception {
    // A peer learns of a move to ERROR at once on one transport, and never on another.
    boolean varies =
        next == QueuePairState.SEND_QUEUE_DRAINED
            || (next == QueuePairState.ERROR && pair.peer != null);
    return varies ? Outcome.SKIPPED : compare(pair.move(next), () -> of(pair).modify(next));
  }

  private Outcome receive(Pair pair, Request request) throws Exception {
    return compare(
        pair.receive(request),
        () -> of(pair).postReceive(request.id(), region(request), offset(request), 8));
  }

  private Outcome send(Pair pair, Request request) throws Exception {
    Request target = pair.peer == null ? null : pair.peer.receives.posted.peek();
    if (pair.peer != null && target == null) {
      return Outcome.SKIPPED;
    }
    if (request.region().open) {
      Bytes.setWord(region(request), offset(request), request.id());
    }
    return compare(
        pair.send(request),
        () -> {
          of(pair).postSend(request.id(), region(request), offset(request), 8);
          assertThat(of(pair).drain(side.patience())).isTrue();
          if (target != null) {
            side.until(
                "the message", () -> Bytes.word(region(target), offset(target)) == request.id());
          }
        });
  }

  private void poll(Completions queue, int limit) throws InterruptedException {
    for (Completed got : side.take(of(queue), Math.min(limit, queue.size()))) {
      assertThat(queue.take(new Entry(got.id(), got.status()))).as("%s is due", got).isTrue();
    }
    if (queue.size() == 0 || !queue.open) {
      assertThat(of(queue).poll(completion -> {}, limit)).as("further entries").isZero();
    }
  }

  private Outcome resize(Completions queue, int capacity) throws Exception {
    if (!side.info().has(Feature.COMPLETION_QUEUE_RESIZE)) {
      return Outcome.SKIPPED;
    }
    return compare(
        queue.open && capacity >= Math.max(1, queue.size()),
        () -> {
          of(queue).resize(capacity);
          of(queue).resize(CAPACITY);
        });
  }

  private Outcome arm(Completions queue) throws Exception {
    return compare(queue.arm(), of(queue)::arm);
  }

  private Outcome takeEvents(Item channel) throws Exception {
    return compare(
        channel.open,
        () -> {
          List<CompletionQueue> expected = new ArrayList<>();
          List<CompletionQueue> got = new ArrayList<>();
          for (Completions queue : queues) {
            if (queue.open && queue.announced && queue.used.contains(channel)) {
              queue.announced = false;
              expected.add(of(queue));
              got.add(channel(channel).await(side.patience()));
            }
          }
          assertThat(channel(channel).poll()).as("a further event").isNull();
          assertThat(got).containsExactlyInAnyOrderElementsOf(expected);
          assertThat(channel(channel).queueCount()).isEqualTo(channel.users);
        });
  }

  private static <T> T at(T[] slots, int number) {
    return slots[number % slots.length];
  }

  private static long offset(Request request) {
    return request.id() * 8;
  }

  private QueuePair of(Pair pair) {
    return (QueuePair) real.get(pair);
  }

  private CompletionQueue of(Completions queue) {
    return (CompletionQueue) real.get(queue);
  }

  private ProtectionDomain domain(Item domain) {
    return (ProtectionDomain) real.get(domain);
  }

  private CompletionChannel channel(Item channel) {
    return (CompletionChannel) real.get(channel);
  }

  private MemoryRegion region(Request request) {
    return (MemoryRegion) real.get(request.region());
  }
}
