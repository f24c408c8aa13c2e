package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_FENCE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_INLINE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_SIGNALED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_SOLICITED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_ATOMIC_CMP_AND_SWP;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_ATOMIC_FETCH_AND_ADD;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_ATOMIC_WRITE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_BIND_MW;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_LOCAL_INV;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_RDMA_READ;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_RDMA_WRITE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_RDMA_WRITE_WITH_IMM;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_SEND;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_SEND_WITH_IMM;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_SEND_WITH_INV;

import io.verbs4j.Access;
import io.verbs4j.AddressHandle;
import io.verbs4j.CompletionStatus;
import io.verbs4j.MemoryRegion;
import io.verbs4j.MemoryWindow;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.SendBatch;
import io.verbs4j.c.bridge.Explanations;
import io.verbs4j.ibverbs.abi.DataLayout.BindInfo;
import io.verbs4j.ibverbs.abi.DataLayout.SendWr;
import io.verbs4j.ibverbs.abi.DataLayout.Sge;
import io.verbs4j.linux.Pages;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Stages any {@code ibv_send_wr} requests, to be posted all or none. A request that C refuses at
 * the call throws, and one that C completes in error is staged so that it fails too. For one thread
 * at a time.
 */
final class SendRun implements AutoCloseable {
  private static final int WINDOW_RIGHTS =
      Access.REMOTE_READ.code()
          | Access.REMOTE_WRITE.code()
          | Access.REMOTE_ATOMIC.code()
          | Access.ZERO_BASED.code();

  private final Qp qp;
  private final QueuePair queuePair;
  private final Pd pd;
  private final RewrittenSends rewritten;
  private final SendBatch batch;
  private final boolean datagram;
  private final List<Long> substitutes = new ArrayList<>();

  SendRun(Qp qp, int capacity) {
    this.qp = qp;
    queuePair = qp.queuePair;
    pd = qp.pd;
    rewritten = qp.rewritten;
    batch = queuePair.newSendBatch(capacity);
    datagram = queuePair.type() == QueuePairType.UNRELIABLE_DATAGRAM;
  }

  int size() {
    return batch.size();
  }

  /** Stages one request. If this throws, the run can only be closed. */
  void add(long request) throws RdmaException {
    int opcode = SendWr.OPCODE.getInt(request);
    int flags = SendWr.FLAGS.getInt(request);
    boolean signalled = qp.signalsAll || (flags & IBV_SEND_SIGNALED) != 0;
    long id = SendWr.ID.get(request);
    switch (opcode) {
      case IBV_WR_BIND_MW -> bind(id, request);
      case IBV_WR_LOCAL_INV -> batch.invalidate(id, SendWr.INVALIDATED_KEY.getInt(request));
      default -> transfer(id, opcode, request, signalled);
    }
    if (datagram) {
      address(request);
    }
    if (!signalled) {
      batch.unsignalled();
    }
    if ((flags & IBV_SEND_SOLICITED) != 0) {
      batch.solicited();
    }
    if ((flags & IBV_SEND_FENCE) != 0 && queuePair.type() == QueuePairType.RELIABLE_CONNECTED) {
      batch.fence();
    }
  }

  boolean tryPost() {
    boolean posted = batch.tryPost();
    if (posted) {
      substitutes.clear();
    }
    return posted;
  }

  /** Drops what has not been posted. The run can then be used again. */
  @Override
  public void close() {
    batch.clear();
    while (!substitutes.isEmpty()) {
      rewritten.drop(substitutes.removeLast());
    }
  }

  private void transfer(long id, int opcode, long request, boolean signalled) throws RdmaException {
    boolean atomic = opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
    boolean fetches = atomic || opcode == IBV_WR_RDMA_READ;
    boolean inline = !fetches && (SendWr.FLAGS.get(request) & IBV_SEND_INLINE) != 0;
    long first = SendWr.BUFFERS.get(request);
    long count = SendWr.BUFFER_COUNT.get(request);
    if (count > queuePair.gatherEntries()) {
      throw Qp.tooManyBuffers(count, queuePair.gatherEntries());
    }
    long end = first + count * Sge.STRUCT.size();
    long length = 0;
    for (long buffer = first; buffer < end; buffer += Sge.STRUCT.size()) {
      length += Sge.LENGTH.get(buffer);
    }
    if (!inline
        && (length > qp.longestMessage || (atomic && (count != 1 || length != Long.BYTES)))) {
      fail(id, CompletionStatus.LOCAL_LENGTH_ERROR);
      return;
    }
    if (opcode == IBV_WR_ATOMIC_WRITE) {
      atomicWrite(signalled ? staged(rewritten.forAtomicWrite(id)) : id, request, length);
    } else {
      start(id, opcode, request);
    }
    for (long buffer = first; buffer < end; buffer += Sge.STRUCT.size()) {
      if (Sge.LENGTH.get(buffer) == 0) {
        continue;
      }
      if (inline) {
        batch.inline(Pages.ALL, Sge.ADDRESS.get(buffer), Sge.LENGTH.getInt(buffer));
      } else {
        addBuffer(buffer, fetches);
      }
    }
  }

