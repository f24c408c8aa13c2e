package io.verbs4j.agent;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.channel.ChannelListener;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.MessageChannel;
import io.verbs4j.channel.SharedSecret;
import io.verbs4j.linux.SocketProof;
import io.verbs4j.linux.UnixSocket;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Speaks the agents' protocols from a process that holds neither end of the connection. */
final class Impostor {
  static final String SECRET = "of the test";

  private static final int NIC_PORT = 21_470;
  private static final ChannelOptions OPTIONS =
      ChannelOptions.DEFAULT.withProviders("iwarp").withSecret(SharedSecret.of(SECRET));
  private static final byte[] MESSAGE = new byte[UnixSocket.MAX_MESSAGE];

  private static UnixSocket door;
  private static MessageChannel channel;
  private static ChannelListener listener;

  private Impostor() {}

  /** Offers a connection with the proof for a socket of its own, and returns the answer. */
  static List<Byte> claimClient(int clientPort, int port) throws Exception {
    try (UnixSocket call = UnixSocket.connect("verbs4j-agent/" + port + "/0")) {
      SocketProof.send(call, offer(clientPort, port), call.descriptor(), (long) port << 16 | 1);
      return IntStream.range(0, receive(call)).mapToObj(i -> MESSAGE[i]).toList();
    }
  }

  /** Takes the first of a port's doors. */
  static void listen(int port) throws IOException {
    door = UnixSocket.listen("verbs4j-agent/" + port + "/0", 8);
  }

  /** Answers an offer with the proof for a socket of its own. */
  static void claimServer(int port, int version) throws IOException {
    listen(port);
    new End()
        .inBackground(
            false,
            () -> {
              UnixSocket visit = accept();
              receive(visit);
              return SocketProof.send(
                  visit, new byte[] {(byte) version, 2}, visit.descriptor(), (long) port << 16 | 2);
            });
  }

  /** Takes a true offer to the true server's door, and returns the kind of the answer. */
  static byte passOn(int port) throws Exception {
    UnixSocket visit = accept();
    int length = receive(visit);
    try (UnixSocket call = UnixSocket.connect("verbs4j-agent/" + port + "/1")) {
      call.send(MESSAGE, length, visit.takeDescriptor());
      receive(call);
      return MESSAGE[1];
    }
  }

  static void listenOnNic() throws IOException {
    listener = ChannelListener.listen(new InetSocketAddress(NIC_PORT), OPTIONS);
  }

  /** Takes a true offer to the true server's port, and returns the kind of the answer. */
  static byte passOnOverNic() throws Exception {
    try (MessageChannel client = listener.accept(Rdma.FOREVER)) {
      byte[] offer = client.receive();
      dial(NIC_PORT + 1);
      channel.send(offer);
      byte[] answer = channel.receive();
      client.send(answer);
      return answer[1];
    }
  }

  /** Gets as far as promising a marker, which it cannot write. */
  static void claimOverNic(int clientPort, int port, long place) throws Exception {
    dial(NIC_PORT);
    byte[] offer = Arrays.copyOf(offer(clientPort, port), 56);
    byte[] body = Arrays.copyOfRange(offer, 2, offer.length);
    byte[] seal = SharedSecret.of(SECRET).respond("agent 1 at " + NIC_PORT, body, body);
    channel.send(ByteBuffer.allocate(offer.length + seal.length).put(offer).put(seal).array());
    assertThat(nextOverNic()).as("the challenge").isEqualTo((byte) 2);
    channel.send(ByteBuffer.allocate(10).put((byte) 1).put((byte) 3).putLong(place).array());
    assertThat(nextOverNic()).as("ready").isEqualTo((byte) 4);
    channel.send(Arrays.copyOf(new byte[] {1, 8}, 2 + RemoteRegion.ENCODED_BYTES));
  }

  static byte nextOverNic() throws IOException {
    return channel.receive()[1];
  }

  private static byte[] offer(int clientPort, int port) {
    ByteBuffer message = ByteBuffer.allocate(40).put((byte) 1).put((byte) 1);
    for (int each : new int[] {clientPort, port}) {
      message.put(new byte[] {4, 127, 0, 0, 1}).putShort((short) each);
    }
    return message.array();
  }

  private static UnixSocket accept() throws Exception {
    UnixSocket[] visit = {null};
    Agents.until(() -> (visit[0] = door.accept()) != null);
    return visit[0];
  }

  private static int receive(UnixSocket socket) throws Exception {
    int[] length = {0};
    Agents.until(() -> (length[0] = socket.receive(MESSAGE)) != UnixSocket.NOTHING);
    return length[0];
  }

  private static void dial(int port) throws Exception {
    Agents.until(() -> {
      try {
        channel =
            MessageChannel.connect(
                new InetSocketAddress(InetAddress.ofLiteral(Pair.LOOPBACK), port), OPTIONS);
        return true;
      } catch (RdmaException notListeningYet) {
        return false;
      }
    });
  }
}
