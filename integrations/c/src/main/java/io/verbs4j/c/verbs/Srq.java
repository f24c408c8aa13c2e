package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_SRQT_BASIC;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SRQ_INIT_ATTR_PD;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SRQ_INIT_ATTR_TYPE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SRQ_LIMIT;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SRQ_MAX_WR;

import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import io.verbs4j.ReceiveBatch;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.ibverbs.abi.ControlLayout;
import io.verbs4j.ibverbs.abi.ControlLayout.SrqAttr;
import io.verbs4j.ibverbs.abi.ControlLayout.SrqInit;
import io.verbs4j.ibverbs.abi.ControlLayout.SrqInitEx;

/** An {@code ibv_srq}. */
public final class Srq extends ContextObject {
  final SharedReceiveQueue queue;
  private final Receives receives;

  private Srq(Pd pd, SharedReceiveQueue queue, long userContext) {
    super(pd.context, ControlLayout.Srq.STRUCT.size());
    this.queue = queue;
    receives =
        new Receives(pd, queue.scatterEntries()) {
          @Override
          boolean tryPost(long id, MemoryRegion region, long offset, int length) {
            return queue.tryPostReceive(id, region, offset, length);
          }

          @Override
          ReceiveBatch newBatch() {
            return queue.newReceiveBatch(1);
          }
        };
    ControlLayout.Srq.USER_CONTEXT.set(address, userContext);
    ControlLayout.Srq.DOMAIN.set(address, pd.address);
    context.addSharedQueue(queue, this);
  }

  public static Srq create(Pd pd, long init) throws RdmaException {
    SharedReceiveQueue queue =
        pd.domain()
            .newSharedReceiveQueue(
                SrqInit.DEPTH.getInt(init), Qp.atLeastOne(SrqInit.ENTRIES.getInt(init)));
    SrqInit.ENTRIES.set(init, queue.scatterEntries());
    return new Srq(pd, queue, SrqInit.USER_CONTEXT.get(init));
  }

  /** An {@code ibv_srq_init_attr_ex} starts as the plain structure. */
  public static Srq createExtended(long init) throws RdmaException {
    long mask = SrqInitEx.MASK.get(init);
    if ((mask & ~(IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD)) != 0
        || ((mask & IBV_SRQ_INIT_ATTR_TYPE) != 0 && SrqInitEx.TYPE.get(init) != IBV_SRQT_BASIC)) {
      throw new UnsupportedOperationException(
          "a shared receive queue has neither XRC nor tag matching");
    }
    return create(Pd.at((mask & IBV_SRQ_INIT_ATTR_PD) == 0 ? 0 : SrqInitEx.DOMAIN.get(init)), init);
  }

  public static Srq at(long address) {
    return at(address, Srq.class);
  }

  /** {@code ibv_post_srq_recv}. Needs no lock. */
  public long post(long first, long refusedTo) throws RdmaException {
    return receives.post(first, refusedTo);
  }

  /** {@code ibv_modify_srq}. If this throws, nothing has changed. */
  public long modify(long attributes, int mask) throws RdmaException {
    int oldLimit = queue.limit();
    int depth = (mask & IBV_SRQ_MAX_WR) != 0 ? SrqAttr.DEPTH.getInt(attributes) : queue.depth();
    int limit = (mask & IBV_SRQ_LIMIT) != 0 ? SrqAttr.LIMIT.getInt(attributes) : oldLimit;
    if ((mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT)) != 0 || limit < 0 || limit > depth) {
      throw new IllegalArgumentException("a shared queue takes a depth, and a limit within that");
    }
    if (depth != queue.depth()) {
      // The old limit may not fit the new depth.
      queue.arm(Math.min(oldLimit, limit));
      try {
        queue.resize(depth);
      } catch (RdmaException | RuntimeException e) {
        queue.arm(oldLimit);
        throw e;
      }
    }
    if ((mask & IBV_SRQ_LIMIT) != 0) {
      queue.arm(limit);
    }
    return 0;
  }

  public long query(long to) throws RdmaException {
    SrqAttr.DEPTH.set(to, queue.depth());
    SrqAttr.ENTRIES.set(to, queue.scatterEntries());
    SrqAttr.LIMIT.set(to, queue.limit());
    return 0;
  }

  @Override
  void close() {
    queue.close();
    context.removeSharedQueue(queue);
  }
}
