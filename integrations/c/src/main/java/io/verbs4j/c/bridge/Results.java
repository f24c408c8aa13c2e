package io.verbs4j.c.bridge;

import static io.verbs4j.linux.Errno.EACCES;
import static io.verbs4j.linux.Errno.EADDRINUSE;
import static io.verbs4j.linux.Errno.EADDRNOTAVAIL;
import static io.verbs4j.linux.Errno.ECONNREFUSED;
import static io.verbs4j.linux.Errno.ECONNRESET;
import static io.verbs4j.linux.Errno.EHOSTUNREACH;
import static io.verbs4j.linux.Errno.EINVAL;
import static io.verbs4j.linux.Errno.EIO;
import static io.verbs4j.linux.Errno.ENODEV;
import static io.verbs4j.linux.Errno.ENOMEM;
import static io.verbs4j.linux.Errno.EOPNOTSUPP;
import static io.verbs4j.linux.Errno.EPROTO;
import static io.verbs4j.linux.Errno.ETIMEDOUT;

import io.verbs4j.RdmaException;
import io.verbs4j.linux.ErrnoException;

/**
 * What a call gives back to the C part: a value, minus an error number, or a descriptor to wait on.
 * No address or count looks like one of the last two.
 */
public final class Results {
  /** A result at or below this value names a descriptor to wait on: {@code AWAIT - result}. */
  public static final long AWAIT = -4096;

  /**
   * Names a descriptor that cannot be open. The C part takes that for a destroyed channel, and
   * waits for ever.
   */
  public static final long AWAIT_FOR_EVER = AWAIT - Integer.MAX_VALUE;

  private Results() {}

  /** The result that makes the C part repeat the call once the descriptor is readable. */
  public static long await(int descriptor) {
    return AWAIT - descriptor;
  }

  /** Encodes an {@code int} that may be negative, so that it is not taken for an error number. */
  public static long of(int value) {
    return Integer.toUnsignedLong(value);
  }

  /** The error number that C has for a failure. */
  public static int errno(Throwable failure) {
    return switch (failure) {
      case CallFailure refusal -> refusal.errno;
      case ErrnoException e -> e.errno();
      case RdmaException e -> e.errno() != 0 ? e.errno() : errno(e.reason());
      case UnsupportedOperationException _ -> EOPNOTSUPP;
      case IllegalArgumentException _, IllegalStateException _, IndexOutOfBoundsException _ ->
          EINVAL;
      case OutOfMemoryError _, StackOverflowError _ -> ENOMEM;
      default -> EIO;
    };
  }

  private static int errno(RdmaException.Reason reason) {
    return switch (reason) {
      case NO_DEVICE -> ENODEV;
      case NO_LISTENER, REJECTED -> ECONNREFUSED;
      case TIMED_OUT -> ETIMEDOUT;
      case UNREACHABLE -> EHOSTUNREACH;
      case ADDRESS_IN_USE -> EADDRINUSE;
      case ADDRESS_UNAVAILABLE -> EADDRNOTAVAIL;
      case PERMISSION_DENIED -> EACCES;
      case OUT_OF_RESOURCES -> ENOMEM;
      case UNSUPPORTED -> EOPNOTSUPP;
      case INCOMPATIBLE_PEER, PROTOCOL_ERROR -> EPROTO;
      case DISCONNECTED, PEER_LOST -> ECONNRESET;
      case REQUEST_FAILED, DEVICE_ERROR -> EIO;
    };
  }
}
