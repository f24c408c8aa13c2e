package io.verbs4j.iwarp.engine;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.iwarp.wire.Ready;
import io.verbs4j.iwarp.wire.Startup;
import io.verbs4j.iwarp.wire.Startup.Enhanced;
import io.verbs4j.iwarp.wire.Startup.Kind;
import io.verbs4j.iwarp.wire.TerminateCode;
import io.verbs4j.spi.PeerOffer;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What to ask and what to answer in the MPA handshake: RFC 5044 section 7 and RFC 6581. */
public final class Negotiation {
  /** The most reads and atomics in flight, in either direction. */
  public static final int DEPTH = 128;

  private static final int LATEST_REVISION = 2;

  private Negotiation() {}

  /** The initiator's frame. */
  public static Startup request(Preferences own, ConnectionOptions options) {
    Enhanced enhanced =
        new Enhanced(
            options.responderResources(),
            options.initiatorDepth(),
            !own.ready().isEmpty(),
            own.ready());
    return new Startup(
        Kind.REQUEST,
        own.revision(),
        own.markers(),
        own.crc(),
        own.revision() == 1 ? null : enhanced,
        options.privateData());
  }

  /** Whether the revision of a peer's frame is one of those in the RFCs. */
  public static boolean understands(Startup peer) {
    return peer.revision() >= 1 && peer.revision() <= LATEST_REVISION;
  }

  /**
   * The read depths and private data that the peer offers. If it states no depths, they are taken
   * to match this end's, which the peer's program must ensure.
   */
  public static PeerOffer offerOf(Startup peer) {
    Enhanced stated = peer.enhanced();
    return new PeerOffer(
        peer.privateData(),
        stated == null ? DEPTH : Math.min(DEPTH, stated.inbound()),
        stated == null ? DEPTH : Math.min(DEPTH, stated.outbound()));
  }

  /** The frame that accepts a request. */
  public static Startup acceptance(Preferences own, Startup request, ConnectionOptions options) {
    return reply(Kind.ACCEPTANCE, own, request, options);
  }

  /** The frame that rejects a request. */
  public static Startup rejection(Preferences own, Startup request, byte[] privateData) {
    return reply(
        Kind.REJECTION,
        own,
        request,
        ConnectionOptions.DEFAULT
            .withInitiatorDepth(0)
            .withResponderResources(0)
            .withPrivateData(privateData));
  }

  /** Why the initiator cannot go on after an acceptance, if it cannot. */
  public static @Nullable TerminateCode objection(Startup request, Startup acceptance) {
    Enhanced asked = request.enhanced();
    Enhanced given = acceptance.enhanced();
    if (asked == null || given == null) {
      return null;
    }
    if (given.outbound() != Enhanced.UNSTATED && given.outbound() > asked.inbound()) {
      return TerminateCode.INSUFFICIENT_READ_DEPTH;
    }
    return given.peerToPeer() && Agreement.of(request, acceptance, true).ready() == null
        ? TerminateCode.NO_MATCHING_READY_MESSAGE
        : null;
  }

  private static Startup reply(
      Kind kind, Preferences own, Startup request, ConnectionOptions options) {
    int revision = Math.clamp(request.revision(), 1, own.revision());
    Enhanced asked = request.enhanced();
    return new Startup(
        kind,
        revision,
        own.markers() || request.markers(),
        own.crc() || request.crc(),
        asked == null || revision == 1 ? null : answer(own, asked, options),
        options.privateData());
  }

  private static Enhanced answer(Preferences own, Enhanced asked, ConnectionOptions options) {
    Set<Ready> ready = asked.peerToPeer() ? Set.of(chooseReady(own, asked)) : Set.of();
    int inbound = Math.max(options.responderResources(), ready.contains(Ready.READ) ? 1 : 0);
    return new Enhanced(
        asked.outbound() == Enhanced.UNSTATED ? Enhanced.UNSTATED : inbound,
        asked.inbound() == Enhanced.UNSTATED ? Enhanced.UNSTATED : options.initiatorDepth(),
        asked.peerToPeer(),
        ready);
  }

  /**
   * Chooses exactly one ready message, since some NICs misread a choice. With none in common,
   * chooses one that this end accepts.
   */
  private static Ready chooseReady(Preferences own, Enhanced asked) {
    Set<Ready> usable = own.ready().isEmpty() ? EnumSet.allOf(Ready.class) : own.ready();
    return usable.stream()
        .filter(asked.ready()::contains)
        .findFirst()
        .orElse(usable.iterator().next());
  }
}
