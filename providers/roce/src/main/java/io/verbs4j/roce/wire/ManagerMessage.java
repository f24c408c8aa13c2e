package io.verbs4j.roce.wire;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.Gid;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A message of the connection manager: a management datagram for queue pair 1.
 *
 * <pre>
 * header (13.4.3)      base version:8 class:8 class version:8 method:8 -:32 transaction:64
 *                      attribute:16 -:48, and then 232 bytes of {@link Field}s and private data
 * addressing (A11.4)   version:8 IP version:4 -:4 source port:16 source:128 destination:128,
 *                      which starts the private data of a request or a look-up
 * </pre>
 */
public final class ManagerMessage {
  /** The queue pair that messages go to and come from. */
  public static final int QUEUE_PAIR = 1;

  private static final int BYTES = 256;
  private static final int QUEUE_KEY = 0x8001_0000;
  private static final int VERSIONS_CLASS_AND_METHOD = 0x01_07_02_03;
  private static final int TRANSACTION = 8;
  private static final int ATTRIBUTE = 16;
  private static final int BODY = 24;
  private static final int ADDRESSING_BYTES = 36;

  /** The messages, with the specification's names, their attributes and their private data. */
  public enum Kind {
    /** REQ. */
    REQUEST(0x10, 140 + ADDRESSING_BYTES),
    /** MRA: the answer will take longer. */
    RECEIPT(0x11, 10),
    /** REJ. */
    REJECT(0x12, 84),
    /** REP. */
    REPLY(0x13, 36),
    /** RTU. */
    READY(0x14, 8),
    /** DREQ. */
    DISCONNECT(0x15, 12),
    /** DREP. */
    DISCONNECTED(0x16, 8),
    /** SIDR_REQ. */
    LOOK_UP(0x17, 16 + ADDRESSING_BYTES),
    /** SIDR_REP. */
    LOOKED_UP(0x18, 96);

    private final int attribute;
    private final int privateDataAt;

    Kind(int attribute, int privateDataInBody) {
      this.attribute = attribute;
      privateDataAt = BODY + privateDataInBody;
    }

    /** Whether this kind of message starts an exchange. */
    public boolean opens() {
      return this == REQUEST || this == LOOK_UP;
    }
  }

  private final Kind kind;
  private final byte[] bytes;
  private final ByteBuffer view;

  private ManagerMessage(Kind kind, byte[] bytes) {
    this.kind = kind;
    this.bytes = bytes;
    view = ByteBuffer.wrap(bytes);
  }

  /** A message whose fields are all zero. */
  public static ManagerMessage of(Kind kind, long transaction) {
    ManagerMessage message = new ManagerMessage(kind, new byte[BYTES]);
    message.view.putInt(0, VERSIONS_CLASS_AND_METHOD).putLong(TRANSACTION, transaction);
    message.view.putShort(ATTRIBUTE, (short) kind.attribute);
    return message;
  }

  /** A copy of the message in a packet for queue pair 1, or null if it holds none that we know. */
  public static @Nullable ManagerMessage in(Packet packet) {
    if (packet.opcode != (Operation.DATAGRAM | Operation.SEND_ONLY)
        || packet.queueKey != QUEUE_KEY
        || packet.payloadLength != BYTES
        || packet.payload.get(BigEndian.INT, packet.payloadOffset) != VERSIONS_CLASS_AND_METHOD) {
      return null;
    }
    int attribute = packet.payload.get(BigEndian.INT, packet.payloadOffset + ATTRIBUTE) >>> 16;
    for (Kind kind : Kind.values()) {
      if (kind.attribute == attribute) {
        byte[] bytes = packet.payload.asSlice(packet.payloadOffset, BYTES).toArray(JAVA_BYTE);
        return new ManagerMessage(kind, bytes);
      }
    }
    return null;
  }

  /** The packet that carries this message. */
  public Packet toPacket() {
    Packet packet = new Packet();
    packet.start(Operation.DATAGRAM | Operation.SEND_ONLY, QUEUE_PAIR, 0);
    packet.queueKey = QUEUE_KEY;
    packet.sender = QUEUE_PAIR;
    packet.payload = MemorySegment.ofArray(bytes);
    packet.payloadLength = BYTES;
    return packet;
  }

  public Kind kind() {
    return kind;
  }

  public long transaction() {
    return view.getLong(TRANSACTION);
  }

  public long getLong(Field field) {
    return view.getLong(BODY + field.offset) >>> field.shift & field.mask;
  }

  public int get(Field field) {
    return (int) getLong(field);
  }

  /** Sets a field to as many of the value's bits as fit, and returns this message. */
  public ManagerMessage set(Field field, long value) {
    long others = view.getLong(BODY + field.offset) & ~(field.mask << field.shift);
    view.putLong(BODY + field.offset, others | (value & field.mask) << field.shift);
    return this;
  }

  /** The user's bytes, with the zeros that follow them. */
  public byte[] privateData() {
    return Arrays.copyOfRange(bytes, kind.privateDataAt, BYTES);
  }

  public ManagerMessage setPrivateData(byte[] data) {
    view.put(kind.privateDataAt, data);
    return this;
  }

  /** Whether a request or a look-up has an addressing header that we understand. */
  public boolean hasAddressing() {
    int ipVersion = bytes[addressing() + 1] >> 4 & 0xF;
    return (bytes[addressing()] & 0xF0) == 0 && (ipVersion == 4 || ipVersion == 6);
  }

  /** The sender, as the addressing header gives it. */
  public InetSocketAddress source() {
    return new InetSocketAddress(addressAt(4), view.getChar(addressing() + 2));
  }

  /** What the addressing header and the service say that the sender wants to reach. */
  public InetSocketAddress destination() {
    return new InetSocketAddress(addressAt(20), get(Field.SERVICE) & 0xFFFF);
  }

  private InetAddress addressAt(int offset) {
    long low = view.getLong(addressing() + offset + Long.BYTES);
    boolean ipv4 = (bytes[addressing() + 1] >> 4 & 0xF) == 4;
    return (ipv4
            ? new Gid(0, 0xFFFF_0000_0000L | (low & 0xFFFF_FFFFL))
            : new Gid(view.getLong(addressing() + offset), low))
        .toAddress();
  }

  public ManagerMessage setAddressing(InetSocketAddress from, InetAddress to) {
    Gid source = Gid.of(from.getAddress());
    Gid destination = Gid.of(to);
    boolean ipv4 = Envelope.isIpv4(source);
    long kept = ipv4 ? 0xFFFF_FFFFL : -1;
    view.putInt(addressing(), (ipv4 ? 4 : 6) << 20 | from.getPort());
    view.putLong(addressing() + 4, source.high()).putLong(addressing() + 12, source.low() & kept);
    view.putLong(addressing() + 20, destination.high());
    view.putLong(addressing() + 28, destination.low() & kept);
    return this;
  }

  /** The service that stands for a port of a port space (annex A11.3). */
  public static long service(int portSpace, int port) {
    return (long) portSpace << 16 | port;
  }

  /** The code of an MTU of 256 to 4096 bytes. */
  public static int mtuCode(int bytes) {
    return Integer.numberOfTrailingZeros(bytes) - 7;
  }

  /** The bytes that an MTU code stands for; 0 for a code that is not defined. */
  public static int mtuBytes(int code) {
    return code >= 1 && code <= 5 ? 128 << code : 0;
  }

  private int addressing() {
    return kind.privateDataAt - ADDRESSING_BYTES;
  }
}
