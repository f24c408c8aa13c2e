package io.verbs4j.shm;

import io.verbs4j.RdmaException;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.LendableDescriptor;
import io.verbs4j.linux.Linux;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.linux.UnixSocket;
import io.verbs4j.soft.Reactor;
import io.verbs4j.soft.Timer;
import io.verbs4j.soft.linux.SystemFailures;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The socket to one peer. Any thread may send; the reactor reads, and calls the handlers under no
 * lock. A thread that has the socket on loan takes only its doorbells. A handler that is given a
 * message that it cannot parse may throw, which ends the socket.
 */
final class PeerSocket {
  private static final byte[] DOORBELL =
      Arrays.copyOf(Message.of(Message.Type.DOORBELL).body().array(), Message.PREFIX_BYTES);

  /** Takes what concerns a {@link ShmLink}. */
  interface LinkHandler {
    void rang();

    void granted(ByteBuffer terms, MemoryFile file);

    /** Reports a revocation. That is done only once, so it must work on a full heap. */
    void revoked();

    void ended();
  }

  /** Takes everything else. The file is closed on return. */
  interface Handler {
    void received(Message message, @Nullable MemoryFile file);

    /** The cause is null after a goodbye. */
    void ended(@Nullable RdmaException cause);
  }

  private final UnixSocket socket;
  private final int peerUser;
  private final ByteBuffer inbox = ByteBuffer.allocate(UnixSocket.MAX_MESSAGE);
  private @Nullable LendableDescriptor registration;
  private @Nullable Reactor reactor;
  private @Nullable Timer handOver;
  private volatile @Nullable Handler handler;
  private volatile @Nullable LinkHandler linkHandler;
  private volatile boolean peerHasLeft;
  private boolean closed;
  private int passedDescriptor = -1;

  // The length of the message in the inbox, which only the reactor may then use.
  private int held = UnixSocket.NOTHING;
  private @Nullable ErrnoException heldFailure;
  // Used only by the reactor. They keep the end's cause, since a full heap may cut its report
  // short.
  private boolean ending;
  private @Nullable RdmaException endCause;

  /** Takes over the socket, and closes it on failure. */
  PeerSocket(UnixSocket socket) throws ErrnoException {
    this.socket = socket;
    try {
      peerUser = socket.peerUserId();
    } catch (ErrnoException e) {
      socket.close();
      throw e;
    }
  }

  int peerUser() {
    return peerUser;
  }

  boolean isSameUser() {
    return peerUser == Linux.userId();
  }

  /** Whether the peer has closed its end, or died. */
  boolean peerHasLeft() {
    return peerHasLeft;
  }

  void handleWith(@Nullable Handler next) {
    handler = next;
  }

  void handleLinkWith(LinkHandler next) {
    linkHandler = next;
  }

  synchronized void startReading(ShmDevice device) throws ErrnoException {
    reactor = device.reactor();
    handOver = new Timer(reactor, this::readOnReactor);
    registration = device.watchLendably(socket.descriptor(), this::onReadable);
  }

  /** Wakes the peer. A full socket is ignored, since the peer then has enough to wake it. */
  void ring() {
    transmit(DOORBELL, DOORBELL.length, -1);
  }

  /** Sends a message; false if it was not sent. */
  boolean send(Message message) {
    return transmit(message.body().array(), message.body().position(), -1);
  }

  boolean send(Message message, MemoryFile file) {
    return transmit(message.body().array(), message.body().position(), file.descriptor());
  }

  synchronized void close() {
    closed = true;
    if (registration != null) {
      registration.cancel();
    }
    socket.close();
  }

  private synchronized boolean transmit(byte[] bytes, int length, int descriptor) {
    try {
      return !closed && socket.send(bytes, length, descriptor);
    } catch (ErrnoException e) {
      Faults.LOG.log(System.Logger.Level.WARNING, "cannot send to a peer", e);
      return false;
    }
  }

