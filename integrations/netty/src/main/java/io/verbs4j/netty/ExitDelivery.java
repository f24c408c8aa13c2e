package io.verbs4j.netty;

import io.verbs4j.link.Link;
import io.verbs4j.link.work.ExitHook;
import java.time.Duration;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * When the JVM exits, waits until the peer's device has the writes that the channel reported as
 * successful.
 */
final class ExitDelivery implements ExitHook.Channel {
  private final RdmaChannel channel;
  private final Link link;
  private volatile @Nullable Thread loop;
  private volatile boolean asked;
  private volatile boolean done;
  private long mark = -1;

  ExitDelivery(RdmaChannel channel, Link link) {
    this.channel = channel;
    this.link = link;
  }

  /** Called by the event loop that uses the link from now on. */
  void onRegistered() {
    loop = Thread.currentThread();
    ExitHook.add(this);
  }

  void linkClosed() {
    done = true;
    ExitHook.remove(this);
  }

  @Override
  public Duration linger() {
    return ((StreamConfig) channel.config()).linger();
  }

  @Override
  public BooleanSupplier startDelivery() {
    return this::step;
  }

  private boolean step() {
    Thread thread = loop;
    if (!asked) {
      asked = true;
      try {
        channel.eventLoop().execute(this::deliver);
      } catch (RejectedExecutionException shutDown) {
        return true;
      }
    } else if (thread != null && (!thread.isAlive() || isExiting(thread))) {
      deliver();
    }
    return done;
  }

  /** Runs on the event loop, or on the shutdown hook's thread if the loop will never run again. */
  private void deliver() {
    if (channel.isOpen()) {
      mark = mark < 0 ? link.accepted() : mark;
      if (link.poll()) {
        channel.askForTurn();
      }
      done = link.tryDeliver(mark);
    }
    asked = false;
  }

  /**
   * Whether the loop's thread is inside {@link System#exit}, where a handler that called it waits
   * for the shutdown hooks.
   */
  private static boolean isExiting(Thread thread) {
    return Stream.of(thread.getStackTrace())
        .anyMatch(frame ->
            frame.getClassName().equals("java.lang.Runtime")
                && frame.getMethodName().equals("exit"));
  }
}
