package io.verbs4j.examples;

import static io.verbs4j.fabric.Group.NO_RANK;

import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.examples.support.ChildProcess;
import io.verbs4j.fabric.Data;
import io.verbs4j.fabric.Group;
import io.verbs4j.fabric.GroupOptions;
import io.verbs4j.fabric.Job;
import io.verbs4j.fabric.Reduction;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Solves the heat equation on a plate whose top edge is hot. Each rank is a process with a strip of
 * the rows, and swaps its outer rows with its neighbours before each step. Rank 0 gathers the
 * strips, and compares them with the answer of one process. {@code HaloExchange [RANKS]}
 */
public final class HaloExchange {
  private static final int WIDTH = 96;
  private static final int ROWS = 101;
  private static final int MOST_RANKS = 16;
  private static final double HOT = 100;
  private static final double SETTLED = 0.01;
  private static final int UPWARDS = 0;
  private static final int DOWNWARDS = 1;

  /** Some rows of the plate, with one more above and below: a neighbour's, or the plate's edge. */
  private static final class Strip {
    final int rows;
    double[] cells;
    private double[] next;

    Strip(int rows, boolean atTop) {
      this.rows = rows;
      cells = new double[(rows + 2) * WIDTH];
      Arrays.fill(cells, 0, WIDTH, atTop ? HOT : 0);
      next = cells.clone();
    }

    Data row(int y) {
      return Data.of(cells).range((long) y * WIDTH, WIDTH);
    }

    /** Returns the greatest change of any cell. */
    double step() {
      double change = 0;
      for (int y = 1; y <= rows; y++) {
        for (int at = y * WIDTH + 1; at < (y + 1) * WIDTH - 1; at++) {
          double around = cells[at - 1] + cells[at + 1] + cells[at - WIDTH] + cells[at + WIDTH];
          next[at] = cells[at] + 0.2 * (around - 4 * cells[at]);
          change = Math.max(change, Math.abs(next[at] - cells[at]));
        }
      }
      double[] old = cells;
      cells = next;
      next = old;
      return change;
    }
  }

  /** A rank other than 0. */
  public static final class OtherRank {
    private OtherRank() {}

    /** Takes its rank, the number of ranks and rank 0's port. */
    public static void main(String[] args) throws Exception {
      int[] numbers = Arrays.stream(args).mapToInt(Integer::parseInt).toArray();
      solve(numbers[0], numbers[1], numbers[2]);
    }
  }

  private HaloExchange() {}

  /** Is rank 0, and starts the others. Under a launcher, {@code Group.open()} would find them. */
  public static void main(String[] args) throws Exception {
    String text = args.length == 0 ? "4" : String.join(" ", args).strip();
    int ranks = text.matches("\\d{1,9}") ? Integer.parseInt(text) : 0;
    if (ranks < 1 || ranks > MOST_RANKS) {
      System.err.println("Usage: HaloExchange [RANKS], with 1 to " + MOST_RANKS + " ranks");
      System.exit(2);
    }
    int port;
    try (Listener free = Rdma.listen(loopback(0))) {
      port = free.address().getPort();
    }
    List<ChildProcess> others = new ArrayList<>();
    try {
      for (int rank = 1; rank < ranks; rank++) {
        others.add(new ChildProcess(OtherRank.class, "" + rank, "" + ranks, "" + port));
      }
      solve(0, ranks, port);
      for (ChildProcess other : others) {
        other.awaitSuccess();
      }
    } finally {
      others.forEach(ChildProcess::close);
    }
  }

  private static void solve(int rank, int ranks, int port)
      throws IOException, InterruptedException {
    try (Group world = Group.open(Job.of(rank, ranks, loopback(port)), GroupOptions.DEFAULT)) {
      Strip strip = new Strip(rowsOf(rank, ranks), rank == 0);
      int above = rank > 0 ? rank - 1 : NO_RANK;
      int below = rank < ranks - 1 ? rank + 1 : NO_RANK;
      double[] change = {HOT};
      int steps = 0;
      for (; change[0] > SETTLED; steps++) {
        world.sendReceive(strip.row(1), above, UPWARDS, strip.row(strip.rows + 1), below, UPWARDS);
        world.sendReceive(strip.row(strip.rows), below, DOWNWARDS, strip.row(0), above, DOWNWARDS);
        change[0] = strip.step();
        world.allreduce(change, Reduction.MAX);
      }

      int[] counts = IntStream.range(0, ranks).map(other -> rowsOf(other, ranks) * WIDTH).toArray();
      double[] plate = new double[rank == 0 ? ROWS * WIDTH : 0];
      Data own = Data.of(strip.cells).range(WIDTH, counts[rank]);
      world.gather(own, rank == 0 ? Data.of(plate).sliced(counts) : Data.NONE, 0);
      if (rank == 0) {
        System.out.printf(
            "%d ranks settled a %d x %d plate in %d steps%n", ranks, WIDTH, ROWS, steps);
        compare(plate);
      }
    }
  }

  private static void compare(double[] plate) {
    Strip whole = new Strip(ROWS, true);
    int steps = 1;
    while (whole.step() > SETTLED) {
      steps++;
    }
    int wrong = Arrays.mismatch(plate, 0, plate.length, whole.cells, WIDTH, WIDTH + plate.length);
    if (wrong >= 0) {
      throw new IllegalStateException("row " + wrong / WIDTH + " differs from one process's");
    }
    System.out.printf("One process gets the same bits in %d steps%n", steps);
  }

  private static int rowsOf(int rank, int ranks) {
    return ROWS / ranks + (rank < ROWS % ranks ? 1 : 0);
  }

  private static InetSocketAddress loopback(int port) {
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
  }
}
