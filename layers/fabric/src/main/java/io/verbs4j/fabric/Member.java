package io.verbs4j.fabric;

import static io.verbs4j.fabric.CollectiveException.NONE;

import io.verbs4j.Allocation;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.Hello;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.link.LinkedPeer;
import io.verbs4j.fabric.plan.SplitMix;
import io.verbs4j.fabric.reduce.Averages;
import io.verbs4j.fabric.spi.PeerGroup;
import io.verbs4j.fabric.spi.Shape;
import io.verbs4j.fabric.spi.Tags;
import io.verbs4j.fabric.tagged.Mailbox;
import io.verbs4j.fabric.tagged.Request;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's state in a group: its queue of collectives, its mailbox, their deadline and its
 * failure.
 */
final class Member {
  static final int NO_ID = 0xFFFF;

  private final Endpoint endpoint;
  private final Hub hub;
  final Group group;
  final long key;
  private final int[] jobRanks;
  private final Connections connections;
  final Mailbox mailbox;
  private final Join join;

  /**
   * The groups that this one has split into, until they have joined. This group's links detect lost
   * ranks for them meanwhile.
   */
  private final List<Member> joining = new ArrayList<>(0);

  int id = NO_ID;
  private final @Nullable AddressSet set;
  private final int rank;
  private final long timeoutNanos;
  private final ArrayDeque<Call> queue = new ArrayDeque<>();
  private final ArrayDeque<Call> spare = new ArrayDeque<>();
  private int posted;
  private int sequence;
  private int splits;
  private @Nullable Averages averages;
  private boolean closed;
  private @Nullable CollectiveException pendingFailure;
  private int endingsSeen = -1;
  private boolean busy = true;
  private long movedAt;
  private @Nullable CollectiveException failure;
  private @Nullable Error fault;
  private boolean failing;
  private boolean failureShown;

  Member(
      Endpoint endpoint,
      Group group,
      @Nullable AddressSet set,
      long key,
      int[] jobRanks,
      int rank,
      Object turn,
      @Nullable Object context) {
    this.endpoint = endpoint;
    hub = endpoint.hub();
    this.group = group;
    this.set = set;
    this.key = key;
    this.jobRanks = jobRanks;
    this.rank = rank;
    timeoutNanos = endpoint.timeout().toNanos();
    connections = new Connections(endpoint, key, jobRanks, rank);
    mailbox = new Mailbox(connections, rank, jobRanks.length);
    join = new Join(endpoint, this, connections, turn, context);
  }

  int rank() {
    return rank;
  }

  int size() {
    return jobRanks.length;
  }

  boolean isBusy() {
    return !queue.isEmpty() || mailbox.isBusy();
  }

  @Nullable CollectiveException failure() {
    return failure;
  }

  Averages averages() {
    averages = averages == null ? new Averages() : averages;
    return averages;
  }

  Hub hub() {
    return hub;
  }

  int jobRank(int member) {
    return jobRanks[member];
  }

  boolean hasJoined() {
    return join.isComplete();
  }

  boolean isJoining() {
    return join.isUnderWay();
  }

  int connectionCount() {
    return connections.count();
  }

  /** The name of the provider that would carry an operation. */
  String carrierName(long shape, long count) {
    return join.carrierName(shape, count);
  }

  /** Takes ownership of memory, as a buffer of the group. */
  MemorySegment adopt(Allocation memory) {
    return connections.adopt(memory);
  }

  boolean free(MemorySegment buffer) {
    return connections.free(buffer);
  }

  /**
   * Queues the join of a group that this one will split into. See {@link GroupRegistry#takeTurn}.
   */
  Object takeJoinTurn() {
    return endpoint.registry().takeTurn();
  }

  void endJoinTurn(Object turn) {
    endpoint.registry().endTurn(turn);
  }

  /** Starts to join a group that this one splits into. Its key is the same on every member. */
  Group joinChild(List<Integer> ranks, Object turn, Consumer<@Nullable CollectiveException> onEnd) {
    Group child = endpoint.add(ranks, SplitMix.next(key + ++splits), null, turn, null);
    child.member().watchJoin(onEnd);
    joining.add(child.member());
    return child;
  }

  void childJoinEnded(Group child) {
    joining.remove(child.member());
  }

  /** Throws unless the group can take a call from the user. Needs the lock. */
  void checkReady() {
    hub.checkNotReentered();
    if (closed) {
      throw new IllegalStateException(group + " is closed");
    }
    if (!join.isComplete()) {
      throw new IllegalStateException(group + " has not completed its join", failure);
    }
  }

