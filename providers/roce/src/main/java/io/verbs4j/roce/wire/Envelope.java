package io.verbs4j.roce.wire;

import static io.verbs4j.roce.wire.BigEndian.INT;
import static io.verbs4j.roce.wire.BigEndian.LONG;

import io.verbs4j.Gid;
import java.lang.foreign.MemorySegment;

/** What the IP and UDP headers of a packet say. Addresses are the halves of a {@link Gid}. */
public final class Envelope {
  /** The bytes in front of a received datagram. */
  public static final int GLOBAL_HEADER_BYTES = 40;

  /** The congestion bits of a traffic class, and their value when a router has marked it. */
  public static final int CONGESTION_EXPERIENCED = 3;

  /** The congestion bits that ask a router to mark a packet and not drop it. */
  public static final int CONGESTION_CAPABLE = 2;

  static final int IPV4_BYTES = 20;
  static final int UDP_BYTES = 8;
  static final int UDP_PROTOCOL = 17;
  static final int DONT_FRAGMENT = 0x4000;

  public long sourceHigh;
  public long sourceLow;
  public long destinationHigh;
  public long destinationLow;
  public int sourcePort;
  public int destinationPort;
  public int trafficClass;
  public int hopLimit;

  public Envelope() {}

  /** Whether a GID stands for an IPv4 address. */
  public static boolean isIpv4(Gid gid) {
    return isIpv4(gid.high(), gid.low());
  }

  public Gid source() {
    return new Gid(sourceHigh, sourceLow);
  }

  /** The congestion bits of the traffic class. */
  public int congestionBits() {
    return trafficClass & CONGESTION_EXPERIENCED;
  }

  private static boolean isIpv4(long high, long low) {
    return high == 0 && low >>> 32 == 0xFFFF;
  }

  boolean isIpv4() {
    return isIpv4(sourceHigh, sourceLow);
  }

  public boolean isFrom(Gid gid) {
    return sourceHigh == gid.high() && sourceLow == gid.low();
  }

  /**
   * Whether the source port equals the destination port, as in what verbs4j sends. NICs and rxe
   * take a port for each connection from the dynamic range.
   */
  public boolean isFromASocket() {
    return sourcePort == destinationPort;
  }

  public void setSource(Gid gid, int port) {
    sourceHigh = gid.high();
    sourceLow = gid.low();
    sourcePort = port;
  }

  public void setDestination(Gid gid, int port) {
    destinationHigh = gid.high();
    destinationLow = gid.low();
    destinationPort = port;
  }

  /** Rebuilds the IP header, as it goes in front of a datagram (annex A17.4.5.2). */
  public void writeGlobalHeader(MemorySegment to, int packetLength) {
    int udpLength = UDP_BYTES + packetLength;
    if (!isIpv4()) {
      to.set(INT, 0, 6 << 28 | trafficClass << 20);
      to.set(INT, 4, udpLength << 16 | UDP_PROTOCOL << 8 | hopLimit);
      to.set(LONG, 8, sourceHigh);
      to.set(LONG, 16, sourceLow);
      to.set(LONG, 24, destinationHigh);
      to.set(LONG, 32, destinationLow);
      return;
    }
    int first = 0x45 << 24 | trafficClass << 16 | (IPV4_BYTES + udpLength);
    int third = hopLimit << 24 | UDP_PROTOCOL << 16;
    int sum = halves(first) + DONT_FRAGMENT + halves(third);
    sum += halves((int) sourceLow) + halves((int) destinationLow);
    to.set(LONG, 0, 0);
    to.set(LONG, 8, 0);
    to.set(INT, 16, 0);
    to.set(INT, 20, first);
    to.set(INT, 24, DONT_FRAGMENT);
    to.set(INT, 28, third | (~halves(halves(sum)) & 0xFFFF));
    to.set(INT, 32, (int) sourceLow);
    to.set(INT, 36, (int) destinationLow);
  }

  boolean hasEndsOf(Envelope other) {
    return ((sourceHigh ^ other.sourceHigh)
            | (sourceLow ^ other.sourceLow)
            | (destinationHigh ^ other.destinationHigh)
            | (destinationLow ^ other.destinationLow)
            | (sourcePort ^ other.sourcePort)
            | (destinationPort ^ other.destinationPort))
        == 0;
  }

  void copy(Envelope other) {
    sourceHigh = other.sourceHigh;
    sourceLow = other.sourceLow;
    destinationHigh = other.destinationHigh;
    destinationLow = other.destinationLow;
    sourcePort = other.sourcePort;
    destinationPort = other.destinationPort;
    trafficClass = other.trafficClass;
    hopLimit = other.hopLimit;
  }

  private static int halves(int word) {
    return (word >>> 16) + (word & 0xFFFF);
  }
}
