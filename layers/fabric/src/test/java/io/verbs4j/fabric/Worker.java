package io.verbs4j.fabric;

import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.time.Duration;

/** The processes of {@link ProcessTest}. Each prints one line when it is at work. */
final class Worker {
  private static final Duration LIFETIME = Duration.ofSeconds(50);

  private Worker() {}

  public static void main(String[] args) throws Exception {
    switch (args[0]) {
      case "launched" -> {
        try (Group world = Group.open()) {
          for (Collective collective : Collective.values()) {
            new Exercise(collective, world.size(), 5000, 1, false).run(world);
          }
          System.out.println("rank " + world.rank() + " of " + world.size() + " is right");
        }
      }
      case "aggregator" -> {
        exitWithParent();
        try (Aggregator root = Aggregator.start(Ranks.ANY_PORT, AggregatorOptions.DEFAULT)) {
          System.out.println(root.address().getPort());
          root.awaitClose(LIFETIME);
        }
      }
      case "busy" -> {
        exitWithParent();
        System.out.println("started");
        Job job = Job.of(2, 4, new InetSocketAddress(Ranks.LOOPBACK, Integer.parseInt(args[1])));
        try (Group world = Group.open(job, GroupOptions.DEFAULT)) {
          Routine.repeatAll(world, _ -> {});
        }
      }
      case "early" -> {
        exitWithParent();
        System.out.println("started");
        Job job = Job.of(1, 2, new InetSocketAddress(Ranks.LOOPBACK, Integer.parseInt(args[1])));
        try (Group world = Group.open(job, GroupOptions.DEFAULT)) {
          world.postBarrier(1);
          System.out.println("posted");
          Thread.sleep(LIFETIME);
        }
      }
      default -> {
        exitWithParent();
        System.out.println("started");
        Job job = Job.of(2, 4, new InetSocketAddress(Ranks.LOOPBACK, Integer.parseInt(args[1])));
        try (Group world = Group.open(job, GroupOptions.DEFAULT)) {
          work(world, () -> {});
        }
      }
    }
  }

  /** Checks sums until the group fails. */
  static void work(Group group, Runnable afterEach) throws Exception {
    long deadline = System.nanoTime() + LIFETIME.toNanos();
    for (int i = 0; System.nanoTime() - deadline < 0; i++) {
      new Exercise(Collective.ALLREDUCE, group.size(), i % 2 == 0 ? 1 : 50_000, 0, true).run(group);
      afterEach.run();
    }
  }

  private static void exitWithParent() {
    Thread.ofPlatform()
        .daemon()
        .start(() -> {
          try {
            System.in.transferTo(OutputStream.nullOutputStream());
          } catch (IOException expected) {
            // The parent has gone either way.
          }
          Runtime.getRuntime().halt(1);
        });
  }
}