  /** Starts an operation under the lock, and returns the future that the operation will end. */
  <T extends @Nullable Object> CompletableFuture<T> start(Consumer<OperationFuture<T>> operation) {
    return endpoint.startFuture(future -> {
      checkReady();
      future.giveUp = () -> abandon("gave up on a future in the middle of its operation", null);
      operation.accept(future);
    });
  }

  /** Waits for the end of a blocking call, and fails the group if the caller gives up first. */
  void await(BooleanSupplier ended) throws InterruptedException {
    try {
      // No deadline here: tick() fails an operation that makes no progress for the timeout.
      hub.await(ended, Long.MAX_VALUE);
    } catch (InterruptedException e) {
      if (!ended.getAsBoolean()) {
        throw e;
      }
      // Another thread has finished the operation, and its result must not be lost.
      Thread.currentThread().interrupt();
    } finally {
      if (!ended.getAsBoolean()) {
        abandon("was interrupted in the middle of an operation", null);
      }
    }
  }

  /** Whether a request can start. If the group has failed, ends the request with that failure. */
  boolean admits(Request request, boolean waits) {
    busy |= waits;
    if (failure != null) {
      failureShown = true;
      request.end(failure);
    }
    return failure == null;
  }

  /** Whether a short message may be sent or received with no request. */
  boolean admitsFastPath() {
    busy = true;
    hub.noteDirectPoll();
    return failure == null;
  }

  /**
   * Fails the group once the current step, which cannot be left half done, or else the next one has
   * ended.
   */
  void failSoon(CollectiveException why) {
    pendingFailure = pendingFailure == null ? why : pendingFailure;
  }

  @Nullable CollectiveException pendingFailure() {
    return pendingFailure;
  }

  /** A call that is to be set and posted, or null if as many as allowed are outstanding. */
  @Nullable Call borrow() {
    if (posted == Group.DEPTH) {
      return null;
    }
    posted++;
    return spare.isEmpty() ? new Call(this) : spare.pop();
  }

  void recycle(Call call) {
    posted--;
    spare.push(call);
  }

  void enqueue(Call call) {
    call.tag = Tags.of(rank, id, sequence++);
    call.done = false;
    call.failure = null;
    busy = true;
    if (failure == null) {
      queue.add(call);
    } else {
      end(call);
    }
  }

  void attach(LinkedPeer link, Hello hello) {
    if (failure == null) {
      connections.attach(link, hello, mailbox);
      recheckLinks();
    } else {
      link.abort(failure);
    }
  }

  /** Makes the next step check the links, since new ones may have failed already. */
  void recheckLinks() {
    endingsSeen = -1;
  }

  boolean progress() {
    if (failure != null) {
      return failing && passOn(failure);
    }
    if (fault != null) {
      abandon("failed: " + fault, fault);
      return true;
    }
    try {
      boolean moved = advance();
      while (!join.isComplete() && (join.progress() || advance())) {
        moved = true;
      }
      moved |= mailbox.progress();
      if (pendingFailure != null) {
        throw pendingFailure;
      }
      if (endingsSeen != hub.endings()) {
        checkLinks();
      }
      if (moved) {
        busy = true;
      }
      return moved;
    } catch (CollectiveException e) {
      fail(e);
    } catch (RuntimeException e) {
      abandon("failed: " + e, e);
    } catch (Error e) {
      // A step that was cut short cannot be repeated. The group fails in the next step, since
      // failing it needs memory.
      fault = e;
    }
    return true;
  }

  /** Whether anything has moved since the last tick. */
  boolean hasMoved() {
    return busy;
  }

  /**
   * Probes the peers and checks the deadline. A wait for a tagged message does not time out while
   * any other group moves, since the message may be a signal to stop that work.
   */
  void tick(long now, boolean anyGroupMoved) {
    if (failure == null) {
      mailbox.tick(now, timeoutNanos);
    }
    boolean waits = failure == null && (isBusy() || join.isUnderWay());
    if (waits || (failure == null && !joining.isEmpty())) {
      connections.probe(now, timeoutNanos);
    }
    Call current = queue.peek();
    if (!waits || busy || (anyGroupMoved && current == null && join.isComplete())) {
      busy = false;
      movedAt = now;
      return;
    }
    try {
      if (current != null && current.carrier != null && join.isOffload(current.carrier)) {
        connections.checkNoneRunsInSoftware(current);
      }
      checkDeadline(current, now - movedAt);
    } catch (CollectiveException e) {
      fail(e);
    }
  }

  /** Fails the group on every member, because of something that this one did. */
  void abandon(String what, @Nullable Throwable cause) {
    int self = jobRanks[rank];
    CollectiveException why =
        new CollectiveException(Reason.ABANDONED, "rank " + self + " " + what, self, NONE);
    why.initCause(cause);
    fail(why);
  }

