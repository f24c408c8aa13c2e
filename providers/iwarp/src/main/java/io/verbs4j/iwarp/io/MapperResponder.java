package io.verbs4j.iwarp.io;

import io.verbs4j.iwarp.wire.MapperMessage;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;

/**
 * Answers in place of a port mapper. A peer that runs one asks ours before it connects, and waits
 * ten seconds if nobody answers. No port here is mapped, so every request is rejected, on which
 * Linux connects to the port that its program named. Guarded by the control lock.
 */
final class MapperResponder {
  private final IwarpDevice device;
  private final ByteBuffer request = ByteBuffer.allocate(MapperMessage.REQUEST_BYTES);
  private final DatagramChannel channel;

  /**
   * Binds the mapper's port. Several of these can share it, since each gives the same answer; a
   * real mapper does not share it.
   */
  MapperResponder(IwarpDevice device, InetAddress address) throws IOException {
    this.device = device;
    channel =
        device.watchDatagrams(
            made ->
                made.setOption(StandardSocketOptions.SO_REUSEADDR, true)
                    .bind(new InetSocketAddress(address, MapperMessage.PORT)),
            this::answer);
  }

  void close() {
    device.waiter().closeAtOnce(channel);
  }

  private void answer() {
    try {
      SocketAddress asker = channel.receive(request.clear());
      if (asker != null && MapperMessage.is(request.flip(), MapperMessage.Kind.REQUEST)) {
        channel.send(MapperMessage.answer(request, MapperMessage.Kind.REJECTION), asker);
      }
    } catch (IOException _) {
      // The peer repeats its request, and in the end connects without an answer.
    }
  }
}
