package io.verbs4j.ibverbs;

import io.verbs4j.linux.ErrnoException;
import java.lang.foreign.MemorySegment;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The exported functions that we call, by their C names. Many are exported twice, and the look-up
 * takes the default version, as a C linker does.
 */
@SuppressWarnings("ImmutableEnumChecker") // The address is only a cache.
enum Call {
  IBV_ACK_ASYNC_EVENT,
  IBV_ACK_CQ_EVENTS,
  IBV_ALLOC_PD,
  IBV_ATTACH_MCAST,
  IBV_CREATE_AH,
  IBV_CREATE_COMP_CHANNEL,
  IBV_CREATE_CQ,
  IBV_CREATE_QP,
  IBV_CREATE_SRQ,
  IBV_DEALLOC_PD,
  IBV_DEREG_MR,
  IBV_DESTROY_AH,
  IBV_DESTROY_COMP_CHANNEL,
  IBV_DESTROY_CQ,
  IBV_DESTROY_QP,
  IBV_DESTROY_SRQ,
  IBV_DETACH_MCAST,
  IBV_FREE_DEVICE_LIST,
  IBV_GET_ASYNC_EVENT,
  IBV_GET_CQ_EVENT,
  IBV_GET_DEVICE_LIST,
  IBV_MODIFY_QP,
  IBV_MODIFY_SRQ,
  IBV_OPEN_DEVICE,
  IBV_QUERY_DEVICE,
  IBV_QUERY_GID_TABLE,
  IBV_QUERY_PKEY,
  IBV_QUERY_PORT,
  IBV_QUERY_QP,
  IBV_REG_MR_IOVA2,
  IBV_RESIZE_CQ,
  MLX5DV_CREATE_QP,
  RDMA_ACCEPT,
  RDMA_ACK_CM_EVENT,
  RDMA_BIND_ADDR,
  RDMA_CONNECT,
  RDMA_CREATE_EVENT_CHANNEL,
  RDMA_CREATE_ID,
  RDMA_DESTROY_EVENT_CHANNEL,
  RDMA_DESTROY_ID,
  RDMA_DISCONNECT,
  RDMA_ESTABLISH,
  RDMA_FREE_DEVICES,
  RDMA_GET_CM_EVENT,
  RDMA_GET_DEVICES,
  RDMA_INIT_QP_ATTR,
  RDMA_JOIN_MULTICAST_EX,
  RDMA_LEAVE_MULTICAST,
  RDMA_LISTEN,
  RDMA_MIGRATE_ID,
  RDMA_NOTIFY,
  RDMA_REJECT,
  RDMA_RESOLVE_ADDR,
  RDMA_RESOLVE_ROUTE,
  RDMA_SET_OPTION;

  private volatile @Nullable MemorySegment function;

  Library library() {
    if (name().startsWith("MLX5")) {
      return Library.MLX5;
    }
    return name().startsWith("RDMA") ? Library.MANAGER : Library.VERBS;
  }

  String symbol() {
    // The header wraps ibv_query_gid_table, to add the size of an entry, so the symbol has an
    // underscore.
    return (this == IBV_QUERY_GID_TABLE ? "_" : "") + name().toLowerCase(Locale.ROOT);
  }

  MemorySegment function() {
    MemorySegment known = function;
    if (known == null) {
      known = library().find(symbol());
      function = known;
    }
    return known;
  }

  long pointer(long... arguments) throws ErrnoException {
    return Native.pointer(symbol(), function(), arguments);
  }

  void status(long... arguments) throws ErrnoException {
    Native.status(symbol(), function(), arguments);
  }

  /** Calls without allocating, for a result that needs no errno. */
  int plain(long a, long b, long c) {
    return (int) Native.call(function(), a, b, c);
  }

  /** Makes a call whose failure can only be logged. */
  void quietly(long... arguments) {
    try {
      status(arguments);
    } catch (ErrnoException e) {
      Errors.log(e);
    }
  }
}
