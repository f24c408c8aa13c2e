package io.verbs4j.agent.sockets;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** A table by descriptor number, which is read without a lock. */
final class ByDescriptor<T> {
  private volatile AtomicReferenceArray<@Nullable T> entries = new AtomicReferenceArray<>(256);

  @Nullable T get(int fd) {
    AtomicReferenceArray<@Nullable T> now = entries;
    return fd >= 0 && fd < now.length() ? now.get(fd) : null;
  }

  synchronized void put(int fd, T entry) {
    if (fd >= entries.length()) {
      AtomicReferenceArray<@Nullable T> larger = new AtomicReferenceArray<>(2 * fd);
      for (int i = 0; i < entries.length(); i++) {
        larger.setPlain(i, entries.get(i));
      }
      entries = larger;
    }
    entries.set(fd, entry);
  }

  @Nullable T remove(int fd) {
    if (get(fd) == null) {
      return null;
    }
    synchronized (this) {
      return entries.getAndSet(fd, null);
    }
  }

  List<T> all() {
    AtomicReferenceArray<@Nullable T> now = entries;
    List<T> all = new ArrayList<>();
    for (int i = 0; i < now.length(); i++) {
      T entry = now.get(i);
      if (entry != null) {
        all.add(entry);
      }
    }
    return all;
  }
}
