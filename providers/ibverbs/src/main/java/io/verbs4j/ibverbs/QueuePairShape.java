package io.verbs4j.ibverbs;

import io.verbs4j.QueuePairType;
import io.verbs4j.ibverbs.abi.ControlLayout.QpInit;
import io.verbs4j.ibverbs.abi.ControlLayout.QpInitEx;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import java.lang.foreign.Arena;

/** What {@code ibv_create_qp} is asked for. The queues are C pointers; 0 is no shared queue. */
record QueuePairShape(
    QueuePairType type,
    long sendQueue,
    long receiveQueue,
    long sharedQueue,
    int sendDepth,
    int receiveDepth,
    int sendEntries,
    int receiveEntries,
    int inlineBytes) {

  QueuePairShape withSendDepth(int depth) {
    return new QueuePairShape(
        type,
        sendQueue,
        receiveQueue,
        sharedQueue,
        depth,
        receiveDepth,
        sendEntries,
        receiveEntries,
        inlineBytes);
  }

  /** Fails with {@code EINVAL} if the driver grants less inline than it was asked for. */
  long create(long domain, boolean mlx5) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      long init = QpInitEx.STRUCT.allocate(arena);
      QpInit.TYPE.set(init, type.code());
      QpInit.SEND_QUEUE.set(init, sendQueue);
      QpInit.RECEIVE_QUEUE.set(init, receiveQueue);
      QpInit.SHARED_QUEUE.set(init, sharedQueue);
      // Not every driver takes a depth of 0. Core keeps such a queue empty.
      QpInit.SEND_DEPTH.set(init, Math.max(1, sendDepth));
      QpInit.SEND_ENTRIES.set(init, sendEntries);
      QpInit.INLINE_BYTES.set(init, inlineBytes);
      if (sharedQueue == 0) {
        QpInit.RECEIVE_DEPTH.set(init, Math.max(1, receiveDepth));
        QpInit.RECEIVE_ENTRIES.set(init, receiveEntries);
      }
      long created =
          mlx5
              ? Mlx5.createQueuePair(domain, init, arena)
              : Call.IBV_CREATE_QP.pointer(domain, init);
      if (QpInit.INLINE_BYTES.get(init) < inlineBytes) {
        Call.IBV_DESTROY_QP.quietly(created);
        throw new ErrnoException(Call.IBV_CREATE_QP.symbol(), Errno.EINVAL);
      }
      return created;
    }
  }
}
