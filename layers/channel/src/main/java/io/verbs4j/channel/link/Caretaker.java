package io.verbs4j.channel.link;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Rdma;
import io.verbs4j.WaitSet;
import io.verbs4j.support.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Does what links need while no call of their owner's runs: serving updates, closing, and freeing
 * memory that was in use. One thread serves all links, and ends when it has no chores left.
 */
public final class Caretaker {
  private static final Duration TICK = Duration.ofMillis(100);
  private static final String FAILURE = "cannot look after a channel";
  private static final Object LOCK = new Object();
  private static @Nullable Caretaker current;

  private static final class Chore {
    final BooleanSupplier step;
    final @Nullable CompletionQueue queue;
    boolean done;
    boolean watched;
    boolean failing;

    Chore(BooleanSupplier step, @Nullable CompletionQueue queue) {
      this.step = step;
      this.queue = queue;
    }
  }

  private final WaitSet waits = Rdma.newWaitSet(Duration.ZERO);
  private final WaitSet.Handler onCompletions = (_, chore) -> run((Chore) chore);
  private final List<Chore> added = new ArrayList<>();
  private final List<Chore> chores = new ArrayList<>();
  private long tickedAt = System.nanoTime();

  private Caretaker() {}

  /**
   * Runs a step until it returns true: at once, whenever the queue has completions, and ten times a
   * second. The step must not wait, and is run again if it throws.
   */
  public static void add(BooleanSupplier step, @Nullable CompletionQueue queue) {
    Chore chore = new Chore(step, queue);
    synchronized (LOCK) {
      if (current == null) {
        Caretaker started = new Caretaker();
        BooleanSupplier pass = started::pass;
        Threads.daemon("verbs4j-channel-caretaker", () -> Threads.repeat(Link.LOG, FAILURE, pass))
            .start();
        current = started;
      }
      current.added.add(chore);
      current.waits.wakeup();
    }
  }

  private boolean pass() {
    synchronized (LOCK) {
      if (added.isEmpty() && chores.isEmpty()) {
        current = null;
        return false;
      }
    }
    for (Chore chore; (chore = adopt()) != null; ) {
      run(chore);
    }
    try {
      waits.await(onCompletions, TICK);
    } catch (InterruptedException _) {
      // Its chores still need it.
    }
    long now = System.nanoTime();
    if (now - tickedAt >= TICK.toNanos()) {
      tickedAt = now;
      for (int i = chores.size() - 1; i >= 0; i--) {
        run(chores.get(i));
        if (chores.get(i).done) {
          chores.set(i, chores.getLast());
          chores.removeLast();
        }
      }
    }
    return true;
  }

  private @Nullable Chore adopt() {
    synchronized (LOCK) {
      if (added.isEmpty()) {
        return null;
      }
      chores.add(added.getLast());
      return added.removeLast();
    }
  }

  /** A chore that throws waits for the next tick, and keeps no other from its turn. */
  private void run(@Nullable Chore chore) {
    if (chore == null || chore.done) {
      return;
    }
    try {
      chore.done = chore.step.getAsBoolean();
      watch(chore, !chore.done);
      chore.failing = false;
    } catch (Throwable e) {
      watch(chore, false);
      if (!chore.failing) {
        chore.failing = true;
        Threads.report(Link.LOG, FAILURE, e);
      }
    }
  }

  private void watch(Chore chore, boolean wanted) {
    if (chore.queue == null || chore.watched == wanted) {
      return;
    }
    waits.remove(chore.queue);
    try {
      if (wanted) {
        waits.add(chore.queue, chore);
      }
    } catch (IllegalStateException _) {
      // The link has been closed meanwhile, which its step finds out.
    }
    chore.watched = wanted;
  }
}
