package io.verbs4j.channel.link;

import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.Transport;
import io.verbs4j.support.Durations;
import java.time.Duration;

/** A link's orderly close: its last frame, and the wait until the peer's device has everything. */
public final class Closing {
  private final Link link;
  private boolean begun;
  private boolean onlyLastFrameIsLeft;
  private long lastFrameDue;
  private long lastRequest;

  Closing(Link link) {
    this.link = link;
  }

  /**
   * Finishes, and tells whether {@link #close} has nothing left to wait for. Until then the owner
   * waits for {@link Link#completions} and tries again.
   */
  public boolean tryFinish() {
    Outbox out = link.out();
    if (link.isAlive()) {
      link.poll();
    }
    if (!begun) {
      onlyLastFrameIsLeft = isAllInSharedMemoryTaken();
      lastFrameDue = Times.deadline(Durations.share(link.queuePair().device().patience(), 12));
      out.sayLast();
      begun = true;
    }
    if (link.isAlive() && lastRequest == 0 && !out.hasUnsent() && link.receipts().tryAsk()) {
      lastRequest = out.nextId();
    }
    boolean mayLeave = onlyLastFrameIsLeft && System.nanoTime() - lastFrameDue >= 0;
    return !link.isAlive() || (lastRequest != 0 && (mayLeave || out.hasCompleted(lastRequest)));
  }

  /**
   * Finishes, waits until the peer's device has all the data, and frees everything. It does not
   * depend on the peer's program reading. An interrupt does not end it, and stays set.
   *
   * @throws RdmaException if the time ran out, or the connection ended with data undelivered; it is
   *     closed all the same
   */
  public void close(Duration linger) throws RdmaException {
    long deadline = Times.deadline(linger);
    boolean interrupted = false;
    try {
      while (true) {
        try {
          if (!tryFinish() && onlyLastFrameIsLeft) {
            lastFrameDue = lastFrameDue - deadline < 0 ? lastFrameDue : deadline;
            link.await(this::tryFinish, lastFrameDue);
          }
          if (!link.await(this::tryFinish, deadline)) {
            throw new RdmaException(
                Reason.TIMED_OUT, "closed before the peer's device had taken all the data");
          }
          link.checkNothingLost();
          return;
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
      link.destroy();
    }
  }

  /**
   * A paused peer finds the last frame in shared memory whenever it goes on. So if it has all the
   * data, there is no need to wait the whole linger time for it.
   */
  private boolean isAllInSharedMemoryTaken() {
    QueuePair pair = link.queuePair();
    if (!link.isAlive()
        || !pair.isOpen()
        || link.receipts().areNeeded()
        || pair.device().info().transport() != Transport.SHARED_MEMORY) {
      return false;
    }
    try {
      return link.out().canPost()
          && !link.out().hasUnsent()
          && pair.drain(Duration.ZERO)
          && pair.failure() == null;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
