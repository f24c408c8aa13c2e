package io.verbs4j.netty;

import io.netty.channel.ChannelOption;
import io.verbs4j.channel.ChannelOptions;

/** The channel options that only this transport has. */
public final class RdmaChannelOption {
  /**
   * Devices, secret, window, keepalive and linger. Set it before binding or connecting; a server
   * channel's value holds for the channels that it accepts.
   */
  public static final ChannelOption<ChannelOptions> OPTIONS =
      ChannelOption.valueOf(RdmaChannelOption.class, "OPTIONS");

  private RdmaChannelOption() {}
}
