package io.verbs4j.roce.wire;

import static io.verbs4j.roce.wire.Crc32Words.POLYNOMIAL;
import static io.verbs4j.roce.wire.Crc32Words.add;
import static io.verbs4j.roce.wire.Crc32Words.addBoth;
import static io.verbs4j.roce.wire.Crc32Words.addLowFirst;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32;

/**
 * The CRC-32 that ends a packet (annex A17.3.3). It covers the IP and UDP headers too, with ones in
 * place of the fields that routers change.
 *
 * <p>That includes IPv4's identification, which a UDP socket can neither set nor read. A sender
 * relies on Linux numbering the datagrams of a run from 0. A receiver whose guess fails asks
 * whether any identification would explain the difference, which leaves 16 bits of check.
 *
 * <p>For one thread at a time, on the packets in one piece of memory.
 */
public final class InvariantCrc {
  static final int BYTES = 4;

  private static final int AFTER_LINK_HEADER = addBoth(Crc32Words.START, -1);
  // The fifth byte of the base header.
  private static final long CONGESTION_BITS = 0xFFL << Integer.SIZE;
  private static final int LONGEST_BY_WORDS = 128;
  private static final int ONE = 0x8000_0000;

  // From the start of the identification to the start of the packet.
  private static final int IDENTIFICATION_TO_PACKET = Envelope.IPV4_BYTES - 4 + Envelope.UDP_BYTES;

  /** For each number of 32-bit words, the factor that undoes a CRC's passing over them. */
  private static final int[] REWIND = new int[(Packet.MAX_PAYLOAD + 128) / 4];

  static {
    int factor = ONE;
    for (int words = 0; words < REWIND.length; words++) {
      REWIND[words] = factor;
      for (int bit = 0; bit < Integer.SIZE; bit++) {
        factor = factor < 0 ? (factor ^ POLYNOMIAL) << 1 | 1 : factor << 1;
      }
    }
  }

  /** What each identification that Linux gives the datagrams of a run adds to the state. */
  private static final int[] IDENTIFICATIONS = new int[64];

  static {
    Arrays.setAll(IDENTIFICATIONS, InvariantCrc::effectOf);
  }

  // Most packets have the addresses and length of the one before, and so the same start.
  private final Envelope known = new Envelope();
  private int knownLength;
  private int knownState;

  private final CRC32 crc = new CRC32();
  private final ByteBuffer packets;

  public InvariantCrc(MemorySegment memory) {
    packets = memory.asByteBuffer().order(LITTLE_ENDIAN);
  }

  /** Fills in the last four bytes of a packet. */
  public void seal(Envelope envelope, int identification, int offset, int length) {
    int value = compute(envelope, identification, offset, length - BYTES);
    packets.putInt(offset + length - BYTES, value);
  }

  /** Checks a packet that {@link Packet#parse} has accepted. */
  public boolean verify(Envelope envelope, int likelyIdentification, int offset, int length) {
    int covered = length - BYTES;
    int difference =
        compute(envelope, likelyIdentification, offset, covered) ^ packets.getInt(offset + covered);
    if (difference == 0 || !envelope.isIpv4()) {
      return difference == 0;
    }
    // The CRC is linear: this is the change to the word at the identification that explains it.
    int change = multiply(difference, REWIND[(IDENTIFICATION_TO_PACKET + covered) / 4]);
    return change >>> 16 == 0;
  }

  private int compute(Envelope envelope, int identification, int offset, int covered) {
    int state = start(envelope, identification, Envelope.UDP_BYTES + covered + BYTES);
    long start = packets.getLong(offset);
    long masked = start | CONGESTION_BITS;
    if (covered <= LONGEST_BY_WORDS) {
      state = addBoth(state, Long.reverseBytes(masked));
      for (int at = Long.BYTES; at < covered; at += Integer.BYTES) {
        state = addLowFirst(state, packets.getInt(offset + at));
      }
      return ~state;
    }
    // The JDK's CRC cannot start from a state, but XOR-ing the state into the first word has the
    // same effect.
    packets.putLong(offset, masked ^ Integer.toUnsignedLong(state ^ Crc32Words.START));
    crc.reset();
    crc.update(packets.limit(offset + covered).position(offset));
    packets.clear().putLong(offset, start);
    return (int) crc.getValue();
  }

  private int start(Envelope envelope, int identification, int udpLength) {
    if (udpLength != knownLength || !known.hasEndsOf(envelope)) {
      known.copy(envelope);
      knownLength = udpLength;
      knownState = afterEnvelope(envelope, udpLength);
    }
    if (identification == 0 || !envelope.isIpv4()) {
      return knownState;
    }
    return knownState
        ^ (identification < IDENTIFICATIONS.length
            ? IDENTIFICATIONS[identification]
            : effectOf(identification));
  }

  private static int effectOf(int identification) {
    int state = add(0, identification << 16);
    for (int at = Integer.BYTES; at < IDENTIFICATION_TO_PACKET; at += Integer.BYTES) {
      state = add(state, 0);
    }
    return state;
  }

  /** The state after the IP and UDP headers, if the identification is 0. */
  private static int afterEnvelope(Envelope envelope, int udpLength) {
    int state = AFTER_LINK_HEADER;
    if (envelope.isIpv4()) {
      state = add(state, 0x45FF_0000 | (Envelope.IPV4_BYTES + udpLength));
      state = add(state, Envelope.DONT_FRAGMENT);
      state = add(state, 0xFF00_FFFF | Envelope.UDP_PROTOCOL << 16);
      state = add(add(state, (int) envelope.sourceLow), (int) envelope.destinationLow);
    } else {
      state = add(add(state, 0x6FFF_FFFF), udpLength << 16 | Envelope.UDP_PROTOCOL << 8 | 0xFF);
      state = addBoth(addBoth(state, envelope.sourceHigh), envelope.sourceLow);
      state = addBoth(addBoth(state, envelope.destinationHigh), envelope.destinationLow);
    }
    state = add(state, envelope.sourcePort << 16 | envelope.destinationPort);
    return add(state, udpLength << 16 | 0xFFFF);
  }

  /** The product of two polynomials modulo the CRC's, with the lowest power in the top bit. */
  private static int multiply(int first, int second) {
    int product = 0;
    int shifted = second;
    for (int rest = first; rest != 0; rest <<= 1) {
      product ^= shifted & (rest >> 31);
      shifted = shifted >>> 1 ^ (POLYNOMIAL & -(shifted & 1));
    }
    return product;
  }
}
