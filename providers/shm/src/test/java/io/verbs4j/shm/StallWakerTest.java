package io.verbs4j.shm;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class StallWakerTest {
  @Test
  void aReaderThatHasStoppedIsRungEverLessOftenAndThenLeftToItsReactor() {
    assertThat(microsOfRings(StallWaker.ofReader(), _ -> 7))
        .containsExactly(1000L, 3000L, 7000L, 15_000L);
  }

  @Test
  void aWriterThatHasStoppedInAMessageIsRungSooner() {
    assertThat(microsOfRings(StallWaker.ofWriter(), _ -> 7)).startsWith(30L, 90L, 210L).hasSize(9);
  }

  @Test
  void eachMoveOfThePeerStartsTheWaitAfresh() {
    assertThat(microsOfRings(StallWaker.ofReader(), micros -> micros / 900)).isEmpty();
    assertThat(microsOfRings(StallWaker.ofReader(), micros -> micros / 50_000))
        .containsSequence(15_000L, 51_000L, 53_000L);
  }

  private static List<Long> microsOfRings(StallWaker stallWaker, LongUnaryOperator progress) {
    return LongStream.range(0, 100_000)
        .filter(micros -> stallWaker.isOverdue(progress.applyAsLong(micros), 1000 * micros))
        .boxed()
        .toList();
  }
}
