package io.verbs4j;

import io.verbs4j.memory.Rights;
import io.verbs4j.queues.SendQueue;
import io.verbs4j.queues.SendRules;
import io.verbs4j.queues.Staging;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.Registration;
import io.verbs4j.spi.WorkQueue;
import io.verbs4j.support.MemoryFaults;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Set;

/**
 * Stages requests of any kind and posts them with one doorbell: all of them or none. It is reusable
 * and allocates nothing. For one thread at a time.
 *
 * <p>One call starts a request, and the calls after it add to that request. A request that is given
 * no data has length 0. A call that throws stages nothing; {@link #clear} drops the rest.
 *
 * {@snippet :
 * batch.write(1, table, 0).buffer(rows, 0, 4096).unsignalled();
 * batch.send(2).buffer(header, 0, 16).buffer(body, 0, 512).immediate(7).solicited();
 * batch.post();
 * }
 */
public final class SendBatch {
  private static final long UNBOUNDED = Long.MAX_VALUE;
  private static final long NO_DESTINATION = -1;
  private static final List<Access> WINDOW_RIGHTS =
      List.of(Access.REMOTE_READ, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC, Access.ZERO_BASED);

  private final QueuePair queuePair;
  private final SendQueue queue;
  private final SendRules rules;
  private final Staging staged;
  private final WorkQueue requests;

  /** How many bytes the last request may have before it leaves its remote region. */
  private long room;

  /**
   * Whether the last request needs a further call to be complete: a datagram its destination, or an
   * atomic its buffer.
   */
  private boolean needsMore;

  SendBatch(QueuePair queuePair, int capacity) {
    this.queuePair = queuePair;
    queue = queuePair.sends;
    rules = queue.rules;
    requests =
        WorkQueue.forSends(
            Staging.checkedCapacity(capacity, queue.depth()),
            queue.maxBuffers(),
            queue.maxInline());
    staged = new Staging(requests, queuePair.domain());
  }

  /**
   * Stages a send, which completes as {@link CompletionOpcode#SEND}. A datagram also needs {@link
   * #to}.
   *
   * @throws IllegalStateException if the batch is full
   */
  public SendBatch send(long id) {
    if (rules.datagram) {
      return start(id, Opcodes.SEND, 0, 0, UNBOUNDED, NO_DESTINATION, 0);
    }
    start(id, Opcodes.SEND, UNBOUNDED);
    return this;
  }

  /**
   * Stages a write to the peer's memory, which completes as {@link CompletionOpcode#RDMA_WRITE}.
   *
   * @throws IllegalStateException if the batch is full
   * @throws IndexOutOfBoundsException if the offset lies outside the target
   * @throws UnsupportedOperationException if the device or the queue pair's type has no writes
   */
  public SendBatch write(long id, RemoteRegion target, long offset) {
    return start(
        id,
        Opcodes.WRITE,
        target.addressOf(offset, 0),
        target.key(),
        target.length() - offset,
        0,
        0);
  }

  /** As {@link #write(long, RemoteRegion, long)}, with the peer's address and key as numbers. */
  public SendBatch write(long id, long address, int key) {
    return start(id, Opcodes.WRITE, address, key, UNBOUNDED, 0, 0);
  }

  /**
   * Stages a read of the peer's memory, which completes as {@link CompletionOpcode#RDMA_READ}. Its
   * buffers need {@link Access#READ_SINK}.
   *
   * @throws IllegalStateException if the batch is full
   * @throws IndexOutOfBoundsException if the offset lies outside the source
   * @throws UnsupportedOperationException if the device or the queue pair's type has no reads
   */
  public SendBatch read(long id, RemoteRegion source, long offset) {
    return start(
        id,
        Opcodes.READ,
        source.addressOf(offset, 0),
        source.key(),
        source.length() - offset,
        0,
        0);
  }

  /** As {@link #read(long, RemoteRegion, long)}, with the peer's address and key as numbers. */
  public SendBatch read(long id, long address, int key) {
    return start(id, Opcodes.READ, address, key, UNBOUNDED, 0, 0);
  }

  /**
   * Stages a fetch-and-add, which completes as {@link CompletionOpcode#FETCH_AND_ADD}. It needs one
   * buffer of 8 bytes, for the old value.
   *
   * @throws IllegalArgumentException if the word's address is not a multiple of 8
   * @throws IllegalStateException if the batch is full
   * @throws UnsupportedOperationException if the queue pair did not require {@link Feature#ATOMICS}
   */
  public SendBatch fetchAndAdd(long id, RemoteRegion target, long offset, long addend) {
    return fetchAndAdd(id, target.addressOf(offset, 8), target.key(), addend);
  }

