package io.verbs4j.agent.nic;

import io.verbs4j.agent.sockets.AddressPair;
import io.verbs4j.agent.sockets.Connection;
import io.verbs4j.agent.sockets.Connections;
import io.verbs4j.agent.sockets.Markers;
import io.verbs4j.agent.sockets.Reason;
import io.verbs4j.channel.MessageChannel;
import io.verbs4j.channel.SharedSecret;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.Unpredictable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * How two agents agree over a channel to move a connection to it. Each message is the version, a
 * kind and a body. The marker goes over the TCP connection itself, while its writer is paused.
 *
 * <pre>
 * client  OFFER      the connection's ends, 16 random bytes, and an HMAC
 * server  CHALLENGE  16 random bytes and an HMAC; or UNKNOWN, or REFUSE and a reason
 * client  PLACE      where its marker comes
 * server  READY
 * client  a marker of the challenge and 16 bytes of its own, which proves that it writes the socket
 * client  SENT       its {@link StartOffsets}; or REFUSE if it gave up
 * server  PROOF      those 16 bytes, which proves that it reads the socket, and its own offsets
 * </pre>
 *
 * The channel is a stream from there on.
 *
 * <p>The HMAC proves the secret, for this connection and this port of the NIC. So nothing is added
 * to the TCP stream for a stranger, nor for a process that relays messages between two real agents.
 */
final class NicHandshake implements AutoCloseable {
  static final int MAX_MESSAGE_BYTES = 128;
  static final byte VERSION = 1;

  static final byte OFFER = 1;
  static final byte CHALLENGE = 2;
  static final byte PLACE = 3;
  static final byte READY = 4;
  static final byte PROOF = 5;
  static final byte UNKNOWN = 6;
  static final byte REFUSE = 7;
  static final byte SENT = 8;

  private static final int HALF = Markers.BYTES / 2;
  private static final int OFFER_BYTES = AddressPair.MAX_BYTES + HALF;
  // Long enough for the program to read what came before the marker.
  private static final long ANSWER_NANOS = 10_000_000_000L;

  private final MessageChannel channel;
  private final SharedSecret secret;
  private final int port;
  private boolean carrierOwnsChannel;

  /** Thrown when either end refuses to move the connection. */
  static final class Refusal extends IOException {
    private static final long serialVersionUID = 1;

    final Reason reason;
    boolean fromPeer;

    Refusal(Reason reason, String cause) {
      super(cause);
      this.reason = reason;
    }

    String cause() {
      return String.valueOf(getMessage());
    }
  }

  /** {@code port} is the NIC port that the server's agent listens on. */
  NicHandshake(MessageChannel channel, SharedSecret secret, int port) {
    this.channel = channel;
    this.secret = secret;
    this.port = port;
  }

  /**
   * Runs the client's side. Returns false if the server's agent does not know the connection;
   * otherwise tells the connection the result.
   */
  boolean offer(Connection connection, AddressPair ends) throws IOException, InterruptedException {
    byte[] offer =
        ends.writeTo(ByteBuffer.allocate(OFFER_BYTES)).put(AddressPair.MAX_BYTES, random()).array();
    sendSigned(OFFER, offer, offer);
    try {
      byte[] challenge = receiveSigned(CHALLENGE, HALF, offer);
      Markers markers = markersOf(connection);
      StartOffsets offsets = new StartOffsets(channel);
      byte[] own = random();
      byte[] marker = ByteBuffer.allocate(Markers.BYTES).put(challenge).put(own).array();
      long deadline = holdAndPlace(markers);
      try {
        awaitReady(deadline);
        markers.send(marker);
      } finally {
        markers.release();
      }
      send(SENT, offsets.address());
      byte[] proof = receive(PROOF, HALF + StartOffsets.ADDRESS_BYTES, 2 * ANSWER_NANOS);
      if (!MessageDigest.isEqual(Arrays.copyOf(proof, HALF), own)) {
        throw new Refusal(
            Reason.NOT_PROVED, "a process that does not hold the server's socket claimed it");
      }
      install(connection, offsets, Arrays.copyOfRange(proof, HALF, proof.length)).enable();
      offsets.tellReady();
      connection.answered();
    } catch (Refusal e) {
      if (e.reason == Reason.PEER_WITHOUT_AGENT) {
        return false;
      } else if (e.reason == Reason.OTHER_VERSION || e.reason == Reason.NOT_PROVED) {
        // The right agent may be listening on a later port.
        throw e;
      } else if (e.reason == Reason.BUSY) {
        connection.tryLater(e.cause());
      } else {
        connection.stayOnTcp(e.reason, e.cause());
      }
    } catch (IOException e) {
      connection.tryLater(e.toString());
    }
    return true;
  }

  /** Runs the server's side. */
  void answer() {
    try {
      byte[] offer = receiveSigned(OFFER, OFFER_BYTES, null);
      Connection connection = Connections.accepted(AddressPair.readFrom(ByteBuffer.wrap(offer)));
      if (connection == null) {
        send(UNKNOWN);
      } else if (connection.mayMove()) {
        answer(connection, markersOf(connection), offer);
      } else {
        send(REFUSE, connection.reason().code());
      }
    } catch (Refusal e) {
      if (e.reason != Reason.BUSY) {
        e.reason.logOnce(
            "a connection from "
                + HostPort.text(channel.remoteAddress().getAddress())
                + " stays on TCP: "
                + e.cause());
      }
      refuse(e.reason);
    } catch (IOException | InterruptedException | RuntimeException e) {
      Reason.LOG.log(System.Logger.Level.DEBUG, "an offer over a NIC came to nothing", e);
      refuse(Reason.of(e) == Reason.LIMIT ? Reason.LIMIT : Reason.BUSY);
    }
  }

