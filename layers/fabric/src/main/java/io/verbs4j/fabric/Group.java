package io.verbs4j.fabric;

import io.verbs4j.AllocationOptions;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.fabric.link.Hub;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Ranks that run collective operations together. All must issue the same operations in the same
 * order. Thread-safe, with one blocking call at a time.
 *
 * {@snippet :
 * try (Group world = Group.open()) {
 *   MemorySegment gradients = MemorySegment.ofArray(floats);
 *   world.allreduce(gradients, gradients, DataType.FLOAT, Reduction.SUM);
 * }
 * }
 *
 * <p>Buffers are any segments, on the heap or off it, and their sizes give the count. An array must
 * be of bytes, or of the data type; only an operation that reduces nothing may treat other arrays
 * as bytes. To work in place, pass the same bytes twice, or make the smaller buffer this rank's
 * slice of the larger.
 *
 * <p>A {@code post} method returns at once, and its operation ends in {@link Endpoint#completions}.
 * Until then its buffers, which cannot be confined, belong to the group.
 *
 * <p>When an operation fails, or a blocking call is interrupted, the group fails on every member
 * and stays so. No operation allocates, unless it needs a new connection or more scratch memory.
 */
public final class Group implements AutoCloseable {
  /** How many posted operations may be outstanding, each until its completion has been polled. */
  public static final int DEPTH = 64;

  private static final int EVENTS = 1024;

  final Member member;
  private final Endpoint endpoint;
  private final Hub hub;
  private final AddressSet set;
  private final Call blocking;
  private final BooleanSupplier blockingIsDone;
  private boolean blocked;
  private boolean closed;
  private volatile @Nullable EventQueue ownEvents;

  Group(
      Endpoint endpoint, AddressSet set, long key, List<Integer> ranks, @Nullable Object context) {
    this.endpoint = endpoint;
    this.set = set;
    hub = endpoint.hub;
    int[] jobRanks = ranks.stream().mapToInt(Integer::intValue).toArray();
    member = new Member(endpoint, this, key, jobRanks, ranks.indexOf(endpoint.rank()), context);
    Call call = new Call(member);
    blocking = call;
    blockingIsDone = () -> call.done;
  }

  /** Joins all ranks of the {@linkplain Job#fromEnvironment job in the environment}. */
  public static Group open() throws IOException, InterruptedException {
    return open(Job.fromEnvironment(), GroupOptions.DEFAULT);
  }

  /**
   * Opens an endpoint with an event queue, and joins all ranks of the job. Closing the group closes
   * both.
   */
  public static Group open(Job job, GroupOptions options) throws IOException, InterruptedException {
    Endpoint endpoint = Endpoint.open(job, options);
    try {
      EventQueue events = EventQueue.open(EVENTS, EventQueue.Flag.WRITE);
      endpoint.bind(events);
      Group world = endpoint.join(endpoint.allRanks(), null);
      world.ownEvents = events;
      world.awaitJoin();
      return world;
    } catch (IOException | InterruptedException | RuntimeException e) {
      endpoint.close();
      throw e;
    }
  }

  /** Waits for the join to end, which it does within the timeout. Its event stays in the queue. */
  public void awaitJoin() throws CollectiveException, InterruptedException {
    try (var _ = hub.lock.hold()) {
      hub.await(() -> member.join.isComplete() || member.failure() != null, Long.MAX_VALUE);
      CollectiveException failure = member.failure();
      if (failure != null && !member.join.isComplete()) {
        throw failure.here();
      }
    }
  }

  /** The endpoint, for its queues and for joining other groups. */
  public Endpoint endpoint() {
    return endpoint;
  }

  /** This member's position in the group. */
  public int rank() {
    return member.rank();
  }

  /** The number of members. */
  public int size() {
    return member.size();
  }

  /** The lowest id that was free on every member. Only a group of all ranks in order gets 0. */
  public int id() {
    try (var _ = hub.lock.hold()) {
      checkReady();
      return member.id;
    }
  }

  /** How many ranks and aggregators this member has needed a connection to. */
  public int connections() {
    try (var _ = hub.lock.hold()) {
      return member.connections.count();
    }
  }

  /** The name of the provider that carries an operation with so many elements in a slice. */
  public String carrier(Collective collective, DataType type, long count) {
    try (var _ = hub.lock.hold()) {
      checkReady();
      return member.join.isOffload(member.join.carrier(collective, type, count))
          ? endpoint.providers.offloadName()
          : endpoint.providers.software.name();
    }
  }

  /**
   * Allocates zeroed memory that operations move with the fewest copies: a NIC sends from it and
   * receives into it by itself. Any slice of it will do as a buffer. It lasts until it is
   * {@linkplain #free freed} or the group is closed, and then throws on use.
   *
   * <p>A member that has sent a long vector to it may go on writing all of it, so share it only
   * among ranks that trust each other.
   */
  public MemorySegment allocate(long bytes) throws RdmaException {
    try (var _ = hub.lock.hold()) {
      checkReady();
      return member.connections.buffers.add(
          Rdma.allocate(bytes, AllocationOptions.DEFAULT, endpoint.options.devices()));
    }
  }

  /**
   * Frees what {@link #allocate} returned.
   *
   * @throws IllegalArgumentException if it is anything else, or has been freed
   * @throws IllegalStateException if an operation of this group is under way
   */
  public void free(MemorySegment buffer) {
    try (var _ = hub.lock.hold()) {
      checkReady();
      if (member.isBusy()) {
        throw new IllegalStateException(this + " has an operation under way");
      }
      if (!member.connections.buffers.free(buffer)) {
        throw new IllegalArgumentException("the segment is not one that this group has allocated");
      }
    }
  }

  /** Returns once every member has called it. */
  public void barrier() throws CollectiveException, InterruptedException {
    run(
        Collective.BARRIER,
        MemorySegment.NULL,
        MemorySegment.NULL,
        DataType.INT8,
        Reduction.SUM,
        0);
  }

  /** Copies the root's buffer into everyone's. */
  public void broadcast(MemorySegment buffer, DataType type, int root)
      throws CollectiveException, InterruptedException {
    run(Collective.BROADCAST, buffer, buffer, type, Reduction.SUM, root);
  }

  /** Combines the inputs element by element, and gives everyone the result. */
  public void allreduce(
      MemorySegment input, MemorySegment output, DataType type, Reduction reduction)
      throws CollectiveException, InterruptedException {
    run(Collective.ALLREDUCE, input, output, type, reduction, 0);
  }

  /** Combines the inputs, and gives the root the result. The others' output is ignored. */
  public void reduce(
      MemorySegment input, MemorySegment output, DataType type, Reduction reduction, int root)
      throws CollectiveException, InterruptedException {
    run(Collective.REDUCE, input, output, type, reduction, root);
  }

  /** Combines inputs of one slice per member, and gives rank i slice i of the result. */
  public void reduceScatter(
      MemorySegment input, MemorySegment output, DataType type, Reduction reduction)
      throws CollectiveException, InterruptedException {
    run(Collective.REDUCE_SCATTER, input, output, type, reduction, 0);
  }

  /** Gives the root all inputs, in rank order. The others' output is ignored. */
  public void gather(MemorySegment input, MemorySegment output, DataType type, int root)
      throws CollectiveException, InterruptedException {
    run(Collective.GATHER, input, output, type, Reduction.SUM, root);
  }

  /** Gives everyone all inputs, in rank order. */
  public void allgather(MemorySegment input, MemorySegment output, DataType type)
      throws CollectiveException, InterruptedException {
    run(Collective.ALLGATHER, input, output, type, Reduction.SUM, 0);
  }

  /** Gives rank i slice i of the root's input. The others' input is ignored. */
  public void scatter(MemorySegment input, MemorySegment output, DataType type, int root)
      throws CollectiveException, InterruptedException {
    run(Collective.SCATTER, input, output, type, Reduction.SUM, root);
  }

  /** Puts slice j of rank i's input at slice i of rank j's output. */
  public void allToAll(MemorySegment input, MemorySegment output, DataType type)
      throws CollectiveException, InterruptedException {
    run(Collective.ALL_TO_ALL, input, output, type, Reduction.SUM, 0);
  }

  /** Starts a {@link #barrier}. */
  public void postBarrier(long id) {
    post(
        id,
        Collective.BARRIER,
        MemorySegment.NULL,
        MemorySegment.NULL,
        DataType.INT8,
        Reduction.SUM,
        0);
  }

  /** Starts a {@link #broadcast}. */
  public void postBroadcast(long id, MemorySegment buffer, DataType type, int root) {
    post(id, Collective.BROADCAST, buffer, buffer, type, Reduction.SUM, root);
  }

  /** Starts an {@link #allreduce}. */
  public void postAllreduce(
      long id, MemorySegment input, MemorySegment output, DataType type, Reduction reduction) {
    post(id, Collective.ALLREDUCE, input, output, type, reduction, 0);
  }

  /** Starts a {@link #reduce}. */
  public void postReduce(
      long id,
      MemorySegment input,
      MemorySegment output,
      DataType type,
      Reduction reduction,
      int root) {
    post(id, Collective.REDUCE, input, output, type, reduction, root);
  }

  /** Starts a {@link #reduceScatter}. */
  public void postReduceScatter(
      long id, MemorySegment input, MemorySegment output, DataType type, Reduction reduction) {
    post(id, Collective.REDUCE_SCATTER, input, output, type, reduction, 0);
  }

  /** Starts a {@link #gather}. */
  public void postGather(
      long id, MemorySegment input, MemorySegment output, DataType type, int root) {
    post(id, Collective.GATHER, input, output, type, Reduction.SUM, root);
  }

  /** Starts an {@link #allgather}. */
  public void postAllgather(long id, MemorySegment input, MemorySegment output, DataType type) {
    post(id, Collective.ALLGATHER, input, output, type, Reduction.SUM, 0);
  }

  /** Starts a {@link #scatter}. */
  public void postScatter(
      long id, MemorySegment input, MemorySegment output, DataType type, int root) {
    post(id, Collective.SCATTER, input, output, type, Reduction.SUM, root);
  }

  /** Starts an {@link #allToAll}. */
  public void postAllToAll(long id, MemorySegment input, MemorySegment output, DataType type) {
    post(id, Collective.ALL_TO_ALL, input, output, type, Reduction.SUM, 0);
  }

  /**
   * Runs any collective, ignoring the arguments that it does not take. A broadcast goes from the
   * root's input to the others' output.
   */
  public void run(
      Collective collective,
      MemorySegment input,
      MemorySegment output,
      DataType type,
      Reduction reduction,
      int root)
      throws CollectiveException, InterruptedException {
    try (var _ = hub.lock.hold()) {
      checkReady();
      if (blocked) {
        throw new IllegalStateException("another thread is in a blocking call of " + this);
      }
      blocking.set(collective, input, output, type, reduction, root);
      blocking.thread = Thread.currentThread().threadId();
      member.enqueue(blocking);
      blocked = true;
      try {
        // The member fails an operation that makes no progress for the timeout.
        hub.await(blockingIsDone, Long.MAX_VALUE);
      } finally {
        blocked = false;
        if (!blocking.done) {
          member.abandon("was interrupted in the middle of an operation", null);
        }
      }
      if (blocking.failure != null) {
        throw blocking.failure.here();
      }
    }
  }

  /**
   * Starts any collective, as {@link #run} describes.
   *
   * @throws IllegalStateException if {@link #DEPTH} operations are outstanding
   */
  public void post(
      long id,
      Collective collective,
      MemorySegment input,
      MemorySegment output,
      DataType type,
      Reduction reduction,
      int root) {
    if (!tryPost(id, collective, input, output, type, reduction, root)) {
      throw new IllegalStateException(
          this + " has " + DEPTH + " operations whose completions have not been polled");
    }
  }

  /** As {@link #post}, but returns false if too many operations are outstanding. */
  public boolean tryPost(
      long id,
      Collective collective,
      MemorySegment input,
      MemorySegment output,
      DataType type,
      Reduction reduction,
      int root) {
    Call.checkShared(input);
    Call.checkShared(output);
    try (var _ = hub.lock.hold()) {
      checkReady();
      Call call = member.borrow();
      if (call == null) {
        return false;
      }
      try {
        call.set(collective, input, output, type, reduction, root);
      } catch (RuntimeException e) {
        member.recycle(call);
        throw e;
      }
      call.id = id;
      member.enqueue(call);
      hub.begin();
      return true;
    }
  }

  /**
   * Leaves the group without waiting for the others, who can finish the operations that this member
   * has finished. Unfinished ones fail. Closing twice is harmless.
   *
   * @throws java.io.UncheckedIOException as {@link Endpoint#close} does, if {@link #open} made it
   */
  @Override
  public void close() {
    leave();
    EventQueue events = ownEvents;
    if (events != null) {
      try (events) {
        endpoint.close();
      }
    }
  }

  @Override
  public String toString() {
    return "the group of " + size() + " that rank " + endpoint.rank() + " is in";
  }

  void leave() {
    try (var _ = hub.lock.hold()) {
      if (!closed) {
        closed = true;
        member.close();
        endpoint.roster.remove(member);
        set.removeUser(this);
      }
    }
  }

  private void checkReady() {
    if (closed) {
      throw new IllegalStateException(this + " is closed");
    }
    if (!member.join.isComplete()) {
      throw new IllegalStateException(this + " has not completed its join", member.failure());
    }
  }
}
