package io.verbs4j.via;

import static io.verbs4j.via.Reliability.UNRELIABLE;
import static io.verbs4j.via.ReturnCode.INVALID_PARAMETER;
import static io.verbs4j.via.ReturnCode.INVALID_STATE;
import static io.verbs4j.via.ReturnCode.SUCCESS;

import io.verbs4j.ProtectionDomain;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A virtual interface: one end of a connection, with its two queues. {@code VIP_VI_HANDLE}. Any
 * thread may pass it to {@link Vip}.
 */
public final class ViHandle {
  private final NicHandle nic;
  private final DescriptorQueue sends;
  private final DescriptorQueue receives;

  // Guarded by the NIC handle's lock.
  boolean open = true;
  ViState state = ViState.IDLE;
  private ViAttributes attributes;
  ProtectionTag tag;
  @Nullable ViConnection link;
  @Nullable ConnectAttempt attempt;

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
    sends.joinCq();
    receives.joinCq();
  }

  NicHandle nic() {
    return nic;
  }

  DescriptorQueue sendQueue() {
    return sends;
  }

  DescriptorQueue receiveQueue() {
    return receives;
  }

  ViAttributes attributes() {
    return attributes;
  }

  ProtectionDomain domain() {
    return tag.domain();
  }

  /** See {@link ViAttributes#match}. */
  ReturnCode match(ViAttributes peers) {
    return attributes.match(peers);
  }

  int maxTransferSize() {
    return attributes.maxTransferSize();
  }

  int maxSegments() {
    return nic.attributes().maxSegmentsPerDesc();
  }

  boolean offersRead() {
    return nic.offersRead(attributes.reliabilityLevel());
  }

  @Nullable Region findRegion(int handle) {
    return nic.findRegion(handle);
  }

  ReturnCode connect(NetAddress local, NetAddress remote, long timeout, Out<ViAttributes> out) {
    return nic.connector().request(this, local, remote, timeout, out);
  }

  ReturnCode connectPeer(NetAddress local, NetAddress remote, long timeout) {
    return nic.connector().peerRequest(this, local, remote, timeout);
  }

  ReturnCode peerOutcome(boolean block, Out<ViAttributes> out) {
    return nic.connector().peerOutcome(this, block, out);
  }

  /** Notes that an attempt to connect has begun. */
  void connecting(ConnectAttempt begun) {
    attempt = begun;
    state = ViState.CONNECT_PENDING;
  }

  /** Ends the connection after a local error, as the reliable levels require. */
  void closeIfReliable(String why) {
    if (link != null && isReliable()) {
      link.close(0, why);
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
    try (var _ = nic.hold()) {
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
    try (var _ = nic.hold()) {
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
    try (var _ = nic.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      if (state != ViState.IDLE || !sends.isEmpty() || !receives.isEmpty()) {
        return INVALID_STATE;
      }
      open = false;
      tag.users--;
      sends.leaveCq();
      receives.leaveCq();
      nic.forget(this);
      return SUCCESS;
    }
  }

  ReturnCode disconnect() {
    ViConnection closing;
    try (var _ = nic.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      closing = leave();
    }
    return closing == null || closing.awaitClosed() ? SUCCESS : Log.undelivered();
  }

  /** Starts to disconnect, and returns the link that has yet to close, if there is one. */
  @Nullable ViConnection leave() {
    if (attempt != null) {
      attempt.fail(INVALID_STATE);
      attempt = null;
    }
    nic.drainCompletions();
    leaving = true;
    ViConnection current = link;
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
  void markBroken() {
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
    nic.raise(new ErrorDescriptor(nic, this, null, descriptor, operation, resource, code, why));
  }
}
