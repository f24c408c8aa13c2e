package io.verbs4j.soak;

import static io.verbs4j.Access.REMOTE_READ;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Rdma;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The soak is worth something only if its checks can fail. */
class ChecksTest {
  @Test
  void theLedgerRefusesARepeatAGapALateSuccessAndALoss() {
    RequestLog ledger = new RequestLog();
    IntStream.range(0, 3).forEach(_ -> ledger.post(() -> {}));
    ledger.complete(0, false);

    assertThatThrownBy(() -> ledger.complete(0, false)).hasMessageContaining("repeated");
    assertThatThrownBy(() -> ledger.complete(2, false)).hasMessageContaining("skips");
    assertThatThrownBy(() -> ledger.complete(1, true)).hasMessageContaining("after one had failed");
    assertThatThrownBy(ledger::checkSettled).hasMessageContaining("never completed");
  }

  @Test
  void anyChangedByteOfAPayloadShows() {
    MemorySegment bytes = MemorySegment.ofArray(new byte[21]);
    for (int at = 0; at < bytes.byteSize(); at++) {
      Payload.fill(bytes, 5);
      Payload.check(bytes, 5, 0, "it");
      bytes.set(JAVA_BYTE, at, (byte) (bytes.get(JAVA_BYTE, at) ^ 1));

      assertThatThrownBy(() -> Payload.check(bytes, 5, 0, "it")).hasMessageContaining("wrong data");
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {-1, 0, 64})
  void aChangeBeforeWithinOrAfterARevokedRegionShows(int offset) throws Exception {
    try (Device device = Rdma.open(DeviceOptions.DEFAULT)) {
      GuardedRegion guarded = GuardedRegion.open(device.defaultDomain(), 64);
      guarded.revoke();
      MemorySegment spot = guarded.slice(offset, 1);
      spot.fill((byte) ~spot.get(JAVA_BYTE, 0));

      assertThatThrownBy(guarded::close).isInstanceOf(AssertionError.class);
    }
  }

  @Test
  void aLeakShowsInTheFootprintAndAHangEndsTheProcess() {
    // The threads are the device's, and the one that watches for dropped devices.
    assertThatThrownBy(() ->
            Programs.run(
                Programs.java(Leaky.class, "-Xmx64m", "-XX:NativeMemoryTracking=summary")
                    .toArray(String[]::new)))
        .hasMessageFindingMatch(
            "\\+[1-9]\\d* descriptors, \\+2 threads, \\+[1-9] mappings, \\+[1-9]\\d+ objects, .* \\+1\\d{4} KiB native")
        .hasMessageContainingAll("hanging took more than", Verdict.FAILED);
  }

  @Test
  void aLossNeedsASenderThatWasToldAndAHarmlessFaultAllowsNone() {
    Delivery.Outcome quiet = Delivery.Outcome.parse("5 quietly");
    Delivery.Outcome told = Delivery.Outcome.parse("5 told of a failure");
    Delivery.Outcome fewer = Delivery.Outcome.parse("4 told of a failure");

    Delivery.judge("it", told, fewer, false, false);
    assertThatThrownBy(() -> Delivery.judge("it", quiet, fewer, false, false))
        .hasMessageContaining("was not told");
    assertThatThrownBy(() -> Delivery.judge("it", told, quiet, true, false))
        .hasMessageContaining("within the patience");
  }

  static final class Leaky {
    private Leaky() {}

    public static void main(String[] args) throws Exception {
      Verdict.install();
      Watchdog.start(1);
      Footprint before = Footprint.take();
      Trial trial = new Trial("shm", "", InetAddress.getLoopbackAddress(), new SplittableRandom(1));
      trial.listen().devices().getFirst().defaultDomain().allocate(8, REMOTE_READ);
      Arena.global().allocate(10 << 20);
      System.out.println(Footprint.take().minus(before));
      Watchdog.expect("hanging", Duration.ofSeconds(-5));
      Thread.sleep(Duration.ofSeconds(30));
    }
  }
}