  private void start(long id, int opcode, long request) {
    long target = SendWr.REMOTE_ADDRESS.get(request);
    int key = SendWr.REMOTE_KEY.getInt(request);
    int immediate = Integer.reverseBytes(SendWr.IMMEDIATE.getInt(request));
    switch (opcode) {
      case IBV_WR_SEND -> batch.send(id);
      case IBV_WR_SEND_WITH_IMM -> batch.send(id).immediate(immediate);
      case IBV_WR_SEND_WITH_INV ->
          batch.send(id).invalidating(SendWr.INVALIDATED_KEY.getInt(request));
      case IBV_WR_RDMA_WRITE -> batch.write(id, target, key);
      case IBV_WR_RDMA_WRITE_WITH_IMM -> batch.write(id, target, key).immediate(immediate);
      case IBV_WR_RDMA_READ -> batch.read(id, target, key);
      case IBV_WR_ATOMIC_FETCH_AND_ADD ->
          batch.fetchAndAdd(
              id, target, SendWr.ATOMIC_KEY.getInt(request), SendWr.COMPARE_OR_ADD.get(request));
      case IBV_WR_ATOMIC_CMP_AND_SWP ->
          batch.compareAndSwap(
              id,
              target,
              SendWr.ATOMIC_KEY.getInt(request),
              SendWr.COMPARE_OR_ADD.get(request),
              SendWr.SWAP.get(request));
      default -> throw new UnsupportedOperationException("no request has the opcode " + opcode);
    }
  }

  /**
   * Stages an atomic write as a plain one, since a software device stores an aligned word with one
   * instruction.
   */
  private void atomicWrite(long id, long request, long length) {
    long target = SendWr.REMOTE_ADDRESS.get(request);
    if (length != Long.BYTES || target % Long.BYTES != 0) {
      throw new IllegalArgumentException(
          "an atomic write has 8 bytes, and an address that is a multiple of 8");
    }
    batch.write(id, target, SendWr.REMOTE_KEY.getInt(request));
  }

  private void addBuffer(long buffer, boolean written) throws RdmaException {
    Pd.Grant grant = pd.grantFor(buffer, written);
    int length = Sge.LENGTH.getInt(buffer);
    if (grant != null) {
      batch.buffer(grant.region(), Sge.ADDRESS.get(buffer) - grant.start(), length);
    } else {
      addBadBuffer(length);
    }
  }

  private void addBadBuffer(int length) throws RdmaException {
    try (MemoryRegion badKey = pd.badKeyRegion(length)) {
      batch.buffer(badKey, 0, length);
    }
  }

  private void address(long request) throws RdmaException {
    Ah ah = Ah.at(SendWr.HANDLE.get(request));
    int destination = SendWr.DESTINATION.getInt(request) & 0xFF_FFFF;
    int queueKey = SendWr.QUEUE_KEY.getInt(request);
    if (ah.isIn(pd)) {
      batch.to(ah.handle, destination, queueKey);
    } else {
      // Another domain's handle fails the send as a closed one does.
      try (AddressHandle closing = pd.domain().newAddressHandle(ah.path())) {
        batch.to(closing, destination, queueKey);
      }
    }
  }

  private void bind(long id, long request) throws RdmaException {
    if (datagram) {
      throw new UnsupportedOperationException("a datagram queue pair cannot bind a window");
    }
    MemoryWindow window = Mw.at(SendWr.WINDOW.get(request)).window;
    long info = SendWr.BIND_INFO.address(request);
    long length = BindInfo.LENGTH.get(info);
    int tag = SendWr.WINDOW_KEY.getInt(request);
    try {
      if (length == 0) {
        try (MemoryRegion badKey = pd.badKeyRegion(1)) {
          batch.bind(id, window, badKey, 0, 0, Set.of(), tag);
        }
      } else {
        MemoryRegion region = Mr.at(BindInfo.REGION.get(info)).region();
        Set<Access> rights = Mr.rightsIn(BindInfo.ACCESS.getInt(info) & WINDOW_RIGHTS);
        batch.bind(
            id, window, region, BindInfo.ADDRESS.get(info) - region.address(), length, rights, tag);
      }
    } catch (IllegalArgumentException | IndexOutOfBoundsException illegal) {
      Explanations.give("binding a window", illegal);
      fail(id, CompletionStatus.WINDOW_BIND_ERROR);
    }
  }

  private void fail(long id, CompletionStatus status) throws RdmaException {
    batch.send(staged(rewritten.forFailure(id, status)));
    addBadBuffer(1);
  }

  private long staged(long substitute) {
    substitutes.add(substitute);
    return substitute;
  }
}
