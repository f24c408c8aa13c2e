package io.verbs4j.spi;

import io.verbs4j.CompletionField;
import java.util.Set;

/**
 * What core offers to the driver of a completion queue.
 *
 * <p>Core keeps the entries and does the arming, overrun and polling. Completion queues that share
 * a queue pair share one queue lock, which guards them and all their queue pairs, so a driver's
 * data path has one thread at a time.
 */
public interface CompletionContext {
  /** How many entries were asked for. */
  int capacity();

  /** The completion vector. */
  int vector();

  /** The fields that users may read. */
  Set<CompletionField> fields();

  /** The queue lock, for a driver's own threads. Core holds it for every data-path call. */
  QueueLock lock();

  /** Whether the queue has a channel. Without one it is never armed for solicited entries only. */
  default boolean hasChannel() {
    return true;
  }

  /** Whether somebody sleeps, or may be about to, until an entry arrives. */
  boolean isWatched();

  /** Whether the only interest is in solicited and failed completions. */
  boolean isWatchedForSolicitedOnly();

  /** Fires a solicited-only arm, for a device that does not say which entry was solicited. */
  void solicited();

  /** Reports that the device's own queue overran or failed. */
  void overrun();

  /** Whether the queue has overrun, in the device or in core. */
  boolean hasOverrun();

  /** Raises an event that names the queue. */
  void raise(int eventCode);
}
