package io.verbs4j.cli.perf;

import io.verbs4j.Access;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionQueueBuilder;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PostFlags;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.WaitSet;
import io.verbs4j.cli.perf.Greeting.Target;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.Scope;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * One end of one run: its queues, its memory, and counts of what has completed. For one thread.
 *
 * <p>Besides data it carries two small messages. An empty one is a <em>mark</em>, which the server
 * echoes to show that all before it has arrived. One of a single byte from the server is a
 * <em>credit</em> for more sends. Receives are always posted, so their flush shows a disconnect.
 */
final class RunEnd implements CompletionHandler, AutoCloseable {
  private static final int SPARE_DEPTH = 16;
  static final int POLL_LIMIT = 64;
  private static final int IDLE_POLLS_PER_YIELD = 1 << 11;

  private final Plan plan;
  private final QueuePair queuePair;

  /** What this end sends and writes. */
  final MemoryRegion source;

  /** Where its data arrives, and what the peer may reach. */
  final MemoryRegion target;

  final boolean watchesLastByte;

  /** The id of the last signalled request that completed. */
  long completed;

  /** Messages received, marks included. */
  long received;

  long marks;

  private final Scope scope;
  private final CompletionQueue completions;
  private final MemoryRegion inbox;
  private final boolean receivesData;
  private final int receiveLength;
  private final boolean checksReceives;
  // Null unless this end sleeps between completions.
  private final @Nullable WaitSet sleeping;
  private final Duration patience;
  private long replaced;
  private long receivesPosted;
  private long idlePolls;
  private long idleSince;

  /** Everything that it makes joins the scope, which closes with it. */
  private RunEnd(Device device, Plan plan, boolean server, Scope scope) throws RdmaException {
    this.plan = plan;
    this.scope = scope;
    Benchmark test = plan.test();
    receivesData = test == Benchmark.SEND_LAT || (server && test == Benchmark.SEND_BW);
    receiveLength = receivesData ? plan.size() : 1;
    checksReceives = receivesData && plan.verify();
    boolean passive = server && !receivesData && !test.isPingPong();

    patience = device.patience().plus(passive ? plan.length() : Duration.ZERO);
    watchesLastByte =
        !plan.verify() && (plan.size() <= Long.BYTES || device.info().has(Feature.DATA_IN_ORDER));

    ProtectionDomain domain = scope.add(device.newProtectionDomain(), ProtectionDomain::close);
    long bytes = plan.regionBytes();
    // With REMOTE_READ, shm has the receiver of a large send copy it straight from here.
    Access sourceRight = plan.tuned() ? Access.REMOTE_READ : Access.LOCAL_WRITE;
    source = scope.add(domain.allocate(bytes, sourceRight), MemoryRegion::close);
    target = scope.add(domain.allocate(bytes, rights(test, server)), MemoryRegion::close);
    inbox =
        receivesData
            ? target
            : scope.add(domain.allocate(1, Access.LOCAL_WRITE), MemoryRegion::close);
    // Untouched memory is one shared page of zeros, which would flatter a large copy.
    source.segment().fill((byte) 0x5A);
    target.segment().fill((byte) 0);

    int sendDepth = Math.max(plan.window(), SPARE_DEPTH);
    int receiveDepth = receivesData ? plan.window() : SPARE_DEPTH;
    CompletionQueueBuilder queue = device.completionQueue(sendDepth + receiveDepth);
    completions =
        scope.add(
            (plan.threadSafe() ? queue : queue.singleThreaded()).build(), CompletionQueue::close);
    sleeping =
        plan.events() || passive ? scope.add(Rdma.newWaitSet(Duration.ZERO), WaitSet::close) : null;
    if (sleeping != null) {
      sleeping.add(completions);
    }
    queuePair =
        scope.add(
            domain
                .queuePair()
                .completions(completions)
                .depth(sendDepth, receiveDepth)
                .require(plan.features().toArray(Feature[]::new))
                .build(),
            QueuePair::close);
    for (int i = 0; i < receiveDepth; i++) {
      postReceive();
    }
  }

  static RunEnd open(Device device, Plan plan, boolean server) throws RdmaException {
    Scope scope = new Scope();
    try {
      return new RunEnd(device, plan, server, scope);
    } catch (RdmaException | RuntimeException e) {
      scope.close();
      throw e;
    }
  }

  private static Access[] rights(Benchmark test, boolean server) {
    Access extra =
        switch (test) {
          case SEND_LAT, SEND_BW -> Access.LOCAL_WRITE;
          case WRITE_LAT -> Access.REMOTE_WRITE;
          case WRITE_BW -> server ? Access.REMOTE_WRITE : Access.LOCAL_WRITE;
          case READ_LAT, READ_BW -> server ? Access.REMOTE_READ : Access.READ_SINK;
          case ATOMIC_LAT -> server ? Access.REMOTE_ATOMIC : Access.LOCAL_WRITE;
        };
    return new Access[] {Access.LOCAL_WRITE, extra};
  }

