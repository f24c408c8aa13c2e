package io.verbs4j.agent.sockets;

import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A queue of watches, linked so that a full heap loses none: a bell's event does not come again.
 */
final class AwakeWatches {
  private @Nullable Watch first;
  private @Nullable Watch last;
  private int size;

  int size() {
    return size;
  }

  Watch first() {
    return Objects.requireNonNull(first);
  }

  /** Adds a watch at the end, unless it is queued already. */
  void add(Watch watch) {
    if (!watch.awake) {
      watch.awake = true;
      if (last == null) {
        first = watch;
      } else {
        last.nextAwake = watch;
      }
      last = watch;
      size++;
    }
  }

  void removeFirst() {
    Watch watch = first();
    first = watch.nextAwake;
    watch.nextAwake = null;
    watch.awake = false;
    last = --size == 0 ? null : last;
  }

  /** As {@link Watch#arm}, for all. */
  boolean armAll() throws IOException {
    for (Watch watch = first; watch != null; watch = watch.nextAwake) {
      if (!watch.arm()) {
        return false;
      }
    }
    return true;
  }
}
