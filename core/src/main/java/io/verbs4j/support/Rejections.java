package io.verbs4j.support;

/** Tells the rejections that a peer's program made from those that its device made. */
public final class Rejections {
  /** InfiniBand's reason for a rejection by the program. */
  private static final int BY_PROGRAM = 28;

  private Rejections() {}

  /**
   * Whether the status of a connection's rejection shows that no program saw the request, as when
   * the MTU is refused. The private data then holds no answer.
   */
  public static boolean isByDevice(int status) {
    return status > 0 && status != BY_PROGRAM;
  }
}
