package io.verbs4j.roce.sim;

import io.verbs4j.Gid;
import io.verbs4j.roce.wire.Envelope;
import io.verbs4j.roce.wire.InvariantCrc;
import io.verbs4j.roce.wire.Packet;
import java.lang.foreign.MemorySegment;

/** A packet on its way, with what its IP header says. */
@SuppressWarnings("ArrayRecordComponent")
public record Datagram(Gid from, Gid to, int trafficClass, byte[] bytes) {
  public static final int PORT = 4791;

  /** With the CRC filled in. */
  public static Datagram sealed(Gid from, Gid to, int trafficClass, byte[] bytes) {
    Datagram datagram = new Datagram(from, to, trafficClass, bytes);
    new InvariantCrc(MemorySegment.ofArray(bytes))
        .seal(datagram.describeIn(new Envelope()), 0, 0, bytes.length);
    return datagram;
  }

  /** The bytes of a packet whose payload is already somewhere. */
  public static byte[] bytesOf(Packet packet) {
    byte[] bytes = new byte[packet.wireLength()];
    MemorySegment memory = MemorySegment.ofArray(bytes);
    long start = packet.write(memory, 0);
    if (packet.payloadLength > 0) {
      MemorySegment.copy(packet.payload, packet.payloadOffset, memory, start, packet.payloadLength);
    }
    return bytes;
  }

  /** The packet, whatever its CRC; null if it is malformed. */
  public Packet parse() {
    Packet packet = new Packet();
    describeIn(packet.envelope());
    return packet.parse(MemorySegment.ofArray(bytes), 0, bytes.length) ? packet : null;
  }

  /** The packet, or null if a device would drop it. */
  public Packet check() {
    Packet packet = parse();
    return packet != null
            && new InvariantCrc(packet.payload).verify(packet.envelope(), 0, 0, bytes.length)
        ? packet
        : null;
  }

  public Datagram withBitFlipped(int bit) {
    byte[] changed = bytes.clone();
    changed[bit / 8] ^= (byte) (1 << (bit % 8));
    return new Datagram(from, to, trafficClass, changed);
  }

  /** As a congested router passes it on. */
  Datagram marked() {
    boolean capable = (trafficClass & Envelope.CONGESTION_EXPERIENCED) != 0;
    return capable
        ? new Datagram(from, to, trafficClass | Envelope.CONGESTION_EXPERIENCED, bytes)
        : this;
  }

  private Envelope describeIn(Envelope envelope) {
    envelope.setSource(from, PORT);
    envelope.setDestination(to, PORT);
    envelope.trafficClass = trafficClass;
    envelope.hopLimit = 64;
    return envelope;
  }
}
