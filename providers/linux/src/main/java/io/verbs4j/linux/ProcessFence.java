package io.verbs4j.linux;

import io.verbs4j.spi.Fence;

/**
 * The fence that {@code membarrier} gives. It lets the rare side of a handshake pay for both, so
 * that the frequent side need only keep its accesses in program order. It does not reach other
 * processes, and never becomes ready where the kernel or seccomp refuses it.
 */
public final class ProcessFence implements Fence {
  /** The one instance in the process. */
  public static final Fence INSTANCE = new ProcessFence();

  private static final int PRIVATE_EXPEDITED = 8;
  private static final int REGISTER_PRIVATE_EXPEDITED = 16;

  // The kernel takes milliseconds to register a process.
  private final Preparation registration =
      new Preparation("verbs4j-fence") {
        @Override
        boolean prepare() {
          return membarrier(REGISTER_PRIVATE_EXPEDITED) && membarrier(PRIVATE_EXPEDITED);
        }
      };

  private ProcessFence() {}

  @Override
  public boolean isReady() {
    return registration.isReady();
  }

  @Override
  public void run() {
    if (!membarrier(PRIVATE_EXPEDITED)) {
      throw new IllegalStateException("membarrier failed after it had worked");
    }
  }

  private static boolean membarrier(int command) {
    return SystemCall.MEMBARRIER.invokeIgnoringErrno(command, 0, 0) == 0;
  }
}
