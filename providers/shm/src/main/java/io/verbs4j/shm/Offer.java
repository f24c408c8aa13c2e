package io.verbs4j.shm;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.Gid;
import io.verbs4j.spi.PeerOffer;
import java.nio.ByteBuffer;

/** What each end of a managed connection tells the other. The depths are the sender's own. */
record Offer(
    Gid gid,
    int number,
    int sequence,
    int queueKey,
    int initiatorDepth,
    int responderResources,
    int retryCount,
    int rnrRetryCount,
    ByteBuffer privateData) {
  private static final int LOW_24_BITS = 0xFF_FFFF;

  static Offer of(ShmEndpoint endpoint, int sequence, ConnectionOptions options) {
    return new Offer(
        endpoint.device().gid(),
        endpoint.number(),
        sequence,
        endpoint.settings().queueKey(),
        options.initiatorDepth(),
        options.responderResources(),
        options.retryCount(),
        options.rnrRetryCount(),
        ByteBuffer.wrap(options.privateData()));
  }

  static Offer read(Message message) {
    ByteBuffer body = message.body();
    return new Offer(
        message.gid(),
        body.getInt() & LOW_24_BITS,
        body.getInt() & LOW_24_BITS,
        body.getInt(),
        Byte.toUnsignedInt(body.get()),
        Byte.toUnsignedInt(body.get()),
        body.get() & 7,
        body.get() & 7,
        ByteBuffer.wrap(message.bytes()));
  }

  Message writeTo(Message message) {
    ByteBuffer body = message.put(gid).body().putInt(number).putInt(sequence).putInt(queueKey);
    body.put((byte) initiatorDepth)
        .put((byte) responderResources)
        .put((byte) retryCount)
        .put((byte) rnrRetryCount);
    return message.put(data());
  }

  byte[] data() {
    byte[] bytes = new byte[privateData.remaining()];
    privateData.get(0, bytes);
    return bytes;
  }

  PeerOffer asSeenByPeer() {
    return new PeerOffer(data(), responderResources, initiatorDepth);
  }
}
