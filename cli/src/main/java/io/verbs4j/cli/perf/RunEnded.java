package io.verbs4j.cli.perf;

import io.verbs4j.cli.support.CommandFailure;
import java.io.Serial;
import org.jspecify.annotations.Nullable;

/** A run's connection has ended. At the server, that is how every run ends. */
final class RunEnded extends CommandFailure {
  @Serial private static final long serialVersionUID = 1;

  RunEnded(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
