package io.verbs4j.c.bridge;

import java.io.Serial;
import org.jspecify.annotations.Nullable;

/** Fails a call with an error number that no other exception stands for. */
public final class CallFailure extends RuntimeException {
  @Serial private static final long serialVersionUID = 1;

  final int errno;

  public CallFailure(int errno, @Nullable String why) {
    super(why, null, false, false);
    this.errno = errno;
  }
}
