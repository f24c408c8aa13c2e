package io.verbs4j.fabric;

import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One member's part in a split: it gathers everyone's colour and key, and then joins the members of
 * its colour.
 */
final class Split {
  private final Member parent;
  private final int colour;
  private final int[] choices;
  private final BiConsumer<@Nullable Group, @Nullable CollectiveException> listener;
  private final Call gathering;
  private final Object turn;
  private @Nullable Group child;
  private @Nullable CollectiveException failure;
  private boolean ended;

  /** Needs the lock, under which the listener is also told of the end. */
  Split(
      Member parent,
      int colour,
      int key,
      BiConsumer<@Nullable Group, @Nullable CollectiveException> listener) {
    this.parent = parent;
    this.colour = colour;
    this.listener = listener;
    choices = new int[2 * parent.size()];
    gathering = new Call(parent);
    Data own = Data.of(new int[] {colour, key});
    gathering.set(Collective.ALLGATHER, own, Data.of(choices), Reduction.SUM, 0);
    gathering.markSplit();
    turn = parent.takeJoinTurn();
  }

  void start() {
    gathering.then = this::gathered;
    parent.enqueue(gathering);
  }

  boolean hasEnded() {
    return ended;
  }

  Group result() throws CollectiveException {
    CollectiveException.throwAny(failure);
    return Objects.requireNonNull(child);
  }

  private void gathered(@Nullable CollectiveException why) {
    if (why != null) {
      end(why);
      return;
    }
    // The sort is stable, so equal keys keep the parent's order.
    List<Integer> jobRanks =
        IntStream.range(0, parent.size())
            .filter(rank -> choices[2 * rank] == colour)
            .boxed()
            .sorted(Comparator.comparingInt(rank -> choices[2 * rank + 1]))
            .map(rank -> parent.jobRank(rank))
            .toList();
    child = parent.joinChild(jobRanks, turn, this::end);
  }

  private void end(@Nullable CollectiveException why) {
    parent.endJoinTurn(turn);
    ended = true;
    failure = why;
    if (child != null) {
      parent.childJoinEnded(child);
      if (why != null) {
        child.leave();
        // Drop the sequence number, which is the new group's and means nothing to the parent.
        String what = String.valueOf(why.getMessage());
        parent.failSoon(
            new CollectiveException(why.reason(), what, why.rank(), CollectiveException.NONE));
      }
    }
    listener.accept(child, why);
  }
}