  /**
   * As {@link #fetchAndAdd(long, RemoteRegion, long, long)}, with the peer's address and key as
   * numbers.
   */
  public SendBatch fetchAndAdd(long id, long address, int key, long addend) {
    return start(id, Opcodes.FETCH_AND_ADD, SendRules.aligned(address), key, UNBOUNDED, addend, 0);
  }

  /**
   * Stages a compare-and-swap, which completes as {@link CompletionOpcode#COMPARE_AND_SWAP}. It
   * needs one buffer of 8 bytes, for the old value.
   *
   * @throws IllegalArgumentException if the word's address is not a multiple of 8
   * @throws IllegalStateException if the batch is full
   * @throws UnsupportedOperationException if the queue pair did not require {@link Feature#ATOMICS}
   */
  public SendBatch compareAndSwap(
      long id, RemoteRegion target, long offset, long expected, long update) {
    return compareAndSwap(id, target.addressOf(offset, 8), target.key(), expected, update);
  }

  /**
   * As {@link #compareAndSwap(long, RemoteRegion, long, long, long)}, with the peer's address and
   * key as numbers.
   */
  public SendBatch compareAndSwap(long id, long address, int key, long expected, long update) {
    return start(
        id, Opcodes.COMPARE_AND_SWAP, SendRules.aligned(address), key, UNBOUNDED, expected, update);
  }

  /**
   * As {@link #bind(long, MemoryWindow, MemoryRegion, long, long, Set, int)} with the window's next
   * tag, after which {@link MemoryWindow#remote} names the grant.
   */
  public SendBatch bind(
      long id,
      MemoryWindow window,
      MemoryRegion region,
      long offset,
      long length,
      Set<Access> access) {
    return bind(id, window, region, offset, length, access, window.remoteKey() + 1);
  }

  /**
   * Stages a bind of a window to a part of a region, which completes as {@link
   * CompletionOpcode#BIND_WINDOW}. The region needs {@link Access#WINDOW_BIND}, and {@link
   * Access#LOCAL_WRITE} if the window lets a peer change it. The peer can reach the range until the
   * window is withdrawn.
   *
   * @param access the remote rights, and for type 2 optionally {@link Access#ZERO_BASED}
   * @param tag the low 8 bits of the new key
   * @throws IllegalArgumentException if the region lacks a right, it or the window is of another
   *     domain, or the window's type cannot have this grant
   * @throws IndexOutOfBoundsException if the range lies outside the region
   * @throws UnsupportedOperationException if the queue pair did not require windows of that type
   */
  public SendBatch bind(
      long id,
      MemoryWindow window,
      MemoryRegion region,
      long offset,
      long length,
      Set<Access> access,
      int tag) {
    int rights = windowRights(access);
    boolean zeroBased = Rights.has(rights, Access.ZERO_BASED);
    window.checkOpen();
    rules.checkWindow(window.type().feature);
    if (window.domain() != queuePair.domain()) {
      throw new IllegalArgumentException(
          window + " belongs to " + window.domain() + ", not to " + queuePair.domain());
    }
    int needed =
        Access.WINDOW_BIND.code() | ((rights & Rights.REMOTE_CHANGE) != 0 ? Rights.LOCAL_WRITE : 0);
    Registration memory = region.registration;
    memory.check(queuePair.domain(), offset, length, needed);
    if (window.type() == MemoryWindow.Type.ONE ? zeroBased : length == 0) {
      throw new IllegalArgumentException(
          zeroBased
              ? "a type 1 window cannot be zero-based"
              : "a type 2 window cannot be bound to 0 bytes");
    }
    long address = memory.address() + offset;
    start(id, Opcodes.BIND_WINDOW, address, 0, 0, length, rights);
    requests.setRemote(
        staged.last(),
        address,
        window.stage(tag, zeroBased ? 0 : address, length),
        memory.localKey());
    return this;
  }

  /**
   * Stages the invalidation of a type 2 window that this queue pair bound. It completes as {@link
   * CompletionOpcode#LOCAL_INVALIDATE}, and the key then grants nothing.
   *
   * @throws UnsupportedOperationException if the queue pair did not require {@link
   *     Feature#WINDOWS_TYPE_2}
   */
  public SendBatch invalidate(long id, int key) {
    return start(id, Opcodes.LOCAL_INVALIDATE, 0, key, 0, 0, 0);
  }

