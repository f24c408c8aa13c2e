package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_CAP;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_CUR_STATE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_DEST_QPN;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_STATE;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.Gid;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.ReceiveBatch;
import io.verbs4j.c.bridge.Explanations;
import io.verbs4j.ibverbs.abi.ControlLayout;
import io.verbs4j.ibverbs.abi.ControlLayout.QpAttr;
import io.verbs4j.ibverbs.abi.ControlLayout.QpInit;
import io.verbs4j.ibverbs.abi.DataLayout.QpEx;
import io.verbs4j.ibverbs.abi.QueuePairAttributes;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_qp}, which may be the start of an {@code ibv_qp_ex}. */
public final class Qp extends ContextObject {
  // All of ibv_qp_attr_mask up to the peer's number, less the capacities.
  private static final int CHANGEABLE = (2 * IBV_QP_DEST_QPN - 1) & ~IBV_QP_CAP;

  public final QueuePair queuePair;
  final Pd pd;
  final boolean signalsAll;
  final long longestMessage;
  final RewrittenSends rewritten = new RewrittenSends();
  private final Sends sends;
  private final Receives receives;
  private final @Nullable WrBuilder builder;
  private final Map<Gid, Integer> groups = new HashMap<>();
  private volatile @Nullable RdmaException explained;

  Qp(Pd pd, QueuePair queuePair, long init, boolean builds, long longestMessage) {
    super(pd.context, QpEx.STRUCT.size());
    this.pd = pd;
    this.queuePair = queuePair;
    this.longestMessage = longestMessage;
    signalsAll = QpInit.SIGNALS_ALL.get(init) != 0;
    sends = new Sends(this);
    receives =
        new Receives(pd, queuePair.scatterEntries()) {
          @Override
          boolean tryPost(long id, MemoryRegion region, long offset, int length) {
            return queuePair.tryPostReceive(id, region, offset, length);
          }

          @Override
          ReceiveBatch newBatch() {
            return queuePair.newReceiveBatch(1);
          }
        };
    builder = builds ? new WrBuilder(this) : null;
    ControlLayout.Qp.USER_CONTEXT.set(address, QpInit.USER_CONTEXT.get(init));
    ControlLayout.Qp.DOMAIN.set(address, pd.address);
    ControlLayout.Qp.SEND_QUEUE.set(address, QpInit.SEND_QUEUE.get(init));
    ControlLayout.Qp.RECEIVE_QUEUE.set(address, QpInit.RECEIVE_QUEUE.get(init));
    ControlLayout.Qp.SHARED_QUEUE.set(address, QpInit.SHARED_QUEUE.get(init));
    ControlLayout.Qp.NUMBER.set(address, queuePair.number());
    ControlLayout.Qp.TYPE.set(address, queuePair.type().code());
    publishState();
    queuePair.attach(this);
  }

  public static Qp at(long address) {
    return at(address, Qp.class);
  }

  /** {@code ibv_post_send}. Needs no lock. */
  public long postSends(long first, long refusedTo) throws RdmaException {
    return sends.post(first, refusedTo);
  }

  /** {@code ibv_post_recv}. Needs no lock. */
  public long postReceives(long first, long refusedTo) throws RdmaException {
    return receives.post(first, refusedTo);
  }

  /** The state of the {@code ibv_wr_*} calls. Needs no lock. */
  public WrBuilder builder() {
    if (builder == null) {
      throw new UnsupportedOperationException("the queue pair was created with no send operations");
    }
    return builder;
  }

  /** Posts one {@code ibv_send_wr}, unless the queue is full. Needs no lock. */
  boolean tryPostSend(long request) throws RdmaException {
    return sends.tryPost(request);
  }

  /** See {@link RewrittenSends#restore}. Needs no lock. */
  void restoreCompletion(long completion) {
    rewritten.restore(completion);
  }

  int number() {
    return queuePair.number();
  }

  public QueuePairType type() {
    return queuePair.type();
  }

  public boolean isOpen() {
    return queuePair.isOpen();
  }

  /** Moves a new queue pair to the state in which {@code rdma_create_qp} returns it. */
  public void prepareForManager() throws RdmaException {
    queuePair.reset();
    if (queuePair.type() == QueuePairType.UNRELIABLE_DATAGRAM) {
      queuePair.activate();
    }
  }

  /** Moves the queue pair on to {@code INIT}, if the program has left it in {@code RESET}. */
  public void leaveReset() throws RdmaException {
    if (queuePair.state() == QueuePairState.RESET) {
      queuePair.reset();
    }
  }

