package io.verbs4j.c.manager;

import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_INIT_ATTR_PD;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SRQ_INIT_ATTR_PD;

import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.CObject;
import io.verbs4j.c.bridge.CallFailure;
import io.verbs4j.c.bridge.Explanations;
import io.verbs4j.c.verbs.Context;
import io.verbs4j.c.verbs.ContextObject;
import io.verbs4j.c.verbs.Cq;
import io.verbs4j.c.verbs.CqChannel;
import io.verbs4j.c.verbs.Pd;
import io.verbs4j.c.verbs.Qp;
import io.verbs4j.c.verbs.QpFactory;
import io.verbs4j.c.verbs.Srq;
import io.verbs4j.ibverbs.abi.ControlLayout.QpInit;
import io.verbs4j.ibverbs.abi.ControlLayout.QpInitEx;
import io.verbs4j.ibverbs.abi.ControlLayout.SrqInitEx;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmId;
import java.io.IOException;
import java.lang.foreign.Arena;

/** The queues of an id. What the program leaves out is supplied, and goes with the queue pair. */
public final class IdQueues {
  private IdQueues() {}

  public static long createQp(Id id, long pd, long init) throws IOException, InterruptedException {
    try (Arena arena = Arena.ofConfined()) {
      long extended = QpInitEx.STRUCT.allocate(arena);
      QpInit.STRUCT.copy(init, extended);
      QpInitEx.MASK.set(extended, IBV_QP_INIT_ATTR_PD);
      QpInitEx.DOMAIN.set(extended, pd);
      createExtendedQp(id, extended);
      QpInitEx.MASK.set(extended, 0);
      QpInit.STRUCT.copy(extended, init);
      return 0;
    }
  }

  public static long createExtendedQp(Id id, long init) throws IOException, InterruptedException {
    if (id.qp() != null) {
      throw new IllegalStateException("the id has a queue pair already");
    }
    supplyDomain(id, init, QpInitEx.MASK, IBV_QP_INIT_ATTR_PD, QpInitEx.DOMAIN);
    if (QpInit.SHARED_QUEUE.get(init) == 0) {
      QpInit.SHARED_QUEUE.set(init, CmId.SHARED_QUEUE.get(id.address));
    }
    Qp qp = null;
    try {
      supplyQueue(
          id, init, QpInit.SEND_QUEUE, QpInit.SEND_DEPTH, CmId.SEND_CHANNEL, CmId.SEND_QUEUE);
      supplyQueue(
          id,
          init,
          QpInit.RECEIVE_QUEUE,
          QpInit.RECEIVE_DEPTH,
          CmId.RECEIVE_CHANNEL,
          CmId.RECEIVE_QUEUE);
      qp = QpFactory.createExtended(init);
      qp.prepareForManager();
    } catch (IOException | RuntimeException e) {
      if (qp != null) {
        qp.destroy();
      }
      destroySupplied(id);
      throw e;
    }
    qp.publishState();
    CmId.QUEUE_PAIR.set(id.address, qp.address);
    CmId.DOMAIN.set(id.address, QpInitEx.DOMAIN.get(init));
    return 0;
  }

  public static long destroyQp(Id id) throws InterruptedException {
    Qp qp = id.qp();
    if (qp != null) {
      id.leaveGroups();
      qp.destroy();
    }
    CmId.QUEUE_PAIR.set(id.address, 0);
    destroySupplied(id);
    return 0;
  }

  public static long createSrq(Id id, long pd, long init) throws RdmaException {
    return own(id, Srq.create(domain(id, pd), init));
  }

  public static long createExtendedSrq(Id id, long init) throws RdmaException {
    supplyDomain(id, init, SrqInitEx.MASK, IBV_SRQ_INIT_ATTR_PD, SrqInitEx.DOMAIN);
    return own(id, Srq.createExtended(init));
  }

  public static long destroySrq(Id id) throws InterruptedException {
    return destroy(id, CmId.SHARED_QUEUE, Srq.class);
  }

  private static long own(Id id, Srq srq) {
    CmId.SHARED_QUEUE.set(id.address, srq.address);
    return 0;
  }

  private static void supplyDomain(Id id, long init, Field mask, int bit, Field domain) {
    domain.set(init, domain(id, (mask.get(init) & bit) == 0 ? 0 : domain.get(init)).address);
    mask.set(init, mask.get(init) | bit);
  }

  private static Pd domain(Id id, long given) {
    Context context = id.context();
    Pd pd = Pd.at(given != 0 ? given : CmId.DOMAIN.get(id.address));
    if (!pd.belongsTo(context)) {
      throw new IllegalArgumentException("the protection domain is not of the id's context");
    }
    return pd;
  }

  private static void supplyQueue(
      Id id, long init, Field given, Field depth, Field channel, Field queue) throws IOException {
    if (given.get(init) == 0) {
      channel.set(id.address, CqChannel.create(id.context()).address);
      queue.set(
          id.address,
          Cq.create(
                  id.context(),
                  Math.max(1, depth.getInt(init)),
                  id.address,
                  channel.get(id.address),
                  0)
              .address);
      given.set(init, queue.get(id.address));
    }
  }

  private static void destroySupplied(Id id) throws InterruptedException {
    destroy(id, CmId.SEND_QUEUE, Cq.class);
    destroy(id, CmId.RECEIVE_QUEUE, Cq.class);
    destroy(id, CmId.SEND_CHANNEL, CqChannel.class);
    destroy(id, CmId.RECEIVE_CHANNEL, CqChannel.class);
  }

  /**
   * Destroys one of an id's queues. These calls cannot fail in C, so a queue that another queue
   * pair still uses is left alone.
   */
  private static long destroy(Id id, Field member, Class<? extends ContextObject> type)
      throws InterruptedException {
    ContextObject object = CObject.find(member.get(id.address), type);
    member.set(id.address, 0);
    try {
      return object == null ? 0 : object.destroy();
    } catch (CallFailure inUse) {
      Explanations.give("destroying an id's queue", inUse);
      return 0;
    }
  }
}
