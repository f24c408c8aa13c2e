package io.verbs4j.netty;

import io.netty.channel.ConnectTimeoutException;
import io.verbs4j.RdmaException;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;

/** Gives set-up failures the types that code written for sockets catches. */
final class SocketFailures {
  private SocketFailures() {}

  /**
   * Returns the matching socket exception with the failure as its cause, or else the failure
   * itself.
   */
  static IOException translate(RdmaException failure) {
    String message = failure.getMessage();
    IOException translated =
        switch (failure.reason()) {
          case ADDRESS_IN_USE, ADDRESS_UNAVAILABLE -> new BindException(message);
          case TIMED_OUT -> new ConnectTimeoutException(message);
          case NO_LISTENER, REJECTED -> new ConnectException(message);
          case UNREACHABLE -> new NoRouteToHostException(message);
          default -> null;
        };
    if (translated == null) {
      return failure;
    }
    translated.initCause(failure);
    return translated;
  }
}
