package io.verbs4j.link.connect;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.READ_SINK;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;

import io.verbs4j.Allocation;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.SendBatch;
import io.verbs4j.Transport;
import io.verbs4j.link.Block;
import io.verbs4j.link.Frames;
import io.verbs4j.link.Link;
import io.verbs4j.link.Terms;
import io.verbs4j.link.Wire;
import io.verbs4j.link.work.Deadlines;
import io.verbs4j.support.Headroom;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.ProviderCounts;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Runs a link's requests on a queue pair, and gets its rings from the {@link RingMemoryPool}. */
final class VerbsWire implements Wire, CompletionHandler {
  private static final int REQUESTS_PER_DOORBELL = 16;

  /** The smallest ring that takes the longest record of any layer. */
  private static final int MODEST_BYTES = 128 << 10;

  private static final long PLENTY_BYTES = 64 << 20;

  final Link link;
  private final QueuePair pair;
  private final CompletionQueue completions;
  private final Connection connection;
  private final Regions regions;
  private final DeviceOptions devices;
  private final SendBatch batch;
  private final MemoryRegion frameMemory;
  private final Block frames;
  private final boolean copies;
  private final boolean locksMemory;
  private final String peer;
  private final ProviderCounts counts;
  private final ProviderCounts.CreditWaits creditWaits;
  private final Map<MemoryRegion, Allocation> rings = new HashMap<>(0);
  private boolean staged;
  private boolean foundByWaiting;

  /**
   * The target of the reads that confirm delivery where a completion does not. A read is ordered
   * behind earlier sends, so its completion means that they have arrived. The contents mean
   * nothing.
   */
  private final @Nullable MemoryRegion receipt;

  VerbsWire(
      QueuePair pair,
      Connection connection,
      Regions regions,
      LinkOptions options,
      boolean atomics,
      byte[] introduction)
      throws RdmaException {
    this.pair = pair;
    this.connection = connection;
    this.regions = regions;
    completions = pair.sendCompletions();
    devices = options.devices();
    batch = pair.newSendBatch(REQUESTS_PER_DOORBELL);
    DeviceInfo device = pair.device().info();
    copies = device.transport() == Transport.SHARED_MEMORY;
    peer = HostPort.text(connection.route().destination());
    locksMemory = device.limit(Limit.LOCKED_BYTES) < Long.MAX_VALUE;
    frameMemory = regions.allocate(Frames.MEMORY_BYTES, LOCAL_WRITE);
    frames = Block.of(frameMemory);
    receipt =
        device.has(Feature.COMPLETED_MEANS_PLACED)
            ? null
            : regions.allocate(Long.BYTES, LOCAL_WRITE, READ_SINK, REMOTE_READ);
    Terms terms =
        new Terms(
            options.windowBytes(),
            options.maxMessageBytes(),
            atomics,
            receipt == null ? 0 : receipt.address(),
            receipt == null ? 0 : receipt.remoteKey(),
            introduction);
    link =
        new Link(
            this, terms, device.has(Feature.KEEPALIVE) ? 0 : Deadlines.nanos(options.keepalive()));
    counts = ProviderCounts.of(device.provider());
    creditWaits = counts.openLink();
  }

  @Override
  public Block frames() {
    return frames;
  }

  @Override
  public boolean poll() {
    boolean found = completions.poll(this, Frames.SLOTS + Frames.DEPTH) > 0 || foundByWaiting;
    foundByWaiting = false;
    return found;
  }

  /** Waits for completions, and passes them to the link as its next poll would. */
  void await(Duration timeout) throws InterruptedException {
    foundByWaiting = completions.await(this, Frames.SLOTS + Frames.DEPTH, timeout) > 0;
  }

  @Override
  public void onCompletion(Completion completion) {
    if (!completion.isSuccess()) {
      link.failed(completion.isReceive());
    } else if (completion.isReceive()) {
      link.received((int) completion.id(), completion.length());
    } else {
      link.completed(completion.id());
    }
  }

