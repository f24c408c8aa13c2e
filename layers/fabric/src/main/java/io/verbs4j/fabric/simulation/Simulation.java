package io.verbs4j.fabric.simulation;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.aggregation.Branch;
import io.verbs4j.fabric.aggregation.Node;
import io.verbs4j.fabric.aggregation.Terms;
import io.verbs4j.fabric.plan.Algorithms;
import io.verbs4j.fabric.plan.Runner;
import io.verbs4j.fabric.reduce.Reducer;
import io.verbs4j.fabric.spi.Operation;
import io.verbs4j.fabric.spi.Tags;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.IntFunction;

/** A group whose ranks and aggregators take turns in one thread, in an order that a seed gives. */
public final class Simulation {
  /** One rank's arguments. The shape is packed by {@code Shape}. */
  public record Arguments(long shape, long count, MemorySegment input, MemorySegment output) {}

  /**
   * The costs of an operation. Each is the highest over all ranks.
   *
   * @param steps the longest chain of messages, each sent after the one before it was taken
   * @param peers how many others a rank has had a pipe to, in this or an earlier operation
   */
  public record Cost(int steps, long bytesSent, long bytesReceived, int peers) {}

  private final class Call implements Operation {
    private final Arguments arguments;
    private final long tag;

    Call(Arguments arguments, long tag) {
      this.arguments = arguments;
      this.tag = tag;
    }

    @Override
    public long shape() {
      return arguments.shape;
    }

    @Override
    public long count() {
      return arguments.count;
    }

    @Override
    public long tag() {
      return tag;
    }

    @Override
    public MemorySegment input() {
      return arguments.input;
    }

    @Override
    public MemorySegment output() {
      return arguments.output;
    }

    @Override
    public void complete() {
      unfinished--;
    }
  }

  private final List<Party> runnable = new ArrayList<>();
  private final List<Party> ranks = new ArrayList<>();
  private final List<Party> aggregators = new ArrayList<>();
  private final List<Runner> runners = new ArrayList<>();
  private final SplittableRandom random;
  private int sequence;
  private int unfinished;

  private Simulation(int size, long seed) {
    random = new SplittableRandom(seed);
    for (int rank = 0; rank < size; rank++) {
      ranks.add(new Party("rank " + rank, runnable));
    }
  }

  /** Ranks that run the software provider's algorithms. */
  public static Simulation software(int size, long seed) {
    Simulation group = new Simulation(size, seed);
    for (int rank = 0; rank < size; rank++) {
      Party party = group.ranks.get(rank);
      group.runners.add(
          new Runner(new Algorithms(rank, size), peer -> party.pipeTo(group.ranks.get(peer))));
    }
    return group;
  }

  /** Ranks below a tree whose aggregators have up to {@code radix} children each. */
  public static Simulation aggregation(int size, int radix, long seed) throws CollectiveException {
    if (radix < 2) {
      throw new IllegalArgumentException("the radix must be at least 2, not " + radix);
    }
    Simulation group = new Simulation(size, seed);
    Map<Party, Party> parents = group.growTree(radix);
    List<Branch> branches = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      Party party = group.ranks.get(rank);
      branches.add(
          new Branch(party.pipeTo(Objects.requireNonNull(parents.get(party))), rank, rank));
    }
    group.aggregators.forEach(Party::wake);
    group.settle();
    for (Branch branch : branches) {
      Objects.requireNonNull(branch.pollReady());
      branch.pollSealed();
    }
    group.settle();
    for (Branch branch : branches) {
      branch.pollSealed();
      group.runners.add(branch.runner());
    }
    return group;
  }

  /** How many ranks have not finished the last operation. */
  public int unfinished() {
    return unfinished;
  }

  /**
   * Runs one operation on every rank.
   *
   * @throws CollectiveException the first that any rank or aggregator throws
   * @throws IllegalStateException if the ranks are deadlocked
   */
  public Cost run(IntFunction<Arguments> arguments) throws CollectiveException {
    unfinished = ranks.size();
    aggregators.forEach(Party::resetCosts);
    for (int rank = 0; rank < ranks.size(); rank++) {
      Party party = ranks.get(rank);
      Runner runner = runners.get(rank);
      runner.start(new Call(arguments.apply(rank), Tags.of(rank, 0, sequence)));
      party.work = runner::progress;
      party.resetCosts();
      party.wake();
    }
    sequence++;
    settle();
    if (unfinished > 0) {
      throw new IllegalStateException(unfinished + " ranks are deadlocked");
    }
    return new Cost(
        ranks.stream().mapToInt(party -> party.depth).max().orElseThrow(),
        ranks.stream().mapToLong(party -> party.bytesSent).max().orElseThrow(),
        ranks.stream().mapToLong(party -> party.bytesReceived).max().orElseThrow(),
        ranks.stream().mapToInt(party -> party.pipes.size()).max().orElseThrow());
  }

  private Map<Party, Party> growTree(int radix) {
    Map<Party, Party> parents = new HashMap<>();
    Map<Party, List<Party>> children = new HashMap<>();
    List<Party> level = ranks;
    do {
      List<Party> above = new ArrayList<>();
      for (int first = 0; first < level.size(); first += radix) {
        Party aggregator = new Party("aggregator " + aggregators.size(), runnable);
        List<Party> below =
            new ArrayList<>(level.subList(first, Math.min(level.size(), first + radix)));
        Collections.shuffle(below, random);
        below.forEach(child -> parents.put(child, aggregator));
        children.put(aggregator, below);
        aggregators.add(aggregator);
        above.add(aggregator);
      }
      level = above;
    } while (level.size() > 1);
    Reducer reducer = new Reducer();
    children.forEach((aggregator, below) -> {
      Party parent = parents.get(aggregator);
      Node node =
          new Node(
              parent == null ? null : aggregator.pipeTo(parent), ranks.size(), Terms.ALL, reducer);
      below.forEach(child -> node.add(aggregator.pipeTo(child)));
      aggregator.work = node::progress;
    });
    return parents;
  }

  private void settle() throws CollectiveException {
    while (!runnable.isEmpty()) {
      Collections.swap(runnable, random.nextInt(runnable.size()), runnable.size() - 1);
      Party party = runnable.removeLast();
      party.awake = false;
      if (party.work.progress()) {
        party.wake();
      }
    }
  }
}
