package io.verbs4j.soak;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.Completion;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One end of a connection whose every payload is checked. The client keeps a few transactions
 * going: a send, or a write and then a send, which the server answers in kind; a read; or an
 * atomic. For one thread.
 */
final class Session implements AutoCloseable {
  static final String CLEAN = "clean";
  static final String SILENT = "silent";

  private static final int SLOTS = 4;
  private static final Duration NAP = Duration.ofMillis(100);
  private static final int POLLS_BEFORE_A_NAP = 40;
  private static final int REMINDERS = 4;

  // A message starts with its serial number, whether a write went before it, its slot and a length.
  private static final int HEADER_BYTES = 24;

  // Each area of the region has a buffer for each slot.
  private static final int RECEIVES = 0;
  private static final int OUTGOING = 1;
  private static final int FETCHED = 2;
  private static final int WRITTEN = 3;
  private static final int TABLE = 4;

  final QueuePair queuePair;
  private final ProtectionDomain domain;
  private final CompletionQueue completions;
  private final GuardedRegion memory;
  private final SplittableRandom random;
  private final long salt;
  private final int largest;
  private final Duration keepalive;
  private final boolean atomics;
  // siw answers an empty read wrongly, and may overlook a first message: docs/ibverbs.md.
  private final boolean onSiw;
  private final RequestLog sends = new RequestLog();
  private final RequestLog receives = new RequestLog();
  private final int[] unfinished = new int[SLOTS];
  private final boolean[] awaitsAnswer = new boolean[SLOTS];
  private final @Nullable Runnable[] answers = new Runnable[SLOTS];
  private @Nullable Connection connection;
  private @Nullable Greeting peer;
  private @Nullable CompletionStatus firstFailure;
  private boolean serving;
  private int reminders;
  private int receivedLength;
  private long sent;
  private long received;
  private long additions;

  Session(Device device, int largest, Duration keepalive, SplittableRandom random)
      throws RdmaException {
    this.largest = largest;
    this.random = random;
    this.keepalive = device.info().has(Feature.KEEPALIVE) ? keepalive : Duration.ZERO;
    salt = random.nextLong();
    atomics = device.info().has(Feature.ATOMICS);
    onSiw = device.info().name().startsWith("siw");
    domain = device.newProtectionDomain();
    memory = GuardedRegion.open(domain, at(TABLE, 1) + 8);
    Payload.fill(memory.slice(at(TABLE, 0), largest), salt);
    completions = device.newCompletionQueue(4 * SLOTS);
    QueuePairBuilder builder =
        domain.queuePair().completions(completions).depth(2 * SLOTS + REMINDERS);
    queuePair = (atomics ? builder.require(Feature.ATOMICS) : builder).build();
    for (int buffer = 0; buffer < SLOTS; buffer++) {
      postReceive(buffer);
    }
  }

  ConnectionOptions options() {
    return ConnectionOptions.DEFAULT
        .withKeepalive(keepalive)
        .withPrivateData(new Greeting(memory.region.remote(), salt, largest).encode());
  }

  void connect(InetSocketAddress server, Duration timeout)
      throws RdmaException, InterruptedException {
    try (var _ = Watchdog.expect("connecting", timeout)) {
      connection = queuePair.connect(server, options(), timeout);
      peer = Greeting.decode(connection.privateData());
    }
  }

  void accept(ConnectionRequest request, Greeting greeting, Duration timeout)
      throws RdmaException, InterruptedException {
    peer = greeting;
    serving = true;
    try (var _ = Watchdog.expect("accepting", timeout)) {
      connection = request.accept(queuePair, options(), timeout);
    }
  }

  /** Runs transactions, or serves them until the connection ends. Tells how it ended. */
  String run(int transactions) throws InterruptedException {
    Duration heard = Watchdog.now();
    int left = transactions;
    while (firstFailure == null) {
      left -= startWhatFits(left);
      if (!serving && left == 0 && IntStream.range(0, SLOTS).allMatch(this::isFree)) {
        return CLEAN;
      }
      if (step() > 0) {
        heard = Watchdog.now();
      } else if (onSiw && !serving && reminders < REMINDERS) {
        reminders++;
        queuePair.postWrite(sends.post(() -> {}), memory.region, 0, 0, peer().region(), 0);
      } else if (Watchdog.now()
              .minus(heard)
              .compareTo(keepalive.multipliedBy(3).plus(Watchdog.scaled(Watchdog.PATIENCE)))
          > 0) {
        Verdict.require(
            keepalive.isZero(),
            "a connection with keepalive neither moved nor ended",
            queuePair.state(),
            sends.outstanding(),
            queuePair.counters());
        return SILENT;
      }
    }
    RdmaException cause = queuePair.failure();
    Verdict.require(
        cause != null, "a request failed, and its queue pair has no cause", firstFailure);
    return firstFailure == CompletionStatus.FLUSHED
        ? Objects.requireNonNull(cause).reason().name()
        : firstFailure.name();
  }

  /** Starts transactions or answers in the slots that are free, and counts the transactions. */
  int startWhatFits(int most) {
    int started = 0;
    for (int slot = 0; slot < SLOTS; slot++) {
      Runnable answer = answers[slot];
      if (isFree(slot) && answer != null) {
        answers[slot] = null;
        answer.run();
      } else if (isFree(slot) && started < most) {
        start(slot);
        started++;
      }
    }
    return started;
  }

