package io.verbs4j.soft;

import org.jspecify.annotations.Nullable;

/**
 * The type 2 windows that one queue pair has bound. They are linked through each other, since a
 * bind must not allocate. Its monitor guards the links, and is taken inside a window's.
 */
final class BoundWindows {
  private @Nullable Window first;

  synchronized void add(Window window) {
    window.previous = null;
    window.next = first;
    if (first != null) {
      first.previous = window;
    }
    first = window;
  }

  synchronized void remove(Window window) {
    Window previous = window.previous;
    Window next = window.next;
    if (previous == null) {
      first = next;
    } else {
      previous.next = next;
    }
    if (next != null) {
      next.previous = previous;
    }
    window.previous = null;
    window.next = null;
  }

  /** Unbinds them all. Needs the queue lock, so that none is bound meanwhile. */
  void releaseAll(Endpoint binder) {
    for (Window window = first(); window != null; window = first()) {
      window.release(binder);
    }
  }

  private synchronized @Nullable Window first() {
    return first;
  }
}
