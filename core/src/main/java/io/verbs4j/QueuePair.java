package io.verbs4j;

import io.verbs4j.connecting.ByHand;
import io.verbs4j.monitoring.QueuePairCounts;
import io.verbs4j.queues.QueuePairControl;
import io.verbs4j.queues.ReceiveQueue;
import io.verbs4j.queues.SendQueue;
import io.verbs4j.queues.SendRules;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueueLock;
import io.verbs4j.values.Checks;
import io.verbs4j.waiting.Deadline;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A send queue and a receive queue, which run requests in the order they were posted.
 *
 * <p>A post copies its arguments and allocates nothing; its buffers stay in use until its
 * completion, or a later one of its queue, is polled. What can be known at the call throws and
 * posts nothing: a range outside its region, a missing right, another domain's region, a closed
 * object, a state that takes no request, and for {@code post} but not {@code tryPost} a full queue.
 * Later faults complete in error, and a reliable queue pair then flushes all that follows.
 *
 * <p>Thread-safe. Closing it disconnects it and flushes its outstanding requests, whose completions
 * can still be polled from a queue that was given to its builder. Its own queue closes with it.
 */
public final class QueuePair extends Resource {
  final QueuePairControl control;
  final SendQueue sends;

  private final ReceiveQueue receives;
  private final ProtectionDomain domain;
  private final CompletionQueue sendCompletions;
  private final CompletionQueue receiveCompletions;
  private final boolean sharesReceives;
  private final boolean ownsCompletions;
  private volatile @Nullable Object attachment;

  QueuePair(QueuePairBuilder options, CompletionQueue sent, CompletionQueue received, boolean own)
      throws RdmaException {
    super(options.device(), Kind.QUEUE_PAIR);
    domain = options.domain;
    sendCompletions = sent;
    receiveCompletions = received;
    ownsCompletions = own;
    sharesReceives = options.sharedQueue != null;
    attachment = options.attachment;
    control =
        new QueuePairControl(this, options.shape(sent, received), domain.driver, device.monitor);
    sends = control.sends();
    receives = control.receives();
    use(sent);
    use(received);
    if (options.sharedQueue != null) {
      use(options.sharedQueue);
    }
  }

  /** Its protection domain. */
  public ProtectionDomain domain() {
    return domain;
  }

  /** Its number on its device; 24 bits. On Intel's RoCE NICs a reset changes it. */
  public int number() {
    return control.driver().number();
  }

  /** Its type. */
  public QueuePairType type() {
    return control.type();
  }

  /** Its state. */
  public QueuePairState state() {
    return control.state();
  }

  /** The first cause of the queue pair's error state, or null if it is in none. */
  public @Nullable RdmaException failure() {
    return control.failure();
  }

  /**
   * What it has done since it was built, by name: requests, bytes, failures, retransmissions, waits
   * and drops. It can still be read after close. Names are stable, and more may be added.
   */
  public Map<String, Long> counters() {
    QueuePairCounts copy = new QueuePairCounts();
    control.addTo(copy);
    return Collections.unmodifiableMap(copy.byName());
  }

  /** Where its sends complete. */
  public CompletionQueue sendCompletions() {
    return sendCompletions;
  }

  /** Where its receives complete. */
  public CompletionQueue receiveCompletions() {
    return receiveCompletions;
  }

  /** How many sends may be outstanding. */
  public int sendDepth() {
    return sends.depth();
  }

  /** How many receives may be outstanding; 0 with a shared receive queue. */
  public int receiveDepth() {
    return sharesReceives ? 0 : receives.depth();
  }

  /** How many buffers a send may have. */
  public int gatherEntries() {
    return sends.maxBuffers();
  }

  /** How many buffers a receive may have. */
  public int scatterEntries() {
    return receives.maxBuffers();
  }

  /** How long an inline request may be. */
  public int inlineBytes() {
    return sends.maxInline();
  }

  /** The object that was {@linkplain #attach attached} to this queue pair, or null. */
  public @Nullable Object attachment() {
    return attachment;
  }

  /**
   * Attaches any object to this queue pair, for a handler to find its own state through {@link
   * Completion#queuePair}.
   */
  public void attach(@Nullable Object value) {
    attachment = value;
  }

