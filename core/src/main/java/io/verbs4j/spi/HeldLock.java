package io.verbs4j.spi;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** What {@link QueueLock#acquire} returns, and the holder releases. */
public sealed class HeldLock permits QueueLock, QueueLock.Bias {
  static final VarHandle TAKEN;

  static {
    try {
      TAKEN = MethodHandles.lookup().findVarHandle(HeldLock.class, "taken", boolean.class);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("HeldLock", e);
    }
  }

  volatile boolean taken;

  private @Nullable ArrayDeque<Runnable> deferred;

  HeldLock() {}

  /** Releases the lock. */
  public final void release() {
    if (deferred != null) {
      runDeferred(deferred);
    }
    TAKEN.setRelease(this, false);
  }

  final void runAtRelease(Runnable task) {
    if (deferred == null) {
      deferred = new ArrayDeque<>();
    }
    deferred.add(task);
  }

  private void runDeferred(ArrayDeque<Runnable> tasks) {
    try {
      for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
        task.run();
      }
    } catch (RuntimeException | Error e) {
      // Runs the remaining deferred tasks and unlocks, or else every later call on these queues
      // would hang.
      release();
      throw e;
    }
    deferred = null;
  }
}
