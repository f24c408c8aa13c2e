package io.verbs4j.iwarp.io;

import static io.verbs4j.iwarp.support.Subject.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.harness.Jvm;
import io.verbs4j.harness.Network;
import io.verbs4j.iwarp.support.Done;
import io.verbs4j.iwarp.support.Frames;
import io.verbs4j.iwarp.support.RawPeer;
import io.verbs4j.iwarp.support.Subject;
import io.verbs4j.iwarp.support.Subject.Joined;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A peer with the habits of an iWARP NIC, scripted from iwpmd and Linux's irdma. Its address is
 * routed to this namespace but is on no interface, so the provider takes it for another host's.
 */
@SuppressWarnings("ByteBufferBackingArray") // Each buffer wraps a whole array.
class NicPeerTest {
  private static final InetAddress OURS = InetAddress.ofLiteral("192.0.2.1");
  private static final InetAddress NIC = InetAddress.ofLiteral("192.0.2.9");
  private static final InetSocketAddress NAMED = new InetSocketAddress(NIC, 7471);
  private static final int MAPPER_PORT = 3935;
  private static final int REQUEST = 0x04;
  private static final int ACCEPTANCE = 0x14;
  private static final int ACKNOWLEDGEMENT = 0x24;
  private static final int REJECTION = 0x34;
  // What irdma allows a frame at an MTU of 1500.
  private static final int NICS_LONGEST_FRAME = 1460;

  private static Network network;
  private static Jvm host;

  @BeforeAll
  static void start() throws IOException {
    network = new Network();
    network.run(
        "ip link set lo mtu 9000 && ip address add 192.0.2.1/32 dev lo"
            + " && ip route add local 192.0.2.9 dev lo src 192.0.2.1");
    host = new Jvm(network.prefix(), List.of());
  }

  @AfterAll
  static void stop() throws IOException {
    if (host != null) {
      host.close();
      network.close();
    }
  }

  @Test
  void framesFitTheUsualMtuUntilThePeerProvesToBeVerbs4j() throws Exception {
    host.run(() -> {
      try (Subject subject = new Subject();
          ServerSocket server = new ServerSocket(0, 1, NIC)) {
        QueuePair pair = Subject.newPair(subject.device);
        Connection connection =
            startConnecting(subject, pair, (InetSocketAddress) server.getLocalSocketAddress());
        try (RawPeer peer = answer(server.accept(), connection)) {
          Joined joined = new Joined(pair, connection, peer);
          assertThat(longestFrameOfASend(subject, joined)).isBetween(1400, NICS_LONGEST_FRAME);

          pair.postReceive(1, subject.region, 0, 8);
          peer.send(Frames.hello(0), Frames.send(1, new byte[8]));
          assertThat(Done.next(pair.receiveCompletions())).isEqualTo(Done.success(1, 8));

          assertThat(longestFrameOfASend(subject, joined)).isBetween(8900, 8960);
        }
      }
    });
  }

  @Test
  void aListenerIsFoundAtThePortThatItsMapperChose() throws Exception {
    host.run(() -> {
      try (Subject subject = new Subject();
          DatagramSocket mapper = datagramSocket(MAPPER_PORT);
          ServerSocket server = new ServerSocket(0, 1, NIC)) {
        Connection connection = startConnecting(subject, Subject.newPair(subject.device), NAMED);
        DatagramPacket packet = receive(mapper, REQUEST);
        ByteBuffer message = ByteBuffer.wrap(packet.getData());
        assertThat((int) message.getChar(4)).isEqualTo(NAMED.getPort());
        assertThat(Arrays.copyOfRange(message.array(), 32, 36)).isEqualTo(NIC.getAddress());
        long handle = message.getLong(8);

        // An answer to another request, and one that is cut short, count for nothing.
        message.put(0, (byte) REJECTION).putLong(8, handle + 1);
        mapper.send(new DatagramPacket(message.array(), 48, packet.getSocketAddress()));
        message.putLong(8, handle);
        mapper.send(new DatagramPacket(message.array(), 20, packet.getSocketAddress()));
        message.put(0, (byte) ACCEPTANCE).putChar(4, (char) server.getLocalPort());
        mapper.send(new DatagramPacket(message.array(), 48, packet.getSocketAddress()));

        assertThat(ByteBuffer.wrap(receive(mapper, ACKNOWLEDGEMENT).getData()).getLong(8))
            .isEqualTo(handle);
        Socket socket = server.accept();
        assertThat(socket.getPort()).isEqualTo(message.getChar(6));
        answer(socket, connection).close();
      }
    });
  }

