package io.verbs4j.shm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import io.verbs4j.AddressHandle;
import io.verbs4j.Attribute;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairType;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.linux.Pages;
import io.verbs4j.linux.UnixSocket;
import io.verbs4j.spi.Opcodes;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Fuzzes what a peer sends on its socket, and the datagrams in its ring. The first byte picks the
 * end under test, and the rest is the script of a {@link ScriptedPeer}.
 */
class PeerFuzzTest {
  private static final int LISTENER = 0;
  private static final int CONNECTOR = 2;
  private static final int DATAGRAMS = 4;

  /** Added to the listener or connector. */
  private static final int LOOK_UP = 1;

  private static final int RECEIVES = 4;
  private static final int RECEIVE_BYTES = 200;
  private static final int STRIDE = 256;
  private static final int LARGEST_24_BITS = 0xFF_FFFF;

  /** The reactor logs what a step throws, and goes on. */
  private static final class Failures extends Handler {
    final List<LogRecord> records = new CopyOnWriteArrayList<>();

    @Override
    public void publish(LogRecord entry) {
      if (entry.getLevel().equals(Level.SEVERE)) {
        records.add(entry);
      }
    }

    @Override
    public void flush() {}

    @Override
    public void close() {}

    void assertNone() {
      if (!records.isEmpty()) {
        LogRecord first = records.removeFirst();
        throw new AssertionError(first.getMessage(), first.getThrown());
      }
    }
  }

  private record Server(UnixSocket socket, InetSocketAddress address) {}

  private record Datagram(long receive, boolean success, int length, int source) {}

  private static final Failures FAILURES = new Failures();
  private static final Map<PortSpace, Listener> LISTENERS = new EnumMap<>(PortSpace.class);
  private static final Map<PortSpace, Server> SERVERS = new EnumMap<>(PortSpace.class);
  private static End end;

  @BeforeAll
  static void open() throws Exception {
    Logger.getLogger("").addHandler(FAILURES);
    end = new End();
    for (PortSpace space : List.of(PortSpace.RELIABLE, PortSpace.DATAGRAM)) {
      LISTENERS.put(space, listen(space));
      InetSocketAddress free;
      try (Listener placeholder = listen(space)) {
        free = placeholder.address();
      }
      SERVERS.put(space, new Server(UnixSocket.listen(nameOf(space, free), 1), free));
    }
  }

  @AfterAll
  static void close() {
    SERVERS.values().forEach(server -> server.socket.close());
    LISTENERS.values().forEach(Listener::close);
    end.close();
    Logger.getLogger("").removeHandler(FAILURES);
    FAILURES.assertNone();
  }

  static List<byte[]> seeds() throws Exception {
    Offer offer =
        new Offer(Names.newDeviceGid(), 2, 3, 4, 1, 2, 7, 7, ByteBuffer.wrap(new byte[] {5, 6}));
    Message request =
        offer.writeTo(Message.of(Message.Type.REQUEST).put(End.ANY_PORT).put(End.ANY_PORT));
    Message accept = offer.writeTo(Message.of(Message.Type.ACCEPT));
    Message grant = new Imports.Terms(0, 1, 2, 3, 4, 5, 0).toMessage();
    Message doorbell = Message.of(Message.Type.DOORBELL);
    Message established = Message.of(Message.Type.ESTABLISHED);
    List<byte[]> seeds =
        new ArrayList<>(
            List.of(
                script(LISTENER, request, established, grant, doorbell),
                script(LISTENER + LOOK_UP, request),
                script(CONNECTOR, accept, grant, doorbell),
                script(CONNECTOR + LOOK_UP, accept),
                datagrams(offer)));
    for (byte[] seed : seeds) {
      assertThat(play(seed)).as("seed for end %s succeeds", seed[0]).isTrue();
    }
    seeds.add(script(CONNECTOR, Message.of(Message.Type.REJECT).put(offer.data())));
    seeds.add(script(CONNECTOR, Message.of(Message.Type.BUSY)));
    return seeds;
  }

