package io.verbs4j.iwarp.io;

import io.verbs4j.iwarp.wire.MapperMessage;
import io.verbs4j.soft.Timer;
import io.verbs4j.support.Unpredictable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.time.Duration;
import java.util.function.IntConsumer;

/**
 * Asks a host's port mapper where a listener is. A NIC with a TCP of its own listens on a port that
 * the mapper has chosen, and the host refuses connections to the one that the program named.
 * Guarded by the control lock.
 */
final class MapperQuery {
  /** The result if the host has no mapper, or its mapper has no such listener. */
  static final int NO_PORT = 0;

  // A host that has no mapper usually says so at once. This timeout is for a host that stays
  // silent.
  private static final Duration WAIT_FOR_A_TRY = Duration.ofMillis(100);
  private static final int TRIES = 2;

  private final IwarpDevice device;
  private final IntConsumer result;
  private final long handle = Unpredictable.nextInt(Integer.MAX_VALUE);
  private final ByteBuffer request;
  private final Timer resend;
  private final DatagramChannel channel;
  private int tries;

  /**
   * Starts the query. Its one result comes later, on the device's thread, unless the query is
   * closed first.
   */
  MapperQuery(
      IwarpDevice device, InetSocketAddress source, InetSocketAddress listener, IntConsumer result)
      throws IOException {
    this.device = device;
    this.result = result;
    request = MapperMessage.request(source, listener, handle);
    resend = device.controlTimer(this::send);
    channel =
        device.watchDatagrams(
            made ->
                made.bind(new InetSocketAddress(source.getAddress(), 0))
                    .connect(new InetSocketAddress(listener.getAddress(), MapperMessage.PORT)),
            this::receive);
    resend.restart(Duration.ZERO);
  }

  void close() {
    resend.cancel();
    SelectorWaiter.closeQuietly(channel);
    // The descriptor stays open until the selector has let go of it.
    device.waiter().refresh();
  }

  private void send() {
    try {
      if (++tries <= TRIES) {
        channel.write(request.clear());
        resend.restart(WAIT_FOR_A_TRY);
      } else {
        finish(NO_PORT);
      }
    } catch (IOException unreachable) {
      finish(NO_PORT);
    }
  }

  private void receive() {
    ByteBuffer answer = ByteBuffer.allocate(MapperMessage.REQUEST_BYTES);
    int port = NO_PORT;
    try {
      channel.read(answer);
      boolean accepted = MapperMessage.is(answer.flip(), MapperMessage.Kind.ACCEPTANCE);
      if (!(accepted || MapperMessage.is(answer, MapperMessage.Kind.REJECTION))
          || MapperMessage.handle(answer) != handle) {
        return;
      }
      if (accepted) {
        port = MapperMessage.acceptorPort(answer);
        // Acknowledge, or the mapper would repeat its answer for ten seconds.
        channel.write(MapperMessage.answer(answer, MapperMessage.Kind.ACKNOWLEDGEMENT));
      }
    } catch (IOException _) {
      // The host has reported that nothing listens on the mapper's port.
    }
    finish(port);
  }

  private void finish(int port) {
    if (channel.isOpen()) {
      close();
      result.accept(port);
    }
  }
}
