package io.verbs4j.iwarp.io;

import io.verbs4j.iwarp.wire.Startup;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Collects an MPA request or reply from a socket, and not a byte of what follows it. */
final class StartupReader {
  private final ByteBuffer received = ByteBuffer.allocate(Startup.LONGEST);
  private final boolean request;

  StartupReader(boolean request) {
    this.request = request;
  }

  /**
   * The frame, or null if it is not all there yet.
   *
   * @throws java.net.ProtocolException if the peer sent something else
   */
  @Nullable Startup read(TcpSocket socket) throws IOException {
    while (true) {
      received.limit(Startup.expectedBytes(received, request));
      if (!received.hasRemaining()) {
        return Startup.read(received, request);
      }
      int bytes = socket.channel.read(received);
      if (bytes < 0) {
        throw new EOFException("it closed the connection");
      }
      if (bytes == 0) {
        return null;
      }
    }
  }
}
