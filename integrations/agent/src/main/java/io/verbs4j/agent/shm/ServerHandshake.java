package io.verbs4j.agent.shm;

import io.verbs4j.agent.sockets.AddressPair;
import io.verbs4j.agent.sockets.Connection;
import io.verbs4j.agent.sockets.Connections;
import io.verbs4j.agent.sockets.Reason;
import io.verbs4j.linux.Bell;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.linux.SocketProof;
import io.verbs4j.linux.TcpSocketId;
import io.verbs4j.linux.UnixSocket;
import io.verbs4j.support.HostPort;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The server's end of a {@link ShmHandshake}. */
final class ServerHandshake extends ShmHandshake {
  private final OfferListener listener;
  private @Nullable Connection proved;
  private @Nullable MemoryFile file;

  ServerHandshake(OfferListener listener, UnixSocket socket) {
    super(socket);
    this.listener = listener;
  }

  @Override
  void onMessage(byte kind, ByteBuffer body) throws IOException {
    if (kind == OFFER && proved == null) {
      answer(AddressPair.readFrom(body));
      return;
    }
    if (kind == DONE && proved != null && file != null) {
      SharedCarrier.install(proved, file, bells, false);
    }
    end();
  }

  @Override
  void onOtherVersion(String problem) throws IOException {
    Reason.OTHER_VERSION.logOnce(
        "a connection to port " + listener.port + " stays on TCP: " + problem);
    send(-1, REFUSE, Reason.OTHER_VERSION.code());
  }

  @Override
  void onFailure(Throwable cause) {
    if (proved != null) {
      proved.fail(cause);
    }
    try {
      send(-1, REFUSE, Reason.of(cause).code());
    } catch (IOException _) {
      // The client learns of the failure when the socket closes.
    }
  }

  @Override
  void onEnd() {
    if (file != null) {
      file.close();
    }
    listener.handshakeEnded();
  }

  private void answer(AddressPair ends) throws IOException {
    Connection connection =
        ends.server().getPort() == listener.port ? Connections.accepted(ends) : null;
    if (connection == null) {
      send(-1, UNKNOWN);
      end();
      return;
    }
    TcpSocketId client = TcpSocketId.find(ends.client(), ends.server());
    if (client == null
        || !SocketProof.cameOver(socket, client, purpose(listener.port, listener.slot, true))) {
      // Do not warn if the client has closed its socket meanwhile, which also leaves it without a
      // proof.
      if (client != null && client.inode() != 0) {
        Reason.NOT_PROVED.logOnce(
            "refused a process that claimed the connection from " + HostPort.text(ends.client()));
      }
      refuse(Reason.NOT_PROVED);
      return;
    }
    proved = connection;
    if (!connection.mayMove()) {
      refuse(connection.reason());
      return;
    }
    prove(connection, purpose(listener.port, listener.slot, false), PROOF);
    for (int direction = 0; direction < 2; direction++) {
      List<Bell> pair = Bell.pair();
      try (Bell theirs = pair.get(1)) {
        bells.add(pair.get(0));
        send(theirs.descriptor(), BELL);
      }
    }
    file = MemoryFile.createSealed("verbs4j-agent", Ring.FILE_BYTES);
    send(file.descriptor(), MEMORY);
  }

  private void refuse(Reason reason) throws IOException {
    send(-1, REFUSE, reason.code());
    end();
  }
}
