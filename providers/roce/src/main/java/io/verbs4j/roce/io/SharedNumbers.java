package io.verbs4j.roce.io;

import io.verbs4j.soft.NumberTable;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Queue pair numbers that are unique among several handles. Those given back are remembered, so as
 * not to be used again soon, until the last handle leaves. Thread-safe.
 */
final class SharedNumbers<H> {
  private final Set<H> handles = new HashSet<>();
  private volatile NumberTable<H> table = new NumberTable<>();

  /** Whether the number was free, and is now the handle's. */
  synchronized boolean claim(int number, H handle) {
    handles.add(handle);
    boolean free = table.admits(number);
    if (free) {
      table.put(number, handle);
    }
    return free;
  }

  synchronized void giveBack(int number) {
    table.remove(number);
  }

  /** Removes a handle that has given back all its numbers. */
  synchronized void leave(H handle) {
    if (handles.remove(handle) && handles.isEmpty()) {
      table = new NumberTable<>();
    }
  }

  @Nullable H ownerOf(int number) {
    return table.get(number);
  }
}
