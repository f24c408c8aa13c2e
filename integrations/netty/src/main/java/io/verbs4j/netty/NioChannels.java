package io.verbs4j.netty;

import io.netty.channel.ChannelException;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.ThreadAwareExecutor;
import io.verbs4j.support.Workers;
import java.io.IOException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An event loop's NIO channels. Netty's own handler serves them on the loop, and never blocks. No
 * thread can sleep on a selector and on devices at once, so while the sockets are quiet a thread of
 * a pool waits on their selector, and wakes the loop.
 */
final class NioChannels implements IoHandlerContext {
  // One thread for each loop that has sockets.
  private static final Workers WATCHERS =
      new Workers(RdmaIoHandler.LOG, "verbs4j-netty-sockets", Integer.MAX_VALUE);

  private final IoHandler nio;
  private final Runnable wakeLoop;
  private final Runnable watch = this::watch;
  private volatile @Nullable Selector selector;
  private volatile boolean watched;
  private volatile boolean due;

  NioChannels(ThreadAwareExecutor executor, Runnable wakeLoop) {
    nio = NioIoHandler.newFactory().newHandler(executor);
    this.wakeLoop = wakeLoop;
  }

  IoRegistration register(IoHandle handle) {
    takeSelectorBack();
    IoRegistration registration;
    try {
      registration = nio.register(handle);
    } catch (Exception e) {
      throw new ChannelException("cannot register " + handle, e);
    }
    selector = registration.<SelectionKey>attachment().selector();
    return new WakingRegistration(registration);
  }

  /** Whether the loop must poll the sockets before it sleeps. */
  boolean isDue() {
    return due && !watched;
  }

  /**
   * Serves the sockets that are ready, and returns how many were. Call only when {@link #isDue}.
   */
  int poll() {
    due = false;
    try {
      int handled = nio.run(this);
      if (handled > 0) {
        due = true;
      } else if (!due && selector != null && !selector.keys().isEmpty()) {
        watched = true;
        WATCHERS.execute(watch);
      }
      return handled;
    } catch (Error e) {
      watched = false;
      takeSelectorBack();
      throw e;
    }
  }

  void closeAll() {
    takeSelectorBack();
    nio.prepareToDestroy();
  }

  void destroy() {
    nio.destroy();
  }

  @Override
  public boolean canBlock() {
    return false;
  }

  @Override
  public long delayNanos(long now) {
    return 0;
  }

  @Override
  public long deadlineNanos() {
    return -1;
  }

  /**
   * Takes the selector back from the watching thread: while a thread waits on it, it sees no change
   * of interest and frees no closed socket.
   */
  private void takeSelectorBack() {
    due = true;
    Selector open = selector;
    if (watched && open != null) {
      open.wakeup();
    }
  }

  private void watch() {
    try {
      Objects.requireNonNull(selector).select(_ -> {});
    } catch (IOException | ClosedSelectorException _) {
      // The loop meets the same failure in its own select, unless it has ended.
    } finally {
      watched = false;
      due = true;
      wakeLoop.run();
    }
  }

  private final class WakingRegistration implements IoRegistration {
    private final IoRegistration registration;

    WakingRegistration(IoRegistration registration) {
      this.registration = registration;
    }

    @Override
    @SuppressWarnings("TypeParameterUnusedInFormals") // as Netty declares it
    public <T> T attachment() {
      return registration.attachment();
    }

    @Override
    public long submit(IoOps ops) {
      long submitted = registration.submit(ops);
      takeSelectorBack();
      return submitted;
    }

    @Override
    public boolean isValid() {
      return registration.isValid();
    }

    @Override
    public boolean cancel() {
      boolean cancelled = registration.cancel();
      takeSelectorBack();
      return cancelled;
    }
  }
}
