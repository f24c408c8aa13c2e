package io.verbs4j.linux;

import io.verbs4j.spi.Selection;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Waits for descriptors to become readable, and runs their handlers. It is level-triggered, and the
 * end of a stream counts as readable. One thread polls at a time; any thread, and any handler, may
 * call the other methods.
 */
public final class Poller implements Selection, AutoCloseable {
  // A registration's token is a serial number above its descriptor, which is never negative.
  private static final long WAKEUP_TOKEN = -1;

  private static final long RETRY_NANOS = 10_000_000;

  private final Object lock = new Object();
  private final Epoll epoll;
  private final EventCounter wakeups;
  private @Nullable Registration[] byDescriptor = new Registration[64];
  private long serial;
  private boolean polling;
  private boolean closed;
  private volatile boolean anyRefused;

  public Poller() throws ErrnoException {
    this(true);
  }

  Poller(boolean tryPreciseTimeouts) throws ErrnoException {
    epoll = new Epoll(tryPreciseTimeouts);
    try {
      wakeups = new EventCounter();
    } catch (Throwable e) {
      epoll.close();
      throw e;
    }
    try {
      epoll.add(wakeups.descriptor, WAKEUP_TOKEN);
    } catch (Throwable e) {
      release();
      throw e;
    }
  }

  /** Watches a descriptor, which stays the caller's. Cancel the registration before closing it. */
  public Registration register(int fd, Runnable onReadable) throws ErrnoException {
    Objects.requireNonNull(onReadable, "onReadable");
    synchronized (lock) {
      if (closed) {
        throw new IllegalStateException("the poller is closed");
      }
      long token = (++serial << Integer.SIZE) | Integer.toUnsignedLong(fd);
      epoll.add(fd, token);
      if (fd >= byDescriptor.length) {
        byDescriptor = Arrays.copyOf(byDescriptor, 2 * fd);
      }
      Registration registration = new Registration(token, onReadable);
      byDescriptor[fd] = registration;
      return registration;
    }
  }

  /**
   * Waits for a readable descriptor, a wake-up, a close or the timeout, then runs the ready
   * handlers under no lock. It allocates nothing, ignores interrupts, and returns at once when
   * closed. What a handler throws passes through, and the handlers after it run in the next poll.
   *
   * @param timeoutNanos negative to wait for ever; rounded up to a millisecond before Linux 5.11
   */
  @Override
  public void await(long timeoutNanos) throws ErrnoException {
    if (!beginPoll()) {
      return;
    }
    try {
      int ready = epoll.await(anyRefused ? retryRefused(timeoutNanos) : timeoutNanos);
      for (int i = 0; i < ready; i++) {
        dispatch(epoll.token(i));
      }
    } finally {
      endPoll();
    }
  }

  /** Ends the current poll, or else the next one. Allocates nothing, and is safe after close. */
  @Override
  public void wakeup() {
    synchronized (lock) {
      if (!closed) {
        wakeups.signal();
      }
    }
  }

  /** Cancels every registration and ends a poll in progress, without waiting for it. */
  @Override
  public void close() {
    synchronized (lock) {
      if (closed) {
        return;
      }
      closed = true;
      Arrays.fill(byDescriptor, null);
      if (polling) {
        wakeups.signal(); // The kernel may still write events, so the polling thread releases.
      } else {
        release();
      }
    }
  }

  private boolean beginPoll() {
    synchronized (lock) {
      if (closed) {
        return false;
      }
      if (polling) {
        throw new IllegalStateException("a poll is already in progress");
      }
      polling = true;
      return true;
    }
  }

  /** Adds the descriptors that the kernel had no memory for, and returns how long to wait. */
  private long retryRefused(long timeoutNanos) {
    synchronized (lock) {
      anyRefused = false;
      for (Registration registration : byDescriptor) {
        anyRefused |= registration != null && !registration.apply();
      }
    }
    return timeoutNanos < 0 ? RETRY_NANOS : Math.min(timeoutNanos, RETRY_NANOS);
  }

  private void endPoll() {
    synchronized (lock) {
      polling = false;
      if (closed) {
        release();
      }
    }
  }

  private void dispatch(long token) {
    if (token == WAKEUP_TOKEN) {
      wakeups.clear();
      return;
    }
    Registration registration;
    synchronized (lock) {
      registration = byDescriptor[(int) token];
    }
    if (registration != null && registration.token == token) {
      registration.onReadable.run();
    }
  }

  private void release() {
    epoll.close();
    wakeups.close();
  }

  /** One watched descriptor. */
  public final class Registration {
    private final long token;
    private final Runnable onReadable;
    private boolean wanted = true;
    private boolean added = true;

    private Registration(long token, Runnable onReadable) {
      this.token = token;
      this.onReadable = onReadable;
    }

    /** Pauses or resumes the watching of a descriptor that has no errors to report. */
    public void setWatched(boolean watched) {
      synchronized (lock) {
        wanted = watched;
        if (isCurrent() && !apply()) {
          anyRefused = true;
          wakeups.signal();
        }
      }
    }

    // Remove a paused socket from the set: with no events it would still make each packet call into
    // epoll.
    private boolean apply() {
      if (added != wanted) {
        if (added) {
          epoll.remove((int) token);
        }
        added = wanted && epoll.tryAdd((int) token, token);
      }
      return added == wanted;
    }

    /**
     * Stops watching; cancelling again is harmless. It does not wait, so when another thread is
     * polling, the handler may be running or about to run one last time.
     */
    public void cancel() {
      int fd = (int) token;
      synchronized (lock) {
        if (isCurrent()) {
          byDescriptor[fd] = null;
          epoll.remove(fd);
        }
      }
    }

    private boolean isCurrent() {
      Registration current = byDescriptor[(int) token];
      return current != null && current.token == token;
    }
  }
}
