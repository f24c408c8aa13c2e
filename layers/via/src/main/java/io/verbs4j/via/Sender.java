package io.verbs4j.via;

import static io.verbs4j.via.Descriptor.CONTROL_OP_SENDRECV;
import static io.verbs4j.via.Descriptor.CONTROL_QFENCE;
import static io.verbs4j.via.Descriptor.STATUS_PROTECTION_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_RDMA_PROT_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_REMOTE_DESC_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_TRANSPORT_ERROR;

import io.verbs4j.CompletionStatus;
import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.QueuePair;
import io.verbs4j.SendBatch;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Turns the descriptors of a send queue into verbs requests, and finishes them in order. */
final class Sender {
  // Below this, copying behind the header costs less than a second buffer in the request.
  private static final int GATHER_FROM = 1024;

  /**
   * The descriptor that a posted verbs request serves and, for a read through the ring, where its
   * bytes go.
   */
  private static final class Request {
    @Nullable PostedDescriptor work;
    @Nullable Region sink;
    long offset;
    int length;
  }

  private final ViConnection link;
  private final DescriptorQueue queue;
  private final SendBatch batch;
  private final boolean readsInPlace;
  private final boolean writesAreProbed;
  private final Request[] requests = new Request[ViConnection.SLOTS];

  /** The oldest descriptor that is not wholly posted. */
  private @Nullable PostedDescriptor issuing;

  private @Nullable PostedDescriptor firstFailed;
  private int sent;
  private int taken;
  private long lastRead;
  private boolean hasWritten;
  private int sentBeforeWrite;

  Sender(ViConnection link, DescriptorQueue queue, QueuePair pair) {
    this.link = link;
    this.queue = queue;
    batch = pair.newSendBatch(1);
    DeviceInfo device = pair.device().info();
    readsInPlace = ViConnection.readsInPlace(device);
    writesAreProbed = link.acknowledges && !device.has(Feature.COMPLETED_MEANS_PLACED);
    Arrays.setAll(requests, slot -> new Request());
  }

  void posted(PostedDescriptor work) {
    if (issuing == null) {
      issuing = work;
    }
  }

  /**
   * Records how many messages the peer says it has taken; returns false if that count is
   * impossible.
   */
  boolean acknowledge(int count) {
    if (count - taken < 0 || sent - count < 0) {
      return false;
    }
    taken = count;
    return true;
  }

  /** Whether the peer's count of messages shows that it has every send and write. */
  boolean isAcknowledged() {
    return taken == sent && (!hasWritten || taken != sentBeforeWrite);
  }

  boolean areMessagesAcknowledged() {
    return taken == sent;
  }

  void run() {
    retire();
    for (PostedDescriptor work = issuing; work != null; work = issuing) {
      if (work.isUsable(link.tag) && issue(work)) {
        issuing = work.next;
        work.messages = work.endsInMessage ? ++sent : sent + 1;
        retire();
      } else if (work.fault == 0 || !canFinishFaulty(work)) {
        return;
      } else {
        issuing = work.next;
        int fault = work.fault;
        queue.finish(work, fault);
        if (link.isReliable()) {
          link.close(0, "a descriptor failed with status 0x" + Integer.toHexString(fault));
          return;
        }
      }
    }
  }

  /**
   * Whether a faulty descriptor can finish now: it is the oldest, and no verbs request or key
   * request refers to it.
   */
  private boolean canFinishFaulty(PostedDescriptor work) {
    return work == queue.oldestUnfinished()
        && work.requests <= link.finished()
        && !link.isAskingKeyFor(work);
  }

  private void retire() {
    for (PostedDescriptor work = queue.oldestUnfinished();
        work != null && work != issuing;
        work = queue.oldestUnfinished()) {
      if (work.fault != 0 || !isFinished(work)) {
        return;
      }
      queue.finish(work, 0);
    }
  }

  private boolean isFinished(PostedDescriptor work) {
    return work.requests <= link.finished()
        && !(link.acknowledges && work.endsInMessage && taken - work.messages < 0);
  }

  /** Posts as much of a descriptor as there is room for, and returns whether that was all. */
  private boolean issue(PostedDescriptor work) {
    if (work.moved == 0 && (work.control & CONTROL_QFENCE) != 0 && lastRead > link.finished()) {
      return false;
    }
    return work.operation() == CONTROL_OP_SENDRECV ? issueSend(work) : issueRdma(work);
  }

  private boolean issueSend(PostedDescriptor work) {
    int flags = work.hasImmediate() ? Packet.IMMEDIATE : 0;
    do {
      if (!link.hasCredit()) {
        return false;
      }
      int type = Packet.DATA | flags | (work.moved == 0 ? Packet.FIRST : 0);
      if (work.contiguous() < GATHER_FROM) {
        int bytes = Math.min(work.length - work.moved, Packet.PAYLOAD_BYTES);
        work.gather(link.outgoingRing(), link.nextPayload(), bytes);
        link.send(type, work.immediate, work.length, bytes);
      } else {
        long header = link.stamp(type, work.immediate, work.length);
        batch.send(link.nextRequest()).buffer(link.outgoing, header, Packet.HEADER_BYTES);
        postInPlace(work, Math.min(work.contiguous(), Packet.PAYLOAD_BYTES));
        claim(work);
      }
    } while (work.moved < work.length);
    work.endsInMessage = true;
    return true;
  }