  @MethodSource("seeds")
  @FuzzTest(maxDuration = "5s")
  void whatIsDeliveredWasSentAndAllElseIsRefused(byte[] bytes) throws Exception {
    if (bytes != null && bytes.length > 0) {
      play(bytes);
    }
  }

  /** Whether it came to a connection or a datagram. */
  private static boolean play(byte[] bytes) throws Exception {
    int choice = Byte.toUnsignedInt(bytes[0]) % (DATAGRAMS + 1);
    PortSpace space = (choice & LOOK_UP) == 0 ? PortSpace.RELIABLE : PortSpace.DATAGRAM;
    ByteBuffer script = ByteBuffer.wrap(bytes).position(1);
    boolean datagrams = choice == DATAGRAMS || space.isDatagram();
    try (QueuePair pair =
        newPair(datagrams ? QueuePairType.UNRELIABLE_DATAGRAM : QueuePairType.RELIABLE_CONNECTED)) {
      if (choice == DATAGRAMS) {
        return receive(pair, script);
      }
      return choice < CONNECTOR ? accept(space, pair, script) : connect(space, pair, script);
    } finally {
      // Closing the queue pair has flushed its receives.
      end.completions.poll(_ -> {}, RECEIVES);
      FAILURES.assertNone();
    }
  }

  private static boolean accept(PortSpace space, QueuePair pair, ByteBuffer script)
      throws Exception {
    Listener listener = LISTENERS.get(space);
    UnixSocket socket = UnixSocket.connect(nameOf(space, listener.address()));
    try (ScriptedPeer peer = new ScriptedPeer(socket, script)) {
      for (byte[] bytes; (bytes = peer.next()) != null; ) {
        peer.send(bytes);
        ConnectionRequest request = listener.poll();
        if (request != null) {
          Message message = parse(bytes, Message.Type.REQUEST);
          assertThat(request.peer()).isEqualTo(message.address());
          message.address();
          Offer offer = offerIn(message);
          assertThat(request.privateData()).isEqualTo(offer.data());
          assertThat(request.initiatorDepth()).isEqualTo(offer.responderResources());
          assertThat(request.responderResources()).isEqualTo(offer.initiatorDepth());
          try (Connection connection =
              request.startAccept(pair, ConnectionOptions.DEFAULT, End.PATIENCE)) {
            assertThat(connection.route().source().getPort())
                .isEqualTo(listener.address().getPort());
            return finish(peer, connection, space);
          }
        }
      }
      peer.leave();
      return false;
    }
  }

  private static boolean connect(PortSpace space, QueuePair pair, ByteBuffer script)
      throws Exception {
    Server server = SERVERS.get(space);
    try (Connection connection = end.device.newConnection(space, ConnectionOptions.DEFAULT)) {
      connection.resolve(server.address, End.PATIENCE);
      connection.startConnect(pair, End.PATIENCE);
      try (ScriptedPeer peer = new ScriptedPeer(server.socket.accept(), script)) {
        for (byte[] bytes; !connection.isConnected() && (bytes = peer.next()) != null; ) {
          peer.send(bytes);
          if (connection.isConnected()) {
            Offer offer = offerIn(parse(bytes, Message.Type.ACCEPT));
            assertThat(connection.privateData()).isEqualTo(offer.data());
            int number =
                space.isDatagram()
                    ? connection.datagramPeer().queuePairNumber()
                    : pair.query().get(Attribute.PEER_NUMBER);
            assertThat(number).isEqualTo(offer.number());
          }
        }
        return finish(peer, connection, space);
      }
    }
  }

