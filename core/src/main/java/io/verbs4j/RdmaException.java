package io.verbs4j;

import java.io.IOException;
import java.io.Serial;
import org.jspecify.annotations.Nullable;

/**
 * A failure to set something up, or the cause of a request's, connection's or queue pair's end.
 * Where several devices were tried, the message gives the cause that matters, and {@link
 * #getSuppressed} has a line for each device.
 */
public final class RdmaException extends IOException {
  @Serial private static final long serialVersionUID = 1;

  /** Why it failed. More reasons may be added. */
  public enum Reason {
    /** No device fits. The message says why each was passed over. */
    NO_DEVICE,
    /** Nothing listens at the address. */
    NO_LISTENER,
    /** The peer rejected the request. See {@link RdmaException#privateData}. */
    REJECTED,
    /** The peer did not answer, or a request did not complete, in time. */
    TIMED_OUT,
    /** The device has no route to the address. */
    UNREACHABLE,
    /** Something else listens at the address. */
    ADDRESS_IN_USE,
    /** The local address is not one of this host's, or of this device's. */
    ADDRESS_UNAVAILABLE,
    /** The operating system or the peer does not allow it. */
    PERMISSION_DENIED,
    /** Memory, descriptors, a device limit or the peer's backlog ran out. */
    OUT_OF_RESOURCES,
    /** The device lacks a feature. */
    UNSUPPORTED,
    /** The peer speaks another version of the protocol. */
    INCOMPATIBLE_PEER,
    /** The peer broke the protocol. */
    PROTOCOL_ERROR,
    /** One end disconnected or closed. */
    DISCONNECTED,
    /** The peer died, or stopped answering. */
    PEER_LOST,
    /** A request failed, at either end. */
    REQUEST_FAILED,
    /** The device or the operating system failed. */
    DEVICE_ERROR
  }

  private final Reason reason;
  private final @Nullable String remedy;
  private int errno;
  private int status;
  private byte[] privateData = {};

  /** A failure with no known remedy. */
  public RdmaException(Reason reason, String problem) {
    this(reason, problem, null, null);
  }

  /** A failure with its likely remedy, which the message includes, and its cause. */
  public RdmaException(
      Reason reason, String problem, @Nullable String remedy, @Nullable Throwable cause) {
    super(remedy == null ? problem : problem + "; " + remedy, cause);
    this.reason = reason;
    this.remedy = remedy;
  }

  /** Why it failed. */
  public Reason reason() {
    return reason;
  }

  /** What is likely to help, if that is known. */
  public @Nullable String remedy() {
    return remedy;
  }

  /** The operating system's error number, or 0. */
  public int errno() {
    return errno;
  }

  /**
   * The connection manager's raw status, or 0: a positive InfiniBand reject reason, such as 8 for
   * no listener and 28 for the peer's own rejection, or a negative errno.
   */
  public int status() {
    return status;
  }

  /** What the peer sent with its rejection, perhaps padded with zeros; otherwise empty. */
  public byte[] privateData() {
    return privateData.clone();
  }

  /** Sets {@link #errno}, for providers. */
  public RdmaException initErrno(int value) {
    errno = value;
    return this;
  }

  /** Sets {@link #status}, for providers. */
  public RdmaException initStatus(int value) {
    status = value;
    return this;
  }

  /** Sets {@link #privateData}, for providers. */
  public RdmaException initPrivateData(byte[] value) {
    privateData = value.clone();
    return this;
  }
}