  /**
   * Sends a message, which takes the peer's next receive. It completes as {@link
   * CompletionOpcode#SEND} with this id. Until then the device may read the range, so do not change
   * it. On iWARP, completion means only that TCP has the bytes: see {@link #drain}.
   *
   * @throws IllegalArgumentException if the region is of another domain, the message is longer than
   *     {@link Limit#MESSAGE_BYTES}, or this is a datagram queue pair
   * @throws IllegalStateException if the queue is full, the queue pair is closed or not connected,
   *     or the region is closed
   * @throws IndexOutOfBoundsException if the range lies outside the region
   */
  public void postSend(long id, MemoryRegion region, long offset, int length) {
    sends.checkPosted(tryPostSend(id, region, offset, length, PostFlags.NONE));
  }

  /**
   * As {@link #postSend(long, MemoryRegion, long, int)}, with {@link PostFlags}. The range of an
   * unsignalled send is in use until a later request of the send queue has completed.
   */
  public void postSend(long id, MemoryRegion region, long offset, int length, int flags) {
    sends.checkPosted(tryPostSend(id, region, offset, length, flags));
  }

  /**
   * As {@link #postSend(long, MemoryRegion, long, int)}, but posts nothing and returns false if the
   * queue is full.
   */
  public boolean tryPostSend(long id, MemoryRegion region, long offset, int length) {
    return tryPostSend(id, region, offset, length, PostFlags.NONE);
  }

  /** As {@link #tryPostSend(long, MemoryRegion, long, int)}, with {@link PostFlags}. */
  public boolean tryPostSend(long id, MemoryRegion region, long offset, int length, int flags) {
    return sends.postSend(id, flags, region.registration, offset, length);
  }

  /**
   * Sends a short message that needs no region. The call copies the bytes, so the array is the
   * caller's again on return. It completes as {@link CompletionOpcode#SEND} with this id.
   *
   * @throws IllegalArgumentException if it is longer than {@link #inlineBytes}
   * @throws IllegalStateException if the queue is full, or the queue pair is closed or not
   *     connected
   * @throws IndexOutOfBoundsException if the range lies outside the array
   */
  public void postSendInline(long id, byte[] data, int offset, int length) {
    postSendInline(id, data, offset, length, PostFlags.NONE);
  }

  /** As {@link #postSendInline(long, byte[], int, int)}, with {@link PostFlags}. */
  public void postSendInline(long id, byte[] data, int offset, int length, int flags) {
    sends.checkPosted(tryPostSendInline(id, data, offset, length, flags));
  }

  /**
   * As {@link #postSendInline(long, byte[], int, int)}, but posts nothing and returns false if the
   * queue is full.
   */
  public boolean tryPostSendInline(long id, byte[] data, int offset, int length) {
    return tryPostSendInline(id, data, offset, length, PostFlags.NONE);
  }

  /** As {@link #tryPostSendInline(long, byte[], int, int)}, with {@link PostFlags}. */
  public boolean tryPostSendInline(long id, byte[] data, int offset, int length, int flags) {
    return sends.postInline(id, flags, data, offset, length);
  }

  /**
   * As {@link #postSendInline(long, byte[], int, int)}, from any segment that this thread may read,
   * on the heap or not. The segment is the caller's again on return.
   */
  public void postSendInline(long id, MemorySegment data, long offset, int length) {
    postSendInline(id, data, offset, length, PostFlags.NONE);
  }

  /** As {@link #postSendInline(long, MemorySegment, long, int)}, with {@link PostFlags}. */
  public void postSendInline(long id, MemorySegment data, long offset, int length, int flags) {
    sends.checkPosted(tryPostSendInline(id, data, offset, length, flags));
  }

  /**
   * As {@link #postSendInline(long, MemorySegment, long, int)}, but posts nothing and returns false
   * if the queue is full.
   */
  public boolean tryPostSendInline(long id, MemorySegment data, long offset, int length) {
    return tryPostSendInline(id, data, offset, length, PostFlags.NONE);
  }

  /** As {@link #tryPostSendInline(long, MemorySegment, long, int)}, with {@link PostFlags}. */
  public boolean tryPostSendInline(
      long id, MemorySegment data, long offset, int length, int flags) {
    return sends.postInline(id, flags, data, offset, length);
  }

