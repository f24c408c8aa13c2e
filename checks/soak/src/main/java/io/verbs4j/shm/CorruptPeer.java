package io.verbs4j.shm;

import io.verbs4j.PortSpace;
import io.verbs4j.RemoteRegion;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Linux;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.linux.Pages;
import io.verbs4j.linux.UnixSocket;
import io.verbs4j.spi.Opcodes;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.random.RandomGenerator;

/**
 * The calling end of a shared-memory connection, played by hand: it writes records that are almost
 * right, and noise, into the rings, the control words and the socket.
 */
public final class CorruptPeer implements AutoCloseable {
  /** Memory that it pretends to have, and grants on terms of its own. */
  public static final RemoteRegion CLAIMED = new RemoteRegion(0x10000, 0x1234_5678, 64 << 10);

  private final RandomGenerator random;
  private final List<RemoteRegion> known;
  private final PeerSocket socket;
  private final MemoryFile file;
  private final ShmLink link;
  private final long start;

  /** Asks a listener for a connection, knowing of some regions that it will try to reach. */
  public CorruptPeer(InetSocketAddress listener, List<RemoteRegion> known, RandomGenerator random)
      throws ErrnoException {
    this.random = random;
    this.known = known;
    socket = new PeerSocket(UnixSocket.connect(nameOf(listener)));
    file = MemoryFile.createSealed("verbs4j-soak", Pages.roundUp(2L * Layout.SIDE_BYTES));
    link = new ShmLink(file, ShmLink.Role.CALLER, socket);
    start = Pages.map(file, file.size(), 1, true);
    Message request = Message.of(Message.Type.REQUEST).put(listener).put(listener);
    socket.send(
        new Offer(Names.newDeviceGid(), 2, 0, 0, 8, 8, 7, 7, ByteBuffer.allocate(0))
            .writeTo(request),
        file);
  }

  /** A socket to a listener, on which these bytes, if any, and nothing more are sent. */
  public static AutoCloseable knock(InetSocketAddress listener, byte[] bytes)
      throws ErrnoException {
    UnixSocket socket = UnixSocket.connect(nameOf(listener));
    if (bytes.length > 0) {
      socket.send(bytes, bytes.length, -1);
    }
    return socket;
  }

  /** Completes the handshake, so that the victim sends requests too. */
  public void establish(int victimsSequence) {
    socket.send(Message.of(Message.Type.ESTABLISHED));
    link.open(victimsSequence);
  }

  /** Does one thing, which is often legal, so that a connection gets far before it fails. */
  public void misbehave() throws ErrnoException {
    switch (random.nextInt(16)) {
      case 0 ->
          Words.set(
              start + 8L * random.nextInt(Layout.GENERATIONS / 8), number(Layout.REQUEST_BYTES));
      case 1 -> scribble();
      case 2 -> babble();
      case 3, 4 -> grant();
      case 5, 6 -> Words.set(start + Layout.REQUESTS_CONSUMED, consumeSome());
      case 7, 8 -> answer();
      default -> request();
    }
    socket.ring();
  }

  private long consumeSome() {
    long header = link.peerRequests().peek();
    if (header != RingReader.EMPTY && Records.kind(header) != Records.MALFORMED) {
      link.peerRequests().advance(header);
    }
    return link.peerRequests().head();
  }

  private void request() {
    RemoteRegion region = known.get(rarely() ? random.nextInt(known.size()) : 0);
    int kind =
        rarely()
            ? random.nextInt(16)
            : List.of(
                    Opcodes.WRITE,
                    Opcodes.READ,
                    Opcodes.FETCH_AND_ADD,
                    Opcodes.SEND,
                    Opcodes.WRITE_WITH_IMMEDIATE)
                .get(random.nextInt(5));
    int data =
        rarely() ? random.nextInt(Records.PIECE_BYTES) : kind == Opcodes.FETCH_AND_ADD ? 16 : 8;
    long body = link.requests().claim(Records.HEAD_BYTES + data);
    if (body != RingWriter.FULL) {
      Pages.ALL.asSlice(body + Records.HEAD_BYTES, data).fill((byte) 0x5A);
      long address = region.address() + (rarely() ? number(region.length()) : region.length() - 16);
      Records.writeHead(
          body,
          address,
          rarely() ? random.nextInt() : region.key(),
          random.nextInt(),
          rarely() ? (int) number(data) : 0,
          rarely() ? (int) number(region.length()) : data);
      link.requests()
          .publish(
              Records.header(
                  kind,
                  random.nextBoolean(),
                  Records.HEAD_BYTES + data,
                  rarely() ? random.nextInt() : 0));
    }
  }

  private void answer() {
    int bytes = Records.PIECE_BYTES >> random.nextInt(12);
    long body = link.peerResponses().claim(bytes);
    if (body != RingWriter.FULL) {
      Pages.ALL.asSlice(body, bytes).fill((byte) 0x5A);
      link.peerResponses()
          .publish(
              Records.header(rarely() ? random.nextInt(16) : Records.RESPONSE, false, bytes, 0));
    }
  }

  /** Noise anywhere in the mapping, the victim's side included, or where it will read next. */
  private void scribble() {
    long at =
        random.nextBoolean()
            ? 8 * random.nextLong(file.size() / 8)
            : Layout.REQUESTS + link.requests().tail() % Layout.REQUEST_BYTES;
    for (long end = Math.min(file.size(), at + 8L * (1 + random.nextInt(64))); at < end; at += 8) {
      Words.set(start + at, random.nextLong());
    }
  }

  private void babble() {
    List<Message.Type> types = List.of(Message.Type.values());
    Message message = Message.of(types.get(random.nextInt(types.size())));
    for (int bytes = random.nextInt(64); bytes > 0; bytes--) {
      message.body().put((byte) random.nextInt(256));
    }
    socket.send(message);
  }

  private void grant() throws ErrnoException {
    int slot = Exports.slotFor(CLAIMED.key(), 0);
    long generation = 1L + random.nextInt(2);
    Words.set(start + Layout.GENERATIONS + 8L * slot, generation);
    Imports.Terms terms =
        new Imports.Terms(
            rarely() ? random.nextInt() : slot,
            generation,
            CLAIMED.key(),
            rarely() ? random.nextInt() : -1,
            CLAIMED.address(),
            rarely() ? number(CLAIMED.length()) : CLAIMED.length(),
            rarely() ? number(CLAIMED.length()) : 0);
    try (MemoryFile granted =
        MemoryFile.createSealed(
            "verbs4j-soak", rarely() ? Linux.pageSize() : Pages.roundUp(CLAIMED.length()))) {
      socket.send(terms.toMessage(), granted);
    }
  }

  private boolean rarely() {
    return random.nextInt(16) == 15;
  }

  /** Near 0, near a bound, near an overflow, or anything. */
  private long number(long bound) {
    long[] anchors = {0, bound, Integer.MAX_VALUE, 1L << 32, Long.MAX_VALUE, random.nextLong()};
    return anchors[random.nextInt(anchors.length)] + random.nextInt(65) - 32;
  }

  private static String nameOf(InetSocketAddress listener) {
    return Names.LISTENERS.of(PortSpace.RELIABLE, listener.getAddress(), listener.getPort());
  }

  @Override
  public void close() {
    link.close();
    socket.close();
    Pages.unmap(start, file.size());
    file.close();
  }
}
