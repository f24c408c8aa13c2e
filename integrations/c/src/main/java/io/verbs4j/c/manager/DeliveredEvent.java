package io.verbs4j.c.manager;

import static io.verbs4j.linux.Errno.ECONNREFUSED;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.Attribute;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.c.bridge.CObject;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmEvent;
import io.verbs4j.ibverbs.abi.ManagerLayout.ConnParam;
import io.verbs4j.ibverbs.abi.ManagerLayout.UdParam;
import io.verbs4j.ibverbs.abi.Paths;
import io.verbs4j.linux.Pages;
import java.lang.foreign.MemorySegment;

/** An {@code rdma_cm_event}, from when it is read until it is acknowledged. */
public final class HeldEvent extends CObject {
  // Programs read private data as far as InfiniBand pads it, whatever its length.
  private static final int LONGEST_DATA = 255;

  final Notice notice;

  HeldEvent(Notice notice) {
    super(CmEvent.STRUCT.size() + LONGEST_DATA);
    this.notice = notice;
    CmEvent.ID.set(address, notice.id.address);
    CmEvent.LISTENER.set(address, notice.listener == null ? 0 : notice.listener.address);
    CmEvent.TYPE.set(address, notice.type.code());
    CmEvent.STATUS.set(address, notice.status);
    long parameters = CmEvent.CONNECTION.address(address);
    long data = address + CmEvent.STRUCT.size();
    int length = Math.min(LONGEST_DATA, notice.privateData.length);
    MemorySegment.copy(notice.privateData, 0, Pages.ALL, JAVA_BYTE, data, length);
    boolean mayHaveData = length > 0 || (notice.listener != null && !notice.id.adapter().isIwarp());
    ConnParam.DATA.set(
        parameters,
        mayHaveData ? data : notice.membership == null ? 0 : notice.membership.userContext());
    ConnParam.DATA_BYTES.set(parameters, length);
    if (notice.found != null) {
      Paths.write(UdParam.PATH.address(parameters), notice.found.path());

      UdParam.QUEUE_PAIR.set(parameters, notice.found.queuePairNumber());
      UdParam.QUEUE_KEY.set(parameters, notice.found.queueKey());
    } else if (!notice.id.space.isDatagram()) {
      ConnParam.INITIATOR_DEPTH.set(parameters, notice.initiatorDepth);
      ConnParam.RESPONDER_RESOURCES.set(parameters, notice.responderResources);
      ConnParam.RETRIES.set(parameters, notice.peer.getOrDefault(Attribute.RETRY_COUNT, 0));
      ConnParam.RNR_RETRIES.set(parameters, notice.peer.getOrDefault(Attribute.RNR_RETRY_COUNT, 0));
      ConnParam.QUEUE_PAIR.set(parameters, notice.peer.getOrDefault(Attribute.PEER_NUMBER, 0));
    }
    notice.owner().expectAcknowledgement();
  }

  public static long release(long address) {
    HeldEvent event = at(address, HeldEvent.class);
    event.free();
    return event.notice.owner().acknowledge(1);
  }

  /** The result of a synchronous call that has ended in this event. */
  long result() {
    return notice.status != 0 && notice.type == ConnectionEvent.Type.REJECTED
        ? -ECONNREFUSED
        : -Math.abs(notice.status);
  }
}
