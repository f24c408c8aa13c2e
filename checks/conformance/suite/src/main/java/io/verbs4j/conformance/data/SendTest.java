package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.assertHolds;
import static io.verbs4j.conformance.harness.Bytes.assertZero;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Bytes.pattern;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.CompletionOpcode;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.ReceiveBatch;
import io.verbs4j.SendBatch;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.Needs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sends and receives on a reliable connection. */
class SendTest extends DataPath {
  private static final int MIB = 1 << 20;

  @ParameterizedTest
  @ValueSource(ints = {1, 1023, 1024, 4096, 4097, 65_536, MIB + 3, 5 * MIB})
  @Tag("WC-2")
  @Tag("WC-3")
  @Tag(SELFTEST)
  void aMessageArrivesWholeAndTouchesNothingElse(int size) throws Exception {
    connect();
    b.run(side -> {
      side.put(side.domain().allocate(size + 64L, LOCAL_WRITE));
      receive(side, Long.MIN_VALUE, 5, size + 20);
    });
    Completed sent =
        a.call(side -> {
          fill(side.put(side.domain().allocate(size + 3L)), 3, size, size);
          send(side, -1, 3, size);
          return side.sent(-1);
        });

    assertThat(sent.opcode()).isEqualTo(CompletionOpcode.SEND);
    b.run(side -> {
      Completed received = side.received(Long.MIN_VALUE);
      assertThat(received.opcode()).isEqualTo(CompletionOpcode.RECEIVE);
      assertThat(received.length()).isEqualTo(size);
      assertThat(received.queuePair()).isEqualTo(side.queuePair().number());
      assertThat(received.immediate()).isNull();
      assertThat(received.invalidatedKey()).isNull();
      assertZero(side.region(), 0, 5);
      assertFilled(side.region(), 5, size, size);
      assertZero(side.region(), 5L + size, 59);
    });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag("ORD-1")
  @Tag("WR-7")
  void everySmallSizeArrivesInOrder(boolean inline) throws Exception {
    connect((side, builder) -> builder.depth(256).maxInline());
    int count = inline ? Math.min(256, a.call(side -> side.queuePair().inlineBytes()) + 1) : 256;
    b.run(side -> {
      for (int size = 0; size < count; size++) {
        receive(side, size, size * 256L, 256);
      }
    });
    a.run(side -> {
      for (int size = 0; size < count; size++) {
        if (inline) {
          side.queuePair().postSendInline(size, pattern(size, size), 0, size);
        } else {
          fill(side.region(), size * 256L, size, size);
          send(side, size, size * 256L, size);
        }
      }
      expectRun(side, sends(side), 0, count, SUCCESS);
    });

    b.run(side -> {
      for (int size = 0; size < count; size++) {
        assertThat(side.received(size).length()).isEqualTo(size);
        assertFilled(side.region(), size * 256L, size, size);
        assertZero(side.region(), size * 257L, 256 - size);
      }
    });
  }

  @Test
  @Tag("MR-1")
  @Tag("MR-3")
  void borrowedMemoryNeedsNoRightToSendAndOnlyLocalWriteToReceive() throws Exception {
    connect();
    b.run(side -> {
      side.put(side.domain().registerBorrowed(ByteBuffer.allocateDirect(50_000), LOCAL_WRITE));
      receive(side, 1, 0, 50_000);
    });
    a.run(side -> {
      fill(side.put(side.domain().registerBorrowed(Arena.ofAuto().allocate(50_000))), 0, 50_000, 7);
      send(side, 2, 0, 50_000);
      side.sent(2);
    });

    b.run(side -> {
      side.received(1);
      assertFilled(side.region(), 0, 50_000, 7);
    });
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 8, 60_000})
  @Needs(Feature.SEND_WITH_IMMEDIATE)
  @Tag("WC-2")
  @Tag("WC-4")
  @Tag("ZL-1")
  @Tag(SELFTEST)
  void anImmediateArrivesUnchanged(int size) throws Exception {
    List<Integer> values = List.of(0, 0x0102_0304, 0x8000_00FE, -1);
    connect();
    for (int value : values) {
      b.run(side -> receive(side, 1, 0, size));
      a.run(side -> {
        fill(side.region(), 0, size, value);
        batch(side).send(2).buffer(side.region(), 0, size).immediate(value).post();
        assertThat(side.sent(2).opcode()).isEqualTo(CompletionOpcode.SEND);
      });

      b.run(side -> {
        Completed received = side.received(1);
        assertThat(received.opcode()).isEqualTo(CompletionOpcode.RECEIVE);
        assertThat(received.length()).isEqualTo(size);
        assertThat(received.immediate()).isEqualTo(value);
        assertThat(received.invalidatedKey()).isNull();
        assertFilled(side.region(), 0, size, value);
      });
    }
  }

