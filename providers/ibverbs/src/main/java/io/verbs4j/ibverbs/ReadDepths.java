package io.verbs4j.ibverbs;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.Limit;
import io.verbs4j.spi.PeerOffer;

/** Corrects the read depths in an iWARP driver's events, which each driver fills in differently. */
final class ReadDepths {
  private ReadDepths() {}

  static PeerOffer ofRequest(Adapter adapter, PeerOffer given) {
    return adapter.iwarp && adapter.has(Quirk.OMITS_REQUEST_DEPTHS)
        ? PeerOffer.withoutDepths(
            given.privateData(), (int) adapter.limit(Limit.RESPONDER_RESOURCES))
        : given;
  }

  static PeerOffer ofReply(Adapter adapter, PeerOffer given, ConnectionOptions asked) {
    if (adapter.iwarp && adapter.has(Quirk.SWAPS_REPLY_DEPTHS)) {
      return new PeerOffer(given.privateData(), given.responderResources(), given.initiatorDepth());
    }
    return adapter.iwarp && adapter.has(Quirk.OMITS_REPLY_DEPTHS)
        ? new PeerOffer(given.privateData(), asked.initiatorDepth(), asked.responderResources())
        : given;
  }
}
