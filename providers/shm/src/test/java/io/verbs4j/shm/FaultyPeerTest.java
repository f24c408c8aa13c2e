package io.verbs4j.shm;

import static io.verbs4j.shm.ScriptedPeer.bytesOf;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Attribute;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.Linux;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.linux.UnixSocket;
import io.verbs4j.spi.Opcodes;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A peer that the test plays by hand, and that breaks the rules. */
class FaultyPeerTest {
  private static final int OTHER_VERSION = Layout.VERSION + 41;

  private final End end = new End();
  private final Listener listener = end.device.listen(End.ANY_PORT);

  FaultyPeerTest() throws RdmaException {}

  @AfterEach
  void close() {
    end.close();
  }

  @Test
  void aServerOfAnotherVersionIsRefusedWithBothVersionsNamed() throws Exception {
    InetSocketAddress address = listener.address();
    listener.close();
    try (UnixSocket server = UnixSocket.listen(nameOf(address), 1)) {
      Connection connection =
          end.device.newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
      connection.resolve(address, End.PATIENCE);
      connection.startConnect(end.queuePair, End.PATIENCE);
      try (UnixSocket accepted = server.accept()) {
        accepted.send(ByteBuffer.allocate(5).putInt(OTHER_VERSION).array(), 5, -1);

        assertThat(connection.awaitDisconnect(End.PATIENCE)).isTrue();
      }
    }
    assertThat(end.queuePair.failure().reason()).isEqualTo(RdmaException.Reason.INCOMPATIBLE_PEER);
    assertThat(end.queuePair.failure())
        .hasMessageContainingAll("version " + OTHER_VERSION, "version " + Layout.VERSION);
  }

  @Test
  void aClientOfAnotherVersionIsToldOursAndDropped() throws Exception {
    try (UnixSocket client = UnixSocket.connect(nameOf(listener.address()))) {
      client.send(ByteBuffer.allocate(40).putInt(OTHER_VERSION).array(), 40, -1);

      byte[] answer = new byte[UnixSocket.MAX_MESSAGE];
      assertThat(receive(client, answer)).isEqualTo(Message.PREFIX_BYTES);
      assertThat(ByteBuffer.wrap(answer).getInt()).isEqualTo(Layout.VERSION);
      assertThat(receive(client, answer)).isEqualTo(UnixSocket.END);
    }
    assertListenerStillWorks();
  }

  @Test
  void aRequestThatIsCutShortAnywhereCostsOnlyItsOwnSocket() throws Exception {
    byte[] request = bytesOf(request());
    try (MemoryFile file = MemoryFile.createSealed("test", 1 << 21)) {
      for (int length = 1; length < request.length; length++) {
        assertDropped(request, length, file);
      }
    }
    assertListenerStillWorks();
  }

