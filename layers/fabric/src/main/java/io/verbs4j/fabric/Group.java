package io.verbs4j.fabric;

import static io.verbs4j.fabric.Reduction.SUM;

import io.verbs4j.RdmaException;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.spi.Shape;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Ranks that exchange messages and run collective operations together. All must issue the same
 * collectives in the same order. Thread-safe, with one blocking collective at a time.
 *
 * {@snippet :
 * try (Group world = Group.open()) {
 *   world.allreduce(gradients, Reduction.AVERAGE);
 * }
 * }
 *
 * <p>A buffer is a {@link Data}, an array, or a segment with its type, and its size gives the
 * count. The array behind a segment must be of bytes, or of that type; only an operation that
 * reduces nothing may treat other arrays as bytes. To work in place, pass the same bytes twice, or
 * make the smaller buffer this rank's slice of the larger.
 *
 * <p><b>Blocking calls</b> return when this member's part is done, which may be before other
 * members are done. The buffers belong to the group during the call, and are the caller's again
 * when it returns or throws. Such a call throws:
 *
 * <ul>
 *   <li>{@link IllegalArgumentException}, having changed nothing, for a bad rank, tag or buffer;
 *   <li>{@link IllegalStateException}, having changed nothing, if the group is closed or has not
 *       joined, or for a collective while another thread is in a blocking one;
 *   <li>{@link CollectiveException} if a rank is lost, the ranks disagree, or nothing moves for the
 *       {@link GroupOptions#timeout};
 *   <li>{@link InterruptedException} if the thread is interrupted.
 * </ul>
 *
 * <p><b>Posted calls</b>, the {@code post} methods, return at once and allocate nothing. Each
 * operation is reported once, with its id and any failure, by {@link Endpoint#completions}. Until
 * then its buffers, which must not be confined, belong to the group. Bad arguments and states throw
 * at the call, as above. {@link #async} has each operation as a future.
 *
 * <p>When a collective fails, or a blocking call is interrupted, the group fails on every member
 * and stays so.
 */
public final class Group implements AutoCloseable {
  /** How many posted operations may be outstanding, each until its completion has been polled. */
  public static final int DEPTH = 64;

  /** As a source: whichever rank's message came first. */
  public static final int ANY_SOURCE = Integer.MIN_VALUE;

  /** As the tag of a receive or a probe: whichever message came first. */
  public static final int ANY_TAG = Integer.MIN_VALUE + 1;

  /**
   * As a source or a destination, such as beyond a grid's edge: the send or receive ends at once,
   * with no data.
   */
  public static final int NO_RANK = Integer.MIN_VALUE + 2;

  private static final int EVENTS = 1024;

  private final Member member;
  private final Endpoint endpoint;
  private final Hub hub;
  private final Collectives collectives;
  private final PointToPoint messages;
  private final AsyncGroup async;
  private final RecentArray sent = new RecentArray();
  private final RecentArray received = new RecentArray();
  private final RecentArray shared = new RecentArray();
  private volatile @Nullable EventQueue ownEvents;

  Group(
      Endpoint endpoint,
      @Nullable AddressSet set,
      long key,
      List<Integer> ranks,
      Object turn,
      @Nullable Object context) {
    this.endpoint = endpoint;
    hub = endpoint.hub();
    int[] jobRanks = ranks.stream().mapToInt(Integer::intValue).toArray();
    member =
        new Member(
            endpoint, this, set, key, jobRanks, ranks.indexOf(endpoint.rank()), turn, context);
    collectives = new Collectives(member);
    messages = new PointToPoint(member);
    async = new AsyncGroup(member, messages);
  }

  /**
   * Joins all ranks of the {@linkplain Job#fromEnvironment job in the environment}. Waits as {@link
   * #open(Job, GroupOptions)} does. The caller must close the group.
   *
   * @throws IllegalArgumentException if the environment describes no job
   */
  public static Group open() throws IOException, InterruptedException {
    return open(Job.fromEnvironment(), GroupOptions.DEFAULT);
  }

  /**
   * Opens an endpoint with an event queue, and waits until all ranks of the job have joined. The
   * caller must close the group, which also closes the endpoint and the queue.
   *
   * @throws CollectiveException if ranks are missing, disagree on the job or lack its secret
   * @throws IOException if this rank cannot listen
   * @throws InterruptedException if the thread is interrupted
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

  /**
   * Waits for the join to end, which it does within the timeout. The join's event stays in the
   * event queue.
   *
   * @throws CollectiveException if the join failed
   * @throws InterruptedException if the thread is interrupted; the join goes on
   */
  public void awaitJoin() throws CollectiveException, InterruptedException {
    try (var _ = hub.hold()) {
      hub.await(() -> member.hasJoined() || member.failure() != null, Long.MAX_VALUE);
      if (!member.hasJoined()) {
        CollectiveException.throwAny(member.failure());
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

  /**
   * The group's id: the lowest that was free on every member. Only a group of all ranks in order
   * gets 0.
   *
   * @throws IllegalStateException if the group is closed or has not joined
   */
  public int id() {
    try (var _ = hub.hold()) {
      member.checkReady();
      return member.id;
    }
  }

  /** How many connections to ranks and aggregators this member has needed. */
  public int connections() {
    try (var _ = hub.hold()) {
      return member.connectionCount();
    }
  }

  /**
   * The name of the provider that carries an operation with {@code count} elements in each slice,
   * taking a sum as the reduction.
   *
   * @throws IllegalStateException if the group is closed or has not joined
   */
  public String carrier(Collective collective, DataType type, long count) {
    return carrier(collective, type, SUM, count);
  }

  /**
   * As {@link #carrier(Collective, DataType, long)}, for any reduction. A user's function, and
   * uneven slices, always go to software.
   *
   * @throws IllegalStateException if the group is closed or has not joined
   */
  public String carrier(Collective collective, DataType type, Reduction reduction, long count) {
    try (var _ = hub.hold()) {
      member.checkReady();
      return member.carrierName(Shape.of(collective, type, reduction, 0), count);
    }
  }

  /**
   * Allocates zeroed memory that operations move with the fewest copies: a NIC sends from it and
   * receives into it by itself. Any slice of it will do as a buffer. It lasts until it is
   * {@linkplain #free freed} or the group is closed, and then throws on use.
   *
   * <p>A member that has sent a long vector into this memory may go on writing all of it, so use it
   * only among ranks that trust each other.
   *
   * @throws RdmaException if the memory cannot be allocated
   * @throws IllegalStateException if the group is closed or has not joined
   */
  public MemorySegment allocate(long bytes) throws RdmaException {
    try (var _ = hub.hold()) {
      member.checkReady();
      return member.adopt(endpoint.allocate(bytes));
    }
  }

  /**
   * Frees what {@link #allocate} returned.
   *
   * @throws IllegalArgumentException if it is anything else, or has been freed
   * @throws IllegalStateException if an operation of this group is under way
   */
  public void free(MemorySegment buffer) {
    try (var _ = hub.hold()) {
      member.checkReady();
      if (member.isBusy()) {
        throw new IllegalStateException(this + " has an operation under way");
      }
      if (!member.free(buffer)) {
        throw new IllegalArgumentException("the segment is not one that this group has allocated");
      }
    }
  }

  /** This group's operations, in the form that returns a future. */
  public AsyncGroup async() {
    return async;
  }

  /**
   * Sends a message, and returns when its memory may be used again. For a long message, that is
   * when a receive has taken it. A short one is buffered at its receiver, unless the receiver has
   * too many already. Throws as the class comment says.
   *
   * @param destination a rank of the group, which may be this one, or {@link #NO_RANK}
   * @param tag at least 0
   */
  public void send(Data message, int destination, int tag)
      throws CollectiveException, InterruptedException {
    messages.send(message, destination, tag);
  }

  /** As {@link #send(Data, int, int)}, for an array. */
  public void send(int[] message, int destination, int tag)
      throws CollectiveException, InterruptedException {
    messages.send(sent.wrap(message, Data::of), destination, tag);
  }

  /** As {@link #send(Data, int, int)}, for an array. */
  public void send(long[] message, int destination, int tag)
      throws CollectiveException, InterruptedException {
    messages.send(sent.wrap(message, Data::of), destination, tag);
  }

  /** As {@link #send(Data, int, int)}, for an array. */
  public void send(float[] message, int destination, int tag)
      throws CollectiveException, InterruptedException {
    messages.send(sent.wrap(message, Data::of), destination, tag);
  }

  /** As {@link #send(Data, int, int)}, for an array. */
  public void send(double[] message, int destination, int tag)
      throws CollectiveException, InterruptedException {
    messages.send(sent.wrap(message, Data::of), destination, tag);
  }

  /**
   * Waits for the oldest message with this source and tag, and receives it into the start of a
   * buffer. The source and the tag may be wildcards. Messages from one rank do not overtake each
   * other. Throws as the class comment says.
   *
   * @return the message's source, tag and count
   * @throws CollectiveException with {@code DOES_NOT_FIT}, which leaves the message and the group
   *     as they were, if the buffer is too short, or of another type and neither is of bytes
   */
  public Envelope receive(Data buffer, int source, int tag)
      throws CollectiveException, InterruptedException {
    return messages.receive(buffer, source, tag);
  }

  /** As {@link #receive(Data, int, int)}, for an array. */
  public Envelope receive(int[] buffer, int source, int tag)
      throws CollectiveException, InterruptedException {
    return messages.receive(received.wrap(buffer, Data::of), source, tag);
  }

  /** As {@link #receive(Data, int, int)}, for an array. */
  public Envelope receive(long[] buffer, int source, int tag)
      throws CollectiveException, InterruptedException {
    return messages.receive(received.wrap(buffer, Data::of), source, tag);
  }

  /** As {@link #receive(Data, int, int)}, for an array. */
  public Envelope receive(float[] buffer, int source, int tag)
      throws CollectiveException, InterruptedException {
    return messages.receive(received.wrap(buffer, Data::of), source, tag);
  }

  /** As {@link #receive(Data, int, int)}, for an array. */
  public Envelope receive(double[] buffer, int source, int tag)
      throws CollectiveException, InterruptedException {
    return messages.receive(received.wrap(buffer, Data::of), source, tag);
  }

  /**
   * Sends and receives at once, so that ranks in a ring or a pair cannot deadlock. The message and
   * the buffer may be the same memory. A message that does not fit fails the group, as a {@code
   * MISMATCH}. Returns the received message's envelope when both parts have ended. Blocks and
   * throws as the class comment says.
   */
  public Envelope sendReceive(
      Data message, int destination, int sendTag, Data buffer, int source, int receiveTag)
      throws CollectiveException, InterruptedException {
    return messages.sendReceive(message, destination, sendTag, buffer, source, receiveTag);
  }

  /**
   * Waits for a message that a receive with this source and tag would take, and returns its
   * envelope without taking it. Blocks and throws as the class comment says.
   */
  public Envelope probe(int source, int tag) throws CollectiveException, InterruptedException {
    return messages.probe(source, tag);
  }

  /** As {@link #probe}, but returns an empty result at once if no such message has arrived. */
  public Optional<Envelope> tryProbe(int source, int tag) throws CollectiveException {
    return messages.tryProbe(source, tag);
  }

  /**
   * Gives each member a new group of the members that passed the same colour, ordered by key and
   * then by rank. This is a collective, and returns once the new group has joined. The caller must
   * close the new group. Blocks and throws as the class comment says.
   */
  public Group split(int colour, int key) throws CollectiveException, InterruptedException {
    return collectives.split(colour, key);
  }

  /** Waits until every member has called this. Blocks and throws as the class comment says. */
  public void barrier() throws CollectiveException, InterruptedException {
    run(Collective.BARRIER, Data.NONE, Data.NONE, SUM, 0);
  }

  /** Copies the root's buffer into everyone's. Blocks and throws as the class comment says. */
  public void broadcast(Data buffer, int root) throws CollectiveException, InterruptedException {
    run(Collective.BROADCAST, buffer, buffer, SUM, root);
  }

  /** As {@link #broadcast(Data, int)}, for a segment. */
  public void broadcast(MemorySegment buffer, DataType type, int root)
      throws CollectiveException, InterruptedException {
    run(Collective.BROADCAST, buffer, buffer, type, SUM, root);
  }

  /** As {@link #broadcast(Data, int)}, for an array. */
  public void broadcast(int[] buffer, int root) throws CollectiveException, InterruptedException {
    broadcast(shared.wrap(buffer, Data::of), root);
  }

  /** As {@link #broadcast(Data, int)}, for an array. */
  public void broadcast(long[] buffer, int root) throws CollectiveException, InterruptedException {
    broadcast(shared.wrap(buffer, Data::of), root);
  }

  /** As {@link #broadcast(Data, int)}, for an array. */
  public void broadcast(float[] buffer, int root) throws CollectiveException, InterruptedException {
    broadcast(shared.wrap(buffer, Data::of), root);
  }

  /** As {@link #broadcast(Data, int)}, for an array. */
  public void broadcast(double[] buffer, int root)
      throws CollectiveException, InterruptedException {
    broadcast(shared.wrap(buffer, Data::of), root);
  }

  /**
   * Combines the inputs element by element, and gives everyone the result. Blocks and throws as the
   * class comment says.
   */
  public void allreduce(Data input, Data output, Operator operator)
      throws CollectiveException, InterruptedException {
    run(Collective.ALLREDUCE, input, output, operator, 0);
  }

  /** As {@link #allreduce(Data, Data, Operator)}, for segments. */
  public void allreduce(
      MemorySegment input, MemorySegment output, DataType type, Reduction reduction)
      throws CollectiveException, InterruptedException {
    run(Collective.ALLREDUCE, input, output, type, reduction, 0);
  }

  /** As {@link #allreduce(Data, Data, Operator)}, for an array, in place. */
  public void allreduce(int[] values, Operator operator)
      throws CollectiveException, InterruptedException {
    Data both = shared.wrap(values, Data::of);
    allreduce(both, both, operator);
  }

  /** As {@link #allreduce(Data, Data, Operator)}, for an array, in place. */
  public void allreduce(long[] values, Operator operator)
      throws CollectiveException, InterruptedException {
    Data both = shared.wrap(values, Data::of);
    allreduce(both, both, operator);
  }

  /** As {@link #allreduce(Data, Data, Operator)}, for an array, in place. */
  public void allreduce(float[] values, Operator operator)
      throws CollectiveException, InterruptedException {
    Data both = shared.wrap(values, Data::of);
    allreduce(both, both, operator);
  }

  /** As {@link #allreduce(Data, Data, Operator)}, for an array, in place. */
  public void allreduce(double[] values, Operator operator)
      throws CollectiveException, InterruptedException {
    Data both = shared.wrap(values, Data::of);
    allreduce(both, both, operator);
  }

  /**
   * Combines the inputs, and gives the root the result. The others' output is ignored. Blocks and
   * throws as the class comment says.
   */
  public void reduce(Data input, Data output, Operator operator, int root)
      throws CollectiveException, InterruptedException {
    run(Collective.REDUCE, input, output, operator, root);
  }

  /** As {@link #reduce(Data, Data, Operator, int)}, for segments. */
  public void reduce(
      MemorySegment input, MemorySegment output, DataType type, Reduction reduction, int root)
      throws CollectiveException, InterruptedException {
    run(Collective.REDUCE, input, output, type, reduction, root);
  }

  /**
   * Combines inputs of one slice per member, and gives rank i slice i of the result. The inputs may
   * be {@linkplain Data#sliced(int...) sliced}, end to end and alike on all ranks. Blocks and
   * throws as the class comment says.
   */
  public void reduceScatter(Data input, Data output, Operator operator)
      throws CollectiveException, InterruptedException {
    run(Collective.REDUCE_SCATTER, input, output, operator, 0);
  }

  /** As {@link #reduceScatter(Data, Data, Operator)}, for segments whose slices are of one size. */
  public void reduceScatter(
      MemorySegment input, MemorySegment output, DataType type, Reduction reduction)
      throws CollectiveException, InterruptedException {
    run(Collective.REDUCE_SCATTER, input, output, type, reduction, 0);
  }

  /**
   * Gives rank i the combination of the inputs of ranks 0 to i. Blocks and throws as the class
   * comment says.
   */
  public void scan(Data input, Data output, Operator operator)
      throws CollectiveException, InterruptedException {
    run(Collective.SCAN, input, output, operator, 0);
  }

  /**
   * Gives rank i the combination of the inputs of ranks 0 to i - 1, and leaves rank 0's output as
   * it was. Blocks and throws as the class comment says.
   */
  public void exclusiveScan(Data input, Data output, Operator operator)
      throws CollectiveException, InterruptedException {
    run(Collective.EXCLUSIVE_SCAN, input, output, operator, 0);
  }

  /**
   * Gives the root all inputs, in rank order. The root's output may be sliced; the other ranks' is
   * ignored. Blocks and throws as the class comment says.
   */
  public void gather(Data input, Data output, int root)
      throws CollectiveException, InterruptedException {
    run(Collective.GATHER, input, output, SUM, root);
  }

  /** As {@link #gather(Data, Data, int)}, for segments whose slices are of one size. */
  public void gather(MemorySegment input, MemorySegment output, DataType type, int root)
      throws CollectiveException, InterruptedException {
    run(Collective.GATHER, input, output, type, SUM, root);
  }

  /**
   * Gives everyone all inputs, in rank order. The outputs may be sliced. Blocks and throws as the
   * class comment says.
   */
  public void allgather(Data input, Data output) throws CollectiveException, InterruptedException {
    run(Collective.ALLGATHER, input, output, SUM, 0);
  }

  /** As {@link #allgather(Data, Data)}, for segments whose slices are of one size. */
  public void allgather(MemorySegment input, MemorySegment output, DataType type)
      throws CollectiveException, InterruptedException {
    run(Collective.ALLGATHER, input, output, type, SUM, 0);
  }

  /**
   * Gives rank i slice i of the root's input, which may be sliced. The others' input is ignored.
   * Blocks and throws as the class comment says.
   */
  public void scatter(Data input, Data output, int root)
      throws CollectiveException, InterruptedException {
    run(Collective.SCATTER, input, output, SUM, root);
  }

  /** As {@link #scatter(Data, Data, int)}, for segments whose slices are of one size. */
  public void scatter(MemorySegment input, MemorySegment output, DataType type, int root)
      throws CollectiveException, InterruptedException {
    run(Collective.SCATTER, input, output, type, SUM, root);
  }

  /**
   * Puts slice j of rank i's input at slice i of rank j's output. The input, the output or both may
   * be sliced. Blocks and throws as the class comment says.
   */
  public void allToAll(Data input, Data output) throws CollectiveException, InterruptedException {
    run(Collective.ALL_TO_ALL, input, output, SUM, 0);
  }

  /** As {@link #allToAll(Data, Data)}, for segments whose slices are of one size. */
  public void allToAll(MemorySegment input, MemorySegment output, DataType type)
      throws CollectiveException, InterruptedException {
    run(Collective.ALL_TO_ALL, input, output, type, SUM, 0);
  }

  /**
   * Starts a {@link Collective#BARRIER}. Returns at once; see {@link #post} for its completion and
   * exceptions.
   */
  public void postBarrier(long id) {
    post(id, Collective.BARRIER, MemorySegment.NULL, MemorySegment.NULL, DataType.INT8, SUM, 0);
  }

  /**
   * Starts a {@link Collective#BROADCAST}. Returns at once; see {@link #post} for its buffers,
   * completion and exceptions.
   */
  public void postBroadcast(long id, MemorySegment buffer, DataType type, int root) {
    post(id, Collective.BROADCAST, buffer, buffer, type, SUM, root);
  }

  /**
   * Starts an {@link Collective#ALLREDUCE}. Returns at once; see {@link #post} for its buffers,
   * completion and exceptions.
   */
  public void postAllreduce(
      long id, MemorySegment input, MemorySegment output, DataType type, Reduction reduction) {
    post(id, Collective.ALLREDUCE, input, output, type, reduction, 0);
  }

  /**
   * Starts a {@link Collective#REDUCE}. Returns at once; see {@link #post} for its buffers,
   * completion and exceptions.
   */
  public void postReduce(
      long id,
      MemorySegment input,
      MemorySegment output,
      DataType type,
      Reduction reduction,
      int root) {
    post(id, Collective.REDUCE, input, output, type, reduction, root);
  }

  /**
   * Starts a {@link Collective#REDUCE_SCATTER}. Returns at once; see {@link #post} for its buffers,
   * completion and exceptions.
   */
  public void postReduceScatter(
      long id, MemorySegment input, MemorySegment output, DataType type, Reduction reduction) {
    post(id, Collective.REDUCE_SCATTER, input, output, type, reduction, 0);
  }

  /**
   * Starts a {@link Collective#GATHER}. Returns at once; see {@link #post} for its buffers,
   * completion and exceptions.
   */
  public void postGather(
      long id, MemorySegment input, MemorySegment output, DataType type, int root) {
    post(id, Collective.GATHER, input, output, type, SUM, root);
  }

  /**
   * Starts an {@link Collective#ALLGATHER}. Returns at once; see {@link #post} for its buffers,
   * completion and exceptions.
   */
  public void postAllgather(long id, MemorySegment input, MemorySegment output, DataType type) {
    post(id, Collective.ALLGATHER, input, output, type, SUM, 0);
  }

  /**
   * Starts a {@link Collective#SCATTER}. Returns at once; see {@link #post} for its buffers,
   * completion and exceptions.
   */
  public void postScatter(
      long id, MemorySegment input, MemorySegment output, DataType type, int root) {
    post(id, Collective.SCATTER, input, output, type, SUM, root);
  }

  /**
   * Starts an {@link Collective#ALL_TO_ALL}. Returns at once; see {@link #post} for its buffers,
   * completion and exceptions.
   */
  public void postAllToAll(long id, MemorySegment input, MemorySegment output, DataType type) {
    post(id, Collective.ALL_TO_ALL, input, output, type, SUM, 0);
  }

  /**
   * Runs any collective, ignoring the arguments that it does not take. A broadcast goes from the
   * root's input to the others' output. Blocks and throws as the class comment says.
   */
  public void run(
      Collective collective,
      MemorySegment input,
      MemorySegment output,
      DataType type,
      Reduction reduction,
      int root)
      throws CollectiveException, InterruptedException {
    collectives.run(collective, input, output, type, reduction, root);
  }

  /**
   * As {@link #run(Collective, MemorySegment, MemorySegment, DataType, Reduction, int)}, for any
   * buffers and any operator.
   */
  public void run(Collective collective, Data input, Data output, Operator operator, int root)
      throws CollectiveException, InterruptedException {
    collectives.run(collective, input, output, operator, root);
  }

  /**
   * Starts any collective, with the arguments that {@code run} takes, and returns at once. The
   * buffers belong to the group until {@link Endpoint#completions} reports this id, with success or
   * a failure.
   *
   * @throws IllegalArgumentException for a bad root or buffer, or a confined one
   * @throws IllegalStateException if {@link #DEPTH} operations are outstanding, or the group is
   *     closed or has not joined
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

  /**
   * As {@link #post}, but returns false, having started nothing, if {@link #DEPTH} operations are
   * outstanding.
   */
  public boolean tryPost(
      long id,
      Collective collective,
      MemorySegment input,
      MemorySegment output,
      DataType type,
      Reduction reduction,
      int root) {
    return collectives.tryPost(id, collective, input, output, type, reduction, root);
  }

  /**
   * Leaves the group without waiting for the other members, who can still finish the operations
   * that this member has finished. Unfinished operations fail, and memory from {@link #allocate} is
   * freed. If {@link #open} made the group, this also closes the endpoint, and waits as that does.
   * Closing twice is harmless.
   *
   * @throws java.io.UncheckedIOException as {@link Endpoint#close} does, if {@link #open} made the
   *     group
   */
  @Override
  public void close() {
    try (var _ = hub.hold()) {
      hub.checkNotReentered();
      member.leave();
    }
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

  Member member() {
    return member;
  }

  /** The key by which the members' links name this group. */
  long key() {
    return member.key;
  }

  /** Leaves the group. Needs the lock. */
  void leave() {
    member.leave();
  }
}
