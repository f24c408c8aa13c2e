package io.verbs4j.c.bridge;

import static io.verbs4j.c.bridge.Convention.MINUS_ONE;
import static io.verbs4j.c.bridge.Convention.NEGATIVE;
import static io.verbs4j.c.bridge.Convention.POINTER;
import static io.verbs4j.c.bridge.Convention.POST;
import static io.verbs4j.c.bridge.Convention.STATUS;

import io.verbs4j.ibverbs.abi.Field;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The C functions that Java serves. The C part knows each by its number. */
public enum Verb {
  // The data path, which never waits for an event. It is in the tables of a context, an extended
  // completion queue and an extended queue pair.
  POLL_CQ(NEGATIVE),
  POST_SEND(POST),
  POST_RECV(POST),
  POST_SRQ_RECV(POST),
  REQ_NOTIFY_CQ(STATUS),
  BIND_MW(STATUS),
  START_POLL(STATUS),
  NEXT_POLL(STATUS),
  END_POLL(STATUS),
  READ_OPCODE(STATUS),
  READ_VENDOR_ERR(STATUS),
  READ_BYTE_LEN(STATUS),
  READ_IMM_DATA(STATUS),
  READ_QP_NUM(STATUS),
  READ_SRC_QP(STATUS),
  READ_WC_FLAGS(STATUS),
  READ_SLID(STATUS),
  READ_SL(STATUS),
  READ_DLID_PATH_BITS(STATUS),
  READ_COMPLETION_TS(STATUS),
  READ_COMPLETION_WALLCLOCK_NS(STATUS),
  WR_START(STATUS),
  WR_COMPLETE(STATUS),
  WR_ABORT(STATUS),
  WR_SEND(STATUS),
  WR_SEND_IMM(STATUS),
  WR_SEND_INV(STATUS),
  WR_RDMA_WRITE(STATUS),
  WR_RDMA_WRITE_IMM(STATUS),
  WR_RDMA_READ(STATUS),
  WR_ATOMIC_CMP_SWP(STATUS),
  WR_ATOMIC_FETCH_ADD(STATUS),
  WR_ATOMIC_WRITE(STATUS),
  WR_BIND_MW(STATUS),
  WR_LOCAL_INV(STATUS),
  WR_SET_UD_ADDR(STATUS),
  WR_SET_SGE(STATUS),
  WR_SET_SGE_LIST(STATUS),
  WR_SET_INLINE_DATA(STATUS),
  WR_SET_INLINE_DATA_LIST(STATUS),

  // The rest of a context's tables.
  QUERY_DEVICE_EX(STATUS),
  QUERY_PORT(STATUS),
  QUERY_RT_VALUES(STATUS),
  DEALLOC_MW(STATUS),
  ALLOC_MW(POINTER),
  CREATE_CQ_EX(POINTER),
  CREATE_QP_EX(POINTER),
  CREATE_SRQ_EX(POINTER),