  @Override
  public void receive(int slot) {
    pair.postReceive(slot, frameMemory, (long) slot * Frames.FRAME_BYTES, Frames.FRAME_BYTES);
  }

  @Override
  public void send(long id, int offset, int length, boolean signalled, boolean more) {
    if (staged || more) {
      stage(batch.send(id), frameMemory, offset, length, signalled);
    } else {
      pair.postSend(
          id, frameMemory, offset, length, signalled ? PostFlags.NONE : PostFlags.UNSIGNALLED);
    }
    if (!more) {
      push();
    }
  }

  @Override
  public void write(
      long id, Block source, long offset, int length, long address, int key, boolean signalled) {
    MemoryRegion region = Objects.requireNonNull(source.region());
    stage(batch.write(id, address, key), region, offset, length, signalled);
  }

  /**
   * Adds a request to the batch and does not post it yet, since on a network provider each post is
   * a system call.
   */
  private void stage(
      SendBatch request, MemoryRegion region, long offset, int length, boolean signalled) {
    try {
      request.buffer(region, offset, length);
    } catch (RuntimeException e) {
      // The user has closed a region that was lent, and the requests that were staged before it are
      // lost too.
      link.brokeDown(e);
      throw e;
    }
    if (!signalled) {
      request.unsignalled();
    }
    staged = true;
    if (batch.size() == REQUESTS_PER_DOORBELL) {
      push();
    }
  }

  @Override
  public void push() {
    if (staged) {
      batch.post();
      staged = false;
    }
  }

  @Override
  public boolean copies() {
    return copies;
  }

  @Override
  public boolean copy(MemorySegment source, long offset, int length, long address, int key) {
    return pair.tryCopyTo(source, offset, length, address, key);
  }

  @Override
  public void probe(long id, Terms peer) {
    if (receipt != null && (peer.receiptAddress() != 0 || peer.receiptKey() != 0)) {
      pair.postRead(id, receipt, 0, Long.BYTES, peer.receiptAddress(), peer.receiptKey());
    } else {
      // A write of no bytes needs no key.
      pair.postWrite(id, frameMemory, 0, 0, 0, 0);
    }
  }

  @Override
  public Block take(int bytes, boolean ring) throws RdmaException {
    if (locksMemory
        && bytes > MODEST_BYTES
        && !Headroom.LOCKED_BYTES.leavesHalfOr(PLENTY_BYTES, bytes)) {
      throw new RdmaException(
          RdmaException.Reason.OUT_OF_RESOURCES,
          "the rest of the locked memory (ulimit -l) is left to other connections");
    }
    Allocation memory = RingMemoryPool.take(bytes, pair.device().info().provider(), devices);
    try {
      MemoryRegion region =
          ring ? regions.register(memory, LOCAL_WRITE, REMOTE_WRITE) : regions.register(memory);
      rings.put(region, memory);
      return Block.of(region);
    } catch (RdmaException e) {
      memory.close();
      throw e;
    }
  }

  @Override
  public void give(Block block) {
    MemoryRegion region = Objects.requireNonNull(block.region());
    region.close();
    RingMemoryPool.give(Objects.requireNonNull(rings.get(region)), pair.device().info().provider());
    rings.remove(region);
  }

  @Override
  public @Nullable Long update(long address, int key, boolean swap, long first, long second) {
    return regions.update(address, key, swap, first, second);
  }

  @Override
  public void disconnect() {
    batch.clear();
    staged = false;
    connection.disconnect();
    pair.close();
  }

  @Override
  public @Nullable RdmaException failure() {
    RdmaException cause = connection.failure();
    return cause != null ? cause : pair.failure();
  }

  @Override
  public void countCreditWait() {
    creditWaits.count();
  }

  @Override
  public String peer() {
    return peer;
  }

  /** Gives the rings back to the pool. The queue pair must be closed. */
  void freeRings() {
    counts.closeLink(creditWaits);
    rings.keySet().forEach(MemoryRegion::close);
    rings.values().forEach(Allocation::close);
    rings.clear();
  }
}
