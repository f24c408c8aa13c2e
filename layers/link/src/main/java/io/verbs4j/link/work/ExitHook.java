package io.verbs4j.link.work;

import io.verbs4j.support.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Holds a normal exit of the JVM until open channels have delivered what they accepted. It closes
 * none, since the application's own hooks run at the same time and may still use them. The hook is
 * registered only while a channel is open, so that it pins no class loader afterwards.
 */
public final class ExitHook {
  /** An open channel. */
  public interface Channel {
    /** The longest that it may hold the exit. */
    Duration linger();

    /**
     * Starts to deliver what has been accepted so far. The step that it returns never waits, and is
     * true once that is done.
     */
    BooleanSupplier startDelivery();
  }

  private static final long PAUSE_NANOS = 1_000_000;
  private static final Set<Channel> OPEN = new HashSet<>();
  private static @Nullable Thread hook;

  private ExitHook() {}

  /** Watches a channel until it is removed. */
  public static synchronized void add(Channel channel) {
    if (hook == null) {
      Thread made = Threads.daemon("verbs4j-link-exit", ExitHook::deliverAll);
      try {
        Runtime.getRuntime().addShutdownHook(made);
        hook = made;
      } catch (IllegalStateException _) {
        // The JVM is exiting already, and the hook that opened this channel has to close it.
      }
    }
    OPEN.add(channel);
  }

  /** Forgets a channel, if it knows it. */
  public static synchronized void remove(Channel channel) {
    if (OPEN.remove(channel) && OPEN.isEmpty() && hook != null) {
      try {
        Runtime.getRuntime().removeShutdownHook(hook);
      } catch (IllegalStateException _) {
        // The hook is running already, and ends by itself.
      }
      hook = null;
    }
  }

  private static synchronized List<Channel> open() {
    return List.copyOf(OPEN);
  }

  @SuppressWarnings("SystemOut") // The JDK's logging shuts down in a hook of its own.
  private static boolean givesUp(long deadline) {
    boolean late = System.nanoTime() - deadline >= 0;
    if (late) {
      System.err.println("verbs4j: exiting with messages that a channel's peer may not have got");
    }
    return late;
  }

  private static void deliverAll() {
    List<BooleanSupplier> steps = new ArrayList<>();
    for (Channel channel : open()) {
      long deadline = Deadlines.deadline(channel.linger());
      BooleanSupplier step = channel.startDelivery();
      steps.add(() -> step.getAsBoolean() || givesUp(deadline));
    }
    Threads.repeat(
        BackgroundDriver.LOG,
        "cannot deliver a channel's last messages",
        () -> {
          steps.removeIf(BooleanSupplier::getAsBoolean);
          LockSupport.parkNanos(PAUSE_NANOS);
          return !steps.isEmpty();
        });
  }
}
