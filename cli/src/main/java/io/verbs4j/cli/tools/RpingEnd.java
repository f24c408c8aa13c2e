package io.verbs4j.cli.tools;

import io.verbs4j.Access;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionOpcode;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.Scope;
import java.io.Serial;
import java.nio.ByteBuffer;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** What both ends of rping have: a queue pair, and messages of 16 bytes that name a buffer. */
final class RpingEnd implements CompletionHandler {
  static final ConnectionOptions TERMS =
      ConnectionOptions.DEFAULT
          .withInitiatorDepth(1)
          .withResponderResources(1)
          .withRetryCount(7)
          .withRnrRetryCount(7);

  static final int MESSAGE_BYTES = 16;

  private static final int SEND_DEPTH = 16;
  private static final int RECEIVE_DEPTH = 2;
  private static final int DISCONNECTED_STATE = 10;

  /** A failure whose message is one of rdma-core's lines. */
  static final class Fault extends CommandFailure {
    @Serial private static final long serialVersionUID = 1;

    Fault(String line) {
      super(line);
    }
  }

  private final QueuePair queuePair;
  private final RpingCommand command;
  private final Connection connection;
  private final Scope scope;
  private final ProtectionDomain domain;
  private final CompletionQueue completions;
  private final MemoryRegion inbox;
  private final MemoryRegion outbox;
  private RemoteRegion advertised = new RemoteRegion(0, 0, 0);
  private int messages;
  private int transfers;
  private boolean flushed;

  RpingEnd(RpingCommand command, Connection connection, Scope scope) throws RdmaException {
    this.command = command;
    this.connection = connection;
    this.scope = scope;
    domain = scope.add(connection.device().newProtectionDomain(), ProtectionDomain::close);
    inbox = allocate(MESSAGE_BYTES, Access.LOCAL_WRITE);
    outbox = allocate(MESSAGE_BYTES);
    completions =
        scope.add(connection.device().newCompletionQueue(2 * SEND_DEPTH), CompletionQueue::close);
    queuePair =
        scope.add(
            domain.queuePair().completions(completions).depth(SEND_DEPTH, RECEIVE_DEPTH).build(),
            QueuePair::close);
    queuePair.postReceive(0, inbox, 0, MESSAGE_BYTES);
    command.debug("created " + queuePair + " on " + connection.device());
  }

  MemoryRegion newBuffer() throws RdmaException {
    return allocate(
        command.size,
        Access.LOCAL_WRITE,
        Access.REMOTE_READ,
        Access.REMOTE_WRITE,
        Access.READ_SINK);
  }

  /** The buffer that the peer's last message named. */
  RemoteRegion advertised() {
    return advertised;
  }

  void advertise(MemoryRegion buffer) {
    encode(buffer.remote(), outbox.asByteBuffer(0, MESSAGE_BYTES));
    send();
  }

  static void encode(RemoteRegion buffer, ByteBuffer message) {
    message.putLong(buffer.address()).putInt(buffer.key()).putInt((int) buffer.length());
  }

  static RemoteRegion decode(ByteBuffer message) {
    if (message.remaining() != MESSAGE_BYTES) {
      throw new Fault("Received bogus data, size " + message.remaining());
    }
    return new RemoteRegion(
        message.getLong(), message.getInt(), Integer.toUnsignedLong(message.getInt()));
  }

  /** At the server, which advertises nothing, the message is zeros. */
  void send() {
    queuePair.postSend(0, outbox, 0, MESSAGE_BYTES);
  }

  /** Returns false if the connection ended first, having said so with the state it waited for. */
  boolean awaitMessage(String state) throws InterruptedException {
    boolean came = await(() -> messages > 0, state);
    messages = 0;
    return came;
  }

  /** As {@link #awaitMessage}, for one's own read or write. */
  boolean awaitTransfer(String state) throws InterruptedException {
    boolean done = await(() -> transfers > 0, state);
    transfers = 0;
    return done;
  }

  /** Why the connection ended, if not by the peer's orderly disconnect. */
  @Nullable RdmaException loss() {
    return connection.failure();
  }

  /** How many bytes come before the first NUL. */
  static int textLength(ByteBuffer ping) {
    int length = 0;
    while (length < ping.limit() && ping.get(length) != 0) {
      length++;
    }
    return length;
  }

  /** The peer chose these bytes, so none that would steer a terminal is kept. */
  static String text(ByteBuffer ping) {
    char[] text = new char[textLength(ping)];
    for (int i = 0; i < text.length; i++) {
      text[i] = ping.get(i) >= ' ' && ping.get(i) <= '~' ? (char) ping.get(i) : '?';
    }
    return new String(text);
  }

  @Override
  public void onCompletion(Completion completion) {
    if (completion.status() == CompletionStatus.FLUSHED) {
      flushed = true;
      return;
    }
    if (!completion.isSuccess()) {
      throw new Fault("cq completion failed status " + completion.statusCode());
    }
    command.debug(completion.opcode() + " completion");
    if (completion.isReceive()) {
      receive(completion.length());
    } else if (completion.opcode() != CompletionOpcode.SEND) {
      transfers++;
    }
  }

  QueuePair queuePair() {
    return queuePair;
  }

  private void receive(int length) {
    advertised = decode(inbox.asByteBuffer(0, length));
    messages++;
    queuePair.postReceive(0, inbox, 0, MESSAGE_BYTES);
  }

  private boolean await(BooleanSupplier done, String state) throws InterruptedException {
    while (!done.getAsBoolean()) {
      if (flushed) {
        connection.awaitDisconnect(Events.patience());
        command.err().println((command.server ? "server" : "client") + " DISCONNECT EVENT...");
        command.err().println("wait for " + state + " state " + DISCONNECTED_STATE);
        return false;
      }
      if (completions.await(this, SEND_DEPTH, Events.patience()) == 0) {
        throw Events.silence();
      }
    }
    return true;
  }

  private MemoryRegion allocate(int size, Access... access) throws RdmaException {
    return scope.add(domain.allocate(size, access), MemoryRegion::close);
  }
}
