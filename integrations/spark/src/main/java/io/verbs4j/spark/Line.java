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

/** A link on which the two ends take turns to send {@link Messages}. No call waits. */
final class Line {
  private static final LinkOptions.Protocol V4JS = new LinkOptions.Protocol(0x7634_6a73, "shuffle");
  private static final int BACKLOG = 1024;

  private final Link link;
  private final Cursor cursor = new Cursor();

  Line(Link link) {
    this.link = link;
  }

  /** Every client reads the same regions, so the links share a domain, and have no rooms in it. */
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

  /** Sends what has been written. Polls go on with what the peer has no credit for. */
  void send(ByteBuffer written) throws IOException {
    if (!link.writer().tryKeep(cursor.over(written, 0, written.position()))) {
      throw new ProtocolException("the peer spoke out of turn");
    }
    link.out().flush();
  }

  /** The message, if all of it has come. */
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
