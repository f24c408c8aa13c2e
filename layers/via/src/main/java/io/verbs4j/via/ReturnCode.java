package io.verbs4j.via;

/** What every function of {@link Vip} returns: {@code VIP_RETURN}. */
public enum ReturnCode {
  /** The call succeeded. */
  SUCCESS(0),
  /** Nothing has finished yet. */
  NOT_DONE(1),
  /** An argument is null, out of range, or a handle that is no longer valid. */
  INVALID_PARAMETER(2),
  /** A resource ran out, or is still in use. */
  ERROR_RESOURCE(3),
  /** The time ran out, or the thread was interrupted. */
  TIMEOUT(4),
  /** The peer rejected the request. */
  REJECT(5),
  /** The reliability level is missing, or differs from the peer's. */
  INVALID_RELIABILITY_LEVEL(6),
  /** The maximum transfer size is unsupported, or differs from the peer's. */
  INVALID_MTU(7),
  /** The quality of service is unsupported, or differs from the peer's. */
  INVALID_QOS(8),
  /** The protection tag is not a live one of this NIC handle. */
  INVALID_PTAG(9),
  /** RDMA read is not offered here. */
  INVALID_RDMAREAD(10),
  /** The descriptor finished in error, or the queue is empty. */
  DESCRIPTOR_ERROR(11),
  /** The VI's state forbids the call. */
  INVALID_STATE(12),
  /** The name service is not running, or does not know the host. */
  ERROR_NAMESERVICE(13),
  /** Nobody waits on that discriminator at that address. */
  NO_MATCH(14),
  /** The device has no route to that address, or the peer went before it had what was sent. */
  NOT_REACHABLE(15),
  /** The peer speaks another protocol, or another version of this one. */
  ERROR_NOT_SUPPORTED(16);

  private final int code;

  ReturnCode(int code) {
    this.code = code;
  }

  /** The value in {@code vipl.h}. */
  public int code() {
    return code;
  }
}
