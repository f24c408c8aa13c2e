package io.verbs4j.cli.selftest;

import io.verbs4j.support.HostPort;
import io.verbs4j.support.Threads;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Shakes hands with all who connect at once, so that idle strangers do not keep the client out. */
final class Handshakes {
  static final int MOST = 64;

  private final ServerSocket listener;
  private final String secret;
  private final Duration limit;
  private final Consumer<String> complaints;

  // The oldest first. Whoever takes a socket out decides what becomes of it.
  private final Deque<Socket> pending = new ArrayDeque<>();
  private @Nullable Control winner;

  Handshakes(ServerSocket listener, String secret, Duration limit, Consumer<String> complaints) {
    this.listener = listener;
    this.secret = secret;
    this.limit = limit;
    this.complaints = complaints;
  }

  /** Returns the first peer to prove the secret, having closed the listener and all the others. */
  Control awaitProof() throws IOException {
    try {
      while (true) {
        admit(listener.accept());
      }
    } catch (IOException e) {
      return finish(e);
    }
  }

  private synchronized void admit(Socket socket) {
    if (pending.size() == MOST) {
      refuse(pending.getFirst(), "too many others are waiting");
    }
    pending.addLast(socket);
    Threads.daemon("verbs4j-selftest-handshake", () -> shake(socket)).start();
  }

  private void shake(Socket socket) {
    try {
      proved(socket, Control.open(socket, secret, true, limit));
    } catch (IOException e) {
      refuse(socket, String.valueOf(e.getMessage()));
    }
  }

  private synchronized void proved(Socket socket, Control control) {
    if (winner == null && pending.remove(socket)) {
      winner = control;
      // That ends the wait in accept.
      Control.closeQuietly(listener);
    }
  }

  private synchronized void refuse(Socket socket, String why) {
    if (pending.remove(socket)) {
      Control.closeQuietly(socket);
      complaints.accept("refused " + HostPort.text(socket.getInetAddress()) + ": " + why);
    }
  }

  private synchronized Control finish(IOException endOfAccepting) throws IOException {
    pending.forEach(Control::closeQuietly);
    pending.clear();
    if (winner == null) {
      throw endOfAccepting;
    }
    return winner;
  }
}