  /**
   * As {@link #postSendInline(long, byte[], int, int)}, with the remaining bytes of any buffer. Its
   * position moves to its limit, unless nothing was posted, and it is the caller's again on return.
   */
  public void postSendInline(long id, ByteBuffer data) {
    postSendInline(id, data, PostFlags.NONE);
  }

  /** As {@link #postSendInline(long, ByteBuffer)}, with {@link PostFlags}. */
  public void postSendInline(long id, ByteBuffer data, int flags) {
    sends.checkPosted(tryPostSendInline(id, data, flags));
  }

  /**
   * As {@link #postSendInline(long, ByteBuffer)}, but posts nothing and returns false if the queue
   * is full.
   */
  public boolean tryPostSendInline(long id, ByteBuffer data) {
    return tryPostSendInline(id, data, PostFlags.NONE);
  }

  /** As {@link #tryPostSendInline(long, ByteBuffer)}, with {@link PostFlags}. */
  public boolean tryPostSendInline(long id, ByteBuffer data, int flags) {
    return sends.postInline(id, flags, data);
  }

  /**
   * Sends a datagram along a path to a queue pair's number. A Q_Key with its top bit set stands for
   * this queue pair's own. It completes as {@link CompletionOpcode#SEND} with this id once it has
   * left, which does not mean that it arrived. Until then, leave the range unchanged and the path
   * open.
   *
   * @throws IllegalArgumentException if this is no datagram queue pair, the datagram is longer than
   *     the MTU, or the region or path is of another domain
   * @throws IllegalStateException if the queue is full, or the queue pair is not ready to send, or
   *     it, the region or the path is closed
   * @throws IndexOutOfBoundsException if the range lies outside the region
   */
  public void postSendTo(
      long id,
      MemoryRegion region,
      long offset,
      int length,
      AddressHandle path,
      int queuePair,
      int queueKey) {
    sends.checkPosted(tryPostSendTo(id, region, offset, length, path, queuePair, queueKey));
  }

  /** As {@link #postSendTo}, but posts nothing and returns false if the queue is full. */
  public boolean tryPostSendTo(
      long id,
      MemoryRegion region,
      long offset,
      int length,
      AddressHandle path,
      int queuePair,
      int queueKey) {
    checkDestination(path, queuePair);
    return sends.postWithOperands(
        id, Opcodes.SEND, region.registration, offset, length, 0, queueKey, path.number, queuePair);
  }

  /**
   * Writes a range into the peer's memory. The peer sees no completion. Here it completes as {@link
   * CompletionOpcode#RDMA_WRITE} with this id; until then the device may read the range, so do not
   * change it. A key or right that the peer does not grant fails the queue pair.
   *
   * @throws IllegalArgumentException if the region is of another domain
   * @throws IllegalStateException if the queue is full, the queue pair is closed or not connected,
   *     or the region is closed
   * @throws IndexOutOfBoundsException if a range lies outside its region
   * @throws UnsupportedOperationException if the device or the queue pair's type has no writes
   */
  public void postWrite(
      long id,
      MemoryRegion region,
      long offset,
      int length,
      RemoteRegion target,
      long targetOffset) {
    sends.checkPosted(tryPostWrite(id, region, offset, length, target, targetOffset));
  }

  /**
   * As {@link #postWrite(long, MemoryRegion, long, int, RemoteRegion, long)}, with the peer's
   * address and key as numbers. Only the peer checks their range.
   */
  public void postWrite(
      long id, MemoryRegion region, long offset, int length, long address, int key) {
    sends.checkPosted(tryPostWrite(id, region, offset, length, address, key));
  }

  /**
   * As {@link #postWrite(long, MemoryRegion, long, int, RemoteRegion, long)}, but posts nothing and
   * returns false if the queue is full.
   */
  public boolean tryPostWrite(
      long id,
      MemoryRegion region,
      long offset,
      int length,
      RemoteRegion target,
      long targetOffset) {
    return tryPostWrite(
        id, region, offset, length, target.addressOf(targetOffset, length), target.key());
  }

