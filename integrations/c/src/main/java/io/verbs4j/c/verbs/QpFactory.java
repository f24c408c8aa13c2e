package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_EX_WITH_ATOMIC_WRITE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_EX_WITH_BIND_MW;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_EX_WITH_LOCAL_INV;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_EX_WITH_RDMA_READ;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_EX_WITH_RDMA_WRITE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_EX_WITH_SEND;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_EX_WITH_SEND_WITH_IMM;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_EX_WITH_SEND_WITH_INV;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_INIT_ATTR_CREATE_FLAGS;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_INIT_ATTR_PD;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;

import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.ibverbs.abi.ControlLayout.QpInit;
import io.verbs4j.ibverbs.abi.ControlLayout.QpInitEx;
import io.verbs4j.spi.Opcodes;

/** Builds queue pairs from {@code ibv_qp_init_attr}, and from the structure that extends it. */
public final class QpFactory {
  private static final int USUAL_INLINE = 64;

  private QpFactory() {}

  public static Qp create(Pd pd, long init) throws RdmaException {
    return create(pd, init, false);
  }

  public static Qp createExtended(long init) throws RdmaException {
    long mask = QpInitEx.MASK.get(init);
    if ((mask
                & ~(IBV_QP_INIT_ATTR_PD
                    | IBV_QP_INIT_ATTR_CREATE_FLAGS
                    | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS))
            != 0
        || ((mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) != 0 && QpInitEx.FLAGS.get(init) != 0)) {
      throw new UnsupportedOperationException(
          "a queue pair takes a domain and send operations, and nothing else");
    }
    Pd pd = Pd.at((mask & IBV_QP_INIT_ATTR_PD) == 0 ? 0 : QpInitEx.DOMAIN.get(init));
    boolean builds = (mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0;
    long lacking =
        builds ? QpInitEx.OPERATIONS.get(init) & ~operations(pd.deviceInfo(), typeOf(init)) : 0;
    if (lacking != 0) {
      throw new UnsupportedOperationException(
          "this queue pair lacks the send operations 0x" + Long.toHexString(lacking));
    }
    return create(pd, init, builds);
  }

  /**
   * Writes an {@code ibv_qp_cap}. {@code init} is the address of the {@code ibv_qp_init_attr} that
   * contains it, or would.
   */
  static void writeCapacities(QueuePair queuePair, long init) {
    QpInit.SEND_DEPTH.set(init, queuePair.sendDepth());
    QpInit.RECEIVE_DEPTH.set(init, queuePair.receiveDepth());
    QpInit.SEND_ENTRIES.set(init, queuePair.gatherEntries());
    QpInit.RECEIVE_ENTRIES.set(init, queuePair.scatterEntries());
    QpInit.INLINE_BYTES.set(init, queuePair.inlineBytes());
  }

  private static Qp create(Pd pd, long init, boolean builds) throws RdmaException {
    DeviceInfo info = pd.deviceInfo();
    int inline = QpInit.INLINE_BYTES.getInt(init);
    QueuePairBuilder builder =
        pd.domain()
            .queuePair()
            .type(typeOf(init))
            .completions(
                pd.sibling(QpInit.SEND_QUEUE.get(init), Cq.class).queue,
                pd.sibling(QpInit.RECEIVE_QUEUE.get(init), Cq.class).queue)
            .depth(QpInit.SEND_DEPTH.getInt(init), QpInit.RECEIVE_DEPTH.getInt(init))
            .gatherEntries(
                Qp.atLeastOne(QpInit.SEND_ENTRIES.getInt(init)),
                Qp.atLeastOne(QpInit.RECEIVE_ENTRIES.getInt(init)))
            .inlineBytes(
                inline < 0
                    ? inline
                    : (int)
                        Math.max(inline, Math.min(USUAL_INLINE, info.limit(Limit.INLINE_BYTES))));
    for (Feature feature : Opcodes.FEATURES_TO_REQUIRE) {
      if (info.has(feature)) {
        builder.require(feature);
      }
    }
    if (QpInit.SHARED_QUEUE.get(init) != 0) {
      builder.sharedReceiveQueue(pd.sibling(QpInit.SHARED_QUEUE.get(init), Srq.class).queue);
    }
    long longest =
        typeOf(init) == QueuePairType.UNRELIABLE_DATAGRAM
            ? pd.portMtu()
            : info.limit(Limit.MESSAGE_BYTES);
    QueuePair queuePair = builder.build();
    // An iWARP queue pair starts in INIT, as on a NIC.
    if (!pd.isIwarp()) {
      queuePair.modify(QueuePairState.RESET);
    }
    writeCapacities(queuePair, init);
    return new Qp(pd, queuePair, init, builds, longest);
  }

  private static QueuePairType typeOf(long init) {
    for (QueuePairType type : QueuePairType.values()) {
      if (type.code() == QpInit.TYPE.getInt(init)) {
        return type;
      }
    }
    throw new UnsupportedOperationException(
        "a queue pair's type is RC, UC or UD, not " + QpInit.TYPE.getInt(init));
  }

  private static long operations(DeviceInfo info, QueuePairType type) {
    long datagram =
        IBV_QP_EX_WITH_SEND
            | (info.has(Feature.SEND_WITH_IMMEDIATE) ? IBV_QP_EX_WITH_SEND_WITH_IMM : 0);
    long connected =
        datagram
            | IBV_QP_EX_WITH_RDMA_WRITE
            | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM
            | IBV_QP_EX_WITH_BIND_MW
            | IBV_QP_EX_WITH_LOCAL_INV
            | IBV_QP_EX_WITH_SEND_WITH_INV;
    return switch (type) {
      case UNRELIABLE_DATAGRAM -> datagram;
      case UNRELIABLE_CONNECTED -> connected;
      case RELIABLE_CONNECTED ->
          connected
              | IBV_QP_EX_WITH_RDMA_READ
              | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP
              | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD
              | IBV_QP_EX_WITH_ATOMIC_WRITE;
    };
  }
}
