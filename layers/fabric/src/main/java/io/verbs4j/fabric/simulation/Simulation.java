package io.verbs4j.fabric.simulation;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.aggregation.Node;
import io.verbs4j.fabric.aggregation.TreeClient;
import io.verbs4j.fabric.aggregation.TreeLimits;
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

  private record Call(
      long shape,
      long count,
      long tag,
      MemorySegment input,
      MemorySegment output,
      Runnable onComplete)
      implements Operation {
    @Override
    public void complete() {
      onComplete.run();
    }
  }

  private final List<SimulatedNode> runnable = new ArrayList<>();
  private final List<SimulatedNode> ranks = new ArrayList<>();
  private final List<SimulatedNode> aggregators = new ArrayList<>();
  private final List<Runner> runners = new ArrayList<>();
  private final SplittableRandom random;
  private int sequence;
  private int unfinished;

  private Simulation(int size, long seed) {
    random = new SplittableRandom(seed);
    for (int rank = 0; rank < size; rank++) {
      ranks.add(new SimulatedNode("rank " + rank, runnable));
    }
  }

  /** Ranks that run the software provider's algorithms. */
  public static Simulation software(int size, long seed) {
    Simulation group = new Simulation(size, seed);
    for (int rank = 0; rank < size; rank++) {
      SimulatedNode member = group.ranks.get(rank);
      group.runners.add(
          new Runner(new Algorithms(rank, size), peer -> member.pipeTo(group.ranks.get(peer))));
    }
    return group;
  }

  /** Ranks below a tree whose aggregators have up to {@code radix} children each. */
  public static Simulation aggregation(int size, int radix, long seed) throws CollectiveException {
    if (radix < 2) {
      throw new IllegalArgumentException("the radix must be at least 2, not " + radix);
    }
    Simulation group = new Simulation(size, seed);
    Map<SimulatedNode, SimulatedNode> parents = group.growTree(radix);
    List<TreeClient> clients = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      SimulatedNode member = group.ranks.get(rank);
      clients.add(
          new TreeClient(member.pipeTo(Objects.requireNonNull(parents.get(member))), rank, rank));
    }
    group.aggregators.forEach(SimulatedNode::wake);
    group.settle();
    for (TreeClient client : clients) {
      Objects.requireNonNull(client.pollReady());
      client.pollSealed();
    }
    group.settle();
    for (TreeClient client : clients) {
      client.pollSealed();
      group.runners.add(client.runner());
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
    aggregators.forEach(SimulatedNode::resetCosts);
    for (int rank = 0; rank < ranks.size(); rank++) {
      SimulatedNode member = ranks.get(rank);
      Runner runner = runners.get(rank);
      Arguments given = arguments.apply(rank);
      long tag = Tags.of(rank, 0, sequence);
      runner.start(
          new Call(given.shape, given.count, tag, given.input, given.output, () -> unfinished--));
      member.work = runner::progress;
      member.resetCosts();
      member.wake();
    }
    sequence++;
    settle();
    if (unfinished > 0) {
      throw new IllegalStateException(unfinished + " ranks are deadlocked");
    }
    return new Cost(
        ranks.stream().mapToInt(member -> member.depth).max().orElseThrow(),
        ranks.stream().mapToLong(member -> member.bytesSent).max().orElseThrow(),
        ranks.stream().mapToLong(member -> member.bytesReceived).max().orElseThrow(),
        ranks.stream().mapToInt(member -> member.peerCount()).max().orElseThrow());
  }

  private Map<SimulatedNode, SimulatedNode> growTree(int radix) {
    Map<SimulatedNode, SimulatedNode> parents = new HashMap<>();
    Map<SimulatedNode, List<SimulatedNode>> children = new HashMap<>();
    List<SimulatedNode> level = ranks;
    do {
      List<SimulatedNode> above = new ArrayList<>();
      for (int first = 0; first < level.size(); first += radix) {
        SimulatedNode aggregator = new SimulatedNode("aggregator " + aggregators.size(), runnable);
        List<SimulatedNode> below =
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
      SimulatedNode parent = parents.get(aggregator);
      Node node =
          new Node(
              parent == null ? null : aggregator.pipeTo(parent),
              ranks.size(),
              TreeLimits.ALL,
              reducer);
      below.forEach(child -> node.add(aggregator.pipeTo(child)));
      aggregator.work = node::progress;
    });
    return parents;
  }

  private void settle() throws CollectiveException {
    while (!runnable.isEmpty()) {
      Collections.swap(runnable, random.nextInt(runnable.size()), runnable.size() - 1);
      SimulatedNode member = runnable.removeLast();
      member.run();
    }
  }
}