  private static boolean finish(ScriptedPeer peer, Connection connection, PortSpace space)
      throws Exception {
    for (byte[] bytes; (bytes = peer.next()) != null; ) {
      peer.send(bytes);
    }
    boolean connected = connection.isConnected();
    peer.leave();
    // A look-up that has been answered no longer depends on its socket.
    if (!(connected && space.isDatagram())) {
      assertThat(connection.awaitDisconnect(End.PATIENCE)).isTrue();
    }
    RdmaException failure = connection.failure();
    if (failure != null) {
      assertThat(failure.reason())
          .as("%s", failure)
          .isIn(
              Reason.PROTOCOL_ERROR,
              Reason.INCOMPATIBLE_PEER,
              Reason.PERMISSION_DENIED,
              Reason.REJECTED,
              Reason.OUT_OF_RESOURCES,
              Reason.DISCONNECTED);
    }
    return connected;
  }

  /** The script is one call, whose last word is relative to our number, and then the ring. */
  private static boolean receive(QueuePair pair, ByteBuffer script) throws Exception {
    pair.activate();
    MemorySegment buffers = end.region.segment().asSlice(0, (RECEIVES + 1) * STRIDE).fill((byte) 0);
    for (int i = 0; i < RECEIVES; i++) {
      pair.postReceive(i, end.region, (long) i * STRIDE, RECEIVE_BYTES);
    }
    UnixSocket socket = UnixSocket.connect(Names.ofDevice(pair.address().gid()));
    byte[] ring;
    try (ScriptedPeer peer = new ScriptedPeer(socket, script)) {
      byte[] call = peer.next();
      if (call == null || call.length < Integer.BYTES) {
        return false;
      }
      int last = call.length - Integer.BYTES;
      ByteBuffer.wrap(call).putInt(last, ByteBuffer.wrap(call).getInt(last) ^ pair.number());
      ring = new byte[Math.min(script.remaining(), Layout.REQUEST_BYTES)];
      script.get(ring);
      deliver(peer, call, ring);
    }
    List<Datagram> received = new ArrayList<>();
    end.completions.poll(
        done ->
            received.add(
                new Datagram(
                    done.id(), done.isSuccess(), done.length(), done.sourceQueuePairNumber())),
        RECEIVES + 1);

    int queueKey = pair.query().get(Attribute.QUEUE_KEY);
    byte[] actual = buffers.toArray(JAVA_BYTE);
    for (int i = 0; i < received.size(); i++) {
      Datagram datagram = received.get(i);
      assertThat(datagram.success && datagram.receive == i).as("%s", datagram).isTrue();
      assertThat(datagram.source).isBetween(0, LARGEST_24_BITS);
      assertThat(datagram.length).isBetween(AddressHandle.HEADER_BYTES, RECEIVE_BYTES);
      int at = i * STRIDE;
      assertThat(hasRecord(ring, queueKey, Arrays.copyOfRange(actual, at, at + datagram.length)))
          .as("%s was sent", datagram)
          .isTrue();
      Arrays.fill(actual, at, at + datagram.length, (byte) 0);
    }
    assertThat(actual).as("all but the datagrams").isEqualTo(new byte[actual.length]);
    assertThat(pair.failure()).isNull();
    return !received.isEmpty();
  }

  private static void deliver(ScriptedPeer peer, byte[] call, byte[] ring) throws Exception {
    long link = Pages.map(peer.file, ScriptedPeer.LINK_BYTES, 1, true);
    try {
      MemorySegment.copy(ring, 0, Pages.ALL, JAVA_BYTE, link + Layout.REQUESTS, ring.length);
      peer.send(call);
      peer.leave();
      // The endpoint empties the ring before it closes a link that it has opened.
      long state = link + Layout.SIDE_BYTES + Layout.STATE;
      for (long start = System.nanoTime(); Words.getAcquire(state) == ShmLink.READY; ) {
        ScriptedPeer.pause(start, "the link to close");
      }
    } finally {
      Pages.unmap(link, ScriptedPeer.LINK_BYTES);
    }
  }

