package io.verbs4j.via;

import static io.verbs4j.via.Descriptor.STATUS_IMMEDIATE;
import static io.verbs4j.via.Descriptor.STATUS_LENGTH_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_OP_RECEIVE;
import static io.verbs4j.via.Descriptor.STATUS_OP_REMOTE_RDMA_WRITE;
import static io.verbs4j.via.Descriptor.STATUS_PARTIAL_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_REMOTE_DESC_ERROR;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Gives the messages that arrive on a link to the descriptors of a receive queue. */
final class Receiver {
  private final ViConnection link;
  private final ViHandle vi;
  private final DescriptorQueue receives;
  private int taken;
  private int missing;
  private boolean dropping;

  Receiver(ViConnection link, ViHandle vi) {
    this.link = link;
    this.vi = vi;
    receives = vi.receiveQueue();
  }

  /** How many messages have been dealt with. It wraps around. */
  int taken() {
    return taken;
  }

  void data(int type, MemorySegment ring, long at, int bytes) {
    int immediate = Packet.word(ring, at);
    if ((type & Packet.FIRST) != 0) {
      missing = Packet.length(ring, at);
      if (missing < bytes || missing > vi.maxTransferSize()) {
        link.violated("a message of " + missing + " bytes");
        return;
      }
      begin();
    } else if (missing == 0 || bytes > missing) {
      link.violated("a fragment that belongs to no message");
      return;
    }
    PostedDescriptor work = dropping ? null : usableReceive(missing, STATUS_OP_RECEIVE);
    missing -= bytes;
    if (work != null) {
      work.scatter(ring, at + Packet.HEADER_BYTES, bytes);
    }
    if (missing == 0) {
      end(work, (type & Packet.IMMEDIATE) != 0 ? STATUS_IMMEDIATE : 0, immediate);
    }
  }

  void written(int immediate, int length) {
    if (length < 0 || length > vi.maxTransferSize()) {
      link.violated("notice of a write of " + length + " bytes");
      return;
    }
    missing = 0;
    begin();
    PostedDescriptor work = usableReceive(0, STATUS_OP_REMOTE_RDMA_WRITE);
    if (work != null) {
      work.moved = length;
    }
    end(work, STATUS_OP_REMOTE_RDMA_WRITE | STATUS_IMMEDIATE, immediate);
  }

  void probed() {
    taken++;
  }

  private void begin() {
    dropping = false;
    // An unreliable sender abandons a message whose memory is deregistered half way.
    PostedDescriptor work = receives.oldestUnfinished();
    if (work != null && work.moved > 0) {
      receives.finish(work, STATUS_PARTIAL_ERROR);
    }
  }

  /** The receive that can take this many more bytes; null if the message is to be dropped. */
  private @Nullable PostedDescriptor usableReceive(int bytes, int operation) {
    PostedDescriptor work = receives.oldestUnfinished();
    if (work != null && work.isUsable(link.tag) && bytes <= work.length - work.moved) {
      return work;
    }
    dropping = true;
    String why = work == null ? "a message found no receive" : "a receive was short or faulty";
    if (work != null) {
      receives.finish(work, operation | (work.fault != 0 ? work.fault : STATUS_LENGTH_ERROR));
    } else if (vi.isReliable()) {
      vi.raise(ErrorDescriptor.Code.RECVQ_EMPTY, null, operation, why);
    }
    if (vi.isReliable()) {
      link.close(STATUS_REMOTE_DESC_ERROR, why);
    }
    return null;
  }

  private void end(@Nullable PostedDescriptor work, int bits, int immediate) {
    taken++;
    if (work != null) {
      work.immediate = immediate;
      receives.finish(work, bits);
    }
  }
}
