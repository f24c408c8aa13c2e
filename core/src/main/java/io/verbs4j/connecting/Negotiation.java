package io.verbs4j.connecting;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.values.Checks;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Settles the read depths of a connection, and checks its options against the device. */
public final class Negotiation {
  private Negotiation() {}

  /** The options with their keepalive, and read depths within the device's and the peer's. */
  public static Patience settle(PortSpace space, Patience chosen, @Nullable PeerOffer request)
      throws RdmaException {
    ConnectionOptions options = chosen.options();
    DeviceInfo device = chosen.device().info();
    Limit data =
        space.isDatagram()
            ? (request == null
                ? Limit.DATAGRAM_CONNECT_DATA_BYTES
                : Limit.DATAGRAM_ACCEPT_DATA_BYTES)
            : (request == null ? Limit.CONNECT_DATA_BYTES : Limit.ACCEPT_DATA_BYTES);
    checkData(device, options.privateData(), data);
    Duration keepalive = chosen.keepalive();
    if (!keepalive.isZero()) {
      Checks.supported(device, Feature.KEEPALIVE);
    }
    int served = request == null ? ConnectionOptions.MAXIMUM_DEPTH : request.initiatorDepth();
    int asked = request == null ? ConnectionOptions.MAXIMUM_DEPTH : request.responderResources();
    int usual = request == null ? served : request.usualInitiatorDepth();
    int initiator =
        depth(
            "the initiator depth", options.initiatorDepth(), usual, device, Limit.INITIATOR_DEPTH);
    if (initiator > served) {
      throw new IllegalArgumentException(
          "the initiator depth " + initiator + " is above the " + served + " that the peer serves");
    }
    ConnectionOptions settled =
        options
            .withKeepalive(keepalive)
            .withInitiatorDepth(initiator)
            .withResponderResources(
                depth(
                    "the responder resources",
                    options.responderResources(),
                    asked,
                    device,
                    Limit.RESPONDER_RESOURCES));
    return new Patience(chosen.device(), settled, chosen.choosesRetries(), true);
  }

  static void checkData(DeviceInfo device, byte[] privateData, Limit limit) {
    Checks.withinLimit("the bytes of private data", privateData.length, 0, device, limit);
  }

  private static int depth(String what, int chosen, int offered, DeviceInfo device, Limit limit) {
    if (chosen == ConnectionOptions.MAXIMUM_DEPTH) {
      return (int) Math.min(offered, device.limit(limit));
    }
    Checks.withinLimit(what, chosen, 0, device, limit);
    return chosen;
  }
}
