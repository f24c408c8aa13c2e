package io.verbs4j.roce.engine;

import static io.verbs4j.roce.sim.Network.MICROSECOND;
import static io.verbs4j.roce.sim.Network.MILLISECOND;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** The window against a path that carries a packet a microsecond, and queues the rest. */
class CongestionWindowTest {
  private static final int SOCKET_PACKETS = 512;

  private final CongestionWindow window = new CongestionWindow(4096);
  private long answered;

  @Test
  void onAShortPathItStaysAtWhatASocketHolds() {
    run(20 * MICROSECOND);

    assertThat(window.size()).isBetween(SOCKET_PACKETS, SOCKET_PACKETS + 20);
  }

  @Test
  void onALongPathItGrowsByWhatThePathHolds() {
    run(5 * MILLISECOND);

    assertThat(window.size()).isBetween(5000, 5000 + SOCKET_PACKETS);
  }

  @Test
  void itComesBackWhenThePathShortens() {
    run(5 * MILLISECOND);
    window.measured(1, 20 * MICROSECOND);
    run(20 * MICROSECOND);

    assertThat(window.size()).isBetween(SOCKET_PACKETS, SOCKET_PACKETS + 20);
  }

  @Test
  void congestionHalvesTheWindowThatIsInUse() {
    run(5 * MILLISECOND);
    window.measured(1, 20 * MICROSECOND);

    window.congested(answered, answered + 1);

    assertThat(window.size()).isEqualTo(SOCKET_PACKETS / 2);
  }

  private void run(long emptyTrip) {
    for (int trip = 0; trip < 50; trip++) {
      int packets = window.size();
      answered += packets;
      window.noteFilled();
      window.answered(packets, answered);
      window.measured(packets, Math.max(emptyTrip, packets * MICROSECOND));
    }
  }
}
