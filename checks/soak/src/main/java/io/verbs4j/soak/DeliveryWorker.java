package io.verbs4j.soak;

import io.verbs4j.DeviceOptions;
import io.verbs4j.soak.layers.Carrier;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The sending or the receiving process of {@link Delivery}, with a thread for each carrier. It
 * takes commands on its input, and prints reports.
 */
final class DeliveryWorker {
  static final String REPORT = "report";
  static final String TOLD = "told";
  private static final int LAST_BURST = 20;
  private static final long PACE_NANOS = 2_000_000;

  // Faults make the libraries warn, as they should. The log manager holds loggers weakly.
  private static final List<Logger> QUIET =
      List.of(Logger.getLogger("io.verbs4j"), Logger.getLogger("io.netty"));

  private final DeviceOptions devices;
  private final Map<String, Carrier.Listener> listeners = new LinkedHashMap<>();
  private final Map<String, Callable<Carrier.Sender>> targets = new LinkedHashMap<>();
  private final List<Thread> sessions = new ArrayList<>();

  /** Held while the heap is full, since closing and reporting need memory. */
  private final Object heap = new Object();

  private volatile boolean stopping;
  private volatile boolean closesInterrupted;
  private volatile @Nullable Thread dead;

  @SuppressWarnings("unused") // it only holds memory
  private volatile Object @Nullable [] ballast;

  private DeliveryWorker(DeviceOptions devices) {
    this.devices = devices;
  }

  public static void main(String[] args) throws Exception {
    QUIET.forEach(logger -> logger.setLevel(Level.OFF));
    DeliveryWorker deliveryWorker = new DeliveryWorker(Trial.devices(args[0], args[1]));
    Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
      deliveryWorker.dead = thread;
      failure.printStackTrace();
    });
    System.out.println("started");
    BufferedReader commands =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try {
      for (String line; (line = commands.readLine()) != null; ) {
        deliveryWorker.obey(line.split(" ", -1));
        Verdict.require(
            deliveryWorker.dead == null, "a thread has died", String.valueOf(deliveryWorker.dead));
      }
    } catch (Throwable e) {
      Verdict.fail(e);
    }
    System.exit(0);
  }

  private void obey(String[] words) throws Exception {
    switch (words[0]) {
      case "listen" -> {
        for (String name : Carrier.NAMES) {
          Carrier.Listener listener =
              Carrier.named(name, devices, InetAddress.ofLiteral(words[1])).listen();
          listeners.put(name, listener);
          report("port-" + name, "" + listener.port());
        }
      }
      case "aim" -> {
        Carrier carrier = Carrier.named(words[1], devices, InetAddress.ofLiteral(words[2]));
        var to = new InetSocketAddress(InetAddress.ofLiteral(words[3]), Integer.parseInt(words[4]));
        targets.put(words[1], () -> carrier.connect(to));
      }
      case "receive" ->
          listeners.forEach((name, listener) ->
              start(name, () -> receive(name, listener, Long.parseLong(words[1]))));
      case "send" -> {
        stopping = false;
        closesInterrupted = false;
        targets.forEach(
            (name, target) -> start(name, () -> send(name, target, Long.parseLong(words[1]))));
      }
      case "stop" -> {
        closesInterrupted = words.length > 1;
        stopping = true;
      }
      case "interrupt" -> sessions.forEach(Thread::interrupt);
      case "fill-heap" -> fillHeap(Long.parseLong(words[1]));
      default -> throw new IllegalArgumentException(words[0]);
    }
  }

  private void start(String name, Callable<Outcome> session) {
    sessions.removeIf(thread -> !thread.isAlive());
    sessions.add(
        Thread.ofPlatform()
            .daemon()
            .name(name)
            .start(() -> {
              try {
                Outcome outcome = session.call();
                String how = outcome.failure == null ? "quietly" : TOLD + " " + outcome.failure;
                report("end-" + name, outcome.messages + " " + how.replace('\n', ' '));
              } catch (Throwable e) {
                Verdict.fail(e);
              }
            }));
  }

  private record Outcome(long messages, @Nullable Throwable failure) {}

  /** Connecting comes before any fault, so it must succeed. */
  private Outcome send(String name, Callable<Carrier.Sender> target, long key) throws Exception {
    Carrier.Sender sender = target.call();
    byte[] message = new byte[Carrier.MESSAGE_BYTES];
    MemorySegment bytes = MemorySegment.ofArray(message);
    long count = 0;
    Throwable failure = null;
    try {
      for (int last = 0; last < LAST_BURST; ) {
        if (stopping) {
          last++;
        } else {
          LockSupport.parkNanos(PACE_NANOS);
        }
        if (last > 0 || count < Carrier.MOST_MESSAGES - LAST_BURST) {
          Payload.fill(bytes, numbered(key, count));
          sender.send(message);
          count++;
        }
      }
    } catch (Exception | OutOfMemoryError e) {
      failure = e;
    }
    awaitMemory();
    if (closesInterrupted) {
      Thread.currentThread().interrupt();
    }
    boolean interrupted = Thread.currentThread().isInterrupted();
    try {
      sender.close();
    } catch (Exception e) {
      failure = Objects.requireNonNullElse(failure, e);
    }
    Verdict.require(Thread.interrupted() || !interrupted, "closing cleared the interrupt", name);
    return new Outcome(count, failure);
  }

  private Outcome receive(String name, Carrier.Listener listener, long key) throws Exception {
    Carrier.Receiver receiver = listener.accept();
    byte[] message = new byte[Carrier.MESSAGE_BYTES];
    MemorySegment bytes = MemorySegment.ofArray(message);
    long count = 0;
    Throwable failure = null;
    try {
      for (; receiver.receive(message); count++) {
        Payload.check(bytes, numbered(key, count), 0, name);
        if (count == 0) {
          report("first-" + name, "arrived");
        }
      }
    } catch (Exception | OutOfMemoryError e) {
      failure = e;
    }
    awaitMemory();
    try {
      receiver.close();
    } catch (Exception e) {
      failure = Objects.requireNonNullElse(failure, e);
    }
    return new Outcome(count, failure);
  }

  /** A payload's key, by which a message that is repeated, skipped or of another round shows. */
  private static long numbered(long key, long number) {
    return key * Carrier.MOST_MESSAGES + number;
  }

  private void awaitMemory() {
    synchronized (heap) {
      ballast = null;
    }
  }

  private void fillHeap(long millis) {
    synchronized (heap) {
      long end = System.nanoTime() + millis * 1_000_000;
      for (int size = 1 << 16; size > 1 || System.nanoTime() - end < 0; ) {
        try {
          Object[] more = new Object[size];
          more[0] = Objects.requireNonNullElse(ballast, more);
          ballast = more;
        } catch (OutOfMemoryError e) {
          size = Math.max(1, size / 4);
        }
      }
      ballast = null;
    }
    report("heap", "is free again");
  }

  private static void report(String subject, String text) {
    System.out.println(REPORT + " " + subject + " " + text);
  }
}
