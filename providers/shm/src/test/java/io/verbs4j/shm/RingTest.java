package io.verbs4j.shm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.linux.Pages;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RingTest {
  private static final int CAPACITY = 1024;

  private final Arena arena = Arena.ofShared();
  private final long base = arena.allocate(CAPACITY + Long.BYTES, Long.BYTES).address();
  private final MemorySegment source = arena.allocate(CAPACITY);
  private final RingWriter writer = new RingWriter(base, CAPACITY, base + CAPACITY);
  private final RingReader reader = new RingReader(base, CAPACITY, base + CAPACITY);

  @AfterEach
  void free() {
    arena.close();
  }

  // Half of all random words look like a header of the current lap, or of the next.
  @ParameterizedTest
  @ValueSource(ints = {2, 10, 100})
  void recordsOfRandomBytesArriveOnceInOrderAndNothingElseDoes(int oneLongIn) {
    Random random = new Random(oneLongIn);
    Queue<byte[]> inFlight = new ArrayDeque<>();
    for (int step = 0; step < 100_000; step++) {
      if (random.nextBoolean()) {
        byte[] data = new byte[random.nextInt(random.nextInt(oneLongIn) == 0 ? CAPACITY / 4 : 25)];
        random.nextBytes(data);
        assertThat(put(data) ? inFlight.add(data) : !inFlight.isEmpty())
            .as("room in an empty ring")
            .isTrue();
      } else {
        if (random.nextBoolean()) {
          writer.prepareForAnswer();
        }
        assertThat(take()).isEqualTo(inFlight.poll());
      }
    }
    assertThat(writer.tail()).as("many laps").isGreaterThan(1000L * CAPACITY);
  }

  @Test
  void aStreamIsReadInRunsThatTheWritersSweepsDoNotHarm() {
    int capacity = 8 * CAPACITY;
    long start = arena.allocate(capacity + Long.BYTES, Long.BYTES).address();
    RingWriter stream = new RingWriter(start, capacity, start + capacity);
    RingReader runs = new RingReader(start, capacity, start + capacity);
    Random random = new Random(1);

    long sent = 0;
    long seen = 0;
    while (seen < 200_000) {
      for (int left = random.nextInt(100); left > 0; left--) {
        int length = Long.BYTES * (1 + random.nextInt(6));
        long body = stream.claim(length);
        if (body != RingWriter.FULL) {
          for (int at = 0; at < length; at += Long.BYTES) {
            Words.set(body + at, sent);
          }
          stream.publish(Records.header(Records.SHORT_SEND, false, length, 0));
          sent++;
        }
      }
      assertThat(runs.peek() != RingReader.EMPTY).isEqualTo(seen < sent);
      for (int left = 64; left > 0 && runs.peek() != RingReader.EMPTY; left--, seen++) {
        long header = runs.peek();
        assertThat(Words.get(runs.body() + Records.bodyBytes(header) - Long.BYTES)).isEqualTo(seen);
        runs.advance(header);
      }
      runs.release();
    }
  }

  @Test
  void aReaderCannotAcknowledgeWhatWasNeverWrittenNorTakeItBack() {
    put(new byte[8]);
    put(new byte[8]);
    writer.acknowledge(Records.SLOT_BYTES);

    for (long claimed : new long[] {-1, 0, 3 * Records.SLOT_BYTES, Long.MAX_VALUE}) {
      Words.set(base + CAPACITY, claimed);
      writer.refresh();
      writer.acknowledge((int) claimed);
      assertThat(writer.consumed()).isEqualTo(Records.SLOT_BYTES);
    }
  }

  private boolean put(byte[] data) {
    // The two ways to write share the ring's state, so they take turns.
    if (data.length > 0 && data[0] % 2 == 0) {
      source.copyFrom(MemorySegment.ofArray(data));
      return writer.write(
          Records.header(Records.SHORT_SEND, false, data.length, 0), source.address(), data.length);
    }
    long body = writer.claim(data.length);
    if (body != RingWriter.FULL) {
      MemorySegment.copy(data, 0, Pages.ALL, JAVA_BYTE, body, data.length);
      writer.publish(Records.header(Records.SHORT_SEND, false, data.length, 0));
    }
    return body != RingWriter.FULL;
  }

  private byte[] take() {
    long header = reader.peek();
    if (header == RingReader.EMPTY) {
      return null;
    }
    byte[] data = Pages.ALL.asSlice(reader.body(), Records.bodyBytes(header)).toArray(JAVA_BYTE);
    reader.advance(header);
    reader.release();
    return data;
  }
}
