package io.verbs4j.c.manager;

import io.verbs4j.Attributes;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.DatagramPeer;
import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.Explanations;
import io.verbs4j.c.bridge.Results;
import org.jspecify.annotations.Nullable;

/** An event of the connection manager that nobody has read yet. */
final class Notice {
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

  Groups.@Nullable Membership membership;

  Notice(Id id, ConnectionEvent.Type type) {
    this.id = id;
    this.type = type;
  }

  /** The id whose channel gets the event, and whose destruction waits for the acknowledgement. */
  Id owner() {
    return listener != null ? listener : id;
  }

  Notice failedWith(Exception failure) {
    status = -Results.errno(failure);
    if (failure instanceof RdmaException known) {
      status = known.status() != 0 ? known.status() : status;
      privateData = known.privateData();
    }
    Explanations.give(type.name(), failure);
    return this;
  }

  void post() {
    owner().channel().notices.add(this);
  }
}