  @ParameterizedTest
  @ValueSource(strings = {"absent", "silent", "rejecting"})
  void nothingListensIfTheMapperIs(String habit) throws Exception {
    host.run(() -> {
      try (Subject subject = new Subject();
          DatagramSocket mapper = datagramSocket(habit.equals("absent") ? 0 : MAPPER_PORT)) {
        if (habit.equals("rejecting")) {
          Thread.ofVirtual().start(() -> reject(mapper));
        }
        long start = System.nanoTime();

        assertThatThrownBy(() -> Subject.newPair(subject.device).connect(NAMED, PATIENCE))
            .isInstanceOfSatisfying(
                RdmaException.class,
                e -> assertThat(e.reason()).isEqualTo(RdmaException.Reason.NO_LISTENER));

        assertThat(System.nanoTime() - start).isLessThan(PATIENCE.toNanos() / 2);
      }
    });
  }

  @Test
  void listenersAnswerForTheMapperUntilTheLastHasClosed() throws Exception {
    host.run(() -> {
      InetSocketAddress address = new InetSocketAddress(OURS, MAPPER_PORT);
      try (Subject subject = new Subject("answerMapper=true");
          DatagramSocket asker = datagramSocket(0)) {
        try (var _ = subject.device.listen(new InetSocketAddress(OURS, 0))) {
          subject.device.listen(new InetSocketAddress(OURS, 0)).close();
          byte[] request = Frames.with(Frames.pattern(64), 0, REQUEST);
          asker.send(new DatagramPacket(request, 3, address));
          asker.send(new DatagramPacket(request, 64, address));

          byte[] answer = receive(asker, REJECTION).getData();
          assertThat(Arrays.copyOfRange(answer, 4, 48))
              .isEqualTo(Arrays.copyOfRange(request, 4, 48));
        }
        new DatagramSocket(address).close();
      }
    });
  }

  private static Connection startConnecting(Subject subject, QueuePair pair, InetSocketAddress to)
      throws Exception {
    Connection connection =
        subject.device.newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
    connection.resolve(to, PATIENCE);
    connection.startConnect(pair, PATIENCE);
    return connection;
  }

  private static RawPeer answer(Socket socket, Connection connection) throws Exception {
    RawPeer peer = new RawPeer(socket);
    peer.greeting();
    peer.write(Frames.reply(Frames.CRC | Frames.ENHANCED, 2, Frames.enhanced(0, 4, 4)));
    Subject.until("the connection", connection::isConnected);
    return peer;
  }

  private static int longestFrameOfASend(Subject subject, Joined joined) throws Exception {
    joined.pair().postSend(2, subject.region, 0, 20_000);
    int longest = 0;
    ByteBuffer segment;
    do {
      segment = joined.peer().segment();
      longest = Math.max(longest, Frames.framed(segment.array()).length);
    } while (segment.getChar(0) != 0x4143); // The last segment of a send.
    return longest;
  }

  private static DatagramSocket datagramSocket(int port) throws IOException {
    DatagramSocket socket = new DatagramSocket(port, NIC);
    socket.setSoTimeout((int) PATIENCE.toMillis());
    return socket;
  }

  /** The next message of a type. A request may be repeated meanwhile. */
  private static DatagramPacket receive(DatagramSocket socket, int type) throws IOException {
    DatagramPacket packet;
    do {
      packet = new DatagramPacket(new byte[64], 64);
      socket.receive(packet);
    } while (packet.getData()[0] == REQUEST && type != REQUEST);
    assertThat(packet.getData()[0]).isEqualTo((byte) type);
    assertThat(packet.getLength()).isEqualTo(type == REQUEST ? 64 : 48);
    return packet;
  }

  private static void reject(DatagramSocket mapper) {
    try {
      DatagramPacket packet = receive(mapper, REQUEST);
      mapper.send(
          new DatagramPacket(
              Frames.with(packet.getData(), 0, REJECTION), 48, packet.getSocketAddress()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
