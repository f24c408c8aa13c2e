package io.verbs4j.spi;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;

/** The connection failures that every provider reports in the same words. */
public final class Failures {
  private static final int ETIMEDOUT = 110;

  private Failures() {}

  /** A step, such as "connecting to X", got no answer. */
  public static RdmaException timedOut(String step) {
    return timedOut(step + " timed out", "check that the peer is up and reachable");
  }

  /** Returns a timeout of which the driver knows more, with what is likely to help. */
  public static RdmaException timedOut(String problem, String remedy) {
    return new RdmaException(Reason.TIMED_OUT, problem, remedy, null)
        .initErrno(ETIMEDOUT)
        .initStatus(-ETIMEDOUT);
  }

  /** Nothing listens; the status is the transport's own. */
  public static RdmaException noListener(InetSocketAddress address, int status) {
    return new RdmaException(
            Reason.NO_LISTENER,
            "nothing listens at " + HostPort.text(address),
            "start the server first",
            null)
        .initStatus(status);
  }

  /** The peer's program rejected the request; the status is the transport's own. */
  public static RdmaException rejected(InetSocketAddress address, int status, byte[] privateData) {
    return new RdmaException(Reason.REJECTED, HostPort.text(address) + " rejected the connection")
        .initStatus(status)
        .initPrivateData(privateData);
  }

  /** Returns the failure for a peer whose device does not take the MTU of the request. */
  public static RdmaException mtuRefused(InetSocketAddress address, int status) {
    return new RdmaException(
            Reason.REJECTED,
            HostPort.text(address) + " refuses this end's MTU",
            "give the interfaces at both ends the same MTU (ip link set DEVICE mtu BYTES)",
            null)
        .initStatus(status);
  }

  /** Returns the cause of a connection's end, with the peer's address put in front. */
  public static RdmaException connectionEnded(String peer, RdmaException cause) {
    return restated(endedWith(peer), cause);
  }

  /** Returns the cause of an orderly end, such as "the peer disconnected". */
  public static RdmaException connectionEnded(String peer, String how) {
    return new RdmaException(Reason.DISCONNECTED, endedWith(peer) + how);
  }

  /** Returns a new failure that has all the details of its cause, and a prefix to its message. */
  public static RdmaException restated(String prefix, RdmaException cause) {
    String message = String.valueOf(cause.getMessage());
    String remedy = cause.remedy();
    String problem =
        remedy == null
            ? message
            : message.substring(0, message.length() - ("; " + remedy).length());
    return new RdmaException(cause.reason(), prefix + problem, remedy, cause)
        .initErrno(cause.errno())
        .initStatus(cause.status())
        .initPrivateData(cause.privateData());
  }

  private static String endedWith(String peer) {
    return "the connection with " + peer + " ended: ";
  }
}
