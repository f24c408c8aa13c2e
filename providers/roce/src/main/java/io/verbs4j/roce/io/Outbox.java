package io.verbs4j.roce.io;

import io.verbs4j.AddressPath;
import io.verbs4j.Gid;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.OutgoingDatagrams;
import io.verbs4j.roce.engine.Counter;
import io.verbs4j.roce.engine.PacketSink;
import io.verbs4j.roce.wire.Envelope;
import io.verbs4j.roce.wire.InvariantCrc;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.linux.SystemFailures;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Builds packets in place, joins those of one size and path into runs for segmentation offload, and
 * sends them with one system call. For one thread at a time.
 */
final class Outbox implements PacketSink {
  private static final int SMALL_BYTES = 8 << 10;

  /** How many queue pairs send through this outbox. Guarded by the control lock. */
  int users;

  private final RoceDevice device;
  private final OutgoingDatagrams datagrams;
  private final MemorySegment memory;
  private final InvariantCrc crc;
  private final Envelope envelope = new Envelope();
  private @Nullable LocalPort localPort;
  private @Nullable AddressPath path;
  private int used;
  private boolean grown;
  private int begunLength;
  private int runStart;
  private int runPackets;
  // The length of the packets of the last run; 0 if no more can join it.
  private int runPacketLength;

  private Outbox(RoceDevice device, OutgoingDatagrams datagrams) {
    this.device = device;
    this.datagrams = datagrams;
    memory = datagrams.memory();
    crc = new InvariantCrc(memory);
  }

  static Outbox open(RoceDevice device) throws RdmaException {
    try {
      return new Outbox(device, new OutgoingDatagrams());
    } catch (ErrnoException e) {
      throw SystemFailures.of("cannot allocate a buffer for packets", e);
    }
  }

  /** Whether the outbox has come to hold memory that is worth giving back. */
  boolean hasGrown() {
    return grown;
  }

  void shrink() {
    if (grown && used == 0) {
      grown = false;
      datagrams.discardMemory();
    }
  }

  @Override
  public int mtu(AddressPath along) {
    LocalPort from = device.localPorts().get(along.gidIndex());
    return Envelope.isIpv4(from.gid) == Envelope.isIpv4(Objects.requireNonNull(along.gid()))
        ? device.localPorts().mtu(from)
        : 0;
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // Comparing paths allocates, and equal ones are rare.
  public void begin(AddressPath along, Packet packet) {
    if (along != path) {
      turnTo(along);
    }
    begunLength = packet.wireLength();
    if (begunLength > OutgoingDatagrams.CAPACITY - used
        || datagrams.runs() == OutgoingDatagrams.MAX_COUNT) {
      flush();
    }
    packet.payload = memory;
    packet.payloadOffset = packet.write(memory, used);
  }

  private void turnTo(AddressPath along) {
    LocalPort from = device.localPorts().get(along.gidIndex());
    if (from != localPort) {
      flush();
    }
    localPort = from;
    path = along;
    runPacketLength = 0;
    envelope.setSource(from.gid, from.port);
    envelope.setDestination(Objects.requireNonNull(along.gid()), from.port);
  }

  @Override
  public void commit() {
    LocalPort from = Objects.requireNonNull(localPort);
    if (begunLength > runPacketLength
        || runPackets == OutgoingDatagrams.MAX_COUNT
        || !from.segmentsSends()) {
      AddressPath along = Objects.requireNonNull(path);
      Gid to = Objects.requireNonNull(along.gid());
      int hops = Math.max(1, along.hopLimit());
      datagrams.addRun(from.socket, to.high(), to.low(), from.port, along.trafficClass(), hops);
      runStart = used;
      runPackets = 0;
      runPacketLength = begunLength;
    }
    crc.seal(envelope, runPackets++, used, begunLength);
    used += begunLength;
    datagrams.setExtent(runStart, used - runStart, runPacketLength);
    if (begunLength < runPacketLength) {
      runPacketLength = 0;
    }
  }

  void flush() {
    if (used == 0) {
      return;
    }
    grown |= used > SMALL_BYTES;
    used = 0;
    runPacketLength = 0;
    for (int refused = datagrams.send(Objects.requireNonNull(localPort).socket);
        refused > 0;
        refused--) {
      refused(datagrams.errno());
    }
  }

  private void refused(int errno) {
    device.count(Counter.SENDS_REFUSED);
    if (errno != Errno.EAGAIN && errno != Errno.ENOBUFS && device.isFirstRefusal(errno)) {
      Faults.LOG.log(
          System.Logger.Level.WARNING,
          "cannot send along the {0}: {1}{2}",
          path,
          Errno.describe(errno),
          errno == Errno.EMSGSIZE ? "; lower verbs4j.roce.mtu" : "");
    }
  }

  void close() {
    datagrams.close();
  }
}
