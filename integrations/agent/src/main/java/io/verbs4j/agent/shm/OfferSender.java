package io.verbs4j.agent.shm;

import io.verbs4j.agent.sockets.AddressPair;
import io.verbs4j.agent.sockets.AgentThread;
import io.verbs4j.agent.sockets.Connection;
import io.verbs4j.agent.sockets.Reason;
import io.verbs4j.linux.Bell;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.linux.SocketProof;
import io.verbs4j.linux.TcpSocketId;
import io.verbs4j.linux.UnixSocket;
import io.verbs4j.support.Text;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Offers a connection to every {@link OfferListener} of its port at once, so that none of them can
 * delay the others.
 */
public final class OfferSender {
  private static final long EAGER_PAUSE_NANOS = 1_000_000;
  private static final int EAGER_TRIES = 100;

  private final Connection connection;
  private final AddressPair ends;
  private final TcpSocketId server;
  private int handshakes = 1;
  private boolean moved;
  private Reason reason = Reason.PEER_WITHOUT_AGENT;
  private String cause = "the server has no agent for it";

  private OfferSender(Connection connection, AddressPair ends, TcpSocketId server) {
    this.connection = connection;
    this.ends = ends;
    this.server = server;
  }

  /**
   * Offers a connection to a server on this host. Returns false if the other end is not in this
   * network namespace. Runs on the agent's thread.
   */
  public static boolean offerIfLocal(Connection connection) throws IOException {
    return offerIfLocal(connection, connection.isEager() ? EAGER_TRIES : 0);
  }

  private static boolean offerIfLocal(Connection connection, int tries) throws IOException {
    AddressPair ends = connection.ends();
    TcpSocketId server = TcpSocketId.find(ends.server(), ends.client());
    if (server == null) {
      if (ends.server().getAddress().isLoopbackAddress()
          && TcpSocketId.find(ends.client(), ends.server()) == null
          && connection.isConnected()) {
        throw new IOException("the kernel does not list TCP sockets (sock_diag)");
      }
      return false;
    }
    if (server.inode() != 0) {
      new OfferSender(connection, ends, server).offerToAll();
    } else if (tries > 0) {
      AgentThread.get().schedule(EAGER_PAUSE_NANOS, () -> offerAgain(connection, tries - 1));
    } else {
      connection.tryLater("the server has not accepted it");
    }
    return true;
  }

  private static void offerAgain(Connection connection, int tries) {
    try {
      if (!offerIfLocal(connection, tries)) {
        connection.tryLater("the server has closed it");
      }
    } catch (IOException | RuntimeException | Error e) {
      connection.fail(e);
    }
  }

  private void offerToAll() throws IOException {
    for (int slot = 0; slot < OfferListener.SLOTS; slot++) {
      try {
        ClientHandshake handshake =
            new ClientHandshake(
                UnixSocket.connect(OfferListener.name(ends.server().getPort(), slot)), slot);
        handshakes++;
        handshake.start(handshake::offer);
      } catch (ErrnoException e) {
        if (e.errno() != Errno.ECONNREFUSED) {
          note(e.errno() == Errno.EAGAIN ? Reason.BUSY : Reason.of(e), e.toString());
        }
      }
    }
    handshakeEnded();
  }

  /**
   * Keeps the most informative reason among the listeners: a refusal, then silence, then no
   * listener.
   */
  private void note(Reason why, String text) {
    if (reason == Reason.PEER_WITHOUT_AGENT || reason == Reason.BUSY) {
      reason = why;
      cause = text;
    }
  }

  private void handshakeEnded() {
    if (--handshakes > 0 || moved) {
      return;
    }
    if (!connection.isConnected()) {
      connection.answered();
    } else if (reason == Reason.BUSY) {
      connection.tryLater(cause);
    } else {
      connection.stayOnTcp(reason, cause);
    }
  }

  /** The client's end of a {@link ShmHandshake}. */
  private final class ClientHandshake extends ShmHandshake {
    private final int slot;
    private boolean proved;
    private boolean answered;

    ClientHandshake(UnixSocket socket, int slot) {
      super(socket);
      this.slot = slot;
    }

    void offer() throws IOException {
      if (socket.peerUserId() != server.userId()) {
        conclude(Reason.PEER_WITHOUT_AGENT, cause);
        return;
      }
      ByteBuffer body = ends.writeTo(ByteBuffer.allocate(AddressPair.MAX_BYTES));
      prove(connection, purpose(ends.server().getPort(), slot, true), OFFER, body.array());
    }

    @Override
    void onMessage(byte kind, ByteBuffer body) throws IOException {
      if (kind == UNKNOWN) {
        // For a new connection, try again later: the server's accept may be about to return.
        conclude(
            connection.isYoung() ? Reason.BUSY : Reason.PEER_WITHOUT_AGENT,
            "the server's agent does not know the connection");
      } else if (kind == REFUSE) {
        Reason given = Reason.of(body.get());
        conclude(given, "the server's agent refuses, with " + given);
      } else if (kind == PROOF && !proved) {
        proved =
            SocketProof.cameOver(socket, server, purpose(ends.server().getPort(), slot, false));
        if (!proved) {
          conclude(
              Reason.NOT_PROVED, "a process that does not hold the server's socket claimed it");
        }
      } else if (kind == BELL && proved && bells.size() < 2) {
        bells.add(Bell.adopt(descriptor()));
      } else if (kind == MEMORY && bells.size() == 2) {
        try (MemoryFile file = MemoryFile.adopt(descriptor())) {
          SharedCarrier.install(connection, file, bells, true);
        }
        moved = true;
        send(-1, DONE);
      } else {
        conclude(Reason.NOT_PROVED, "a process answered out of turn");
      }
    }

    @Override
    void onOtherVersion(String problem) {
      conclude(Reason.OTHER_VERSION, problem);
    }

    @Override
    void onFailure(Throwable failure) {
      conclude(Reason.of(failure), Text.escaped(failure.toString()));
    }

    @Override
    void onEnd() {
      if (moved && proved) {
        connection.answered();
      } else if (!answered) {
        note(Reason.BUSY, "the server's agent did not answer");
      }
      handshakeEnded();
    }

    private int descriptor() throws ErrnoException {
      int fd = socket.takeDescriptor();
      if (fd < 0) {
        throw new ErrnoException("receive a descriptor", Errno.EMFILE);
      }
      return fd;
    }

    private void conclude(Reason why, String text) {
      answered = true;
      note(why, text);
      end();
    }
  }
}