  private boolean issueRdma(PostedDescriptor work) {
    // Wait until earlier sends are acknowledged: the device would run this transfer even if the
    // peer refused one of them.
    if (link.acknowledges && work.moved == 0 && taken != sent) {
      return false;
    }
    if (work.length > 0 && !work.hasKey && !link.findKey(work)) {
      return false;
    }
    while (work.moved < work.length) {
      if (!link.hasSlot()) {
        return false;
      }
      transfer(work);
    }
    if (work.hasImmediate() || (writesAreProbed && !work.isRead())) {
      if (!link.hasCredit()) {
        return false;
      }
      link.send(
          work.hasImmediate() ? Packet.WRITTEN : Packet.PROBE, work.immediate, work.length, 0);
      work.endsInMessage = true;
    }
    return true;
  }

  private void transfer(PostedDescriptor work) {
    long address = work.remoteAddress + work.moved;
    long id = link.nextRequest();
    if (!work.isRead()) {
      hasWritten = true;
      sentBeforeWrite = sent;
      batch.write(id, address, work.key);
      postInPlace(work, work.contiguous());
    } else if (readsInPlace) {
      batch.read(id, address, work.key);
      postInPlace(work, work.contiguous());
    } else {
      Request request = requests[ViConnection.slot(id)];
      request.sink = work.region();
      request.offset = work.offset();
      request.length = Math.min(work.contiguous(), Packet.PAYLOAD_BYTES);
      batch.read(id, address, work.key);
      batch
          .buffer(link.outgoing, ViConnection.offset(ViConnection.slot(id)), request.length)
          .post();
      work.skip(request.length);
    }
    claim(work);
    if (work.isRead()) {
      lastRead = link.issued();
    }
  }

  private void postInPlace(PostedDescriptor work, int bytes) {
    batch.buffer(work.region().local(), work.offset(), bytes).post();
    work.skip(bytes);
  }

  /**
   * Notes that the request just posted uses the descriptor's memory, so the descriptor cannot
   * finish before it.
   */
  private void claim(PostedDescriptor work) {
    work.requests = link.issued();
    requests[ViConnection.slot(work.requests - 1)].work = work;
  }

  /** Whether a descriptor has a request whose completion is still to come. */
  boolean awaitsDevice() {
    return Arrays.stream(requests).anyMatch(request -> request.work != null);
  }

  void succeeded(int slot) {
    Request request = requests[slot];
    Region sink = request.sink;
    if (sink != null) {
      request.sink = null;
      if (!sink.isUsableBy(link.tag) || !copyOut(slot, sink, request)) {
        blame(request.work, STATUS_PROTECTION_ERROR);
        link.lose("the memory of an RDMA read was deregistered");
      }
    }
    request.work = null;
  }

  private boolean copyOut(int slot, Region sink, Request request) {
    try {
      MemorySegment.copy(
          link.outgoingRing(),
          ViConnection.offset(slot),
          sink.memory,
          request.offset,
          request.length);
      return true;
    } catch (IllegalStateException freedMeanwhile) {
      return false;
    }
  }

  void failed(int slot, CompletionStatus status) {
    if (status != CompletionStatus.FLUSHED) {
      blame(
          requests[slot].work,
          switch (status) {
            case REMOTE_ACCESS_ERROR -> STATUS_RDMA_PROT_ERROR;
            case LOCAL_PROTECTION_ERROR -> STATUS_PROTECTION_ERROR;
            default -> STATUS_TRANSPORT_ERROR;
          });
    }
    requests[slot].work = null;
  }

  /**
   * Blames the descriptor of the message that the peer refused: the one after the last that it
   * acknowledged.
   */
  void messageRefused() {
    for (PostedDescriptor work = queue.oldestUnfinished(); work != null; work = work.next) {
      if (work == issuing) {
        blame(taken == sent && work.moved > 0 ? work : null, STATUS_REMOTE_DESC_ERROR);
        return;
      }
      if (work.endsInMessage && work.messages == taken + 1) {
        blame(work, STATUS_REMOTE_DESC_ERROR);
        return;
      }
    }
  }

  private void blame(@Nullable PostedDescriptor work, int fault) {
    if (work != null && firstFailed == null) {
      firstFailed = work;
      work.fault = fault;
    }
  }

  /** Once the link is closed, finishes the descriptors whose outcome is known. */
  void settle() {
    for (PostedDescriptor work = queue.oldestUnfinished();
        work != null;
        work = queue.oldestUnfinished()) {
      if (work == firstFailed) {
        queue.finish(work, work.fault);
        return;
      }
      // The peer's acknowledgement may arrive before the device's own completion.
      if (work == issuing
          || !(isFinished(work) || (!work.isRead() && taken - work.messages >= 0))) {
        return;
      }
      queue.finish(work, 0);
    }
  }
}
