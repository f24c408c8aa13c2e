package io.verbs4j.link;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@SuppressWarnings("ByteBufferBackingArray")
class FaultyPeerTest {
  private static final int WINDOW = 8192;

  private final SimulatedWire end = SimulatedWire.connect(WINDOW, 0);

  private record Case(String complaint, List<byte[]> frames) {
    Case(String complaint, byte[]... frames) {
      this(complaint, List.of(frames));
    }
  }

  static List<Case> brokenFrames() {
    byte[] ask = control(Frames.ASK, 0, 0, WINDOW);
    byte[] enter = control(Frames.MOVE, 0, 0, 1);
    byte[] finish = control(Frames.FINISH, 0, 0, 0);
    byte[] begin = record(Frames.BEGIN, 3);
    return List.of(
        new Case("a frame has 2 bytes", new byte[2]),
        new Case("unknown kind 99", control(99, 0, 0, 0)),
        new Case("kind 18 has 12 bytes", record(Frames.ASK, 0)),
        new Case("credits that were not spent", frame(Frames.WHOLE | 2 << 8, 0).array()),
        new Case("credits that were not spent", frame(Frames.WHOLE | 1 << 16, 0).array()),
        new Case("kind 25 came out of turn", control(Frames.GREETING, 0, 0, 0)),
        new Case("kind 0 came out of turn", control(Frames.LAST, 0, 0, 0), record(Frames.WHOLE, 0)),
        new Case("a pull that was not asked for", control(Frames.PULL, 0, 0, 1)),
        new Case("a ring that was not asked for", control(Frames.GRANT, 0, 0, 1)),
        new Case("unknown operation 7", control(Frames.UPDATE, 0, 0, 0, 7L << 32)),
        new Case("a ring of 16384 bytes", control(Frames.ASK, 0, 0, 2 * WINDOW)),
        new Case("or for two", ask, ask),
        new Case("a ring that it does not have", enter),
        new Case("written 8 bytes", status(8, 0)),
        new Case("written 8196 bytes", ask, enter, status(WINDOW + 4, 0)),
        new Case("written -4 bytes", ask, enter, status(-4, 0)),
        new Case("read what was not written", status(0, 4)),
        new Case("after finishing", ask, enter, finish, status(4, 0)),
        new Case("after finishing", finish, record(Frames.WHOLE, 0)),
        new Case("without credit", Collections.nCopies(10, record(Frames.WHOLE, 0))),
        new Case("starts with a record of type 2", record(Frames.PART, 0)),
        new Case("has -1 bytes", record(Frames.BEGIN, -1)),
        new Case("limit of 4194304", record(Frames.BEGIN, 1L << 40)),
        new Case("lacks 3 bytes", begin, record(Frames.PART, 0)),
        new Case("type 5", begin, frame(Frames.PLACED, 0).array()),
        new Case("in the middle of a message", begin, finish));
  }

  @ParameterizedTest
  @MethodSource("brokenFrames")
  void eachBrokenFrameFailsTheLinkAndIsNamed(Case bad) {
    bad.frames.forEach(end::arrive);
    end.link.poll();

    assertBroken(bad.complaint);
    assertBroken(bad.complaint);
  }

  @Test
  void aRecordCannotLeadOutOfWhatWasWrittenToARing() {
    end.arrive(control(Frames.ASK, 0, 0, WINDOW));
    end.arrive(control(Frames.MOVE, 0, 0, 1));
    end.link.poll();
    end.blocks.get(1).view().putInt(0, 5);
    end.arrive(status(8, 0));
    end.link.poll();

    assertBroken("runs past what has been written");
  }

  @Test
  void aPeerThatKeepsChangingRingsGetsOnlySoMuchMemory() {
    for (int i = 1; end.link.isAlive(); i++) {
      assertThat(i).isLessThan(100);
      end.arrive(control(Frames.ASK, 4 * (i - 1), 0, WINDOW));
      end.arrive(control(Frames.MOVE, 4 * (i - 1), 0, 1));
      end.arrive(status(4 * i, 0));
      end.link.poll();
      assertThat(end.bytesHeld()).isLessThanOrEqualTo(3 * WINDOW);
    }
  }

  private void assertBroken(String complaint) {
    assertThatExceptionOfType(RdmaException.class)
        .isThrownBy(() -> end.link.reader().read(new Cursor().over(new byte[99], 0, 99)))
        .withMessageContaining(complaint)
        .matches(e -> e.reason() == Reason.PROTOCOL_ERROR);
  }

  /** Its header says that the greeting, which the peer's own frame had counted, has arrived. */
  private static ByteBuffer frame(int header, int bodyBytes) {
    return ByteBuffer.allocate(4 + bodyBytes)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putInt(header + (1 << 16));
  }

  private static byte[] record(int type, long word) {
    return frame(type, 8).putLong(word).array();
  }

  private static byte[] status(int written, int read) {
    return frame(Frames.STATUS, 12).putInt(written).putInt(0).putInt(read).array();
  }

  private static byte[] control(int kind, int written, int read, long... words) {
    ByteBuffer frame = frame(kind, 44).putInt(written).putInt(0).putInt(read);
    frame.asLongBuffer().put(words);
    return frame.array();
  }
}
