package io.verbs4j.agent.shm;

import io.verbs4j.agent.jdk.Jdk;
import io.verbs4j.agent.sockets.AgentThread;
import io.verbs4j.agent.sockets.Connection;
import io.verbs4j.agent.sockets.Reason;
import io.verbs4j.linux.Bell;
import io.verbs4j.linux.Poller;
import io.verbs4j.linux.SocketProof;
import io.verbs4j.linux.UnixSocket;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One end of the messages by which two agents of one host agree to move a connection. Each is the
 * version, a kind and a body, and may bring a descriptor. It lives on the {@link AgentThread}.
 *
 * <pre>
 * client  OFFER    the connection's ends       proof that it holds the client's socket
 * server  PROOF                                proof that it holds the server's socket
 * server  BELL     twice                       the client's end of each direction's bell
 * server  MEMORY                               the memory file
 * client  DONE
 * </pre>
 *
 * The server may answer an offer with UNKNOWN, or with REFUSE and a reason. It then closes.
 */
abstract class ShmHandshake {
  static final byte VERSION = 1;

  static final byte OFFER = 1;
  static final byte PROOF = 2;
  static final byte BELL = 3;
  static final byte MEMORY = 4;
  static final byte DONE = 5;
  static final byte UNKNOWN = 6;
  static final byte REFUSE = 7;

  private static final long LONGEST_NANOS = 10_000_000_000L;

  final UnixSocket socket;

  /**
   * The bells received or created so far. Those that no carrier has taken are closed with the
   * handshake.
   */
  final List<Bell> bells = new ArrayList<>();

  private final byte[] received = new byte[UnixSocket.MAX_MESSAGE];
  private Poller.@Nullable Registration registration;
  private AgentThread.@Nullable Timer timeout;
  private boolean ended;

  /** A step that may throw. */
  interface Step {
    void run() throws IOException;
  }

  ShmHandshake(UnixSocket socket) {
    this.socket = socket;
  }

  /**
   * The value that binds a proof to one listener and one side, so that it cannot be replayed to
   * another.
   */
  static long purpose(int port, int slot, boolean client) {
    return (long) port << 16 | slot << 8 | (client ? 1 : 2);
  }

  abstract void onMessage(byte kind, ByteBuffer body) throws IOException;

  abstract void onOtherVersion(String problem) throws IOException;

  abstract void onFailure(Throwable cause);

  /** Called once, however the handshake ends. */
  abstract void onEnd();

  final void start(Step first) {
    guarded(() -> {
      registration = AgentThread.get().watch(socket.descriptor(), () -> guarded(this::receive));
      timeout = AgentThread.get().schedule(LONGEST_NANOS, this::end);
      first.run();
    });
  }

  /** Sends a message. If the peer has gone, that shows only at the next receive. */
  final void send(int descriptor, byte kind, byte... body) throws IOException {
    byte[] message = message(kind, body);
    var _ = socket.send(message, message.length, descriptor);
  }

  final void prove(Connection connection, long purpose, byte kind, byte... body)
      throws IOException {
    connection.withSocket(
        tcp -> SocketProof.send(socket, message(kind, body), Jdk.number(tcp), purpose));
  }

  final void end() {
    if (!ended) {
      ended = true;
      if (registration != null) {
        registration.cancel();
      }
      if (timeout != null) {
        timeout.cancel();
      }
      socket.close();
      bells.forEach(Bell::close);
      onEnd();
    }
  }

  private static byte[] message(byte kind, byte[] body) {
    return ByteBuffer.allocate(2 + body.length).put(VERSION).put(kind).put(body).array();
  }

  private void receive() throws IOException {
    int length = socket.receive(received);
    if (length == UnixSocket.NOTHING) {
      return;
    }
    if (length < 2) {
      end();
    } else if (received[0] != VERSION) {
      onOtherVersion(Reason.otherVersion(received[0], VERSION));
      end();
    } else {
      onMessage(received[1], ByteBuffer.wrap(received, 2, length - 2));
    }
  }

  private void guarded(Step step) {
    try {
      if (!ended) {
        step.run();
      }
    } catch (IOException | RuntimeException | Error e) {
      try {
        onFailure(e);
      } finally {
        end();
      }
    }
  }
}
