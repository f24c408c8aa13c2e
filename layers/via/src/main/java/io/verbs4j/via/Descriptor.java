package io.verbs4j.via;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Objects;

/**
 * A view of a {@code VIP_DESCRIPTOR} in the caller's memory, which must be registered and aligned
 * to 64 bytes. The view keeps no state. From its post until it is done, it belongs to the library.
 *
 * <pre>
 *  0 Next (8)            8 NextHandle (4)      12 SegCount (2)   14 Control (2)
 * 16 Reserved (4)       20 ImmediateData (4)   24 Length (4)     28 Status (4)
 * 32 + 16 i   data segment:      address (8), handle (4), length (4)
 *             address segment:   remote address (8), remote handle (4), reserved (4)
 * </pre>
 *
 * <p>Fields are little-endian. An RDMA descriptor has one address segment first, which {@code
 * SegCount} includes. The constants are those of {@code vipl.h}, without {@code VIP_}.
 */
public final class Descriptor {
  /** What a descriptor's address must be a multiple of. */
  public static final int ALIGNMENT = 64;

  /** A send or a receive. */
  public static final int CONTROL_OP_SENDRECV = 0;

  /** An RDMA write. */
  public static final int CONTROL_OP_RDMAWRITE = 1;

  /** An RDMA read. */
  public static final int CONTROL_OP_RDMAREAD = 2;

  /** Not an operation. */
  public static final int CONTROL_OP_RESERVED = 3;

  /** The operation's bits. */
  public static final int CONTROL_OP_MASK = 3;

  /** The immediate data goes with the send or write. */
  public static final int CONTROL_IMMEDIATE = 0x4;

  /** The descriptor waits for earlier RDMA reads. */
  public static final int CONTROL_QFENCE = 0x8;

  /** Bits that must be 0. */
  public static final int CONTROL_RESERVED = 0xFFF0;

  /** The descriptor has finished, with or without an error. */
  public static final int STATUS_DONE = 0x1;

  /** A reserved bit, operation or segment count was wrong. */
  public static final int STATUS_FORMAT_ERROR = 0x2;

  /** A local handle, range or tag was wrong. */
  public static final int STATUS_PROTECTION_ERROR = 0x4;

  /** The length was wrong, or the message did not fit. */
  public static final int STATUS_LENGTH_ERROR = 0x8;

  /** Only a part of the message arrived. */
  public static final int STATUS_PARTIAL_ERROR = 0x10;

  /** The VI was not connected, or stopped being so. */
  public static final int STATUS_DESC_FLUSHED_ERROR = 0x20;

  /** The transport failed. */
  public static final int STATUS_TRANSPORT_ERROR = 0x40;

  /** The peer refused the remote access. */
  public static final int STATUS_RDMA_PROT_ERROR = 0x80;

  /** The peer's receive was missing or faulty. */
  public static final int STATUS_REMOTE_DESC_ERROR = 0x100;

  /** All the error bits. */
  public static final int STATUS_ERROR_MASK = 0x1FE;

  /** The descriptor was a send. */
  public static final int STATUS_OP_SEND = 0;

  /** The descriptor was a receive. */
  public static final int STATUS_OP_RECEIVE = 0x1_0000;

  /** The descriptor was an RDMA write. */
  public static final int STATUS_OP_RDMA_WRITE = 0x2_0000;

  /** The descriptor was a receive, consumed by the peer's RDMA write with immediate data. */
  public static final int STATUS_OP_REMOTE_RDMA_WRITE = 0x3_0000;

  /** The descriptor was an RDMA read. */
  public static final int STATUS_OP_RDMA_READ = 0x4_0000;

  /** The operation's bits. */
  public static final int STATUS_OP_MASK = 0x7_0000;

  /** A receive came with immediate data. */
  public static final int STATUS_IMMEDIATE = 0x8_0000;

  static final ValueLayout.OfChar U16 =
      ValueLayout.JAVA_CHAR_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
  static final ValueLayout.OfInt I32 =
      ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
  static final ValueLayout.OfLong I64 =
      ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

  static final int SEG_COUNT = 12;
  static final int CONTROL = 14;
  static final int RESERVED = 16;
  static final int IMMEDIATE_DATA = 20;
  static final int LENGTH = 24;
  static final int STATUS = 28;
  static final int SEGMENTS = 32;
  static final int SEGMENT_BYTES = 16;

  private final MemorySegment memory;
  private final long address;

  private Descriptor(MemorySegment memory) {
    this.memory = memory;
    address = memory.address();
  }

  /**
   * A view of the descriptor that starts at an offset. The memory stays the caller's, and the
   * descriptor's segments may reach to its end.
   *
   * @throws IndexOutOfBoundsException if the 32 bytes of the control segment do not fit
   */
  public static Descriptor at(MemorySegment memory, long offset) {
    Objects.checkFromIndexSize(offset, SEGMENTS, memory.byteSize());
    return new Descriptor(memory.asSlice(offset));
  }

