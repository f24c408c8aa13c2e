package io.verbs4j.fabric.tagged;

import static io.verbs4j.fabric.Group.ANY_SOURCE;
import static io.verbs4j.fabric.Group.ANY_TAG;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.fabric.DataType;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;

/** The index against a search of a plain list. */
class MatchQueueTest {
  @Test
  void aReceiveFindsTheOldestMessageThatItWants() {
    compare(
        MatchQueue.ofMessages(),
        false,
        (source, tag) -> new UnexpectedMessage(source, tag, DataType.INT8, 0, null, 0));
  }

  @Test
  void aMessageFindsTheOldestReceiveThatWantsIt() {
    compare(
        MatchQueue.ofRequests(),
        true,
        (source, tag) -> new Request(MemorySegment.NULL, DataType.INT8, source, tag));
  }

  private static <E extends Entry> void compare(
      MatchQueue<E> backlog, boolean keepsWildcards, BiFunction<Integer, Integer, E> maker) {
    SplittableRandom random = new SplittableRandom(1);
    List<E> plain = new ArrayList<>();
    for (int step = 0; step < 30_000; step++) {
      boolean adds = random.nextInt(100) < (step / 300 % 2 == 0 ? 60 : 25);
      boolean wild = adds == keepsWildcards;
      int source = wild && random.nextInt(4) == 0 ? ANY_SOURCE : random.nextInt(4);
      int tag = wild && random.nextInt(4) == 0 ? ANY_TAG : random.nextInt(4);
      if (adds) {
        plain.add(maker.apply(source, tag));
        backlog.add(plain.getLast());
        continue;
      }
      E oldest =
          plain.stream()
              .filter(e -> e.peer == source || e.peer == ANY_SOURCE || source == ANY_SOURCE)
              .filter(e -> e.tag == tag || e.tag == ANY_TAG || tag == ANY_TAG)
              .findFirst()
              .orElse(null);
      assertThat(backlog.find(source, tag)).as("step %s", step).isSameAs(oldest);
      if (!plain.isEmpty()) {
        E dropped = oldest == null ? plain.get(random.nextInt(plain.size())) : oldest;
        assertThat(backlog.remove(dropped)).isEqualTo(plain.remove(dropped));
        assertThat(backlog.remove(dropped)).isFalse();
      }
    }
    assertThat(backlog.all()).isEqualTo(plain);
  }
}
