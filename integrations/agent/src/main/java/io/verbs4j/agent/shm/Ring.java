package io.verbs4j.agent.shm;

import static io.verbs4j.linux.Pages.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.invoke.VarHandle;

/**
 * One direction of a connection in shared memory. The stream lies in chunks, and a table says which
 * holds each part. The writer reuses the chunk that was read last, so a ring can hold as much as
 * TCP's buffers do, and yet touches only as much memory as its reader is behind.
 *
 * <pre>
 *   0 written       bytes so far, and FINISHED                   by the writer
 * 128 read          bytes so far                                 by the reader
 * 256 reader waits  1 asks for the bell at the next write        by the reader; cleared by the writer
 * 264 start         1 + the bytes that came before, over TCP     by the writer
 * 272 reader        0 until it has the ring, then its SO_RCVBUF, and -1 when it reads no more
 * 384 writer waits  asks for the bell when so much is read       by the writer; cleared by the reader
 * 512 table         a byte for each chunk of the stream, in turn by the writer
 * </pre>
 *
 * The peer can write anything here, so no value leads outside the mapping.
 */
final class Ring {
  static final int CHUNK_BYTES = 16 << 10;
  static final int CHUNKS = 256;

  /**
   * The most bytes in the ring. One chunk is spare, since the unread bytes need not start at a
   * chunk's start.
   */
  static final int MOST_BYTES = (CHUNKS - 1) * CHUNK_BYTES;

  static final long FINISHED = Long.MIN_VALUE;
  static final long READER_GONE = -1;

  static final int WRITTEN = 0;
  static final int READ = 128;
  static final int READER_WAITS = 256;
  static final int START = 264;
  static final int READER = 272;
  static final int WRITER_WAITS = 384;

  private static final int TABLE = 512;
  private static final int HEADER_BYTES = 1024;
  private static final long LARGEST_PAGE = 64 << 10;
  private static final long DATA_BYTES = (long) CHUNKS * CHUNK_BYTES;

  /**
   * The size of the file for both directions: their headers in the first page, and then their
   * chunks.
   */
  static final long FILE_BYTES = LARGEST_PAGE + 2 * DATA_BYTES;

  private static final VarHandle WORD = JAVA_LONG.varHandle();

  private final long header;
  private final long data;

  Ring(long mapping, int direction) {
    header = mapping + (long) direction * HEADER_BYTES;
    data = mapping + LARGEST_PAGE + direction * DATA_BYTES;
  }

  long get(int word) {
    return (long) WORD.getVolatile(ALL, header + word);
  }

  void set(int word, long value) {
    WORD.setVolatile(ALL, header + word, value);
  }

  boolean replace(int word, long old, long value) {
    return WORD.compareAndSet(ALL, header + word, old, value);
  }

  void finish() {
    var _ = (long) WORD.getAndBitwiseOr(ALL, header + WRITTEN, FINISHED);
  }

  /** The place in the table for a position in the stream. */
  static int slot(long position) {
    return (int) (position >>> Integer.numberOfTrailingZeros(CHUNK_BYTES)) & (CHUNKS - 1);
  }

  static int offsetInChunk(long position) {
    return (int) position & (CHUNK_BYTES - 1);
  }

  byte chunkAt(int slot) {
    return ALL.get(JAVA_BYTE, header + TABLE + slot);
  }

  void setChunkAt(int slot, byte chunk) {
    ALL.set(JAVA_BYTE, header + TABLE + slot, chunk);
  }

  long address(byte chunk) {
    return data + (long) Byte.toUnsignedInt(chunk) * CHUNK_BYTES;
  }
}