  // libibverbs.
  IBV_GET_DEVICE_LIST(POINTER, "IBVERBS_1.1"),
  IBV_GET_DEVICE_NAME(POINTER, "IBVERBS_1.1"),
  IBV_GET_DEVICE_GUID(POINTER, "IBVERBS_1.1"),
  IBV_OPEN_DEVICE(POINTER, "IBVERBS_1.1"),
  IBV_ALLOC_PD(POINTER, "IBVERBS_1.1"),
  IBV_REG_MR(POINTER, "IBVERBS_1.1"),
  IBV_CREATE_AH(POINTER, "IBVERBS_1.1"),
  IBV_CREATE_AH_FROM_WC(POINTER, "IBVERBS_1.1"),
  IBV_CREATE_CQ(POINTER, "IBVERBS_1.1"),
  IBV_CREATE_SRQ(POINTER, "IBVERBS_1.1"),
  IBV_CREATE_QP(POINTER, "IBVERBS_1.1"),
  IBV_CLOSE_DEVICE(MINUS_ONE, "IBVERBS_1.1"),
  IBV_QUERY_GID(MINUS_ONE, "IBVERBS_1.1"),
  IBV_QUERY_PKEY(MINUS_ONE, "IBVERBS_1.1"),
  IBV_GET_ASYNC_EVENT(MINUS_ONE, "IBVERBS_1.1"),
  IBV_REREG_MR(MINUS_ONE, "IBVERBS_1.1"),
  IBV_INIT_AH_FROM_WC(MINUS_ONE, "IBVERBS_1.1"),
  IBV_GET_CQ_EVENT(MINUS_ONE, "IBVERBS_1.1"),
  IBV_FREE_DEVICE_LIST(STATUS, "IBVERBS_1.1"),
  IBV_QUERY_DEVICE(STATUS, "IBVERBS_1.1"),
  IBV_QUERY_PORT(STATUS, "IBVERBS_1.1"),
  IBV_ACK_ASYNC_EVENT(STATUS, "IBVERBS_1.1"),
  IBV_DEALLOC_PD(STATUS, "IBVERBS_1.1"),
  IBV_DEREG_MR(STATUS, "IBVERBS_1.1"),
  IBV_DESTROY_AH(STATUS, "IBVERBS_1.1"),
  IBV_RESIZE_CQ(STATUS, "IBVERBS_1.1"),
  IBV_DESTROY_CQ(STATUS, "IBVERBS_1.1"),
  IBV_ACK_CQ_EVENTS(STATUS, "IBVERBS_1.1"),
  IBV_MODIFY_SRQ(STATUS, "IBVERBS_1.1"),
  IBV_QUERY_SRQ(STATUS, "IBVERBS_1.1"),
  IBV_DESTROY_SRQ(STATUS, "IBVERBS_1.1"),
  IBV_MODIFY_QP(STATUS, "IBVERBS_1.1"),
  IBV_QUERY_QP(STATUS, "IBVERBS_1.1"),
  IBV_DESTROY_QP(STATUS, "IBVERBS_1.1"),
  IBV_ATTACH_MCAST(STATUS, "IBVERBS_1.1"),
  IBV_DETACH_MCAST(STATUS, "IBVERBS_1.1"),
  IBV_CREATE_COMP_CHANNEL(POINTER, "IBVERBS_1.0"),
  IBV_DESTROY_COMP_CHANNEL(STATUS, "IBVERBS_1.0"),
  IBV_GET_PKEY_INDEX(MINUS_ONE, "IBVERBS_1.5"),
  IBV_QP_TO_QP_EX(POINTER, "IBVERBS_1.6"),
  IBV_REG_MR_IOVA(POINTER, "IBVERBS_1.7"),
  IBV_REG_MR_IOVA2(POINTER, "IBVERBS_1.8"),
  IBV_QUERY_GID_EX(STATUS, "IBVERBS_1.11"),
  IBV_QUERY_GID_TABLE(NEGATIVE, "IBVERBS_1.11"),
  IBV_QUERY_GID_TYPE(MINUS_ONE, Verb.ANY_VERSION),

