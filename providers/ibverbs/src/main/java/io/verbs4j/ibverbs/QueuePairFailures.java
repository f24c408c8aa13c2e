package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_QP_ACCESS_ERR;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_QP_FATAL;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_QP_LAST_WQE_REACHED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_QP_REQ_ERR;

import io.verbs4j.CompletionStatus;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Says why a device put a queue pair in error. */
final class QueuePairFailures {
  private QueuePairFailures() {}

  static RdmaException ofCompletion(String device, int code, String kind, long id) {
    CompletionStatus status =
        Stream.of(CompletionStatus.values())
            .filter(known -> known.code() == code)
            .findAny()
            .orElse(CompletionStatus.GENERAL_ERROR);
    if (status == CompletionStatus.FLUSHED) {
      return new RdmaException(Reason.DISCONNECTED, device + " flushed the queue pair");
    }
    return new RdmaException(
        status == CompletionStatus.RETRY_EXCEEDED ? Reason.PEER_LOST : Reason.REQUEST_FAILED,
        kind + " request " + id + " failed with " + status);
  }

  /**
   * The failure that an asynchronous event stands for; null for one that leaves the queue pair
   * working.
   */
  static @Nullable RdmaException ofEvent(String device, int type) {
    return switch (type) {
      case IBV_EVENT_QP_FATAL ->
          new RdmaException(Reason.DEVICE_ERROR, device + " reported a fatal queue pair error");
      case IBV_EVENT_QP_REQ_ERR ->
          new RdmaException(Reason.REQUEST_FAILED, "the peer sent an invalid request");
      case IBV_EVENT_QP_ACCESS_ERR ->
          new RdmaException(Reason.REQUEST_FAILED, "the peer named memory that it may not use");
      case IBV_EVENT_QP_LAST_WQE_REACHED ->
          new RdmaException(Reason.DISCONNECTED, device + " stopped the queue pair");
      default -> null;
    };
  }
}
