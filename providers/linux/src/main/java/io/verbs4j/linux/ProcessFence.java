package io.verbs4j.linux;

import io.verbs4j.spi.Fence;
import io.verbs4j.support.Threads;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The fence that {@code membarrier} gives. It lets the rare side of a handshake pay for both, so
 * that the frequent side need only keep its accesses in program order. It does not reach other
 * processes, and never becomes ready where the kernel or seccomp refuses it.
 */
public final class ProcessFence implements Fence {
  /** The process has only one. */
  public static final Fence INSTANCE = new ProcessFence();

  private static final int PRIVATE_EXPEDITED = 8;
  private static final int REGISTER_PRIVATE_EXPEDITED = 16;

  private final AtomicBoolean asked = new AtomicBoolean();
  private volatile boolean ready;

  private ProcessFence() {}

  /** The kernel takes milliseconds to register a process, so the first call has a thread do it. */
  @Override
  public boolean isReady() {
    if (!ready && !asked.getAndSet(true)) {
      try {
        Threads.daemon("verbs4j-fence", this::register).start();
      } catch (OutOfMemoryError _) {
        asked.set(false);
      }
    }
    return ready;
  }

  @Override
  public void run() {
    if (!membarrier(PRIVATE_EXPEDITED)) {
      throw new IllegalStateException("membarrier failed after it had worked");
    }
  }

  private void register() {
    try {
      ready = membarrier(REGISTER_PRIVATE_EXPEDITED) && membarrier(PRIVATE_EXPEDITED);
    } catch (OutOfMemoryError _) {
      asked.set(false);
    }
  }

  private static boolean membarrier(int command) {
    return SystemCall.MEMBARRIER.invokeIgnoringErrno(command, 0, 0) == 0;
  }
}