  /**
   * The size of a descriptor with this many segments, rounded up to {@link #ALIGNMENT}: the stride
   * of an array of them.
   *
   * @throws IllegalArgumentException if the count is not from 0 to 65535
   */
  public static long byteSize(int segments) {
    return (segment(segments) + ALIGNMENT - 1) & -ALIGNMENT;
  }

  /** The descriptor's address in memory. */
  public long address() {
    return address;
  }

  /** {@code CS.Next}. The library links descriptors elsewhere, and leaves this alone. */
  public long next() {
    return memory.get(I64, 0);
  }

  /** {@code CS.NextHandle}. */
  public int nextHandle() {
    return memory.get(I32, 8);
  }

  /** Sets {@code CS.Next} and {@code CS.NextHandle}. */
  public Descriptor next(long nextAddress, int handle) {
    memory.set(I64, 0, nextAddress);
    memory.set(I32, 8, handle);
    return this;
  }

  /** {@code CS.SegCount}. */
  public int segCount() {
    return memory.get(U16, SEG_COUNT);
  }

  /**
   * Sets {@code CS.SegCount}.
   *
   * @throws IllegalArgumentException if the value is not from 0 to 65535
   */
  public Descriptor segCount(int value) {
    memory.set(U16, SEG_COUNT, sixteenBits("SegCount", value));
    return this;
  }

  /** {@code CS.Control}. */
  public int control() {
    return memory.get(U16, CONTROL);
  }

  /**
   * Sets {@code CS.Control}.
   *
   * @throws IllegalArgumentException if the value is not from 0 to 65535
   */
  public Descriptor control(int value) {
    memory.set(U16, CONTROL, sixteenBits("Control", value));
    return this;
  }

  /** Sets {@code CS.Reserved}, which must be 0. */
  public Descriptor reserved(int value) {
    memory.set(I32, RESERVED, value);
    return this;
  }

  /** {@code CS.ImmediateData}. */
  public int immediateData() {
    return memory.get(I32, IMMEDIATE_DATA);
  }

  /** Sets {@code CS.ImmediateData}. */
  public Descriptor immediateData(int value) {
    memory.set(I32, IMMEDIATE_DATA, value);
    return this;
  }

  /** {@code CS.Length}: the bytes to send, or the bytes that a finished receive got. */
  public int length() {
    return memory.get(I32, LENGTH);
  }

  /** Sets {@code CS.Length}. On the send queue it must be the sum of the data segments. */
  public Descriptor length(int value) {
    memory.set(I32, LENGTH, value);
    return this;
  }

  /**
   * {@code CS.Status}. A thread that sees {@link #STATUS_DONE} here also sees the data and the
   * other fields.
   */
  public int status() {
    int status = memory.get(I32, STATUS);
    VarHandle.acquireFence();
    return status;
  }

  /** Sets {@code CS.Status}. A post clears it anyway. */
  public Descriptor status(int value) {
    memory.set(I32, STATUS, value);
    return this;
  }

  /**
   * Sets {@code DS[index].Local}: a local buffer and the handle of its registered memory.
   *
   * @throws IndexOutOfBoundsException if the segment lies beyond the view's memory
   */
  public Descriptor dataSegment(int index, long dataAddress, int handle, int length) {
    long at = segment(index);
    memory.set(I32, at + 12, length);
    memory.set(I32, at + 8, handle);
    memory.set(I64, at, dataAddress);
    return this;
  }

  /**
   * Sets {@code DS[0].Remote}, the peer's memory that an RDMA descriptor names.
   *
   * @throws IndexOutOfBoundsException if the segment lies beyond the view's memory
   */
  public Descriptor addressSegment(long remoteAddress, int remoteHandle) {
    return dataSegment(0, remoteAddress, remoteHandle, 0);
  }

  /**
   * The address in a segment of either kind.
   *
   * @throws IndexOutOfBoundsException if the segment lies beyond the view's memory
   */
  public long segmentAddress(int index) {
    return memory.get(I64, segment(index));
  }

  /**
   * The handle in a segment of either kind.
   *
   * @throws IndexOutOfBoundsException if the segment lies beyond the view's memory
   */
  public int segmentHandle(int index) {
    return memory.get(I32, segment(index) + 8);
  }

  /**
   * The length in a data segment.
   *
   * @throws IndexOutOfBoundsException if the segment lies beyond the view's memory
   */
  public int segmentLength(int index) {
    return memory.get(I32, segment(index) + 12);
  }

  @Override
  public String toString() {
    return "descriptor at 0x" + Long.toHexString(address);
  }

  private static long segment(int index) {
    return SEGMENTS + (long) SEGMENT_BYTES * sixteenBits("a segment's index", index);
  }

  private static char sixteenBits(String what, int value) {
    if (value >>> 16 != 0) {
      throw new IllegalArgumentException(what + " is from 0 to 65535, not " + value);
    }
    return (char) value;
  }
}
