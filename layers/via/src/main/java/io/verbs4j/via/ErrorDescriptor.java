package io.verbs4j.via;

import org.jspecify.annotations.Nullable;

/**
 * An error that no descriptor can report: {@code VIP_ERROR_DESCRIPTOR}. Immutable.
 *
 * @param nic the NIC handle
 * @param vi the VI that it concerns, if any
 * @param cq the completion queue that it concerns, if any
 * @param descriptor the descriptor that it concerns, if any
 * @param opCode the operation, as one of the {@code STATUS_OP} values of {@link Descriptor}
 * @param resourceCode what kind of thing failed
 * @param errorCode how it failed
 * @param detail the cause, in words
 */
public record ErrorDescriptor(
    NicHandle nic,
    @Nullable ViHandle vi,
    @Nullable CqHandle cq,
    @Nullable Descriptor descriptor,
    int opCode,
    Resource resourceCode,
    Code errorCode,
    String detail) {

  /** {@code VIP_RESOURCE_CODE}; the ordinal is the value in {@code vipl.h}. */
  public enum Resource {
    /** The NIC. */
    NIC,
    /** A VI. */
    VI,
    /** A completion queue. */
    CQ,
    /** A descriptor. */
    DESCRIPTOR
  }

  /** {@code VIP_ERROR_CODE}; the ordinal is the value in {@code vipl.h}. */
  public enum Code {
    /** A posted descriptor was misaligned, outside its region, or under another tag. */
    POST_DESC,
    /** The connection ended, and not by this end's {@link Vip#disconnect}. */
    CONN_LOST,
    /** A message on a reliable connection found no receive. */
    RECVQ_EMPTY,
    /** A completion queue was full, and an entry was lost. */
    VI_OVERRUN,
    /** The peer's RDMA write was refused. */
    RDMAW_PROT,
    /** Never raised: the transport detects corrupt data first. */
    RDMAW_DATA,
    /** Never raised: a broken write ends the connection. */
    RDMAW_ABORT,
    /** The peer's RDMA read was refused. */
    RDMAR_PROT,
    /** A descriptor's own memory was gone when its status was to be written. */
    COMP_PROT,
    /** The peer broke the protocol. */
    RDMA_TRANSPORT,
    /** The device failed. */
    CATASTROPHIC
  }
}
