package io.verbs4j.shm;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReplyPaceTest {
  private static final int REPLIES = 20_000;

  private final ReplyPace pace = new ReplyPace();
  private long messages;

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 5, 8})
  void itSettlesOnTheShortestPauseThatTheReplyFitsIn(int needed) {
    assertThat(shareOf(needed, pausesFor(needed))).isGreaterThan(0.95);
  }

  @Test
  void itShortensThePauseWhenRepliesComeSooner() {
    pausesFor(8);
    pausesFor(2);

    assertThat(shareOf(2, pausesFor(2))).isGreaterThan(0.95);
  }

  @Test
  void itSeldomPausesForRepliesThatComeMuchLater() {
    assertThat(shareOf(0, pausesFor(100))).isGreaterThan(0.85);
  }

  /** The pauses that it makes for replies that each take so many spins. */
  private int[] pausesFor(int needed) {
    int[] pauses = new int[REPLIES];
    for (int reply = 0; reply < REPLIES; reply++) {
      pauses[reply] = pace.spins();
      messages += 2;
      pace.learn(pauses[reply] < needed, messages);
    }
    return pauses;
  }

  private static double shareOf(int spins, int[] pauses) {
    return (double) Arrays.stream(pauses).filter(pause -> pause == spins).count() / pauses.length;
  }
}