  @Override
  public void close() {
    if (!carrierOwnsChannel) {
      NicCarrier.closeLater(channel);
    }
  }

  private void answer(Connection connection, Markers markers, byte[] offer)
      throws IOException, InterruptedException {
    StartOffsets offsets = new StartOffsets(channel);
    byte[] peersOffsets;
    byte[] challenge = random();
    sendSigned(CHALLENGE, challenge, offer);
    Markers.Marker expected =
        markers.expect(
            ByteBuffer.wrap(receive(PLACE, Long.BYTES, ANSWER_NANOS)).getLong(), challenge);
    if (expected == null) {
      throw busy();
    }
    try {
      send(READY);
    } catch (IOException _) {
      // The client has given up. Its refusal is read next.
    }
    try {
      peersOffsets = receive(SENT, StartOffsets.ADDRESS_BYTES, ANSWER_NANOS);
    } catch (Refusal e) {
      if (e.fromPeer) {
        markers.forget(expected);
      }
      throw e;
    }
    byte[] marker = markers.await(expected, ANSWER_NANOS);
    if (marker == null) {
      throw busy();
    }
    install(connection, offsets, peersOffsets);
    send(
        PROOF,
        ByteBuffer.allocate(HALF + StartOffsets.ADDRESS_BYTES)
            .put(marker, HALF, HALF)
            .put(offsets.address())
            .array());
  }

  private NicCarrier install(Connection connection, StartOffsets offsets, byte[] peersOffsets)
      throws IOException {
    offsets.pairWith(peersOffsets);
    NicCarrier carrier = NicCarrier.install(connection, channel, offsets);
    carrierOwnsChannel = true;
    connection.prepareSelectors();
    connection.dropMarkers();
    return carrier;
  }

  /**
   * Pauses the program's writes, and tells the peer the stream offset at which the marker will
   * come. Returns the deadline for sending the marker.
   */
  private long holdAndPlace(Markers markers) throws IOException, InterruptedException {
    long place = markers.hold();
    if (place < 0) {
      throw busy();
    }
    try {
      long deadline = System.nanoTime() + Markers.SEND_WITHIN_NANOS;
      send(PLACE, ByteBuffer.allocate(Long.BYTES).putLong(place).array());
      return deadline;
    } catch (Throwable e) {
      markers.release();
      throw e;
    }
  }

  private static Markers markersOf(Connection connection) throws Refusal {
    Markers markers = connection.markers();
    if (markers == null) {
      throw new Refusal(Reason.NO_PATH, "it is not one for a NIC");
    }
    return markers;
  }

  private void awaitReady(long deadline) throws IOException {
    try {
      receive(READY, 0, deadline - System.nanoTime());
      if (System.nanoTime() - deadline > 0) {
        throw busy();
      }
    } catch (IOException e) {
      refuse(Reason.BUSY);
      throw e;
    }
  }

  private void sendSigned(byte kind, byte[] body, byte[] offer) throws IOException {
    byte[] hmac = secret.respond(role(kind), offer, body);
    send(kind, ByteBuffer.allocate(body.length + hmac.length).put(body).put(hmac).array());
  }

  /**
   * Receives a message and checks its HMAC. {@code offer} is null when the message is the offer
   * itself.
   */
  private byte[] receiveSigned(byte kind, int bodyBytes, byte @Nullable [] offer)
      throws IOException {
    byte[] message = receive(kind, bodyBytes + SharedSecret.RESPONSE_BYTES, ANSWER_NANOS);
    byte[] body = Arrays.copyOf(message, bodyBytes);
    byte[] hmac = Arrays.copyOfRange(message, bodyBytes, message.length);
    if (!secret.verify(hmac, role(kind), offer == null ? body : offer, body)) {
      throw new Refusal(Reason.NOT_PROVED, "a process that is not the peer's agent claimed it");
    }
    return body;
  }

  private String role(byte kind) {
    return "agent " + kind + " at " + port;
  }

  private static Refusal busy() {
    return new Refusal(Reason.BUSY, "its ends were never still for long enough");
  }

  private void refuse(Reason reason) {
    try {
      if (!carrierOwnsChannel) {
        send(REFUSE, reason.code());
      }
    } catch (IOException _) {
      // The peer learns of the failure when the channel ends.
    }
  }

  private void send(byte kind, byte... body) throws IOException {
    // trySend never waits, and declines only behind a message that the peer has had no room for.
    if (!channel.trySend(
        ByteBuffer.allocate(2 + body.length).put(VERSION).put(kind).put(body).flip())) {
      throw busy();
    }
  }

  private byte[] receive(byte kind, int bodyBytes, long nanos) throws IOException {
    channel.setTimeout(Duration.ofNanos(Math.max(0, nanos)));
    byte[] message = channel.receive();
    if (message == null || message.length < 2) {
      throw busy();
    }
    if (message[0] != VERSION) {
      throw new Refusal(Reason.OTHER_VERSION, Reason.otherVersion(message[0], VERSION));
    }
    if (message[1] == kind && message.length == 2 + bodyBytes) {
      return Arrays.copyOfRange(message, 2, message.length);
    }
    Reason given =
        message[1] == REFUSE && message.length > 2
            ? Reason.of(message[2])
            : message[1] == UNKNOWN ? Reason.PEER_WITHOUT_AGENT : Reason.FAILURE;
    Refusal refusal = new Refusal(given, "the peer's agent refuses, with " + given);
    refusal.fromPeer = message[1] == REFUSE;
    throw refusal;
  }

  private static byte[] random() {
    return ByteBuffer.allocate(HALF)
        .putLong(Unpredictable.nextLong())
        .putLong(Unpredictable.nextLong())
        .array();
  }
}
