package io.verbs4j.iwarp.engine;

import io.verbs4j.Attribute;
import io.verbs4j.ConnectionOptions;
import java.time.Duration;

/**
 * The limits of one stream that are this end's alone to choose.
 *
 * @param frameBytes the size of the longest frame that it sends to a verbs4j peer
 * @param sureFrameBytes the same for any other, which may be a NIC that refuses a frame above its
 *     MTU
 * @param receiveWait how long a send may wait for its receive
 * @param firstSendWait how long a responder with no ready message to wait for holds its first send
 * @param keepalive how long a probe may go unanswered; zero for no probes
 */
public record StreamLimits(
    int frameBytes,
    int sureFrameBytes,
    Duration receiveWait,
    Duration firstSendWait,
    Duration keepalive) {
  /**
   * The limits of a connection whose TCP segments may hold {@code tcpSegmentBytes}, and surely hold
   * {@code sureBytes}.
   */
  public static StreamLimits of(
      Preferences own, ConnectionOptions options, int tcpSegmentBytes, int sureBytes) {
    return new StreamLimits(
        own.frameBytes() == 0 ? tcpSegmentBytes : own.frameBytes(),
        own.frameBytes() == 0 ? sureBytes : own.frameBytes(),
        options.rnrRetryCount() == Attribute.UNLIMITED_RNR_RETRIES
            ? own.receiveWait()
            : options.rnrTimer().multipliedBy(options.rnrRetryCount()),
        own.firstSendWait(),
        options.keepalive());
  }
}
