package io.verbs4j.iwarp.io;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.RdmaException;
import io.verbs4j.iwarp.engine.Agreement;
import io.verbs4j.iwarp.engine.Counter;
import io.verbs4j.iwarp.engine.Negotiation;
import io.verbs4j.iwarp.wire.Startup;
import io.verbs4j.spi.AcceptingDriver;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.support.HostPort;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Objects;

/** The end that is asked: MPA's responder, from when a whole request has arrived. */
final class PassiveConnection extends TcpConnection implements AcceptingDriver {
  private final Startup request;
  private boolean confirmed;

  PassiveConnection(IwarpDevice device, TcpSocket socket, Startup request) throws IOException {
    super(device);
    this.request = request;
    setRoute(
        (InetSocketAddress) socket.channel.getLocalAddress(),
        (InetSocketAddress) socket.channel.getRemoteAddress());
    heldSocket = socket;
    socket.handTo(device.locked(this::noticeWithdrawal));
  }

  /** Passes the request to a listener, unless it must be rejected without the program seeing it. */
  void offerTo(ListenerSink listener) {
    boolean understood = Negotiation.understands(request);
    sink = understood ? listener.requested(this, Negotiation.offerOf(request)) : null;
    if (sink == null) {
      device.count(understood ? Counter.BACKLOG_REJECTIONS : Counter.BAD_HANDSHAKES);
      reject(new byte[0]);
    }
  }

  @Override
  public void accept(QueuePairDriver queuePair, ConnectionOptions options, Duration timeout)
      throws RdmaException {
    TcpSocket socket = Objects.requireNonNull(heldSocket);
    Startup reply = Negotiation.acceptance(device.preferences(), request, options);
    boolean awaitsReady = reply.enhanced() != null && reply.enhanced().peerToPeer();
    // Until this end has said hello, a plain close would look like that of a peer that never says
    // goodbye.
    socket.resetIfKilled(awaitsReady);
    try {
      socket.setTypeOfService(options.typeOfService());
      socket.send(reply);
    } catch (IOException e) {
      throw SocketFailures.brokenHandshake(peer(), e);
    }
    startStream((TcpEndpoint) queuePair, Agreement.of(request, reply, false), options);
    if (awaitsReady) {
      deadline.restart(timeout);
    } else {
      confirm();
    }
  }

  @Override
  public void reject(byte[] privateData) {
    if (heldSocket != null) {
      Startup rejection = Negotiation.rejection(device.preferences(), request, privateData);
      device.closeAfterSending(heldSocket, rejection.encode());
      heldSocket = null;
    }
    disconnect();
  }

  @Override
  void expire() {
    if (!confirmed) {
      fail(Failures.timedOut("accepting " + HostPort.text(peer())));
    }
  }

  @Override
  void confirm() {
    if (!confirmed && sink != null) {
      confirmed = true;
      deadline.cancel();
      sink.established();
    }
  }

  /**
   * Checks whether the initiator has given up. It sends nothing before the reply, so any input
   * means the end.
   */
  private void noticeWithdrawal() {
    try {
      int bytes = heldSocket == null ? 0 : heldSocket.channel.read(ByteBuffer.allocate(1));
      if (bytes > 0) {
        device.count(Counter.BAD_HANDSHAKES);
        throw new ProtocolException("it sent data before the reply");
      }
      if (bytes < 0) {
        throw new EOFException("it gave up");
      }
    } catch (IOException e) {
      fail(SocketFailures.brokenHandshake(peer(), e));
    }
  }
}
