package io.verbs4j.conformance.harness;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.function.BiConsumer;

/** The control stream between the suite and a {@link Peer}: numbered blocks of bytes. */
final class Frames {
  /** Far above any step, and below what four characters of stray text would ask for. */
  private static final int LONGEST = 64 << 20;

  private final DataInputStream in;
  private final DataOutputStream out;

  Frames(InputStream in, OutputStream out) {
    this.in = new DataInputStream(new BufferedInputStream(in));
    this.out = new DataOutputStream(new BufferedOutputStream(out));
  }

  synchronized void write(long number, byte[] bytes) throws IOException {
    out.writeLong(number);
    out.writeInt(bytes.length);
    out.write(bytes);
    out.flush();
  }

  /** Hands out frames until the stream ends, and returns what ended it. */
  IOException readAll(BiConsumer<Long, byte[]> handler) {
    try {
      while (true) {
        long number = in.readLong();
        int length = in.readInt();
        if (length < 0 || length > LONGEST) {
          return new IOException("the stream holds something other than frames");
        }
        byte[] bytes = new byte[length];
        in.readFully(bytes);
        handler.accept(number, bytes);
      }
    } catch (IOException end) {
      return end;
    }
  }
}
