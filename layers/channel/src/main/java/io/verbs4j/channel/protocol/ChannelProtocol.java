package io.verbs4j.channel.protocol;

import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.SharedSecret;
import io.verbs4j.link.connect.LinkOptions;

/** A channel is a link whose records are messages and stream bytes, with nothing added. */
public final class ChannelProtocol {
  private static final LinkOptions.Protocol V4JC = new LinkOptions.Protocol(0x5634_4A43, "channel");

  private ChannelProtocol() {}

  /** The options of a channel's link. */
  @SuppressWarnings("exports") // The one module that sees this reads the link's too.
  public static LinkOptions linkOptions(ChannelOptions options) {
    SharedSecret secret = options.secret();
    return new LinkOptions(
        V4JC,
        options.devices(),
        secret == null ? null : secret::respond,
        options.windowBytes(),
        options.maxMessageBytes(),
        options.connectTimeout(),
        options.keepalive(),
        options.backlog(),
        options.deviceAtomics(),
        /* sharesDomain= */ false);
  }
}