  /** Posts a read that the server must refuse. */
  void readWithAWrongKey() {
    RemoteRegion target = peer().region();
    long id = sends.post(() -> Verdict.require(false, "a read with a wrong key succeeded"));
    unfinished[0]++;
    queuePair.postRead(id, memory.region, at(FETCHED, 0), 8, target.address(), target.key() ^ 0x80);
  }

  long completed() {
    return sends.completed() + receives.completed();
  }

  private boolean isFree(int slot) {
    return unfinished[slot] == 0 && !awaitsAnswer[slot];
  }

  private int step() throws InterruptedException {
    try (var _ = Watchdog.expect("waiting for a completion", NAP)) {
      // Both those who spin and those who sleep drive a software device, in different ways.
      for (int polls = random.nextBoolean() ? POLLS_BEFORE_A_NAP : 0; polls > 0; polls--) {
        int found = completions.poll(this::completed, SLOTS);
        if (found > 0) {
          return found;
        }
      }
      return completions.await(this::completed, SLOTS, NAP);
    }
  }

  private void completed(Completion completion) {
    if (completion.isSuccess()) {
      receivedLength = completion.length();
    } else if (firstFailure == null) {
      firstFailure = completion.status();
    }
    (completion.isReceive() ? receives : sends).complete(completion.id(), completion.isSuccess());
  }

  private void start(int slot) {
    int length = random.nextInt(1 + (largest >> random.nextInt(12)));
    switch (random.nextInt(atomics ? 4 : 3)) {
      case 0, 1 -> {
        awaitsAnswer[slot] = true;
        send(slot, random.nextBoolean(), length);
      }
      case 2 -> read(slot, Math.max(onSiw ? 8 : 0, length & -8));
      default -> add(slot);
    }
  }

  private void send(int slot, boolean written, int length) {
    long start = at(OUTGOING, slot);
    memory
        .slice(start, HEADER_BYTES)
        .asByteBuffer()
        .putLong(sent)
        .putInt(written ? 1 : 0)
        .putInt(slot)
        .putInt(length);
    Payload.fill(memory.slice(start + HEADER_BYTES, length), salt + ++sent);
    if (written) {
      queuePair.postWrite(
          request(slot, () -> {}),
          memory.region,
          start + HEADER_BYTES,
          length,
          peer().region(),
          at(WRITTEN, slot));
    }
    queuePair.postSend(
        request(slot, () -> {}), memory.region, start, HEADER_BYTES + (written ? 0 : length));
  }

  private void read(int slot, int length) {
    int word = random.nextInt(1 + (largest - length) / 8);
    MemorySegment sink = memory.slice(at(FETCHED, slot), length).fill((byte) 0);
    long id = request(slot, () -> Payload.check(sink, peer().salt(), word, "a read"));
    queuePair.postRead(
        id, memory.region, at(FETCHED, slot), length, peer().region(), at(TABLE, 0) + 8L * word);
  }

  private void add(int slot) {
    long expected = additions++;
    MemorySegment old = memory.slice(at(FETCHED, slot), 8).fill((byte) -1);
    long id =
        request(
            slot,
            () ->
                Verdict.require(
                    old.get(JAVA_LONG, 0) == expected,
                    "an atomic ran twice or not at all (found, expected)",
                    old.get(JAVA_LONG, 0),
                    expected));
    queuePair.postFetchAndAdd(
        id, memory.region, at(FETCHED, slot), peer().region(), at(TABLE, 1), 1);
  }

  private long request(int slot, Runnable check) {
    unfinished[slot]++;
    return sends.post(() -> {
      check.run();
      unfinished[slot]--;
    });
  }

  private void postReceive(int buffer) {
    queuePair.postReceive(
        receives.post(() -> take(buffer)),
        memory.region,
        at(RECEIVES, buffer),
        HEADER_BYTES + largest);
  }

  private void take(int buffer) {
    long start = at(RECEIVES, buffer);
    ByteBuffer header = memory.slice(start, HEADER_BYTES).asByteBuffer();
    long serial = header.getLong();
    boolean written = header.getInt() == 1;
    int slot = header.getInt();
    int length = header.getInt();
    Verdict.require(serial == received++, "a message is repeated, or skips one", serial);
    Verdict.require(
        receivedLength == HEADER_BYTES + (written ? 0 : length),
        "a receive has the wrong length",
        receivedLength,
        length);
    Payload.check(
        memory.slice(written ? at(WRITTEN, slot) : start + HEADER_BYTES, length),
        peer().salt() + received,
        0,
        written ? "a write" : "a send");
    awaitsAnswer[slot] = false;
    if (serving) {
      answers[slot] = () -> send(slot, written, length);
    }
    if (queuePair.isOpen()) {
      postReceive(buffer);
    }
  }

  private Greeting peer() {
    return Objects.requireNonNull(peer);
  }

  private long at(int area, int slot) {
    return (long) (area * SLOTS + slot) * (HEADER_BYTES + largest);
  }

  @Override
  public void close() {
    try (var _ = Watchdog.expect("closing", Duration.ZERO)) {
      if (connection != null) {
        connection.close();
      }
      queuePair.close();
      completions.poll(this::completed, Integer.MAX_VALUE);
      sends.checkSettled();
      receives.checkSettled();
      completions.close();
      memory.close();
      domain.close();
    }
  }
}
