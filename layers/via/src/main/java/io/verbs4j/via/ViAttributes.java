package io.verbs4j.via;

import static io.verbs4j.via.ReturnCode.INVALID_MTU;
import static io.verbs4j.via.ReturnCode.INVALID_QOS;
import static io.verbs4j.via.ReturnCode.INVALID_RELIABILITY_LEVEL;
import static io.verbs4j.via.ReturnCode.SUCCESS;

import org.jspecify.annotations.Nullable;

/**
 * The attributes of a VI: {@code VIP_VI_ATTRIBUTES}. Immutable. Both ends must agree on the first
 * three.
 *
 * @param reliabilityLevel what the connection promises
 * @param maxTransferSize the most bytes in one descriptor
 * @param qos the IP type of service, or traffic class, from 0 to 255
 * @param ptag its protection tag; null in a peer's attributes
 * @param enableRdmaWrite whether the peer may write through it
 * @param enableRdmaRead whether the peer may read through it
 */
public record ViAttributes(
    Reliability reliabilityLevel,
    int maxTransferSize,
    int qos,
    @Nullable ProtectionTag ptag,
    boolean enableRdmaWrite,
    boolean enableRdmaRead) {

  /** Success if the two ends can be connected, or else the code of the first difference. */
  ReturnCode match(ViAttributes other) {
    if (reliabilityLevel != other.reliabilityLevel) {
      return INVALID_RELIABILITY_LEVEL;
    }
    if (maxTransferSize != other.maxTransferSize) {
      return INVALID_MTU;
    }
    return qos == other.qos ? SUCCESS : INVALID_QOS;
  }
}