  /**
   * As {@link #postWrite(long, MemoryRegion, long, int, long, int)}, but posts nothing and returns
   * false if the queue is full.
   */
  public boolean tryPostWrite(
      long id, MemoryRegion region, long offset, int length, long address, int key) {
    return sends.postTransfer(id, Opcodes.WRITE, region.registration, offset, length, address, key);
  }

  /**
   * Copies any memory, registered or not, into the peer's, if this thread can do that by itself. On
   * {@code shm} it can for an allocation that has had one ordinary request from this queue pair.
   *
   * <p>It is no request: nothing completes, and it does not wait for earlier requests. The peer has
   * the bytes before any request that is posted afterwards, and the source is the caller's again on
   * return.
   *
   * @return false if the range must be written with {@link #postWrite}, which also reports a wrong
   *     key; some of it may have been written all the same
   * @throws IndexOutOfBoundsException if the range lies outside the source
   */
  public boolean tryCopyTo(MemorySegment source, long offset, int length, long address, int key) {
    return sends.copyTo(source, offset, length, address, key);
  }

  /**
   * Reads the peer's memory into a range. The peer sees no completion. Here it completes as {@link
   * CompletionOpcode#RDMA_READ} with this id once the bytes are in place. Until then the range
   * belongs to the device: do not read or write it. A key or right that the peer does not grant
   * completes in error.
   *
   * @throws IllegalArgumentException if the region lacks {@link Access#READ_SINK}, or is of another
   *     domain
   * @throws IllegalStateException if the queue is full, the queue pair is closed or not connected,
   *     or the region is closed
   * @throws IndexOutOfBoundsException if a range lies outside its region
   * @throws UnsupportedOperationException if the device or the queue pair's type has no reads
   */
  public void postRead(
      long id,
      MemoryRegion region,
      long offset,
      int length,
      RemoteRegion source,
      long sourceOffset) {
    sends.checkPosted(tryPostRead(id, region, offset, length, source, sourceOffset));
  }

  /**
   * As {@link #postRead(long, MemoryRegion, long, int, RemoteRegion, long)}, with the peer's
   * address and key as numbers. Only the peer checks their range.
   */
  public void postRead(
      long id, MemoryRegion region, long offset, int length, long address, int key) {
    sends.checkPosted(tryPostRead(id, region, offset, length, address, key));
  }

  /**
   * As {@link #postRead(long, MemoryRegion, long, int, RemoteRegion, long)}, but posts nothing and
   * returns false if the queue is full.
   */
  public boolean tryPostRead(
      long id,
      MemoryRegion region,
      long offset,
      int length,
      RemoteRegion source,
      long sourceOffset) {
    return tryPostRead(
        id, region, offset, length, source.addressOf(sourceOffset, length), source.key());
  }

  /**
   * As {@link #postRead(long, MemoryRegion, long, int, long, int)}, but posts nothing and returns
   * false if the queue is full.
   */
  public boolean tryPostRead(
      long id, MemoryRegion region, long offset, int length, long address, int key) {
    return sends.postTransfer(id, Opcodes.READ, region.registration, offset, length, address, key);
  }

  /**
   * Adds to a 64-bit word of the peer's, and stores its old value at the offset, in the host's byte
   * order. The 8 bytes at the offset, in a region with {@link Access#LOCAL_WRITE}, belong to the
   * device until the request completes as {@link CompletionOpcode#FETCH_AND_ADD} with this id.
   *
   * @throws IllegalArgumentException if the word's address is not a multiple of 8, or the region
   *     lacks the right or is of another domain
   * @throws IllegalStateException if the queue is full, the queue pair is closed or not connected,
   *     or the region is closed
   * @throws IndexOutOfBoundsException if a word lies outside its region
   * @throws UnsupportedOperationException if the queue pair is not reliable, or did not require
   *     {@link Feature#ATOMICS}
   */
  public void postFetchAndAdd(
      long id,
      MemoryRegion result,
      long offset,
      RemoteRegion target,
      long targetOffset,
      long addend) {
    sends.checkPosted(tryPostFetchAndAdd(id, result, offset, target, targetOffset, addend));
  }

  /**
   * As {@link #postFetchAndAdd(long, MemoryRegion, long, RemoteRegion, long, long)}, with the
   * peer's address and key as numbers. Only the peer checks their range.
   */
  public void postFetchAndAdd(
      long id, MemoryRegion result, long offset, long address, int key, long addend) {
    sends.checkPosted(tryPostFetchAndAdd(id, result, offset, address, key, addend));
  }