  /**
   * Adds a buffer to the last request. Buffers are gathered, or scattered to, in order. The range
   * is in use from the post until the request, or a later one, has completed.
   *
   * @throws IllegalArgumentException if the region lacks a right or is of another domain, or the
   *     request has as many buffers as the queue takes
   * @throws IllegalStateException if no request is staged, it has inline data, or the region is
   *     closed
   * @throws IndexOutOfBoundsException if the range lies outside the region, or the request outgrows
   *     its remote region
   */
  public SendBatch buffer(MemoryRegion region, long offset, int length) {
    int at = staged.last();
    int opcode = requests.opcode(at);
    checkGrowth(at, length);
    if ((requests.flags(at) & WorkQueue.INLINE) != 0) {
      throw mixed();
    }
    if (opcode == Opcodes.READ && requests.bufferCount(at) > 0) {
      rules.checkReadScatter();
    } else if (isAtomic(opcode) && (length != 8 || requests.length(at) != 0)) {
      throw new IllegalArgumentException("an atomic takes one buffer of 8 bytes");
    }
    staged.addBuffer(at, region.registration, offset, length, SendRules.localRights(opcode));
    return this;
  }

  /**
   * Adds bytes that need no region to the last send or write. They are copied now, so the array is
   * the caller's again on return.
   *
   * @throws IllegalArgumentException if the request would be longer than {@link
   *     QueuePair#inlineBytes}
   * @throws IllegalStateException if the last request is of another kind, or has buffers
   * @throws IndexOutOfBoundsException if the range lies outside the array
   */
  public SendBatch inline(byte[] data, int offset, int length) {
    System.arraycopy(data, offset, requests.inlineData(), inlineEnd(length), length);
    return inlined(length);
  }

  /**
   * As {@link #inline(byte[], int, int)}, from any segment that this thread may read, on the heap
   * or not.
   */
  public SendBatch inline(MemorySegment data, long offset, int length) {
    MemorySegment.copy(
        data, ValueLayout.JAVA_BYTE, offset, requests.inlineData(), inlineEnd(length), length);
    if (data.isMapped()) {
      MemoryFaults.throwPending();
    }
    return inlined(length);
  }

  /**
   * Gives a send or write 32 bits for the peer's completion. A write then uses up a receive.
   *
   * @throws IllegalStateException if the last request is no plain send or write
   * @throws UnsupportedOperationException if the queue pair did not require the feature for it
   */
  public SendBatch immediate(int value) {
    int at = staged.last();
    int opcode = requests.opcode(at);
    if (opcode != Opcodes.SEND && opcode != Opcodes.WRITE) {
      throw new IllegalStateException("only a plain send or write takes an immediate");
    }
    change(
        at, opcode == Opcodes.SEND ? Opcodes.SEND_WITH_IMMEDIATE : Opcodes.WRITE_WITH_IMMEDIATE, 0);
    boolean remote = opcode == Opcodes.WRITE || rules.datagram;
    requests.setRemote(
        at, remote ? requests.remoteAddress(at) : 0, remote ? requests.remoteKey(at) : 0, value);
    return this;
  }

  /**
   * Makes the last send invalidate a type 2 window of the peer's before its receive completes.
   *
   * @throws IllegalStateException if the last request is no plain send
   * @throws UnsupportedOperationException if the queue pair did not require {@link
   *     Feature#SEND_WITH_INVALIDATE}
   */
  public SendBatch invalidating(int key) {
    int at = staged.last();
    if (requests.opcode(at) != Opcodes.SEND) {
      throw new IllegalStateException("only a plain send can invalidate a key");
    }
    change(at, Opcodes.SEND_WITH_INVALIDATE, 0);
    requests.setRemote(at, 0, key, 0);
    return this;
  }

  /**
   * Addresses a datagram. A Q_Key with its top bit set stands for this queue pair's own. Keep the
   * path open until the send completes.
   *
   * @throws IllegalArgumentException if this is no datagram queue pair, or the path is of another
   *     domain
   */
  public SendBatch to(AddressHandle path, int destination, int queueKey) {
    int at = staged.last();
    rules.check(requests.opcode(at), 0, 0, true);
    queuePair.checkDestination(path, destination);
    requests.setRemote(at, 0, queueKey, requests.immediate(at));
    requests.setOperands(at, Integer.toUnsignedLong(path.number), destination);
    return this;
  }

  /**
   * Makes the last request complete only if it fails. Its buffers are then in use until a later
   * request has completed.
   *
   * @throws IllegalStateException if no request is staged
   */
  public SendBatch unsignalled() {
    return flag(PostFlags.UNSIGNALLED);
  }

