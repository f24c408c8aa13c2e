package io.verbs4j.netty;

import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelPromise;
import io.verbs4j.RdmaException;
import io.verbs4j.link.connect.VerbsLink;
import io.verbs4j.link.work.BackgroundTask;
import io.verbs4j.link.work.Deadlines;
import io.verbs4j.support.Threads;
import io.verbs4j.support.Workers;
import java.time.Duration;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Closes a connected channel: first its link, and then Netty's part, on the event loop. The wait
 * for the peer takes no thread, so frozen peers hold up neither the loop nor other closes.
 *
 * <p>Netty's close can begin only once, and never ends if it meets a full heap while it hands over
 * to another thread. So the hand-overs are made here, and one that fails is made again.
 */
final class Closer {
  // Freeing a link may close its device, which waits for that device's thread.
  private static final Workers POOL = new Workers(RdmaIoHandler.LOG, "verbs4j-netty-close", 16);
  private static final String FAILURE = "cannot close a channel";

  private final RdmaChannel channel;
  private final VerbsLink verbsLink;
  private final Duration linger;
  private final ExitDelivery atExit;
  private final ChannelPromise first;
  private final Runnable nettyClose;
  private final BooleanSupplier freeing = this::free;
  private final Runnable advancing = this::advance;
  private final Semaphore ended = new Semaphore(0);
  private volatile boolean freed;
  private @Nullable Throwable failure;
  private boolean started;
  private boolean outcomeKnown;
  private boolean pipelineKnows;
  private boolean finished;

  /**
   * With a linger time of zero, the link is destroyed without an orderly close.
   *
   * @param first the promise of the first call to close
   */
  Closer(
      RdmaChannel channel,
      VerbsLink verbsLink,
      ExitDelivery atExit,
      ChannelPromise first,
      Runnable nettyClose) {
    this.channel = channel;
    this.verbsLink = verbsLink;
    this.atExit = atExit;
    this.first = first;
    this.nettyClose = nettyClose;
    linger = atExit.linger();
  }

  /** Takes the next step on the event loop. On a full heap, asks the loop to call again. */
  void advance() {
    try {
      if (!started) {
        channel.detach();
        start();
      } else if (freed) {
        finish();
      }
    } catch (OutOfMemoryError e) {
      channel.askForTurn();
    }
  }

  /**
   * Completes the promise of a later close with the outcome, since the first close may have been
   * internal, with no listener.
   */
  @SuppressWarnings("FutureReturnValueIgnored")
  void follow(ChannelPromise promise) {
    if (!started) {
      advance();
    }
    if (channel.closeFuture().isDone()) {
      report(promise);
    } else {
      channel.closeFuture().addListener(_ -> report(promise));
    }
  }

  /** Finishes the close, blocking the event loop for at most the linger time. */
  void await() {
    advance();
    if (started) {
      ended.acquireUninterruptibly();
      ended.release();
      advance();
    }
  }

  private void start() {
    long deadline = Deadlines.deadline(linger);
    BackgroundTask.start(
        () -> {
          boolean over = System.nanoTime() - deadline >= 0 || verbsLink.tryFinish();
          if (over) {
            POOL.execute(() -> Threads.repeat(RdmaIoHandler.LOG, FAILURE, freeing));
          }
          return over;
        },
        verbsLink.waitable());
    started = true;
  }

  private boolean free() {
    if (!outcomeKnown && !linger.isZero()) {
      outcomeKnown = true;
      try {
        // start() has already waited for the peer.
        verbsLink.close(Duration.ZERO);
      } catch (RdmaException | RuntimeException | Error e) {
        failure = e;
      }
    }
    verbsLink.destroy();
    atExit.linkClosed();
    freed = true;
    ended.release();
    try {
      channel.eventLoop().execute(advancing);
    } catch (RejectedExecutionException e) {
      if (!channel.eventLoop().isShutdown()) {
        throw e;
      }
      // A loop that shuts down finishes the closes of its registered channels itself.
      if (!channel.isRegistered()) {
        finish();
      }
    }
    return false;
  }

  private void finish() {
    if (finished) {
      return;
    }
    if (!pipelineKnows
        && failure instanceof RdmaException e
        && verbsLink.link().hasPeerClosed()
        && !hasTls()) {
      String text = "connection closed by the peer before it had all that was written";
      channel.pipeline().fireExceptionCaught(new RdmaException(e.reason(), text, null, e));
    }
    pipelineKnows = true;
    nettyClose.run();
    report(first);
    finished = true;
    // Netty fires no channelInactive, since the channel was already inactive when Netty's close
    // began.
    if (channel.isRegistered()) {
      channel.pipeline().fireChannelInactive();
    }
  }

  /** As with TCP's reset, closing succeeds if the peer has closed first. */
  private void report(ChannelPromise promise) {
    if (failure == null || (failure instanceof RdmaException && verbsLink.link().hasPeerClosed())) {
      promise.trySuccess();
    } else {
      promise.tryFailure(failure);
    }
  }

  /**
   * Whether the pipeline has TLS, whose last write is a close_notify that the peer need not wait
   * for.
   */
  private boolean hasTls() {
    for (ChannelHandler handler : channel.pipeline().toMap().values()) {
      // By name, since the transport does not depend on Netty's handlers.
      for (Class<?> type = handler.getClass(); type != null; type = type.getSuperclass()) {
        if (type.getName().equals("io.netty.handler.ssl.SslHandler")) {
          return true;
        }
      }
    }
    return false;
  }
}
