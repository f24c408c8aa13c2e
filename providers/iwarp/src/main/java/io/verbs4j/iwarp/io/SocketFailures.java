package io.verbs4j.iwarp.io;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.spi.Failures;
import io.verbs4j.support.HostPort;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;

/**
 * Reports the failures of sockets as the kernel's connection manager would, with Linux's numbers.
 * The JDK gives no errno, so some failures are recognised by their text.
 */
final class SocketFailures {
  static final int ECONNREFUSED = 111;

  private static final int EACCES = 13;
  private static final int EPROTO = 71;
  private static final int EADDRINUSE = 98;
  private static final int EADDRNOTAVAIL = 99;
  private static final int ECONNRESET = 104;
  private static final int EHOSTUNREACH = 113;

  private SocketFailures() {}

  static RdmaException noSocket(Exception cause) {
    if (cause instanceof UnsupportedOperationException) {
      return new RdmaException(Reason.ADDRESS_UNAVAILABLE, "this host has no IPv6", null, cause);
    }
    return new RdmaException(
        Reason.OUT_OF_RESOURCES,
        "cannot open a socket: " + cause.getMessage(),
        "raise the limit on open files",
        cause);
  }

  static RdmaException cannotBind(InetSocketAddress address, IOException cause) {
    String problem = "cannot bind TCP " + HostPort.text(address) + ": " + cause.getMessage();
    if (says(cause, "denied")) {
      return failure(Reason.PERMISSION_DENIED, problem, EACCES, cause);
    }
    return cause instanceof BindException && !says(cause, "assign")
        ? failure(Reason.ADDRESS_IN_USE, problem, EADDRINUSE, cause)
        : failure(Reason.ADDRESS_UNAVAILABLE, problem, EADDRNOTAVAIL, cause);
  }

  static RdmaException cannotConnect(InetSocketAddress peer, IOException cause) {
    if (cause instanceof ConnectException) {
      return says(cause, "timed out") ? timedOut(peer) : noListener(peer);
    }
    if (says(cause, "reset")) {
      return brokenHandshake(peer, cause);
    }
    String problem = "cannot connect to " + HostPort.text(peer) + ": " + cause.getMessage();
    return isPairInUse(cause)
        ? failure(Reason.OUT_OF_RESOURCES, problem, EADDRNOTAVAIL, cause)
        : failure(Reason.UNREACHABLE, problem, EHOSTUNREACH, cause);
  }

  /** Whether a connect failed because another connection has the same pair of addresses. */
  static boolean isPairInUse(IOException cause) {
    return cause instanceof BindException && says(cause, "assign");
  }

  static RdmaException pairInUse(
      InetSocketAddress source, InetSocketAddress peer, IOException cause) {
    String problem = HostPort.text(source) + " is still connected to " + HostPort.text(peer);
    return failure(Reason.ADDRESS_IN_USE, problem, EADDRINUSE, cause);
  }

  static RdmaException noListener(InetSocketAddress peer) {
    return Failures.noListener(peer, -ECONNREFUSED).initErrno(ECONNREFUSED);
  }

  static RdmaException timedOut(InetSocketAddress peer) {
    return Failures.timedOut("connecting to " + HostPort.text(peer));
  }

  static RdmaException brokenHandshake(InetSocketAddress peer, IOException cause) {
    if (cause instanceof ProtocolException) {
      return incompatible(peer, String.valueOf(cause.getMessage()));
    }
    String problem = HostPort.text(peer) + " ended the handshake: " + cause.getMessage();
    return failure(Reason.DISCONNECTED, problem, ECONNRESET, cause);
  }

  /** The peer's host took the TCP connection, and the request has had no answer. */
  static RdmaException unanswered(InetSocketAddress peer) {
    return Failures.timedOut(
        HostPort.text(peer) + " took the TCP connection but did not answer iWARP's request in time",
        "it speaks another protocol, such as HTTP, or its program is not accepting");
  }

  /** The peer closed or reset the TCP connection in place of an answer. */
  static RdmaException hungUp(InetSocketAddress peer, IOException cause) {
    return new RdmaException(
            Reason.DISCONNECTED,
            HostPort.text(peer) + " closed the TCP connection without answering iWARP's request",
            "it speaks another protocol, or its program has ended",
            cause)
        .initErrno(ECONNRESET)
        .initStatus(-ECONNRESET);
  }

  static RdmaException incompatible(InetSocketAddress peer, String problem) {
    return new RdmaException(
            Reason.INCOMPATIBLE_PEER,
            "cannot speak iWARP with " + HostPort.text(peer) + ": " + problem)
        .initErrno(EPROTO)
        .initStatus(-EPROTO);
  }

  static boolean isRefusal(RdmaException failure) {
    return failure.status() == -ECONNREFUSED || failure.status() == -ECONNRESET;
  }

  private static RdmaException failure(Reason reason, String problem, int errno, Exception cause) {
    return new RdmaException(reason, problem, null, cause).initErrno(errno).initStatus(-errno);
  }

  private static boolean says(IOException cause, String words) {
    return String.valueOf(cause.getMessage()).contains(words);
  }
}