  private static boolean hasRecord(byte[] ring, int queueKey, byte[] data) {
    int dataAt = Records.HEADER_BYTES + Records.HEAD_BYTES;
    byte[] padded = Arrays.copyOf(ring, ring.length + dataAt + data.length);
    ByteBuffer words = ByteBuffer.wrap(padded).order(ByteOrder.nativeOrder());
    for (int at = 0; at < ring.length; at += Records.SLOT_BYTES) {
      if (Records.bodyBytes(words.getLong(at)) == Records.HEAD_BYTES + data.length
          && (int) (words.getLong(at + Records.HEADER_BYTES + Long.BYTES) >>> 32) == queueKey
          && words.slice(at + dataAt, data.length).equals(ByteBuffer.wrap(data))) {
        return true;
      }
    }
    return false;
  }

  private static Message parse(byte[] bytes, Message.Type type) {
    ByteBuffer body = ByteBuffer.wrap(bytes);
    assertThat(body.getInt()).isEqualTo(Layout.VERSION);
    assertThat(body.get()).isEqualTo(type.code);
    return new Message(type, body);
  }

  private static Offer offerIn(Message message) {
    Offer offer = Offer.read(message);
    assertThat(offer.number()).isBetween(0, LARGEST_24_BITS);
    assertThat(offer.sequence()).isBetween(0, LARGEST_24_BITS);
    assertThat(offer.retryCount()).isBetween(0, 7);
    assertThat(offer.rnrRetryCount()).isBetween(0, 7);
    byte[] again = ScriptedPeer.bytesOf(offer.writeTo(Message.of(Message.Type.ACCEPT)));
    assertThat(Offer.read(parse(again, Message.Type.ACCEPT))).isEqualTo(offer);
    return offer;
  }

  private static byte[] script(int choice, Message... messages) {
    ByteArrayOutputStream script = new ByteArrayOutputStream();
    script.write(choice);
    for (Message message : messages) {
      boolean withFile =
          switch (message.type()) {
            case CALL, GRANT -> true;
            case REQUEST -> choice == LISTENER;
            default -> false;
          };
      ScriptedPeer.append(script, message, withFile);
    }
    return script.toByteArray();
  }

  private static byte[] datagrams(Offer from) throws Exception {
    QueuePairType type = QueuePairType.UNRELIABLE_DATAGRAM;
    Message call =
        Message.of(Message.Type.CALL).put(from.gid()).put(type.name().getBytes(US_ASCII));
    call.body().putInt(from.number()).putInt(0);
    ByteArrayOutputStream seed = new ByteArrayOutputStream();
    seed.writeBytes(script(DATAGRAMS, call));
    try (QueuePair pair = newPair(type);
        Arena arena = Arena.ofConfined()) {
      pair.activate();
      int queueKey = pair.query().get(Attribute.QUEUE_KEY);
      MemorySegment memory = arena.allocate(Layout.REQUEST_BYTES, Records.SLOT_BYTES);
      RingWriter ring =
          new RingWriter(memory.address(), Layout.REQUEST_BYTES, arena.allocate(8, 8).address());
      for (int length : new int[] {AddressHandle.HEADER_BYTES, RECEIVE_BYTES, RECEIVE_BYTES + 1}) {
        long body = ring.claim(Records.HEAD_BYTES + length);
        Records.writeHead(body, 0, queueKey, 1, 0, length);
        Pages.ALL.asSlice(body + Records.HEAD_BYTES, length).fill((byte) length);
        int kind = length == RECEIVE_BYTES ? Opcodes.SEND_WITH_IMMEDIATE : Opcodes.SEND;
        ring.publish(Records.header(kind, false, Records.HEAD_BYTES + length, 0));
      }
      seed.writeBytes(memory.asSlice(0, ring.tail()).toArray(JAVA_BYTE));
    }
    return seed.toByteArray();
  }

  private static QueuePair newPair(QueuePairType type) throws RdmaException {
    return end.device
        .defaultDomain()
        .queuePair()
        .type(type)
        .completions(end.completions)
        .depth(RECEIVES)
        .build();
  }

  private static Listener listen(PortSpace space) throws RdmaException {
    return Rdma.listener(End.ANY_PORT).on(end.device).portSpace(space).listen();
  }

  private static String nameOf(PortSpace space, InetSocketAddress address) {
    return Names.LISTENERS.of(space, address.getAddress(), address.getPort());
  }
}