  /**
   * Makes the last request wake a receiver that {@linkplain CompletionQueue#armSolicited armed for
   * solicited completions}.
   *
   * @throws IllegalStateException if no request is staged
   */
  public SendBatch solicited() {
    return flag(PostFlags.SOLICITED);
  }

  /**
   * Holds the last request until all earlier reads and atomics have completed.
   *
   * @throws IllegalArgumentException if the queue pair is not reliable
   * @throws IllegalStateException if no request is staged
   */
  public SendBatch fence() {
    return flag(PostFlags.FENCE);
  }

  /** How many requests are staged. */
  public int size() {
    return requests.size();
  }

  /** Drops the staged requests. */
  public void clear() {
    requests.clear();
  }

  /**
   * Posts the staged requests and empties the batch. Each completes with its own id, in order,
   * unless it is unsignalled and succeeds.
   *
   * @throws IllegalArgumentException if the last request lacks its destination, or an atomic's
   *     buffer
   * @throws IllegalStateException if the requests do not all fit, or the queue pair is closed or
   *     not connected; they then stay staged
   */
  public void post() {
    queue.checkPosted(tryPost());
  }

  /** As {@link #post}, but returns false if the requests do not all fit; they then stay staged. */
  public boolean tryPost() {
    checkLastIsWhole();
    return queue.postAll(requests);
  }

  private SendBatch start(
      long id, int opcode, long address, int key, long newRoom, long first, long second) {
    int at = start(id, opcode, newRoom);
    requests.setRemote(at, address, key, 0);
    requests.setOperands(at, first, second);
    return this;
  }

  private int start(long id, int opcode, long newRoom) {
    checkLastIsWhole();
    rules.check(opcode, 0, 0, rules.datagram);
    int at = staged.start(id, opcode);
    room = newRoom;
    needsMore = rules.datagram || isAtomic(opcode);
    return at;
  }

  private void checkLastIsWhole() {
    if (!needsMore || requests.isEmpty()) {
      return;
    }
    int at = staged.last();
    if (rules.datagram && requests.firstOperand(at) == NO_DESTINATION) {
      throw new IllegalArgumentException("datagram " + requests.id(at) + " needs a destination");
    }
    if (isAtomic(requests.opcode(at)) && requests.length(at) != 8) {
      throw new IllegalArgumentException(
          "atomic " + requests.id(at) + " needs a buffer of 8 bytes");
    }
  }

  private void checkGrowth(int at, int more) {
    long length = (long) requests.length(at) + more;
    rules.check(requests.opcode(at), 0, length, rules.datagram);
    if (more < 0 || length > room) {
      throw new IndexOutOfBoundsException(
          "the request has room for " + room + " bytes, not " + length);
    }
  }

  private int inlineEnd(int more) {
    int at = staged.last();
    if (Opcodes.fetches(requests.opcode(at))) {
      throw new IllegalStateException("only a send or write takes inline data");
    }
    if (requests.bufferCount(at) != 0) {
      throw mixed();
    }
    checkGrowth(at, more);
    queue.checkInline((long) requests.length(at) + more);
    return requests.inlineOffset(requests.posted() - 1) + requests.length(at);
  }

  private SendBatch inlined(int more) {
    int at = staged.last();
    int flags = requests.flags(at) | WorkQueue.INLINE;
    requests.setHeader(
        at, requests.id(at), requests.opcode(at), flags, 0, requests.length(at) + more);
    return this;
  }

  private SendBatch flag(int flag) {
    int at = staged.last();
    change(at, requests.opcode(at), flag);
    return this;
  }

  private void change(int at, int opcode, int flag) {
    rules.check(opcode, flag, 0, rules.datagram);
    requests.setHeader(
        at,
        requests.id(at),
        opcode,
        requests.flags(at) | flag,
        requests.bufferCount(at),
        requests.length(at));
  }

  private static int windowRights(Set<Access> access) {
    int rights = 0;
    for (int i = 0; i < WINDOW_RIGHTS.size(); i++) {
      rights |= access.contains(WINDOW_RIGHTS.get(i)) ? WINDOW_RIGHTS.get(i).code() : 0;
    }
    if (Integer.bitCount(rights) != access.size()) {
      throw new IllegalArgumentException(
          "a window takes only " + WINDOW_RIGHTS + ", not " + access);
    }
    return rights;
  }

  private static boolean isAtomic(int opcode) {
    return opcode == Opcodes.COMPARE_AND_SWAP || opcode == Opcodes.FETCH_AND_ADD;
  }

  private static IllegalStateException mixed() {
    return new IllegalStateException("a request has either buffers or inline data, not both");
  }
}