  /**
   * As {@link #postFetchAndAdd(long, MemoryRegion, long, RemoteRegion, long, long)}, but posts
   * nothing and returns false if the queue is full.
   */
  public boolean tryPostFetchAndAdd(
      long id,
      MemoryRegion result,
      long offset,
      RemoteRegion target,
      long targetOffset,
      long addend) {
    return tryPostFetchAndAdd(
        id, result, offset, target.addressOf(targetOffset, 8), target.key(), addend);
  }

  /**
   * As {@link #postFetchAndAdd(long, MemoryRegion, long, long, int, long)}, but posts nothing and
   * returns false if the queue is full.
   */
  public boolean tryPostFetchAndAdd(
      long id, MemoryRegion result, long offset, long address, int key, long addend) {
    long word = SendRules.aligned(address);
    return sends.postWithOperands(
        id, Opcodes.FETCH_AND_ADD, result.registration, offset, 8, word, key, addend, 0);
  }

  /**
   * Replaces a 64-bit word of the peer's if it has the expected value, and stores its old value at
   * the offset. Both words are in their host's byte order, whereas {@link
   * MemoryRegion#asByteBuffer} is big-endian. A mismatch is still a success. The 8 bytes at the
   * offset, in a region with {@link Access#LOCAL_WRITE}, belong to the device until the request
   * completes as {@link CompletionOpcode#COMPARE_AND_SWAP} with this id.
   *
   * @throws IllegalArgumentException if the word's address is not a multiple of 8, or the region
   *     lacks the right or is of another domain
   * @throws IllegalStateException if the queue is full, the queue pair is closed or not connected,
   *     or the region is closed
   * @throws IndexOutOfBoundsException if a word lies outside its region
   * @throws UnsupportedOperationException if the queue pair is not reliable, or did not require
   *     {@link Feature#ATOMICS}
   */
  public void postCompareAndSwap(
      long id,
      MemoryRegion result,
      long offset,
      RemoteRegion target,
      long targetOffset,
      long expected,
      long update) {
    sends.checkPosted(
        tryPostCompareAndSwap(id, result, offset, target, targetOffset, expected, update));
  }

  /**
   * As {@link #postCompareAndSwap(long, MemoryRegion, long, RemoteRegion, long, long, long)}, with
   * the peer's address and key as numbers. Only the peer checks their range.
   */
  public void postCompareAndSwap(
      long id,
      MemoryRegion result,
      long offset,
      long address,
      int key,
      long expected,
      long update) {
    sends.checkPosted(tryPostCompareAndSwap(id, result, offset, address, key, expected, update));
  }

  /**
   * As {@link #postCompareAndSwap(long, MemoryRegion, long, RemoteRegion, long, long, long)}, but
   * posts nothing and returns false if the queue is full.
   */
  public boolean tryPostCompareAndSwap(
      long id,
      MemoryRegion result,
      long offset,
      RemoteRegion target,
      long targetOffset,
      long expected,
      long update) {
    return tryPostCompareAndSwap(
        id, result, offset, target.addressOf(targetOffset, 8), target.key(), expected, update);
  }

  /**
   * As {@link #postCompareAndSwap(long, MemoryRegion, long, long, int, long, long)}, but posts
   * nothing and returns false if the queue is full.
   */
  public boolean tryPostCompareAndSwap(
      long id,
      MemoryRegion result,
      long offset,
      long address,
      int key,
      long expected,
      long update) {
    long word = SendRules.aligned(address);
    return sends.postWithOperands(
        id, Opcodes.COMPARE_AND_SWAP, result.registration, offset, 8, word, key, expected, update);
  }

  /**
   * Creates a reusable batch of at most this many requests. It is also the way to post gather
   * lists, immediates, binds and invalidations.
   *
   * @throws IllegalArgumentException if the capacity is below 1, or above {@link #sendDepth}
   * @throws IllegalStateException if the queue pair is closed
   */
  public SendBatch newSendBatch(int capacity) {
    checkOpen();
    return new SendBatch(this, capacity);
  }

