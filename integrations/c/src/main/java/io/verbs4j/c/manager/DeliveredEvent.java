package io.verbs4j.c.manager;

import static io.verbs4j.linux.Errno.ECONNREFUSED;

import io.verbs4j.ConnectionEvent;
import io.verbs4j.c.bridge.CObject;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmEvent;

/** An {@code rdma_cm_event}, from when it is read until it is acknowledged. */
public final class DeliveredEvent extends CObject {

  private final UnreadEvent notice;

  DeliveredEvent(UnreadEvent notice) {
    super(CmEvent.STRUCT.size() + UnreadEvent.LONGEST_DATA);
    this.notice = notice;
    notice.writeTo(address);
    notice.owner().expectAcknowledgement();
  }

  public static long release(long address) {
    DeliveredEvent event = at(address, DeliveredEvent.class);
    event.free();
    return event.acknowledge();
  }

  Id id() {
    return notice.id();
  }

  private long acknowledge() {
    return notice.owner().acknowledge(1);
  }

  /** The result of a synchronous call that has ended in this event. */
  long result() {
    return notice.status != 0 && notice.type == ConnectionEvent.Type.REJECTED
        ? -ECONNREFUSED
        : -Math.abs(notice.status);
  }
}