  Plan plan() {
    return plan;
  }

  QueuePair queuePair() {
    return queuePair;
  }

  MemorySegment sourceMemory() {
    return source.segment();
  }

  MemorySegment targetMemory() {
    return target.segment();
  }

  /** Sends from the source, unless the queue is full. */
  boolean trySend(long id, long offset, int length, int flags) {
    return queuePair.tryPostSend(id, source, offset, length, flags);
  }

  /** Writes from the source to the same offset of the peer's memory. */
  void write(long id, long offset, int length, RemoteRegion peer) {
    queuePair.postWrite(id, source, offset, length, peer, offset);
  }

  /** As {@link #write} with the id 0, unless the queue is full. */
  boolean tryWrite(long offset, int length, RemoteRegion peer) {
    return queuePair.tryPostWrite(0, source, offset, length, peer, offset);
  }

  /** Reads into the target. */
  void read(long id, long offset, int length, RemoteRegion peer, long peerOffset) {
    queuePair.postRead(id, target, offset, length, peer, peerOffset);
  }

  /** Adds 1 to the peer's first word, and fetches its old value into the target's. */
  void increment(long id, RemoteRegion peer) {
    queuePair.postFetchAndAdd(id, target, 0, peer, 0, 1);
  }

  Target offer() {
    return new Target(target.remote(), watchesLastByte);
  }

  @Override
  public void onCompletion(Completion completion) {
    if (!completion.isSuccess()) {
      throw down(completion.status());
    }
    if (!completion.isReceive()) {
      // Marks and credits have the id 0.
      completed = Math.max(completed, completion.id());
      return;
    }
    if (completion.length() == 0) {
      marks++;
    } else if (checksReceives) {
      check(completion.id(), completion.length());
    }
    received++;
    if (!plan.tuned()) {
      replaceReceives();
    }
  }

  /** Takes what has completed, and sleeps until there is some if the run uses events. */
  int advance() throws InterruptedException {
    if (sleeping != null && sleeping.await((_, _) -> {}, patience) == 0) {
      throw silence();
    }
    return poll();
  }

  /** Takes what has completed, and never sleeps. */
  int poll() throws InterruptedException {
    int taken = completions.poll(this, POLL_LIMIT);
    if (taken > 0) {
      idlePolls = 0;
    } else if (++idlePolls % IDLE_POLLS_PER_YIELD == 0) {
      stall();
    }
    return taken;
  }

  /** Posts a receive for each message that has come since the last call. */
  void replaceReceives() {
    for (; replaced < received; replaced++) {
      postReceive();
    }
  }

  /** Sends, and never waits for the completion. */
  void send(long offset, int length) throws InterruptedException {
    int flags = plan.tuned() ? PostFlags.UNSIGNALLED : PostFlags.NONE;
    while (!queuePair.tryPostSend(0, source, offset, length, flags)) {
      poll();
    }
  }

  void sendMark() throws InterruptedException {
    send(0, 0);
  }

  void sendCredit() throws InterruptedException {
    send(0, 1);
  }

  long credits() {
    return received - marks;
  }

  private void postReceive() {
    long offset = checksReceives ? plan.offsetOf(receivesPosted++) : 0;
    queuePair.postReceive(offset, inbox, offset, receiveLength);
  }

  private void check(long offset, int length) {
    if (length != plan.size()) {
      throw new CommandFailure(
          "verification failed: a message has " + length + " bytes, not " + plan.size());
    }
    Payload.check(inbox.segment(), offset, length, received - marks);
  }

  /** The peer may need this CPU. Only now, far from the fast path, is the clock read. */
  @SuppressWarnings("ThreadPriorityCheck") // The yield is a courtesy; nothing depends on it.
  private void stall() throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    long now = System.nanoTime();
    if (idlePolls == IDLE_POLLS_PER_YIELD) {
      idleSince = now;
    } else if (now - idleSince > patience.toNanos()) {
      throw silence();
    }
    Thread.yield();
  }

  private CommandFailure silence() {
    return new CommandFailure("the peer has been silent for " + patience.toSeconds() + " s");
  }

  private RunEnded down(CompletionStatus status) {
    RdmaException cause = queuePair.failure();
    String what = "a request failed with " + status;
    if (cause == null) {
      return new RunEnded(what, null);
    }
    // A flush only follows from the cause.
    String why = String.valueOf(cause.getMessage());
    return new RunEnded(status == CompletionStatus.FLUSHED ? why : what + " (" + why + ")", cause);
  }

  @Override
  public void close() {
    scope.close();
  }
}