  private synchronized int receive() throws ErrnoException {
    ErrnoException failure = heldFailure;
    heldFailure = null;
    if (failure != null) {
      throw failure;
    }
    if (closed) {
      return UnixSocket.NOTHING;
    }
    if (held == UnixSocket.NOTHING) {
      held = socket.receive(inbox.array());
    }
    passedDescriptor = held < 0 ? -1 : socket.takeDescriptor();
    return held;
  }

  private synchronized void freeInbox() {
    held = UnixSocket.NOTHING;
  }

  private void onReadable() {
    if (Objects.requireNonNull(reactor).isCaller()) {
      readOnReactor();
      return;
    }
    LinkHandler link = linkHandler;
    if (takeDoorbell() && link != null) {
      link.rang();
    }
  }

  /**
   * Takes the next message if it is a doorbell. Any other message may have to wait for the control
   * lock, and so goes to the reactor.
   */
  private synchronized boolean takeDoorbell() {
    if (closed) {
      return false;
    }
    try {
      if (held == UnixSocket.NOTHING && heldFailure == null) {
        int length = socket.receive(inbox.array());
        if (length == UnixSocket.NOTHING) {
          return false;
        }
        if (length == DOORBELL.length
            && Arrays.equals(inbox.array(), 0, length, DOORBELL, 0, length)) {
          return true;
        }
        held = length;
      }
    } catch (ErrnoException e) {
      heldFailure = e;
    }
    Objects.requireNonNull(handOver).by(System.nanoTime());
    Objects.requireNonNull(registration).giveBack();
    return false;
  }

  private void readOnReactor() {
    if (ending) {
      end(endCause);
      return;
    }
    try {
      // Messages are rare and nearly always alone. The poller comes back for any other.
      readOne();
    } catch (RdmaException e) {
      end(e);
    } catch (ErrnoException e) {
      end(SystemFailures.of("cannot read from the peer", e));
    } catch (BufferUnderflowException | IllegalArgumentException e) {
      end(
          new RdmaException(
              RdmaException.Reason.PROTOCOL_ERROR, "the peer sent a malformed message", null, e));
    }
  }

  private void readOne() throws ErrnoException, RdmaException {
    int length = receive();
    if (length == UnixSocket.END) {
      peerHasLeft = true;
      throw new RdmaException(
          RdmaException.Reason.PEER_LOST, "the peer's process ended without disconnecting");
    }
    if (length == UnixSocket.NOTHING) {
      return;
    }
    try (MemoryFile file = passedDescriptor < 0 ? null : MemoryFile.adopt(passedDescriptor)) {
      checkVersion(inbox.clear().limit(length).getInt());
      dispatch(Message.Type.of(inbox.get()), file);
    } finally {
      // Free the inbox only now, since after an empty read a borrower may have put a message there.
      freeInbox();
    }
  }

  private void checkVersion(int version) throws RdmaException {
    if (version != Layout.VERSION) {
      // Any message tells the peer our version.
      send(Message.of(Message.Type.GOODBYE));
      throw new RdmaException(
          RdmaException.Reason.INCOMPATIBLE_PEER,
          "the peer has shared-memory layout version "
              + version
              + " and this process has version "
              + Layout.VERSION,
          "run the same verbs4j release at both ends",
          null);
    }
  }

  private void dispatch(Message.Type type, @Nullable MemoryFile file) throws RdmaException {
    LinkHandler link = linkHandler;
    Handler other = handler;
    switch (type) {
      case DOORBELL -> {
        if (link != null) {
          link.rang();
        }
      }
      case GRANT, REVOKED -> {
        if (link != null && type == Message.Type.GRANT && file != null) {
          link.granted(inbox, file);
        } else if (link != null) {
          link.revoked();
        }
      }
      case PING -> send(Message.of(Message.Type.PONG));
      case GOODBYE -> end(null);
      case DENIED -> throw Users.deniedBy(peerUser);
      default -> {
        if (other != null) {
          other.received(new Message(type, inbox), file);
        }
      }
    }
  }

  private void end(@Nullable RdmaException cause) {
    ending = true;
    endCause = cause;
    close();
    LinkHandler link = linkHandler;
    if (link != null) {
      link.ended();
    }
    Handler other = handler;
    if (other != null) {
      other.ended(cause);
    }
    ending = false;
  }
}
