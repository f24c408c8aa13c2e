package io.verbs4j.memory;

import io.verbs4j.spi.QueueLock;
import java.util.LinkedHashMap;
import java.util.Map;

/** The queue locks under which a domain's memory is used. Guarded by the control lock. */
public final class DomainLocks {
  private final Map<QueueLock, Integer> users = new LinkedHashMap<>(0);

  /** A queue pair with this lock has come, with a change of 1, or gone, with -1. */
  public void count(QueueLock lock, int change) {
    int count = users.getOrDefault(lock, 0) + change;
    if (count == 0) {
      users.remove(lock);
    } else {
      users.put(lock, count);
    }
  }

  /** On return, no queue is still using what was revoked before the call. */
  public void passThrough() {
    for (QueueLock lock : users.keySet()) {
      lock.acquire().release();
    }
  }
}