  /**
   * Leaves the group. Receives that have found no message fail only on this member. Needs the lock.
   */
  void leave() {
    if (closed) {
      return;
    }
    closed = true;
    if (!queue.isEmpty() || mailbox.isMoving() || !join.isComplete()) {
      abandon("closed the group in the middle of an operation", null);
    } else if (failure == null) {
      failure = new CollectiveException(Reason.ABANDONED, "the group is closed");
      connections.close(null);
      mailbox.close(failure, false);
    }
    if (!failureShown && join.isComplete()) {
      endpoint.confirmAtClose(connections.links());
    } else if (failure != null && failure.reason() == Reason.PEER_LOST && failure.rank() != NONE) {
      endpoint.noteLossShown(failure.rank());
    }
    join.close();
    connections.freeBuffers();
    endpoint.remove(this);
    if (set != null) {
      set.removeUser(group);
    }
  }

  private void watchJoin(Consumer<@Nullable CollectiveException> onEnd) {
    join.onEnd(onEnd);
  }

  private boolean advance() throws CollectiveException {
    boolean moved = false;
    for (Call call = queue.peek(); call != null; call = queue.peek()) {
      if (call.thread != 0 && call.thread != Thread.currentThread().threadId()) {
        break;
      }
      PeerGroup carrier = call.carrier;
      if (carrier == null) {
        carrier = join.carrier(call.shape(), call.count());
        call.carrier = carrier;
        call.prepare();
        carrier.start(call);
      }
      moved |= carrier.progress();
      if (!call.done) {
        break;
      }
      call.finish();
      queue.remove();
      end(call);
      moved = true;
    }
    return moved;
  }

  private void end(Call call) {
    call.done = true;
    call.failure = failure;
    failureShown |= failure != null;
    call.clear();
    if (!call.tellListener(failure) && call.thread == 0) {
      endpoint.completions().add(call);
    }
  }

  private void checkLinks() throws CollectiveException {
    CollectiveException found = connections.failure();
    Call current = queue.peek();
    if (found == null) {
      endingsSeen = hub.endings();
    } else if (found.sequence() == NONE
        || current == null
        || (short) (found.sequence() - Tags.sequence(current.tag)) <= 0) {
      throw found;
    }
    // Otherwise the others have finished this operation, and it is a later one that fails.
  }

  private void checkDeadline(@Nullable Call current, long stalled) throws CollectiveException {
    // A rank that can name the missing member times out a little before those that only wait, so
    // that its message wins.
    int missingRank = stalled >= timeoutNanos / 4 * 3 ? connections.missingRank() : NONE;
    if (missingRank != NONE) {
      throw new CollectiveException(
          Reason.TIMED_OUT, "rank " + missingRank + " did not connect in time", missingRank, NONE);
    }
    if (stalled >= timeoutNanos && current == null && join.isComplete()) {
      throw new CollectiveException(
          Reason.TIMED_OUT,
          "nothing moved for %s ms at rank %s, which waited for %s"
              .formatted(timeoutNanos / 1_000_000, jobRanks[rank], mailbox.describeWait()));
    }
    if (stalled >= timeoutNanos) {
      String what =
          current != null && join.isComplete()
              ? Shape.describe(current.shape(), current.count())
              : "the join";
      PeerGroup carrier = current == null ? null : current.carrier;
      throw new CollectiveException(
          Reason.TIMED_OUT,
          "%s made no progress for %s ms at rank %s%s"
              .formatted(
                  what,
                  timeoutNanos / 1_000_000,
                  jobRanks[rank],
                  carrier == null ? "" : ", which waited for " + carrier.awaited()));
    }
  }

  private void fail(CollectiveException why) {
    if (failure != null) {
      return;
    }
    Call current = queue.peek();
    PeerGroup carrier = current == null ? null : current.carrier;
    failure = carrier == null ? why : carrier.explain(why);
    failing = true;
    passOn(failure);
  }

  /**
   * Passes the failure to the peers, and ends every operation with it. If a full heap interrupts
   * this, the next {@link #progress} resumes it.
   */
  private boolean passOn(CollectiveException why) {
    connections.close(why);
    failureShown |= mailbox.isBusy() || !joining.isEmpty() || pendingFailure != null;
    mailbox.close(why, true);
    while (!queue.isEmpty()) {
      end(Objects.requireNonNull(queue.poll()));
    }
    if (why.sequence() == NONE) {
      joining.forEach(child -> child.failSoon(why));
    }
    join.failed(why);
    failing = false;
    hub.wakeWaiters();
    return true;
  }
}
