package io.verbs4j.memory;

import io.verbs4j.spi.QueueLock;
import java.util.LinkedHashMap;
import java.util.Map;

/** The queue locks under which a domain's memory is used. Guarded by the control lock. */
public final class DomainLocks {
  private final Map<QueueLock, Integer> users = new LinkedHashMap<>(0);

  /** Counts a queue pair that uses this lock: 1 when it is built, and -1 when it closes. */
  public void count(QueueLock lock, int change) {
    int count = users.getOrDefault(lock, 0) + change;
    if (count == 0) {
      users.remove(lock);
    } else {
      users.put(lock, count);
    }
  }

  /**
   * Takes and releases each lock, so that on return no queue still uses what was revoked before the
   * call.
   */
  public void passThrough() {
    for (QueueLock lock : users.keySet()) {
      lock.acquire().release();
    }
  }
}
