package io.verbs4j.soft.linux;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import org.jspecify.annotations.Nullable;

/** Turns the operating system's errors into the API's. */
public final class SystemFailures {
  private SystemFailures() {}

  /** The failure of a step, with the reason and the remedy that go with its error number. */
  public static RdmaException of(String problem, ErrnoException cause) {
    return switch (cause.errno()) {
      case Errno.EMFILE, Errno.ENFILE, Errno.ETOOMANYREFS ->
          of(Reason.OUT_OF_RESOURCES, problem, "raise the descriptor limit (ulimit -n)", cause);
      case Errno.ENOMEM, Errno.ENOSPC, Errno.ENOBUFS ->
          of(
              Reason.OUT_OF_RESOURCES,
              problem,
              "free some memory, or raise vm.max_map_count",
              cause);
      case Errno.EACCES, Errno.EPERM -> of(Reason.PERMISSION_DENIED, problem, null, cause);
      case Errno.EADDRNOTAVAIL, Errno.EAFNOSUPPORT ->
          of(Reason.ADDRESS_UNAVAILABLE, problem, "choose an address of this host", cause);
      default -> of(Reason.DEVICE_ERROR, problem, null, cause);
    };
  }

  /** The failure of a step, with a reason and a remedy that the caller has chosen. */
  public static RdmaException of(
      Reason reason, String problem, @Nullable String remedy, ErrnoException cause) {
    return new RdmaException(reason, problem + ": " + cause.getMessage(), remedy, cause)
        .initErrno(cause.errno());
  }
}
