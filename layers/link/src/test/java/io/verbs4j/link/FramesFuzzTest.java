package io.verbs4j.link;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Gives a link any frames, and any contents of its rings, and then hangs up. Each entry of a script
 * follows a byte of length. One that starts with 0xFF goes into the rings, at 4 times its next
 * byte.
 */
class FramesFuzzTest {
  private static final int WINDOW = 8192;

  /** What our own link sends. */
  static List<byte[]> seeds() throws RdmaException {
    List<byte[]> seeds = new ArrayList<>();
    for (int messages : new int[] {1, 14}) {
      SimulatedWire near = SimulatedWire.connect(WINDOW, 0);
      near.recording.clear();
      for (int i = 0; i < messages; i++) {
        near.link.writer().tryKeep(new Cursor().over(new byte[i], 0, i));
        near.link.out().flush();
        near.settle();
      }
      near.link.updates().ask(8, 1, true, 2, 3);
      near.link.writer().tryOffer(new Cursor().over(new byte[99], 0, 99));
      near.link.ping();
      near.link.tryClose(messages == 1, new byte[3]);
      near.settle();
      ByteArrayOutputStream script = new ByteArrayOutputStream();
      for (byte[] frame : near.recording) {
        script.write(frame.length);
        script.writeBytes(frame);
      }
      seeds.add(script.toByteArray());
    }
    seeds.add(new byte[] {7, -1, 0, 1, 0, 0, 0, 9});
    return seeds;
  }

  @MethodSource("seeds")
  @FuzzTest(maxDuration = "12s")
  void readingEndsWithinBoundsAndIsCleanOnlyAfterAFinish(byte[] input) {
    ByteBuffer script = ByteBuffer.wrap(input == null ? new byte[0] : input);
    SimulatedWire end = SimulatedWire.connect(WINDOW, 0);
    boolean finished = false;
    try {
      while (script.hasRemaining() && end.hasReceive()) {
        byte[] entry = new byte[Math.min(script.get() & 0xFF, script.remaining())];
        script.get(entry);
        if (entry.length > 2 && entry[0] == -1) {
          end.blocks.values().forEach(ring -> write(ring, entry));
        } else {
          finished |= entry.length > 0 && (entry[0] == Frames.FINISH || entry[0] == Frames.LAST);
          end.arrive(entry);
        }
        end.link.poll();
        assertThat(end.bytesHeld()).isLessThanOrEqualTo(3 * WINDOW);
        read(end.link.reader(), entry.length % 7 * 10);
      }
      end.disconnect();
      end.link.poll();
      for (int reads = 0; read(end.link.reader(), 9999) != MessageReader.END; reads++) {
        assertThat(reads).isLessThan(100);
      }
      assertThat(finished).isTrue();
    } catch (RdmaException e) {
      assertThat(e.reason()).isIn(Reason.PROTOCOL_ERROR, Reason.DISCONNECTED);
    }
  }

  private static void write(Block ring, byte[] entry) {
    int at = 4 * (entry[1] & 0xFF);
    if (at + entry.length <= ring.size()) {
      ring.view().put(at, entry, 2, entry.length - 2);
    }
  }

  private static int read(MessageReader reader, int bytes) throws RdmaException {
    assertThat(reader.available()).isBetween(0L, 1L << 20);
    return reader.read(new Cursor().over(new byte[bytes], 0, bytes));
  }
}
