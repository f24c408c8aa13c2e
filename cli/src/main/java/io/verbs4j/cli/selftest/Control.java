package io.verbs4j.cli.selftest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbs4j.channel.SharedSecret;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * The TCP connection that carries steps to a server. Steps are code, so each end proves the secret
 * before anything else is read, and signs each message so that nobody on the path can add, change
 * or repeat one. Nothing is encrypted. Any thread may send, and one receives.
 *
 * <pre>
 * server: "verbs4j selftest 1\n", challenge
 * client: challenge, proof
 * server: proof
 * either: kind (1), number (8), length (4), bytes, signature    again and again
 * </pre>
 */
final class Control implements Closeable {
  static final Duration HANDSHAKE_LIMIT = Duration.ofSeconds(10);

  private static final byte[] GREETING = "verbs4j selftest 1\n".getBytes(UTF_8);
  private static final String SERVER = "selftest server";
  private static final String CLIENT = "selftest client";
  private static final int HEADER_BYTES = 13;
  private static final int LONGEST = 16 << 20;

  enum Kind {
    /** The sender's slowdown as the number, and its build. */
    HELLO,
    /** The server's {@code --provider}, {@code --device} and address, a line each. */
    CHOICE,
    JOB,
    OUTCOME,
    /** In place of an outcome: how the server's JVM died. */
    DEATH,
    KILL,
    GOODBYE
  }

  @SuppressWarnings("ArrayRecordComponent") // never compared
  record Message(Kind kind, long number, byte[] bytes) {
    String text() {
      return new String(bytes, UTF_8);
    }
  }

  private final Socket socket;
  private final DataInputStream in;
  private final DataOutputStream out;
  private final SharedSecret secret;
  private final boolean server;
  private final byte[] challenges = new byte[2 * SharedSecret.CHALLENGE_BYTES];
  private long sent;
  private long received;

  private Control(Socket socket, String secret, boolean server) throws IOException {
    this.socket = socket;
    this.secret = SharedSecret.of(secret);
    this.server = server;
    socket.setTcpNoDelay(true);
    in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
  }

  /** Shakes hands on a socket, which it closes if the peer has not proved the secret in time. */
  static Control open(Socket socket, String secret, boolean server, Duration limit)
      throws IOException {
    // A read timeout would let a peer hold the server by sending a byte now and then.
    CompletableFuture<Boolean> proved =
        new CompletableFuture<Boolean>()
            .completeOnTimeout(false, limit.toNanos(), TimeUnit.NANOSECONDS);
    var _ = proved.thenAccept(yes -> closeUnless(yes, socket));
    try {
      Control control = new Control(socket, secret, server);
      control.shakeHands();
      proved.complete(true);
      return control;
    } catch (IOException e) {
      throw proved.complete(false) ? e : new IOException("it did not answer in time", e);
    }
  }

  /**
   * Checks that both hosts have one build, and returns the larger slowdown. From then on a peer
   * that is silent for much longer than a check may take counts as gone.
   */
  int agree(String build, int slowdown) throws IOException {
    socket.setSoTimeout(silence(slowdown));
    send(Kind.HELLO, slowdown, build);
    Message hello = receive();
    if (!hello.text().equals(build)) {
      throw new IOException(
          "both hosts need the same jar: this one has %s, and the other %s"
              .formatted(build, hello.text()));
    }
    int agreed = Math.clamp(hello.number(), slowdown, SelftestCommand.MOST_SLOWDOWN);
    socket.setSoTimeout(silence(agreed));
    return agreed;
  }

  InetAddress ownAddress() {
    return socket.getLocalAddress();
  }

  void send(Kind kind, long number, String text) throws IOException {
    send(kind, number, text.getBytes(UTF_8));
  }

  synchronized void send(Kind kind, long number, byte[] bytes) throws IOException {
    byte[] header =
        ByteBuffer.allocate(HEADER_BYTES)
            .put((byte) Arrays.asList(Kind.values()).indexOf(kind))
            .putLong(number)
            .putInt(bytes.length)
            .array();
    out.write(header);
    out.write(bytes);
    out.write(secret.respond(role(server), challenges, place(sent++), header, bytes));
    out.flush();
  }

  Message receive() throws IOException {
    byte[] header = read(HEADER_BYTES);
    ByteBuffer fields = ByteBuffer.wrap(header);
    int kind = Byte.toUnsignedInt(fields.get());
    long number = fields.getLong();
    int length = fields.getInt();
    if (kind >= Kind.values().length || length < 0 || length > LONGEST) {
      throw new IOException("a message was changed on its way");
    }
    byte[] bytes = read(length);
    byte[] signature = read(SharedSecret.RESPONSE_BYTES);
    if (!secret.verify(signature, role(!server), challenges, place(received++), header, bytes)) {
      throw new IOException("a message was changed on its way");
    }
    return new Message(Kind.values()[kind], number, bytes);
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }

  private void shakeHands() throws IOException {
    byte[] ours = SharedSecret.challenge();
    if (server) {
      out.write(GREETING);
      out.write(ours);
      out.flush();
      ByteBuffer.wrap(challenges).put(ours).put(read(ours.length));
      expectProof();
      prove();
    } else {
      if (!Arrays.equals(read(GREETING.length), GREETING)) {
        throw new IOException("it is not a selftest server of this version");
      }
      ByteBuffer.wrap(challenges).put(read(ours.length)).put(ours);
      out.write(ours);
      prove();
      try {
        expectProof();
      } catch (EOFException e) {
        throw new IOException("it refused the secret", e);
      }
    }
  }

  private void prove() throws IOException {
    out.write(secret.respond(role(server), challenges));
    out.flush();
  }

  private void expectProof() throws IOException {
    if (!secret.verify(read(SharedSecret.RESPONSE_BYTES), role(!server), challenges)) {
      throw new IOException("it does not know the secret");
    }
  }

  private byte[] read(int length) throws IOException {
    byte[] bytes = in.readNBytes(length);
    if (bytes.length < length) {
      throw new EOFException("the connection ended");
    }
    return bytes;
  }

  private static String role(boolean ofServer) {
    return ofServer ? SERVER : CLIENT;
  }

  private static byte[] place(long count) {
    return ByteBuffer.allocate(Long.BYTES).putLong(count).array();
  }

  private static int silence(int slowdown) {
    return (int) Supervisor.RUN_LIMIT.plusMinutes(1).multipliedBy(slowdown).toMillis();
  }

  private static void closeUnless(boolean keep, Socket socket) {
    if (!keep) {
      closeQuietly(socket);
    }
  }

  static void closeQuietly(Closeable socket) {
    try {
      socket.close();
    } catch (IOException expected) {
      // It is of no more use either way.
    }
  }
}