  @Test
  void aLinkThatIsTooSmallIsRefused() throws Exception {
    byte[] request = bytesOf(request());
    try (MemoryFile file = MemoryFile.createSealed("test", Linux.pageSize())) {
      assertDropped(request, request.length, file);
    }
    assertListenerStillWorks();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "unknown kind",
        "longer than the ring",
        "no head",
        "piece beyond its message",
        "piece out of turn",
        "a write that claims to be lent"
      })
  void aMalformedRecordFailsItsQueuePairAndChangesNoMemory(String fault) throws Exception {
    PeerSocket socket = new PeerSocket(UnixSocket.connect(nameOf(listener.address())));
    ShmLink link = ShmLink.call(socket, request(), ShmLink.Role.CALLER);
    try {
      end.queuePair.postReceive(0, end.region, 0, 64);
      listener
          .await(End.PATIENCE)
          .startAccept(end.queuePair, ConnectionOptions.DEFAULT, End.PATIENCE);
      long body = link.requests().claim(Records.HEAD_BYTES + 8);
      Records.writeLoan(body, -1, 0, 16);
      int offset = fault.equals("piece out of turn") ? 8 : 0;
      int total = fault.equals("piece beyond its message") ? 4 : 16;
      Records.writeHead(body, end.region.address(), end.region.remoteKey(), 0, offset, total);
      int bodyBytes =
          switch (fault) {
            case "longer than the ring" -> 0xFF_FFFF;
            case "no head" -> 8;
            case "a write that claims to be lent" -> Records.LOAN_BYTES;
            default -> Records.HEAD_BYTES + 8;
          };
      link.requests()
          .publish(
              Records.header(fault.equals("unknown kind") ? 14 : Opcodes.WRITE, false, bodyBytes, 0)
                  | (fault.endsWith("lent") ? Records.LENT : 0));
      link.announce();

      assertThat(end.next()).isEqualTo(CompletionStatus.FLUSHED);
      assertThat(end.queuePair.failure().reason()).isEqualTo(RdmaException.Reason.PROTOCOL_ERROR);
      assertThat(link.peerFault()).isEqualTo(CompletionStatus.REMOTE_INVALID_REQUEST.code());
      assertThat(end.region.segment().asSlice(0, 64).toArray(JAVA_LONG)).containsOnly(0);
    } finally {
      link.close();
      socket.close();
    }
  }

  @Test
  void aPeerThatFreezesWhileASendWaitsForAReceiveIsGivenUpOn() throws Exception {
    PeerSocket socket = new PeerSocket(UnixSocket.connect(nameOf(listener.address())));
    ShmLink link = ShmLink.call(socket, request(1), ShmLink.Role.CALLER);
    try {
      ConnectionOptions hasty = ConnectionOptions.DEFAULT.withAckTimeout(Duration.ofMillis(1));
      listener.await(End.PATIENCE).startAccept(end.queuePair, hasty, End.PATIENCE);
      link.open(end.queuePair.query().get(Attribute.SEND_SEQUENCE));
      link.noteStall();
      long start = System.nanoTime();
      end.queuePair.postSend(0, end.region, 0, 8);

      assertThat(end.next()).isEqualTo(CompletionStatus.RETRY_EXCEEDED);
      assertThat(Duration.ofNanos(System.nanoTime() - start))
          .as("the one pause that a live peer may take")
          .isGreaterThan(Duration.ofMillis(655));
    } finally {
      link.close();
      socket.close();
    }
  }

  @Test
  void onlyListedUsersAreAllowed() throws Exception {
    int stranger = Linux.userId() + 1;
    new Users(null).check(Linux.userId());
    new Users("7, " + stranger).check(stranger);
    new Users("*").check(stranger);

    assertThatThrownBy(() -> new Users(null).check(stranger))
        .hasMessageContainingAll("user " + stranger, "verbs4j.shm.users");
    assertThatThrownBy(() -> new Users("root")).hasMessageContaining("'root'");
  }

  private Message request() {
    return request(Attribute.UNLIMITED_RNR_RETRIES);
  }

  private Message request(int rnrRetries) {
    Message request = Message.of(Message.Type.REQUEST).put(End.ANY_PORT).put(listener.address());
    return new Offer(Names.newDeviceGid(), 2, 0, 0, 1, 1, 7, rnrRetries, ByteBuffer.allocate(3))
        .writeTo(request);
  }

  private void assertDropped(byte[] message, int length, MemoryFile file) throws Exception {
    try (UnixSocket client = UnixSocket.connect(nameOf(listener.address()))) {
      client.send(message, length, file.descriptor());
      assertThat(receive(client, new byte[UnixSocket.MAX_MESSAGE]))
          .as("%s bytes", length)
          .isEqualTo(UnixSocket.END);
    }
  }

  private void assertListenerStillWorks() throws Exception {
    try (Peer _ = Peer.start("client", listener.address().getPort())) {
      end.accept(listener);
      assertThat(end.write(8)).isEqualTo(CompletionStatus.SUCCESS);
    }
  }

  private static String nameOf(InetSocketAddress address) {
    return Names.LISTENERS.of(PortSpace.RELIABLE, address.getAddress(), address.getPort());
  }

  private static int receive(UnixSocket socket, byte[] into) throws Exception {
    long deadline = System.nanoTime() + End.PATIENCE.toNanos();
    int length = socket.receive(into);
    for (;
        length == UnixSocket.NOTHING && deadline - System.nanoTime() > 0;
        length = socket.receive(into)) {
      Thread.sleep(1);
    }
    return length;
  }
}
