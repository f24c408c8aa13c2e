package io.verbs4j.roce.engine;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.roce.wire.Field;
import io.verbs4j.roce.wire.ManagerMessage;
import io.verbs4j.roce.wire.ManagerMessage.Kind;
import io.verbs4j.spi.Failures;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;

/** Why an exchange is turned down: as a rejection's reason (12.6.7.2), or a look-up's status. */
public enum Refusal {
  NO_LISTENER(8, 1),
  BY_PROGRAM(28, 2),
  BUSY(3, 3),
  GAVE_UP(4),
  UNKNOWN_EXCHANGE(6),
  UNSUPPORTED_TRANSPORT(9),
  STALE(10),
  INVALID_GID(12),
  INVALID_MTU(26);

  static final int ANSWERS_REQUEST = 0;
  static final int ANSWERS_REPLY = 1;
  static final int ANSWERS_NOTHING = 2;

  final int reason;
  private final int lookUpStatus;

  Refusal(int reason) {
    this(reason, -1);
  }

  Refusal(int reason, int lookUpStatus) {
    this.reason = reason;
    this.lookUpStatus = lookUpStatus;
  }

  int status(boolean lookUp) {
    return lookUp ? lookUpStatus : reason;
  }

  /** The answer to a request, a look-up or a reply. */
  ManagerMessage of(ManagerMessage refused, int ownId) {
    int peerId = refused.get(Field.SENDER_ID);
    if (refused.kind() == Kind.LOOK_UP) {
      return ManagerMessage.of(Kind.LOOKED_UP, refused.transaction())
          .set(Field.SENDER_ID, peerId)
          .set(Field.LOOKED_UP_STATUS, lookUpStatus)
          .set(Field.LOOKED_UP_SERVICE, refused.getLong(Field.SERVICE));
    }
    return ManagerMessage.of(Kind.REJECT, refused.transaction())
        .set(Field.SENDER_ID, ownId)
        .set(Field.RECIPIENT_ID, peerId)
        .set(Field.ANSWERED, refused.kind() == Kind.REQUEST ? ANSWERS_REQUEST : ANSWERS_REPLY)
        .set(Field.REJECT_REASON, reason);
  }

  /** The exception for a peer's refusal, for the program that asked. */
  static RdmaException explain(InetSocketAddress peer, boolean lookUp, int status, byte[] data) {
    if (status == NO_LISTENER.status(lookUp)) {
      return Failures.noListener(peer, status);
    }
    if (status == BY_PROGRAM.status(lookUp)) {
      return Failures.rejected(peer, status, data);
    }
    if (status == INVALID_MTU.status(lookUp)) {
      return Failures.mtuRefused(peer, status);
    }
    if (status == BUSY.status(lookUp)) {
      String problem = "the backlog of " + HostPort.text(peer) + " is full";
      String remedy = "try again, or have the server accept sooner";
      return new RdmaException(Reason.OUT_OF_RESOURCES, problem, remedy, null).initStatus(status);
    }
    String problem =
        status == GAVE_UP.status(lookUp)
            ? " gave up"
            : " refused the connection with InfiniBand's reason " + status;
    return new RdmaException(Reason.REJECTED, HostPort.text(peer) + problem)
        .initStatus(status)
        .initPrivateData(data);
  }
}