  // librdmacm, from here to the end.
  RDMA_GET_DEVICES(POINTER, "RDMACM_1.0"),
  RDMA_CREATE_EVENT_CHANNEL(POINTER, "RDMACM_1.0"),
  RDMA_GET_SRC_PORT(POINTER, "RDMACM_1.0"),
  RDMA_GET_DST_PORT(POINTER, "RDMACM_1.0"),
  RDMA_FREE_DEVICES(MINUS_ONE, "RDMACM_1.0"),
  RDMA_DESTROY_EVENT_CHANNEL(MINUS_ONE, "RDMACM_1.0"),
  RDMA_GET_CM_EVENT(MINUS_ONE, "RDMACM_1.0"),
  RDMA_ACK_CM_EVENT(MINUS_ONE, "RDMACM_1.0"),
  RDMA_CREATE_ID(MINUS_ONE, "RDMACM_1.0"),
  RDMA_DESTROY_ID(MINUS_ONE, "RDMACM_1.0"),
  RDMA_MIGRATE_ID(MINUS_ONE, "RDMACM_1.0"),
  RDMA_SET_OPTION(MINUS_ONE, "RDMACM_1.0"),
  RDMA_NOTIFY(MINUS_ONE, "RDMACM_1.0"),
  RDMA_BIND_ADDR(MINUS_ONE, "RDMACM_1.0"),
  RDMA_LISTEN(MINUS_ONE, "RDMACM_1.0"),
  RDMA_RESOLVE_ADDR(MINUS_ONE, "RDMACM_1.0"),
  RDMA_RESOLVE_ROUTE(MINUS_ONE, "RDMACM_1.0"),
  RDMA_CONNECT(MINUS_ONE, "RDMACM_1.0"),
  RDMA_ACCEPT(MINUS_ONE, "RDMACM_1.0"),
  RDMA_REJECT(MINUS_ONE, "RDMACM_1.0"),
  RDMA_DISCONNECT(MINUS_ONE, "RDMACM_1.0"),
  RDMA_CREATE_QP(MINUS_ONE, "RDMACM_1.0"),
  RDMA_CREATE_QP_EX(MINUS_ONE, "RDMACM_1.0"),
  RDMA_DESTROY_QP(MINUS_ONE, "RDMACM_1.0"),
  RDMA_CREATE_SRQ(MINUS_ONE, "RDMACM_1.0"),
  RDMA_CREATE_SRQ_EX(MINUS_ONE, "RDMACM_1.0"),
  RDMA_DESTROY_SRQ(MINUS_ONE, "RDMACM_1.0"),
  RDMA_CREATE_EP(MINUS_ONE, "RDMACM_1.0"),
  RDMA_DESTROY_EP(MINUS_ONE, "RDMACM_1.0"),
  RDMA_GET_REQUEST(MINUS_ONE, "RDMACM_1.0"),
  RDMA_GETADDRINFO(MINUS_ONE, "RDMACM_1.0"),
  RDMA_FREEADDRINFO(MINUS_ONE, "RDMACM_1.0"),
  RDMA_JOIN_MULTICAST(MINUS_ONE, "RDMACM_1.0"),
  RDMA_LEAVE_MULTICAST(MINUS_ONE, "RDMACM_1.0"),
  RDMA_JOIN_MULTICAST_EX(MINUS_ONE, "RDMACM_1.1"),
  RDMA_ESTABLISH(MINUS_ONE, "RDMACM_1.2"),
  RDMA_INIT_QP_ATTR(MINUS_ONE, "RDMACM_1.2");

  /** For a symbol whose version changes with each release of rdma-core. */
  public static final String ANY_VERSION = "";

  /** Passed instead of a verb's number when the process is ending. */
  public static final int EXIT = 1000;

  /** Added to a verb's number when the call has waited, and is made again to finish. */
  public static final int AGAIN = 1 << 16;

  private static long functions;

  private final Convention convention;
  private final @Nullable String version;

  Verb(Convention convention) {
    this(convention, null);
  }

  Verb(Convention convention, @Nullable String version) {
    this.convention = convention;
    this.version = version;
  }

  /** Takes the C part's table of functions, before any call. */
  public static void locate(long table) {
    functions = table;
  }

  @SuppressWarnings("EnumOrdinal") // The C part is written from this list.
  public int number() {
    return ordinal();
  }

  public Convention convention() {
    return convention;
  }

  /**
   * The version of the function's symbol, or null if programs reach it only through a structure.
   */
  public @Nullable String version() {
    return version;
  }

  /** The function's name in C. */
  public String symbol() {
    String name = name().toLowerCase(Locale.ROOT);
    return this == IBV_QUERY_GID_EX || this == IBV_QUERY_GID_TABLE ? "_" + name : name;
  }

  /** The function's address in the C part. */
  public long function() {
    return Field.POINTER.get(functions + (long) Long.BYTES * number());
  }
}
