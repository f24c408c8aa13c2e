package io.verbs4j.cli.tools;

import io.verbs4j.AddressHandle;
import io.verbs4j.Attribute;
import io.verbs4j.Completion;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.DatagramPeer;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairType;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.SendBatch;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.Ranges;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** {@code verbs4j udaddy}. */
@Command(
    name = "udaddy",
    description =
        "Look up datagram queue pairs and send both ways. The other end may be rdma-core's udaddy.",
    exitCodeOnInvalidInput = 1,
    footer = {"  verbs4j udaddy -b 127.0.0.1", "  verbs4j udaddy -s 127.0.0.1"})
public final class UdaddyCommand extends TransferTool {
  private static final int EINVAL = 22;

  enum Space {
    UDP(PortSpace.DATAGRAM),
    IPOIB(PortSpace.IP_OVER_INFINIBAND);

    final PortSpace value;

    Space(PortSpace value) {
      this.value = value;
    }
  }

  static final class SpaceNumber implements ITypeConverter<Space> {
    @Override
    public Space convert(String text) {
      int code = Ranges.parse(text, "a port space", 0, 0xFFFF);
      return Stream.of(Space.values())
          .filter(known -> known.value.code() == code)
          .findFirst()
          .orElseThrow(() ->
              new TypeConversionException(
                  "'" + text + "' is not the port space 0x111 or 0x2; --port sets the port"));
    }
  }

  private record Destination(AddressHandle path, int queuePair, int queueKey) {}

  private Space space = Space.UDP;

  @Option(
      names = "--port",
      paramLabel = "PORT",
      converter = Ranges.Port.class,
      description = "The port. Default: 7174, rdma-core's only one. With 0 a server picks one.")
  int port = 7174;

  UdaddyCommand() {
    super("udaddy");
  }

  @Option(
      names = "-P",
      paramLabel = "SPACE",
      description = "The port space: udp (the default) or ipoib.")
  void nameSpace(Space value) {
    space = value;
  }

  @Option(
      names = "-p",
      paramLabel = "NUMBER",
      converter = SpaceNumber.class,
      description = "The port space by number: 0x111 or 0x2.")
  void numberSpace(Space value) {
    space = value;
  }

  @Override
  int port() {
    return port;
  }

  @Override
  PortSpace portSpace() {
    return space.value;
  }

  @Override
  ConnectionOptions clientOptions() {
    return options.clientOptions();
  }

  @Override
  void runClient(Dialer dialer) throws RdmaException, InterruptedException {
    List<TransferNode> nodes = new ArrayList<>();
    while (nodes.size() < options.connections) {
      nodes.add(TransferNode.of(dialer.connect(resolved -> prepare(resolved).queuePair())));
    }
    if (options.messages() == 0) {
      return;
    }
    say("initiating data transfers");
    for (TransferNode node : nodes) {
      DatagramPeer peer = node.connection().datagramPeer();
      AddressHandle path = node.queuePair().domain().newAddressHandle(peer.path());
      sendAll(node, new Destination(path, peer.queuePairNumber(), peer.queueKey()), false);
    }
    say("receiving data transfers");
    for (TransferNode node : nodes) {
      node.awaitReceives();
    }
    say("data transfers complete");
  }

  @Override
  void runServer(Listener listener) throws RdmaException, InterruptedException {
    List<TransferNode> nodes = new ArrayList<>();
    while (nodes.size() < options.connections) {
      try (ConnectionRequest request =
          listener.await(nodes.isEmpty() ? Rdma.FOREVER : Events.patience())) {
        if (request == null) {
          throw Events.silence();
        }
        TransferNode node = prepare(request.connection());
        request.accept(node.queuePair(), Events.patience());
        nodes.add(node);
      }
    }
    if (options.messages() == 0) {
      return;
    }
    say("receiving data transfers");
    Map<TransferNode, Destination> senders = new HashMap<>();
    for (TransferNode node : nodes) {
      node.awaitReceives(datagram -> senders.computeIfAbsent(node, _ -> senderOf(datagram, node)));
    }
    say("sending replies");
    nodes.forEach(node -> sendAll(node, Objects.requireNonNull(senders.get(node)), true));
    for (TransferNode node : nodes) {
      node.awaitSends();
    }
    say("data transfers complete");
  }

  private TransferNode prepare(Connection connection) throws RdmaException {
    int mtu = connection.device().port(connection.route().port()).mtu();
    if (options.messages() > 0 && options.size > mtu) {
      throw new Refusal(
          "message_size " + options.size + " is larger than active mtu " + mtu, -EINVAL);
    }
    return TransferNode.attachTo(connection, QueuePairType.UNRELIABLE_DATAGRAM, options);
  }

  private static Destination senderOf(Completion datagram, TransferNode node) {
    if (!datagram.hasImmediate()) {
      throw new CommandFailure("a datagram came without its sender's queue pair number");
    }
    QueuePair own = node.queuePair();
    try {
      return new Destination(
          own.domain().newReplyHandle(datagram, node.buffer, 0, node.connection().route().port()),
          datagram.immediate(),
          own.query().get(Attribute.QUEUE_KEY));
    } catch (RdmaException e) {
      throw new CommandFailure("cannot address a reply: " + e.getMessage(), e);
    }
  }

  private void sendAll(TransferNode node, Destination to, boolean signalled) {
    SendBatch batch = node.queuePair().newSendBatch(1);
    for (int i = 0; i < options.messages(); i++) {
      batch
          .send(i)
          .buffer(node.buffer, 0, options.size)
          .immediate(node.queuePair().number())
          .to(to.path, to.queuePair, to.queueKey);
      (signalled ? batch : batch.unsignalled()).post();
    }
  }
}