  public long extended() {
    var _ = builder();
    return address;
  }

  public long modify(long from, int mask) throws RdmaException {
    if ((mask & ~CHANGEABLE) != 0) {
      throw new UnsupportedOperationException(
          "the attributes 0x" + Integer.toHexString(mask & ~CHANGEABLE) + " cannot be changed");
    }
    Attributes changes = QueuePairAttributes.read(from, mask);
    if ((mask & IBV_QP_CUR_STATE) != 0) {
      changes = changes.with(Attribute.CURRENT_STATE, stateOf(QpAttr.CURRENT_STATE.getInt(from)));
    }
    queuePair.modify(
        (mask & IBV_QP_STATE) != 0 ? stateOf(QpAttr.STATE.getInt(from)) : queuePair.state(),
        changes);
    publishState();
    return 0;
  }

  /** {@code ibv_query_qp}, which writes every attribute, whatever was asked for. */
  public long query(long to, long init) throws RdmaException {
    Attributes all = queuePair.query();
    QpAttr.STRUCT.clear(to);
    var _ = QueuePairAttributes.write(to, all, all);
    QpAttr.STATE.set(to, all.get(Attribute.CURRENT_STATE).code());
    QpAttr.CURRENT_STATE.set(to, QpAttr.STATE.get(to));
    QpFactory.writeCapacities(
        queuePair, QpAttr.CAPACITIES.address(to) - QpInit.CAPACITIES.offset());
    QpFactory.writeCapacities(queuePair, init);
    QpInit.USER_CONTEXT.set(init, ControlLayout.Qp.USER_CONTEXT.get(address));
    QpInit.SEND_QUEUE.set(init, ControlLayout.Qp.SEND_QUEUE.get(address));
    QpInit.RECEIVE_QUEUE.set(init, ControlLayout.Qp.RECEIVE_QUEUE.get(address));
    QpInit.SHARED_QUEUE.set(init, ControlLayout.Qp.SHARED_QUEUE.get(address));
    QpInit.TYPE.set(init, queuePair.type().code());
    QpInit.SIGNALS_ALL.set(init, signalsAll ? 1 : 0);
    publishState();
    return 0;
  }

  public long attach(Gid group, int lid) throws RdmaException {
    queuePair.attachMulticast(group, lid);
    groups.put(group, lid);
    return 0;
  }

  public long detach(Gid group, int lid) throws RdmaException {
    queuePair.detachMulticast(group, lid);
    groups.remove(group);
    return 0;
  }

  /** Brings the structure's state up to date. */
  public void publishState() {
    ControlLayout.Qp.STATE.set(address, queuePair.state().code());
  }

  public static QueuePairState stateOf(int code) {
    for (QueuePairState state : QueuePairState.values()) {
      if (state.code() == code) {
        return state;
      }
    }
    throw new IllegalArgumentException(code + " is not a queue pair's state");
  }

  /**
   * Turns a count of 0 buffers, which C allows and our API does not, into 1. Other counts pass
   * unchanged, even invalid ones.
   */
  static int atLeastOne(int count) {
    return count == 0 ? 1 : count;
  }

  static IllegalArgumentException tooManyBuffers(long count, int most) {
    return new IllegalArgumentException(count + " buffers are more than the queue's " + most);
  }

  /**
   * Explains the queue pair's failure, once, after a request has completed in error. Needs no lock.
   */
  @SuppressWarnings("ReferenceEquality") // Each failure is explained once.
  void explainFailure() {
    RdmaException failure = queuePair.failure();
    if (failure != null && failure != explained) {
      explained = failure;
      Explanations.give(queuePair.toString(), failure);
    }
  }

  @Override
  void abandon() throws RdmaException {
    for (Map.Entry<Gid, Integer> group : groups.entrySet()) {
      queuePair.detachMulticast(group.getKey(), group.getValue());
    }
    super.abandon();
  }

  /**
   * In C nothing completes after a destroy, so this discards the outstanding requests, and hides
   * the completions that are queued.
   */
  @Override
  void close() {
    if (!groups.isEmpty()) {
      throw new IllegalStateException(queuePair + " is still attached to " + groups.keySet());
    }
    queuePair.attach(null);
    try {
      queuePair.modify(QueuePairState.RESET);
    } catch (RdmaException | IllegalStateException _) {
      // The device has been removed or closed, which has flushed the queue pair.
    }
    queuePair.close();
  }
}
