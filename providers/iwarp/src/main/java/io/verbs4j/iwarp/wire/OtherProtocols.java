package io.verbs4j.iwarp.wire;

import io.verbs4j.support.Text;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** Recognises what listens at an address by the first bytes of an answer that is not MPA's. */
final class OtherProtocols {
  private static final int MOST_BYTES_SHOWN = 12;

  private OtherProtocols() {}

  /** Describes the bytes before the buffer's position. */
  static String describe(ByteBuffer received) {
    byte[] start = new byte[Math.min(received.position(), MOST_BYTES_SHOWN)];
    received.get(0, start);
    String text = new String(start, StandardCharsets.ISO_8859_1);
    if (text.startsWith("HTTP/")) {
      return "it is an HTTP server";
    }
    if (text.startsWith("SSH-")) {
      return "it is an SSH server";
    }
    // A TLS alert, and the major version.
    if (text.startsWith("\025\003")) {
      return "it is a TLS server";
    }
    // The first thing that perftest sends is its version, padded with zeros.
    if (text.matches("(?s)[0-9]{1,2}\\.[0-9]{1,2}\0.*")) {
      return "it is a perftest server, such as ib_send_bw, which only its own client can use";
    }
    return "it speaks another protocol, and answered " + Text.quoted(text);
  }
}
