package io.verbs4j.shm;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Listener;
import io.verbs4j.harness.HeapFiller;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("long")
class FullHeapTest {
  /** Closes a region that a peer has mapped, each time with a few more bytes of heap left. */
  static final class Sweep {
    private interface Step {
      void take() throws InterruptedException;
    }

    public static void main(String[] args) {
      try {
        // The first close loads its classes.
        closeWithSpare(1 << 20);
        int spare = 0;
        while (!closeWithSpare(spare)) {
          spare += 64;
        }
        System.out.println(spare > 0 ? "all freed" : "the heap was never full");
      } catch (Exception | AssertionError e) {
        System.out.println(e);
      }
    }

    /** Tells whether the first try was enough. */
    private static boolean closeWithSpare(int bytes) throws Exception {
      try (End target = new End();
          End writer = new End()) {
        Listener listener = target.device.listen(End.ANY_PORT);
        FutureTask<Void> accepting =
            new FutureTask<>(() -> {
              target.accept(listener);
              return null;
            });
        Thread.ofPlatform().daemon().start(accepting);
        writer.connect(listener.address().getPort());
        accepting.get();
        awaitMappings(3, () -> writer.write(8), bytes);

        boolean enough = true;
        HeapFiller.fillAllBut(bytes);
        try {
          target.region.close();
        } catch (OutOfMemoryError _) {
          enough = false;
        }
        HeapFiller.drop();
        target.region.close();

        // Only the writer's own region is left.
        awaitMappings(1, () -> Thread.sleep(1), bytes);
        return enough;
      }
    }

    private static void awaitMappings(int count, Step step, int spare) throws Exception {
      long deadline = System.nanoTime() + End.PATIENCE.toNanos();
      while (End.mappings("verbs4j-region") != count) {
        if (System.nanoTime() - deadline > 0) {
          throw new AssertionError("never " + count + " mappings, with " + spare + " bytes spare");
        }
        step.take();
      }
    }

    private Sweep() {}
  }

  @Test
  void closingARegionAgainFinishesWhateverAFullHeapHadCutShort() throws Exception {
    List<String> command =
        Peer.java(
            Sweep.class, "-Xmx16m", "-XX:+UseSerialGC", "-XX:-UseTLAB", "-XX:TieredStopAtLevel=1");
    try (Peer sweep = new Peer(command)) {
      assertThat(sweep.line()).isEqualTo("all freed");
    }
  }
}
