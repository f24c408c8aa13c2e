package io.verbs4j.conformance.harness;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.Opcodes;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One end as its steps see it: a device, and the objects that steps keep between them by name and
 * type. An accessor without a name means {@link #MAIN}. Thread-safe; closed after each test.
 */
public final class Side {
  public static final String MAIN = "main";

  /** The size of {@link #region()}. */
  public static final int REGION_BYTES = 64 * 1024;

  private static final int COMPLETIONS = 1024;
  private static final AtomicLong IDS = new AtomicLong();
  private static final Map<Long, Side> OPEN = new ConcurrentHashMap<>();

  private record Kept(String name, Object value) {}

  final long id = IDS.incrementAndGet();
  private final Place place;
  private final Timeouts pace;
  private final Device device;
  private final Deque<Kept> kept = new ConcurrentLinkedDeque<>();
  private final Deque<AutoCloseable> owned = new ConcurrentLinkedDeque<>();
  private volatile Set<Feature> common = Set.of();
  private volatile boolean expectsDefect;

  private Side(Place place, Timeouts pace) throws RdmaException {
    this.place = place;
    this.pace = pace;
    device = Rdma.open(place.deviceOptions());
  }

  static Side open(Place place, Timeouts pace) throws RdmaException {
    Side side = new Side(place, pace);
    OPEN.put(side.id, side);
    return side;
  }

  static Side withId(long id) {
    return OPEN.get(id);
  }

  static void closeAll() {
    OPEN.values().forEach(Side::close);
  }

  /** Every right that a region can give, for the tests that are not about rights. */
  public static Access[] allRights() {
    return new Access[] {
      Access.LOCAL_WRITE,
      Access.READ_SINK,
      Access.REMOTE_READ,
      Access.REMOTE_WRITE,
      Access.REMOTE_ATOMIC,
      Access.WINDOW_BIND
    };
  }

  public Device device() {
    return device;
  }

  public DeviceInfo info() {
    return device.info();
  }

  /** The options that opened the device. */
  public DeviceOptions options() {
    return place.deviceOptions();
  }

  /**
   * Whether verbs4j itself is the device. Where real devices vary, a test accepts every known
   * answer from them, and holds a software provider to the documented one.
   */
  public boolean isSoftware() {
    return !info().provider().equals("ibverbs");
  }

  /** Whether the devices of both ends have the feature. */
  public boolean bothHave(Feature feature) {
    return common.contains(feature);
  }

  /** The IP address of the device. */
  public InetAddress address() {
    return place.localAddress();
  }

  /** The address to listen on, with port 0. */
  public InetSocketAddress anyPort() {
    return new InetSocketAddress(address(), 0);
  }

  /** How long to wait for what must happen. */
  public Duration patience() {
    return expectsDefect ? pace.patience().dividedBy(5) : pace.patience();
  }

  /** The test is known to wait in vain, so it need not wait as long. */
  void expectDefect() {
    expectsDefect = true;
  }

  /** How long to watch for what must not happen. */
  public Duration pause() {
    return pace.pause();
  }

  /** A time that suits a workstation, stretched for the slower end. */
  public Duration scaled(Duration normal) {
    return pace.scaled(normal);
  }

  /** Keeps an object for later steps. One name may stand for objects of different types. */
  public <T> T put(String name, T value) {
    kept.push(new Kept(name, value));
    return value;
  }

  public <T> T put(T value) {
    return put(MAIN, value);
  }

  /** The latest object of this name and type. */
  public <T> T get(String name, Class<T> type) {
    T value = find(name, type);
    if (value == null) {
      throw new IllegalStateException("no " + type.getSimpleName() + " is kept as " + name);
    }
    return value;
  }

  public <T> T get(Class<T> type) {
    return get(MAIN, type);
  }

  /** Closes something that is not the device's child after the test, and after the device. */
  public <T extends AutoCloseable> T own(T value) {
    owned.push(value);
    return value;
  }

  public ProtectionDomain domain() throws RdmaException {
    return device.defaultDomain();
  }

  /** The main region. Unless a step has put one, it is allocated now, with every right. */
  public synchronized MemoryRegion region() throws RdmaException {
    MemoryRegion region = find(MAIN, MemoryRegion.class);
    return region != null ? region : put(domain().allocate(REGION_BYTES, allRights()));
  }

  public MemoryRegion region(String name) {
    return get(name, MemoryRegion.class);
  }

  public QueuePair queuePair() {
    return queuePair(MAIN);
  }

  public QueuePair queuePair(String name) {
    return get(name, QueuePair.class);
  }

  public Connection connection() {
    return get(Connection.class);
  }

  /**
   * Starts a queue pair that may use every operation that both ends have, with one new completion
   * queue for its sends and one for its receives.
   */
  public QueuePairBuilder builder(ProtectionDomain domain) throws RdmaException {
    return domain
        .queuePair()
        .completions(device.newCompletionQueue(COMPLETIONS), device.newCompletionQueue(COMPLETIONS))
        .require(
            Opcodes.FEATURES_TO_REQUIRE.stream().filter(this::bothHave).toArray(Feature[]::new));
  }

  public QueuePairBuilder builder() throws RdmaException {
    return builder(domain());
  }

  /** Builds a queue pair and keeps it. */
  public QueuePair build(String name, Shape shape) throws Exception {
    return put(name, shape.apply(this, builder()).build());
  }

  /** Waits for the next completion of a queue. */
  public Completed next(CompletionQueue queue) throws InterruptedException {
    return take(queue, 1).getFirst();
  }

  /** Waits for the next completions of a queue. */
  public List<Completed> take(CompletionQueue queue, int count) throws InterruptedException {
    List<Completed> taken = new ArrayList<>();
    while (taken.size() < count) {
      int got =
          queue.await(
              view -> taken.add(Completed.of(view, queue.fields())),
              count - taken.size(),
              patience());
      if (got == 0) {
        throw new AssertionError("waited for " + count + " completions, and got " + taken);
      }
    }
    return taken;
  }

  /** Takes the next completion of a queue, which must have this id and one of these statuses. */
  public Completed expect(CompletionQueue queue, long id, CompletionStatus... statuses)
      throws InterruptedException {
    Completed next = next(queue);
    assertThat(next.id()).as("the id of %s", next).isEqualTo(id);
    assertThat(next.status()).as("the status of %s", next).isIn((Object[]) statuses);
    return next;
  }

  /** The next send of the main queue pair to complete must be this one, with success. */
  public Completed sent(long id) throws InterruptedException {
    return expect(queuePair().sendCompletions(), id, CompletionStatus.SUCCESS);
  }

  /** The next receive of the main queue pair to complete must be this one, with success. */
  public Completed received(long id) throws InterruptedException {
    return expect(queuePair().receiveCompletions(), id, CompletionStatus.SUCCESS);
  }

  /** Watches a queue for a {@link #pause}, in which nothing may complete. */
  public void expectNothing(CompletionQueue queue) throws InterruptedException {
    List<Completed> taken = new ArrayList<>();
    queue.await(view -> taken.add(Completed.of(view, queue.fields())), 16, pause());
    assertThat(taken).as("completions").isEmpty();
  }

  /** Waits for an asynchronous event of one of these types, passing over others. */
  public AsyncEvent awaitEvent(AsyncEvent.Type... types) throws InterruptedException {
    List<AsyncEvent> others = new ArrayList<>();
    for (AsyncEvent event; (event = device.events().await(patience())) != null; ) {
      if (List.of(types).contains(event.type())) {
        return event;
      }
      others.add(event);
    }
    throw new AssertionError("waited for " + List.of(types) + ", and got " + others);
  }

  /** The types of the asynchronous events that are unread, or come within a {@link #pause}. */
  public List<AsyncEvent.Type> events() throws InterruptedException {
    List<AsyncEvent.Type> types = new ArrayList<>();
    for (AsyncEvent event; (event = device.events().await(pause())) != null; ) {
      types.add(event.type());
    }
    return types;
  }

  /** Waits until a condition holds, without polling any queue. */
  public void until(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + patience().toNanos();
    while (!condition.call()) {
      if (System.nanoTime() - deadline > 0) {
        throw new AssertionError("waited " + patience() + " for " + what);
      }
      Thread.sleep(1);
    }
  }

  void share(Set<Feature> features) {
    common = features;
  }

  void close() {
    OPEN.remove(id);
    device.close();
    for (AutoCloseable value : owned) {
      try {
        value.close();
      } catch (Exception e) {
        throw new AssertionError("cannot close " + value, e);
      }
    }
  }

  private <T> T find(String name, Class<T> type) {
    for (Kept entry : kept) {
      if (entry.name.equals(name) && type.isInstance(entry.value)) {
        return type.cast(entry.value);
      }
    }
    return null;
  }
}
