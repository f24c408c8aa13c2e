package io.verbs4j.cli.tools;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairType;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.cli.support.Ranges;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;

/** {@code verbs4j ucmatose}. */
@Command(
    name = "ucmatose",
    description =
        "Make reliable connections and send both ways. The other end may be rdma-core's ucmatose.",
    exitCodeOnInvalidInput = 1,
    footer = {"  verbs4j ucmatose -b 127.0.0.1 -c 4", "  verbs4j ucmatose -s 127.0.0.1 -c 4"})
public final class UcmatoseCommand extends TransferTool {
  private static final int RETRY_COUNT = 5;

  enum Space {
    TCP,
    IB
  }

  /** Reads InfiniBand's exponent: 4.096 microseconds times 2 to that power, and 0 for no limit. */
  static final class AckTimeout implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      int exponent = Ranges.parse(text, "a timeout exponent", 0, 31);
      return Duration.ofNanos(exponent == 0 ? 0 : 4096L << exponent);
    }
  }

  @Option(
      names = "-p",
      paramLabel = "PORT",
      converter = Ranges.Port.class,
      description = "The port. Default: 7471. With 0 a server picks one and prints it.")
  int port = 7471;

  @Option(
      names = "-P",
      paramLabel = "SPACE",
      description = "The port space: tcp (the default) or ib.")
  Space space = Space.TCP;

  @Option(
      names = "-a",
      paramLabel = "N",
      converter = AckTimeout.class,
      description = "Wait 4.096 us * 2^N for an acknowledgement.")
  Duration ackTimeout = ConnectionOptions.DEFAULT.ackTimeout();

  @Option(names = "-m", description = "Migrate to a new event channel before disconnecting.")
  boolean migrate;

  private final List<TransferNode> nodes = new ArrayList<>();
  private EventChannel channel = Rdma.newEventChannel();
  private int established;
  private int disconnected;

  UcmatoseCommand() {
    super("cmatose");
  }

  @Override
  int port() {
    return port;
  }

  @Override
  PortSpace portSpace() {
    return space == Space.IB ? PortSpace.INFINIBAND : PortSpace.RELIABLE;
  }

  @Override
  ConnectionOptions clientOptions() {
    return options
        .clientOptions()
        .withInitiatorDepth(1)
        .withResponderResources(1)
        .withRetryCount(RETRY_COUNT)
        .withRnrRetryCount(0)
        .withAckTimeout(ackTimeout);
  }

  @Override
  void runClient(Dialer dialer) throws RdmaException, InterruptedException {
    while (nodes.size() < options.connections) {
      Connection connection = dialer.connect(resolved -> prepare(resolved).queuePair());
      connection.migrate(channel);
      nodes.add(TransferNode.of(connection));
    }
    if (options.messages() > 0) {
      receiveAll();
      say("sending replies");
      nodes.forEach(this::sendAll);
      say("data transfers complete");
    }
    migrateIfAsked(null);
    awaitDisconnects();
    nodes.forEach(TransferNode::checkSends);
  }

  @Override
  void runServer(Listener listener) throws RdmaException, InterruptedException {
    listener.migrate(channel);
    while (established < options.connections) {
      handle(Events.next(channel, nodes.isEmpty() ? Rdma.FOREVER : Events.patience()));
    }
    if (options.messages() > 0) {
      say("initiating data transfers");
      nodes.forEach(this::sendAll);
      say("completing sends");
      for (TransferNode node : nodes) {
        node.awaitSends();
      }
      receiveAll();
      say("data transfers complete");
    }
    migrateIfAsked(listener);
    announce("disconnecting");
    nodes.forEach(node -> node.connection().disconnect());
    awaitDisconnects();
    say("disconnected");
  }

  private TransferNode prepare(Connection connection) throws RdmaException {
    return TransferNode.attachTo(connection, QueuePairType.RELIABLE_CONNECTED, options);
  }

  private void handle(ConnectionEvent event) throws RdmaException {
    Events.check(event);
    ConnectionRequest request = event.request();
    if (request != null) {
      answer(request);
    } else if (event.type() == ConnectionEvent.Type.ESTABLISHED) {
      established++;
    } else if (event.type() == ConnectionEvent.Type.DISCONNECTED) {
      disconnected++;
    }
  }

  private void answer(ConnectionRequest request) throws RdmaException {
    if (nodes.size() == options.connections) {
      announce("failing connection request");
      request.reject();
      return;
    }
    TransferNode node = prepare(request.connection());
    nodes.add(node);
    request.startAccept(
        node.queuePair(), ConnectionOptions.DEFAULT.withAckTimeout(ackTimeout), Events.patience());
  }

  private void sendAll(TransferNode node) {
    for (int i = 0; i < options.messages(); i++) {
      node.queuePair().postSend(i, node.buffer, 0, options.size);
    }
  }

  private void receiveAll() throws InterruptedException {
    say("receiving data transfers");
    for (TransferNode node : nodes) {
      node.awaitReceives();
    }
  }

  private void migrateIfAsked(@Nullable Listener listener) {
    if (!migrate) {
      return;
    }
    say("migrating to new event channel");
    EventChannel next = Rdma.newEventChannel();
    if (listener != null) {
      listener.migrate(next);
    }
    nodes.forEach(node -> node.connection().migrate(next));
    channel.close();
    channel = next;
  }

  private void awaitDisconnects() throws RdmaException, InterruptedException {
    while (disconnected < nodes.size()) {
      handle(Events.next(channel, Events.patience()));
    }
  }
}
