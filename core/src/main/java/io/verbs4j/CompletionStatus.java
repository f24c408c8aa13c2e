package io.verbs4j;

/** How a request ended. The codes are those of {@code ibv_wc_status}. */
public enum CompletionStatus {
  /** It succeeded. */
  SUCCESS(0),
  /** The message did not fit the local buffers. */
  LOCAL_LENGTH_ERROR(1),
  /** The queue pair cannot run this request. */
  LOCAL_OPERATION_ERROR(2),
  /** A local buffer was no longer registered when the device came to use it. */
  LOCAL_PROTECTION_ERROR(4),
  /** It was outstanding, or posted, when the queue pair was in error or closed. */
  FLUSHED(5),
  /** A window could not be bound or invalidated. */
  WINDOW_BIND_ERROR(6),
  /** The peer's response did not match the request. */
  BAD_RESPONSE(7),
  /** The peer's write with immediate named memory that it may not write. */
  LOCAL_ACCESS_ERROR(8),
  /** The peer found the request invalid: too long for its receive, misaligned or not enabled. */
  REMOTE_INVALID_REQUEST(9),
  /** The remote key, range or right was wrong. */
  REMOTE_ACCESS_ERROR(10),
  /** The peer could not complete the request, for a fault of its own. */
  REMOTE_OPERATION_ERROR(11),
  /** The peer did not answer within the retry limit. */
  RETRY_EXCEEDED(12),
  /** The peer posted no receive within the RNR retry limit. */
  RNR_RETRY_EXCEEDED(13),
  /** The peer aborted the operation. */
  REMOTE_ABORT(16),
  /** The device failed. */
  FATAL_ERROR(19),
  /** A response timed out. */
  RESPONSE_TIMEOUT(20),
  /** Any other fault; {@link Completion#statusCode} has the device's own code. */
  GENERAL_ERROR(21);

  private final int code;

  CompletionStatus(int code) {
    this.code = code;
  }

  /** The {@code ibv_wc_status} value. */
  public int code() {
    return code;
  }
}
