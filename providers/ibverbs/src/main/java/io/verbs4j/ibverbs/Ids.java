package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.RDMA_OPTION_ID;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_OPTION_ID_AFONLY;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.verbs4j.Attributes;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Gid;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.Route;
import io.verbs4j.ibverbs.abi.ControlLayout.QpAttr;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmId;
import io.verbs4j.ibverbs.abi.ManagerLayout.ConnParam;
import io.verbs4j.ibverbs.abi.ManagerLayout.PathRecord;
import io.verbs4j.ibverbs.abi.Paths;
import io.verbs4j.ibverbs.abi.QueuePairAttributes;
import io.verbs4j.ibverbs.abi.SocketAddresses;
import io.verbs4j.linux.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;

/** The calls on an {@code rdma_cm_id} that connections, listeners and probes share. */
final class Ids {
  private record ResolvedRoute(
      InetSocketAddress source,
      InetSocketAddress destination,
      int port,
      Gid sourceGid,
      Gid destinationGid,
      int partitionKey,
      int mtu)
      implements Route {}

  private Ids() {}

  /** Creates an id. With no channel, calls on it wait for their result. */
  static long create(long channel, PortSpace space) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      long result = Native.allocate(arena, Long.BYTES);
      Call.RDMA_CREATE_ID.status(channel, result, 0, space.code());
      return Native.readPointer(result);
    }
  }

  static void bind(long id, InetSocketAddress address) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      Call.RDMA_BIND_ADDR.status(id, SocketAddresses.write(arena, address));
    }
  }

  static void setOption(long id, int option, int value) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      long pointer = arena.allocateFrom(JAVA_BYTE, (byte) value).address();
      Call.RDMA_SET_OPTION.status(id, RDMA_OPTION_ID, option, pointer, 1);
    }
  }

  /** Restricts an id that will be bound to a wildcard to that address's family. */
  static void keepToOneFamily(long id) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      long yes = arena.allocateFrom(JAVA_INT, 1).address();
      Call.RDMA_SET_OPTION.status(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, yes, Integer.BYTES);
    }
  }

  static void reject(long id, byte[] privateData) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      long data = arena.allocateFrom(JAVA_BYTE, privateData).address();
      Call.RDMA_REJECT.status(id, data, privateData.length);
    }
  }

  /** Rejects a request that nobody will see, and frees it. */
  static void refuse(long id) {
    Call.RDMA_REJECT.quietly(id, 0, 0);
    Call.RDMA_DESTROY_ID.quietly(id);
  }

  /** Connects or accepts. */
  static void offer(Call call, long id, ConnectionOptions options, int queuePair, boolean shared)
      throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      long parameters = ConnParam.STRUCT.allocate(arena);
      byte[] data = options.privateData();
      ConnParam.DATA.set(parameters, arena.allocateFrom(JAVA_BYTE, data).address());
      ConnParam.DATA_BYTES.set(parameters, data.length);
      ConnParam.RESPONDER_RESOURCES.set(parameters, options.responderResources());
      ConnParam.INITIATOR_DEPTH.set(parameters, options.initiatorDepth());
      ConnParam.FLOW_CONTROL.set(parameters, 1);
      ConnParam.RETRIES.set(parameters, options.retryCount());
      ConnParam.RNR_RETRIES.set(parameters, options.rnrRetryCount());
      ConnParam.SHARED_QUEUE.set(parameters, shared ? 1 : 0);
      ConnParam.QUEUE_PAIR.set(parameters, queuePair);
      call.status(id, parameters);
    }
  }

  static Attributes attributes(long id, QueuePairState state) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      long values = QpAttr.STRUCT.allocate(arena);
      MemorySegment mask = arena.allocate(JAVA_INT);
      QpAttr.STATE.set(values, state.code());
      Call.RDMA_INIT_QP_ATTR.status(id, values, mask.address());
      return QueuePairAttributes.read(values, mask.get(JAVA_INT, 0));
    }
  }

  static InetSocketAddress source(long id) {
    return SocketAddresses.read(CmId.SOURCE.address(id));
  }

  static Route route(long id, Adapter adapter) throws RdmaException {
    int port = CmId.PORT.getInt(id);
    long path = CmId.PATH_COUNT.getInt(id) > 0 ? CmId.PATHS.get(id) : 0;
    // On RoCE only the path has the real key.
    long key = path != 0 ? PathRecord.PARTITION_KEY.get(path) : CmId.PARTITION_KEY.get(id);
    return new ResolvedRoute(
        source(id),
        SocketAddresses.read(CmId.DESTINATION.address(id)),
        port,
        Gid.of(CmId.SOURCE_GID.getBytes(id)),
        Gid.of(CmId.DESTINATION_GID.getBytes(id)),
        Character.reverseBytes((char) key),
        path != 0 ? Paths.mtuBytes(PathRecord.MTU.getInt(path)) : adapter.port(port).mtu());
  }
}
