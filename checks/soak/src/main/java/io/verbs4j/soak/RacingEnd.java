package io.verbs4j.soak;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.READ_SINK;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;

import io.verbs4j.Completion;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionQueueBuilder;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.WaitSet;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** One end in a race: what its threads do, what may be closed under them, and what came of it. */
final class RacingEnd {
  private static final int REQUESTS = 512;
  private static final int DEPTH = 16;
  private static final int BYTES = 128;
  private static final int SCRATCH_BYTES = 64 << 10;
  private static final long KEY = 7;
  private static final int KINDS = 5;
  private static final int READ_BACK = 2;

  private interface Step {
    void run() throws RdmaException, InterruptedException;
  }

  final QueuePair queuePair;
  private final Device device;
  private final ProtectionDomain domain;
  private final CompletionQueue completions;
  private final WaitSet waitSet = Rdma.newWaitSet();
  private final SplittableRandom random;

  // Holds the payload, and then a buffer for each request; receives take the upper half of the ids.
  private final GuardedRegion memory;
  private final RemoteRegion exposed;
  private final AtomicIntegerArray completed = new AtomicIntegerArray(2 * REQUESTS);
  private final AtomicInteger taken = new AtomicInteger();
  private final AtomicInteger successes = new AtomicInteger();
  private final CountDownLatch posting = new CountDownLatch(1);
  private volatile MemoryRegion scratch;
  private volatile RemoteRegion exposedScratch;
  private @Nullable RacingEnd peer;
  private @Nullable Connection connection;
  private int sends;
  private int receives;
  private boolean sawEveryCompletion;

  RacingEnd(Device device, SplittableRandom random) throws RdmaException {
    this.device = device;
    this.random = random;
    domain = device.newProtectionDomain();
    CompletionQueueBuilder builder = device.completionQueue(2 * DEPTH);
    completions = (random.nextBoolean() ? builder.singleThreaded() : builder).build();
    queuePair = domain.queuePair().completions(completions).depth(DEPTH).build();
    memory = GuardedRegion.open(domain, bufferOf(2 * REQUESTS));
    exposed = memory.region.remote();
    Payload.fill(memory.slice(0, BYTES), KEY);
    scratch = newScratch();
    exposedScratch = scratch.remote();
    waitSet.add(completions);
    postReceives();
  }

  void meet(RacingEnd other, Connection made) {
    peer = other;
    connection = made;
  }

  int completed() {
    return taken.get();
  }

  /** Each runs until something that it uses is closed. */
  List<Runnable> users() {
    SplittableRandom sizes = random.split();
    return List.of(
        this::post,
        repeat(() -> {
          if (completions.poll(this::take, 4) == 0) {
            LockSupport.parkNanos(1000);
          }
        }),
        random.nextBoolean()
            ? repeat(() -> completions.await(this::take, 4, Rdma.FOREVER))
            : repeat(() -> waitSet.await((_, _) -> completions.poll(this::take, 4), Rdma.FOREVER)),
        repeat(() -> {
          newScratch().close();
          if (device.info().has(Feature.COMPLETION_QUEUE_RESIZE)) {
            completions.resize(2 * DEPTH + sizes.nextInt(200));
          }
          LockSupport.parkNanos(200_000);
        }));
  }

  List<Runnable> closings() {
    return List.of(
        queuePair::close,
        Objects.requireNonNull(connection)::close,
        device::close,
        completions::close,
        domain::close,
        waitSet::close,
        memory::revoke,
        () -> scratch.close(),
        this::replaceScratch,
        () -> {
          queuePair.close();
          completions.close();
        });
  }

  /** Lets every completion be taken, unless the queue is gone, and then closes what is left. */
  void finish() throws InterruptedException {
    queuePair.close();
    posting.await();
    sawEveryCompletion = completions.isOpen();
    if (sawEveryCompletion) {
      completions.poll(this::take, Integer.MAX_VALUE);
      Watchdog.await("completing every request", () -> completed() >= sends + receives);
    }
    device.close();
    memory.freeze();
    waitSet.close();
  }

  void check(Tally seen) {
    for (int id = 0; id < 2 * REQUESTS; id++) {
      int posted = (id < REQUESTS ? id < sends : id - REQUESTS < receives) ? 1 : 0;
      Verdict.require(
          sawEveryCompletion ? completed.get(id) == posted : completed.get(id) <= posted,
          "a request completed the wrong number of times (id, posted, completed)",
          id,
          posted,
          completed.get(id));
    }
    memory.close();
    seen.add("requests", sends + receives);
    seen.add("succeeded", successes.get());
  }

  private void post() {
    try {
      while (queuePair.isOpen()) {
        postReceives();
        if (sends < REQUESTS && tryPost(sends)) {
          sends++;
        } else {
          LockSupport.parkNanos(1000);
        }
      }
    } finally {
      posting.countDown();
    }
  }

  private void postReceives() {
    while (receives < REQUESTS
        && queuePair.tryPostReceive(
            REQUESTS + receives, memory.region, bufferOf(REQUESTS + receives), BYTES)) {
      receives++;
    }
  }

  private boolean tryPost(int id) {
    RacingEnd other = Objects.requireNonNull(peer);
    return switch (id % KINDS) {
      // A device that cannot wait for a receive fails here sooner or later, which is one more race.
      case 0 -> queuePair.tryPostSend(id, memory.region, 0, BYTES);
      case 1 -> queuePair.tryPostWrite(id, memory.region, 0, BYTES, other.exposed, bufferOf(id));
      case READ_BACK ->
          queuePair.tryPostRead(
              id, memory.region, bufferOf(id), BYTES, other.exposed, bufferOf(id - 1));
      case 3 -> queuePair.tryPostWrite(id, scratch, 0, SCRATCH_BYTES, other.exposedScratch, 0);
      default -> queuePair.tryPostRead(id, scratch, 0, SCRATCH_BYTES, other.exposedScratch, 0);
    };
  }

  private void take(Completion completion) {
    int id = (int) completion.id();
    if (completion.isSuccess()) {
      successes.incrementAndGet();
      if (id >= REQUESTS || id % KINDS == READ_BACK) {
        Payload.check(memory.slice(bufferOf(id), BYTES), KEY, 0, completion.opcode().name());
      }
    }
    completed.incrementAndGet(id);
    taken.incrementAndGet();
  }

  private void replaceScratch() {
    try {
      MemoryRegion old = scratch;
      MemoryRegion fresh = newScratch();
      exposedScratch = fresh.remote();
      scratch = fresh;
      old.close();
    } catch (RdmaException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Closing it frees its pages, so a use after that would crash. */
  private MemoryRegion newScratch() throws RdmaException {
    return domain.allocate(SCRATCH_BYTES, LOCAL_WRITE, READ_SINK, REMOTE_READ, REMOTE_WRITE);
  }

  private static long bufferOf(int id) {
    return (id + 1L) * BYTES;
  }

  private static Runnable repeat(Step step) {
    return () -> {
      try {
        while (true) {
          step.run();
        }
      } catch (RdmaException | InterruptedException e) {
        throw new AssertionError("a thread in a race failed", e);
      }
    };
  }
}