  /**
   * Posts a buffer for the next message that arrives. It completes as {@link
   * CompletionOpcode#RECEIVE} with this id and the message's length, or as {@link
   * CompletionOpcode#RECEIVE_WRITE_IMMEDIATE} for a write with an immediate. Until then the range
   * belongs to the device: do not read or write it. A longer message fails the receive.
   *
   * @throws IllegalArgumentException if the region lacks {@link Access#LOCAL_WRITE}, or is of
   *     another domain
   * @throws IllegalStateException if the queue is full or closed, the queue pair takes its receives
   *     from a shared queue, or the region is closed
   * @throws IndexOutOfBoundsException if the range lies outside the region
   */
  public void postReceive(long id, MemoryRegion region, long offset, int length) {
    receives.checkPosted(receives.post(id, region.registration, offset, length));
  }

  /** As {@link #postReceive}, but posts nothing and returns false if the queue is full. */
  public boolean tryPostReceive(long id, MemoryRegion region, long offset, int length) {
    return receives.post(id, region.registration, offset, length);
  }

  /**
   * Creates a reusable batch of at most this many receives.
   *
   * @throws IllegalArgumentException if the capacity is below 1, or above {@link #receiveDepth}
   * @throws IllegalStateException if the queue pair is closed, or has no receive queue of its own
   */
  public ReceiveBatch newReceiveBatch(int capacity) {
    checkOpen();
    if (receiveDepth() == 0) {
      throw new IllegalStateException(this + " has no receive queue of its own");
    }
    return new ReceiveBatch(receives, domain, capacity);
  }

  /**
   * As {@link #connect(InetSocketAddress, ConnectionOptions, Duration)}, with the default options.
   */
  public Connection connect(InetSocketAddress address, Duration timeout)
      throws RdmaException, InterruptedException {
    return connect(address, ConnectionOptions.DEFAULT, timeout);
  }

  /**
   * Connects to a listener, and waits for the result. Post receives first. The caller closes the
   * connection; closing the queue pair also ends it. A datagram queue pair only looks up its peer:
   * see {@link Connection#datagramPeer}.
   *
   * @throws RdmaException if nothing listens, the peer rejects the request or the time runs out;
   *     {@link RdmaException#reason} says which. If the request had gone out, the queue pair is in
   *     error, and {@link #reset} makes it ready for another try
   * @throws InterruptedException if the thread is interrupted while it waits; the attempt is then
   *     ended
   */
  public Connection connect(InetSocketAddress address, ConnectionOptions options, Duration timeout)
      throws RdmaException, InterruptedException {
    long deadline = Deadline.after(timeout);
    Connection made = device.newConnection(portSpace(), options);
    try {
      made.resolve(address, timeout);
      made.connect(this, Deadline.left(deadline));
      return made;
    } catch (RdmaException | InterruptedException | RuntimeException e) {
      made.close();
      throw e;
    }
  }

  private PortSpace portSpace() {
    PortSpace chosen = device.options().portSpace();
    if (chosen.isDatagram() == isDatagram()) {
      return chosen;
    }
    return isDatagram() ? PortSpace.DATAGRAM : PortSpace.RELIABLE;
  }

