package io.verbs4j.ibverbs;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.support.Logs;
import io.verbs4j.support.ProcessUsage;
import org.jspecify.annotations.Nullable;

/** Turns a failed C call into an error with a reason and a remedy. */
final class Errors {
  static final System.Logger LOG = Logs.named("io.verbs4j.ibverbs");

  private Errors() {}

  static void log(Exception harmless) {
    LOG.log(System.Logger.Level.DEBUG, harmless.getMessage(), harmless);
  }

  static void warn(String what, Throwable cause) {
    LOG.log(System.Logger.Level.WARNING, what, cause);
  }

  /** The failure of an action, such as "create a queue pair on mlx5_0". */
  static RdmaException of(String action, ErrnoException cause) {
    return of(action, cause, remedy(cause.errno()));
  }

  static RdmaException of(String action, ErrnoException cause, @Nullable String remedy) {
    return new RdmaException(
            reason(cause.errno()),
            "cannot " + action + " (" + cause.getMessage() + ")",
            remedy,
            cause)
        .initErrno(cause.errno());
  }

  /** As {@link #of}, for an action that pins memory: regions, and on a NIC also queues. */
  static RdmaException ofPinning(String action, ErrnoException cause) {
    // With a limit of 0 the kernel says EPERM.
    if (cause.errno() != Errno.ENOMEM && cause.errno() != Errno.EPERM) {
      return of(action, cause);
    }
    long limit = ProcessUsage.lockLimit();
    if (limit == ProcessUsage.UNKNOWN || limit == ProcessUsage.UNLIMITED) {
      return of(action, cause);
    }
    return new RdmaException(
            Reason.OUT_OF_RESOURCES,
            "cannot %s (%s): the locked-memory limit is %s bytes, and %s KiB are pinned"
                .formatted(action, cause.getMessage(), limit, ProcessUsage.pinnedBytes() >> 10),
            "raise it with ulimit -l, LimitMEMLOCK= in a systemd unit, or --ulimit memlock=-1 for a"
                + " container",
            cause)
        .initErrno(cause.errno());
  }

  /**
   * Before Linux 6.2 the kernel pins every page for writing, which a shared mapping that is
   * read-only does not allow.
   */
  static RdmaException ofUnpinnable(String action, ErrnoException cause) {
    return new RdmaException(
            Reason.UNSUPPORTED,
            "cannot %s (%s): the kernel cannot pin these pages, as with a read-only mapping of a file before Linux 6.2"
                .formatted(action, cause.getMessage()),
            "read the data into an allocated region",
            cause)
        .initErrno(cause.errno());
  }

  static Reason reason(int errno) {
    return switch (errno) {
      case Errno.EPERM, Errno.EACCES -> Reason.PERMISSION_DENIED;
      case Errno.ENOMEM, Errno.EMFILE, Errno.ENFILE, Errno.ENOSPC, Errno.ENOBUFS ->
          Reason.OUT_OF_RESOURCES;
      case Errno.EOPNOTSUPP, Errno.ENOSYS, Errno.EAFNOSUPPORT -> Reason.UNSUPPORTED;
      case Errno.EADDRINUSE -> Reason.ADDRESS_IN_USE;
      case Errno.EADDRNOTAVAIL -> Reason.ADDRESS_UNAVAILABLE;
      case Errno.ENETUNREACH, Errno.EHOSTUNREACH -> Reason.UNREACHABLE;
      case Errno.ETIMEDOUT -> Reason.TIMED_OUT;
      case Errno.ECONNRESET, Errno.ECONNABORTED, Errno.ENOTCONN, Errno.EPIPE -> Reason.DISCONNECTED;
      default -> Reason.DEVICE_ERROR;
    };
  }

  private static @Nullable String remedy(int errno) {
    return switch (errno) {
      case Errno.EMFILE -> "raise the limit on open files with ulimit -n";
      case Errno.EADDRINUSE -> "choose another port";
      case Errno.ENETUNREACH, Errno.EHOSTUNREACH -> "check that the peer is up and has a route";
      default -> null;
    };
  }
}
