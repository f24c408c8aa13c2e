package io.verbs4j.spark;

import io.verbs4j.RdmaException;
import io.verbs4j.channel.SharedSecret;
import io.verbs4j.link.Cursor;
import io.verbs4j.link.Link;
import io.verbs4j.link.MessageReader;
import io.verbs4j.link.connect.LinkOptions;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A link on which a client and a server take turns to send {@link Messages}. No call waits. */
final class ShuffleConnection {
  private static final LinkOptions.Protocol V4JS = new LinkOptions.Protocol(0x7634_6a73, "shuffle");
  private static final int BACKLOG = 1024;

  private final Link link;
  private final Cursor cursor = new Cursor();

  ShuffleConnection(Link link) {
    this.link = link;
  }

  /**
   * The options of a shuffle link. Every client reads the same regions, so the links share a
   * protection domain, and have no window: no buffers that a peer may write.
   */
  static LinkOptions options(Settings settings, SharedSecret secret) {
    return new LinkOptions(
        V4JS,
        settings.devices(),
        secret::respond,
        /* windowBytes= */ 0,
        Messages.LONGEST,
        settings.timeout(),
        settings.devices().patience(),
        BACKLOG,
        /* deviceAtomics= */ false,
        /* sharesDomain= */ true);
  }

  /**
   * Sends the buffer up to its position. What the peer has no credit for is kept, and sent by later
   * polls.
   */
  void send(ByteBuffer written) throws IOException {
    if (!link.writer().tryKeep(cursor.over(written, 0, written.position()))) {
      throw new ProtocolException("the peer spoke out of turn");
    }
    link.out().flush();
  }

  /** The next message, or null until all of it has come. */
  @Nullable ByteBuffer tryReceive() throws IOException {
    MessageReader reader = link.reader();
    long length = reader.next();
    if (length == MessageReader.END) {
      throw new RdmaException(RdmaException.Reason.DISCONNECTED, "the peer has left");
    }
    if (length > Messages.LONGEST) {
      throw new ProtocolException("a message has " + length + " bytes");
    }
    if (length < 0 || !reader.gather()) {
      return null;
    }
    ByteBuffer message = ByteBuffer.allocate((int) length);
    reader.take(cursor.over(message, 0, length));
    return message;
  }
}