  /**
   * What a peer needs to connect to this queue pair by hand, or to send it datagrams.
   *
   * @throws RdmaException if the device cannot tell its port's address
   * @throws IllegalStateException if the queue pair is closed
   */
  public QueuePairAddress address() throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      return control.address();
    }
  }

  /**
   * Connects by hand: moves from INIT to ready to send, with the smaller MTU, as many reads in
   * flight as the peer serves, and the defaults of {@link ConnectionOptions}. The peer does the
   * same with this one's {@link #address}. Needs {@link Feature#CONNECT_BY_HAND}. Nothing is sent,
   * so this succeeds whether or not the peer exists.
   *
   * @throws IllegalStateException if the queue pair is a datagram one, or is not in INIT
   * @throws RdmaException if the device lacks the feature, or refuses a move
   */
  public void connect(QueuePairAddress peer) throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      ByHand.connect(control, peer, ConnectionOptions.DEFAULT.patience(device));
    }
  }

  /**
   * Moves a datagram queue pair from INIT to ready to send.
   *
   * @throws IllegalStateException if it is of another type, or closed
   * @throws RdmaException if the device refuses
   */
  public void activate() throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      control.activate();
    }
  }

  /**
   * Moves the queue pair through RESET to INIT, as when it was built. Outstanding requests are
   * discarded with no completion, and their buffers are the caller's again.
   *
   * @throws RdmaException if the device refuses
   * @throws IllegalStateException if the queue pair is closed
   */
  public void reset() throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      control.reset();
    }
  }

  /** As {@link #modify(QueuePairState, Attributes)}, for a move that takes no attributes. */
  public void modify(QueuePairState next) throws RdmaException {
    modify(next, Attributes.NONE);
  }

  /**
   * Moves it to a state, or changes attributes within one: {@code ibv_modify_qp}. If this throws,
   * nothing has changed. {@link QueuePairState} lists the attributes that the usual moves need.
   *
   * @throws IllegalStateException if the move is illegal
   * @throws IllegalArgumentException naming an attribute that the move lacks or does not take
   * @throws RdmaException if the device refuses
   */
  public void modify(QueuePairState next, Attributes changes) throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      control.modify(next, changes);
    }
  }

  /**
   * The attributes that have been set since it last left RESET, as they are in effect: {@code
   * ibv_query_qp}. On iWARP the ack timeout and retry count are zero, since TCP resends.
   *
   * @throws RdmaException if the device cannot be asked
   * @throws IllegalStateException if the queue pair is closed
   */
  public Attributes query() throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      return control.query();
    }
  }

  /**
   * Waits until every send posted so far has reached the peer or has completed in error, so that
   * closing or exiting loses nothing unnoticed. It takes no completions.
   *
   * <p>On {@code iwarp}, where a send completes as soon as TCP has it, this also waits for the peer
   * to confirm that it has placed them.
   *
   * @return false if the time ran out, or if the connection ended without that confirmation, in
   *     which case {@link #failure} says why
   * @throws IllegalStateException if the queue pair is closed
   * @throws InterruptedException if the thread is interrupted while it waits
   */
  public boolean drain(Duration timeout) throws InterruptedException {
    long deadline = Deadline.after(timeout);
    checkOpen();
    return control.drain(deadline);
  }

  /**
   * Makes a datagram queue pair receive what is sent to a multicast group. The queue pair cannot be
   * closed until it detaches.
   *
   * @throws IllegalStateException if it is of another type, or closed
   * @throws RdmaException if the device lacks {@link Feature#MULTICAST}, or refuses the group
   */
  public void attachMulticast(Gid group, int lid) throws RdmaException {
    Checks.supported(device.info(), Feature.MULTICAST);
    if (!isDatagram()) {
      throw new IllegalStateException("only a datagram queue pair can join a multicast group");
    }
    setMember(group, lid, true);
  }

  /**
   * Stops receiving what is sent to a multicast group. This does nothing for a group that is not
   * attached.
   *
   * @throws RdmaException if the device refuses
   */
  public void detachMulticast(Gid group, int lid) throws RdmaException {
    setMember(group, lid, false);
  }

  private void setMember(Gid group, int lid, boolean member) throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      control.setMember(group, lid, member);
    }
  }

  @Override
  public String toString() {
    return "queue pair " + number();
  }

  QueueLock lock() {
    return control.lock();
  }

  private boolean isDatagram() {
    return type() == QueuePairType.UNRELIABLE_DATAGRAM;
  }

  void checkDestination(AddressHandle path, int queuePair) {
    path.checkOpen();
    if (path.domain != domain) {
      throw new IllegalArgumentException(
          path + " belongs to " + path.domain + ", not to " + domain);
    }
    Checks.inRange("a queue pair number", queuePair, 0, 0xFF_FFFF);
  }

  @Override
  void refuseIfUsed() {
    if (!control.groups().isEmpty() && device.isOpen()) {
      throw new IllegalStateException(
          this + " is still attached to the multicast groups " + name(control.groups()));
    }
  }

  @Override
  void beforeClose() {
    control.driver().prepareHalt();
  }

  @Override
  void release() {
    control.detach();
    markClosed();
    control.close();
    stopUsing();
    if (ownsCompletions && sendCompletions.users().isEmpty()) {
      sendCompletions.close();
    }
  }
}
