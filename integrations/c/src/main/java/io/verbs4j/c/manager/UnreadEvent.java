package io.verbs4j.c.manager;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.DatagramPeer;
import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.Explanations;
import io.verbs4j.c.bridge.Results;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmEvent;
import io.verbs4j.ibverbs.abi.ManagerLayout.ConnParam;
import io.verbs4j.ibverbs.abi.ManagerLayout.UdParam;
import io.verbs4j.ibverbs.abi.Paths;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Pages;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** An event of the connection manager that nobody has read yet. */
final class UnreadEvent {
  // Programs read data as far as InfiniBand pads it, whatever its length.
  static final int LONGEST_DATA = 255;

  final Id id;
  ConnectionEvent.Type type;
  @Nullable Id listener;
  int status;
  byte[] privateData = {};
  int initiatorDepth;
  int responderResources;

  /** What the manager knows of the peer's queue pair. */
  Attributes peer = Attributes.NONE;

  @Nullable DatagramPeer found;

  MulticastGroups.@Nullable Membership membership;

  UnreadEvent(Id id, ConnectionEvent.Type type) {
    this.id = id;
    this.type = type;
  }

  /** The id whose channel gets the event, and whose destruction waits for the acknowledgement. */
  Id owner() {
    return listener != null ? listener : id;
  }

  Id id() {
    return id;
  }

  /** For a connect response that is being read: see {@link ConnectAttempt#respond}. */
  boolean establish() {
    return id.attempt().respond(this);
  }

  /** Brings the id's structures up to date, as the program reads this event. */
  void beforeRead() throws ErrnoException {
    if (listener != null) {
      id.inheritFrom(listener);
    }
    id.publishState();
  }

  UnreadEvent failedWith(Exception failure) {
    status = -Results.errno(failure);
    if (failure instanceof RdmaException known) {
      status = known.status() != 0 ? known.status() : status;
      privateData = known.privateData();
    }
    Explanations.give(type.name(), failure);
    return this;
  }

  /** Fills an {@code rdma_cm_event} that has {@link #LONGEST_DATA} bytes of room behind it. */
  void writeTo(long address) {
    CmEvent.ID.set(address, id.address);
    CmEvent.LISTENER.set(address, listener == null ? 0 : listener.address);
    CmEvent.TYPE.set(address, type.code());
    CmEvent.STATUS.set(address, status);
    long parameters = CmEvent.CONNECTION.address(address);
    long data = address + CmEvent.STRUCT.size();
    int length = Math.min(LONGEST_DATA, privateData.length);
    MemorySegment.copy(privateData, 0, Pages.ALL, JAVA_BYTE, data, length);
    boolean mayHaveData = length > 0 || (listener != null && !id.adapter().isIwarp());
    ConnParam.DATA.set(
        parameters, mayHaveData ? data : membership == null ? 0 : membership.userContext());
    ConnParam.DATA_BYTES.set(parameters, length);
    if (found != null) {
      Paths.write(UdParam.PATH.address(parameters), found.path());

      UdParam.QUEUE_PAIR.set(parameters, found.queuePairNumber());
      UdParam.QUEUE_KEY.set(parameters, found.queueKey());
    } else if (!id.isDatagram()) {
      ConnParam.INITIATOR_DEPTH.set(parameters, initiatorDepth);
      ConnParam.RESPONDER_RESOURCES.set(parameters, responderResources);
      ConnParam.RETRIES.set(parameters, peer.getOrDefault(Attribute.RETRY_COUNT, 0));
      ConnParam.RNR_RETRIES.set(parameters, peer.getOrDefault(Attribute.RNR_RETRY_COUNT, 0));
      ConnParam.QUEUE_PAIR.set(parameters, peer.getOrDefault(Attribute.PEER_NUMBER, 0));
    }
  }

  void post() {
    owner().channel().add(this);
  }
}
