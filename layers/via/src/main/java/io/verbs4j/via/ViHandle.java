package io.verbs4j.via;

import static io.verbs4j.via.Reliability.UNRELIABLE;
import static io.verbs4j.via.ReturnCode.INVALID_PARAMETER;
import static io.verbs4j.via.ReturnCode.INVALID_STATE;
import static io.verbs4j.via.ReturnCode.SUCCESS;

import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A virtual interface: one end of a connection, with its two queues. {@code VIP_VI_HANDLE}. Any
 * thread may pass it to {@link Vip}.
 */
public final class ViHandle {
  final NicHandle nic;
  final DescriptorQueue sends;
  final DescriptorQueue receives;

  // Guarded by the NIC handle's lock.
  boolean open = true;
  ViState state = ViState.IDLE;
  ViAttributes attributes;
  ProtectionTag tag;
  @Nullable Link link;
  @Nullable Attempt attempt;

  private boolean leaving;

  ViHandle(
      NicHandle nic,
      ViAttributes attributes,
      @Nullable CqHandle sendCq,
      @Nullable CqHandle recvCq) {
    this.nic = nic;
    this.attributes = attributes;
    tag = Objects.requireNonNull(attributes.ptag());
    sends = new DescriptorQueue(this, nic, false, sendCq);
    receives = new DescriptorQueue(this, nic, true, recvCq);
    tag.users++;
    for (DescriptorQueue queue : List.of(sends, receives)) {
      if (queue.cq != null) {
        queue.cq.users++;
      }
    }
  }

  boolean isReliable() {
    return attributes.reliabilityLevel() != UNRELIABLE;
  }

  ReturnCode query(
      Out<ViState> stateOut,
      Out<ViAttributes> attributesOut,
      Out<Boolean> sendQueueEmpty,
      Out<Boolean> recvQueueEmpty) {
    try (var _ = nic.lock.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      stateOut.set(state);
      attributesOut.set(attributes);
      sendQueueEmpty.set(sends.isEmpty());
      recvQueueEmpty.set(receives.isEmpty());
      return SUCCESS;
    }
  }

  ReturnCode change(ViAttributes wanted) {
    try (var _ = nic.lock.hold()) {
      ReturnCode code = open ? nic.check(wanted) : INVALID_PARAMETER;
      if (code != SUCCESS) {
        return code;
      }
      if (state != ViState.IDLE && !onlyGrants(wanted)) {
        return INVALID_STATE;
      }
      attributes = wanted;
      tag.users--;
      tag = Objects.requireNonNull(wanted.ptag());
      tag.users++;
      return SUCCESS;
    }
  }

  /**
   * Whether the change only adds rights. A peer keeps the keys that it was given, so a connected VI
   * cannot withdraw one.
   */
  private boolean onlyGrants(ViAttributes wanted) {
    return attributes.match(wanted) == SUCCESS
        && wanted.ptag() == tag
        && (wanted.enableRdmaWrite() || !attributes.enableRdmaWrite())
        && (wanted.enableRdmaRead() || !attributes.enableRdmaRead());
  }

  ReturnCode destroy() {
    try (var _ = nic.lock.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      if (state != ViState.IDLE || !sends.isEmpty() || !receives.isEmpty()) {
        return INVALID_STATE;
      }
      open = false;
      tag.users--;
      for (DescriptorQueue queue : List.of(sends, receives)) {
        if (queue.cq != null) {
          queue.cq.detach(queue);
        }
      }
      nic.vis.remove(this);
      return SUCCESS;
    }
  }

  ReturnCode disconnect() {
    Link closing;
    try (var _ = nic.lock.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      closing = leave();
    }
    return closing == null || closing.awaitClosed() ? SUCCESS : Log.undelivered();
  }

  /** Starts to disconnect, and returns the link that has yet to close, if there is one. */
  @Nullable Link leave() {
    if (attempt != null) {
      attempt.fail(INVALID_STATE);
      attempt = null;
    }
    nic.progress.poll();
    leaving = true;
    Link current = link;
    if (current == null) {
      disconnected("");
    } else {
      current.close(0, "disconnected");
    }
    return current;
  }

  /**
   * Notes that the link is closing. Unless the user disconnected, the state becomes {@code ERROR}
   * at once.
   */
  void breaking() {
    if (!leaving) {
      state = ViState.ERROR;
    }
  }

  void disconnected(String why) {
    link = null;
    state = leaving ? ViState.IDLE : ViState.ERROR;
    sends.flush();
    receives.flush();
    if (!leaving) {
      raise(ErrorDescriptor.Code.CONN_LOST, null, 0, why);
    }
    leaving = false;
  }

  void raise(
      ErrorDescriptor.Code code, @Nullable Descriptor descriptor, int operation, String why) {
    ErrorDescriptor.Resource resource =
        descriptor == null ? ErrorDescriptor.Resource.VI : ErrorDescriptor.Resource.DESCRIPTOR;
    nic.dispatcher.raise(
        new ErrorDescriptor(nic, this, null, descriptor, operation, resource, code, why));
  }
}