  @Test
  @Tag("ZL-1")
  @Tag(SELFTEST)
  void anEmptySendUsesAReceiveWithOrWithoutBuffers() throws Exception {
    connect();
    b.run(side -> {
      side.queuePair().newReceiveBatch(1).receive(1).post();
      receive(side, 2, 0, 64);
    });
    a.run(side -> {
      batch(side).send(3).send(4).post();
      expectRun(side, sends(side), 3, 2, SUCCESS);
    });

    b.run(side -> {
      assertThat(side.received(1).length()).isZero();
      assertThat(side.received(2).length()).isZero();
      assertZero(side.region(), 0, 64);
    });
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 100, 40_001})
  @Tag("WR-9")
  @Tag(SELFTEST)
  void buffersAreGatheredAndScatteredInListOrder(int unit) throws Exception {
    connect((side, builder) -> builder.gatherEntries(3));
    b.run(side -> {
      MemoryRegion first = side.put(side.domain().allocate(10L * unit, LOCAL_WRITE));
      MemoryRegion second = side.put(OTHER, side.domain().allocate(4L * unit, LOCAL_WRITE));
      ReceiveBatch batch = side.queuePair().newReceiveBatch(1).receive(1);
      batch.buffer(first, 8L * unit, 2 * unit).buffer(second, 0, 4 * unit);
      batch.buffer(first, 0, 5 * unit).post();
    });
    a.run(side -> {
      MemoryRegion source = side.domain().allocate(9L * unit);
      byte[] message = pattern(1, 9 * unit);
      source.asByteBuffer(6L * unit, 3 * unit).put(message, 0, 3 * unit);
      source.asByteBuffer(0, unit).put(message, 3 * unit, unit);
      source.asByteBuffer(unit, 5 * unit).put(message, 4 * unit, 5 * unit);
      SendBatch batch = batch(side).send(2).buffer(source, 6L * unit, 3 * unit);
      batch.buffer(source, 0, unit).buffer(source, unit, 5 * unit).post();
      side.sent(2);
    });

    b.run(side -> {
      byte[] message = pattern(1, 9 * unit);
      assertThat(side.received(1).length()).isEqualTo(9 * unit);
      assertHolds(side.region(), 8L * unit, Arrays.copyOfRange(message, 0, 2 * unit));
      assertHolds(side.region(OTHER), 0, Arrays.copyOfRange(message, 2 * unit, 6 * unit));
      assertHolds(side.region(), 0, Arrays.copyOfRange(message, 6 * unit, 9 * unit));
      assertZero(side.region(), 3L * unit, 5 * unit);
    });
  }

  @Test
  @Tag("WR-9")
  void aRequestMayHaveAsManyBuffersAsTheDeviceAllows() throws Exception {
    connect(
        (side, builder) -> builder.depth(1).gatherEntries((int) limit(side, Limit.GATHER_ENTRIES)));
    int count =
        Math.min(
            a.call(side -> side.queuePair().gatherEntries()),
            b.call(side -> side.queuePair().scatterEntries()));
    b.run(side -> {
      ReceiveBatch batch = side.queuePair().newReceiveBatch(1).receive(1);
      for (int i = 0; i < count; i++) {
        batch.buffer(side.region(), i * 20L, 10);
      }
      batch.post();
    });
    a.run(side -> {
      SendBatch batch = batch(side).send(2);
      for (int i = 0; i < count; i++) {
        fill(side.region(), i * 30L, 10, i);
        batch.buffer(side.region(), i * 30L, 10);
      }
      batch.post();
      side.sent(2);
    });

    b.run(side -> {
      assertThat(side.received(1).length()).isEqualTo(10 * count);
      for (int i = 0; i < count; i++) {
        assertFilled(side.region(), i * 20L, 10, i);
      }
    });
  }

  @Test
  @Needs(Feature.LATE_RECEIVE)
  @Tag("WR-7")
  @Tag("F-22")
  @Tag(SELFTEST)
  void inlineDataOfTheGrantedSizeIsCopiedByTheCall() throws Exception {
    connect((side, builder) -> builder.maxInline());
    int size =
        a.call(side -> {
          int granted = side.queuePair().inlineBytes();
          assertThat((long) granted).isGreaterThanOrEqualTo(limit(side, Limit.INLINE_BYTES));
          byte[] data = pattern(1, granted);
          side.queuePair().postSendInline(1, data, 0, granted);
          SendBatch batch = batch(side).send(2).inline(data, 0, 5);
          batch.inline(MemorySegment.ofArray(data), 5, granted - 5);
          Arrays.fill(data, (byte) 0);
          batch.post();
          return granted;
        });

    b.run(side -> {
      for (int id = 0; id < 2; id++) {
        receive(side, id, (long) id * size, size);
        assertThat(side.received(id).length()).isEqualTo(size);
        assertFilled(side.region(), (long) id * size, size, 1);
      }
    });
  }

  @Test
  @Tag("WR-8")
  @Tag("F-22")
  void moreInlineDataThanWasGrantedIsRefusedAtOnce() throws Exception {
    connect((side, builder) -> builder.inlineBytes(32));
    a.run(side -> {
      int granted = side.queuePair().inlineBytes();
      byte[] data = new byte[granted + 1];
      assertThat(granted).isGreaterThanOrEqualTo(32);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> side.queuePair().postSendInline(1, data, 0, data.length))
          .withMessageContaining("than the " + granted);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> batch(side).send(2).inline(data, 0, granted).inline(data, 0, 1));
      assertThatIllegalStateException()
          .isThrownBy(() -> batch(side).read(3, 0, 0).inline(data, 0, 1));
      side.expectNothing(sends(side));
    });

    assertCarriesAMessage(MAIN);
  }

  @Test
  @Tag("WR-7")
  void segmentsAndBuffersAreSentInlineAndCopiedByTheCall() throws Exception {
    connect((side, builder) -> builder.depth(4).inlineBytes(32));
    b.run(side -> {
      for (int id = 0; id < 4; id++) {
        receive(side, id, 64L * id, 64);
      }
    });
    a.run(side -> {
      QueuePair pair = side.queuePair();
      byte[] data = new byte[27];
      System.arraycopy(pattern(1, 24), 0, data, 3, 24);
      ByteBuffer direct = ByteBuffer.allocateDirect(27).put(data).position(3);
      pair.postSendInline(0, MemorySegment.ofArray(data), 3, 24);
      try (Arena arena = Arena.ofConfined()) {
        pair.postSendInline(1, arena.allocateFrom(ValueLayout.JAVA_BYTE, data), 3, 24);
      }
      pair.postSendInline(2, ByteBuffer.wrap(data, 3, 24).asReadOnlyBuffer());
      assertThatIllegalArgumentException()
          .isThrownBy(() -> pair.postSendInline(9, ByteBuffer.allocate(pair.inlineBytes() + 1)));
      assertThatExceptionOfType(IndexOutOfBoundsException.class)
          .isThrownBy(() -> pair.postSendInline(9, MemorySegment.ofArray(data), 4, 24));
      pair.postSendInline(3, direct);
      assertThat(direct.hasRemaining()).isFalse();
      Arrays.fill(data, (byte) 0);
      direct.clear().put(data).position(3);

      assertThat(pair.tryPostSendInline(9, direct)).isFalse();
      assertThat(pair.tryPostSendInline(9, MemorySegment.ofArray(data), 0, 8)).isFalse();
      assertThat(direct.position()).isEqualTo(3);
    });

    b.run(side -> {
      for (int id = 0; id < 4; id++) {
        assertThat(side.received(id).length()).isEqualTo(24);
        assertFilled(side.region(), 64L * id, 24, 1);
      }
    });
    a.run(side -> expectRun(side, sends(side), 0, 4, SUCCESS));
  }
}
