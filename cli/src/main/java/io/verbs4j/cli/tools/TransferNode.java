package io.verbs4j.cli.tools;

import io.verbs4j.Access;
import io.verbs4j.AddressHandle;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.cli.support.CommandFailure;
import java.util.Objects;

/**
 * One connection of ucmatose or udaddy, with all its receives posted. It is the connection's
 * attachment, and what it makes closes with the device.
 */
final class TransferNode {
  private final Connection connection;
  private final QueuePair queuePair;

  /** Every message is sent from it and received into it: the contents mean nothing. */
  final MemoryRegion buffer;

  private final int messages;

  private TransferNode(Connection connection, QueuePairType type, TransferOptions options)
      throws RdmaException {
    this.connection = connection;
    messages = options.messages();
    boolean datagram = type == QueuePairType.UNRELIABLE_DATAGRAM;
    int length = messages == 0 ? 1 : options.size + (datagram ? AddressHandle.HEADER_BYTES : 0);
    int depth = Math.max(1, messages);
    Device device = connection.device();
    ProtectionDomain domain = device.newProtectionDomain();
    buffer = domain.allocate(length, Access.LOCAL_WRITE);
    QueuePairBuilder builder =
        domain
            .queuePair()
            .type(type)
            .port(connection.route().port())
            .depth(depth)
            .completions(device.newCompletionQueue(depth), device.newCompletionQueue(depth));
    queuePair = (datagram ? builder.require(Feature.SEND_WITH_IMMEDIATE) : builder).build();
    for (int i = 0; i < messages; i++) {
      queuePair.postReceive(i, buffer, 0, length);
    }
  }

  static TransferNode attachTo(Connection connection, QueuePairType type, TransferOptions options)
      throws RdmaException {
    TransferNode node = new TransferNode(connection, type, options);
    connection.attach(node);
    return node;
  }

  Connection connection() {
    return connection;
  }

  QueuePair queuePair() {
    return queuePair;
  }

  static TransferNode of(Connection connection) {
    return (TransferNode) Objects.requireNonNull(connection.attachment());
  }

  void awaitSends() throws InterruptedException {
    awaitAll(queuePair.sendCompletions(), _ -> {});
  }

  void awaitReceives() throws InterruptedException {
    awaitReceives(_ -> {});
  }

  void awaitReceives(CompletionHandler handler) throws InterruptedException {
    awaitAll(queuePair.receiveCompletions(), handler);
  }

  /** Throws if a send has failed. A flush is no sign of that once the peer has disconnected. */
  void checkSends() {
    queuePair
        .sendCompletions()
        .poll(
            completion -> {
              if (completion.status() != CompletionStatus.FLUSHED) {
                check(completion);
              }
            },
            Integer.MAX_VALUE);
  }

  private void awaitAll(CompletionQueue queue, CompletionHandler handler)
      throws InterruptedException {
    CompletionHandler checked =
        completion -> {
          check(completion);
          handler.onCompletion(completion);
        };
    int left = messages;
    while (left > 0) {
      int taken = queue.await(checked, left, Events.patience());
      if (taken == 0) {
        throw Events.silence();
      }
      left -= taken;
    }
  }

  private void check(Completion completion) {
    if (!completion.isSuccess()) {
      RdmaException cause = queuePair.failure();
      throw new CommandFailure(
          "%s %s ended with %s%s"
              .formatted(
                  completion.isReceive() ? "receive" : "send",
                  completion.id(),
                  completion.status(),
                  cause == null ? "" : " (" + cause.getMessage() + ")"),
          cause);
    }
  }
}
