package io.verbs4j.ibverbs;

import io.verbs4j.CompletionField;
import io.verbs4j.QueuePairType;
import io.verbs4j.linux.ErrnoException;
import java.util.Set;

/** Finds out what no query reports, by asking the device for small objects. */
final class Probe implements AutoCloseable {
  private static final int MOST_INLINE_BYTES = 1024;
  private static final int LARGER_QUEUE = 128;

  private final long context;
  private final long domain;
  private final long queue;

  Probe(long context) throws ErrnoException {
    this.context = context;
    domain = Call.IBV_ALLOC_PD.pointer(context);
    try {
      queue = Call.IBV_CREATE_CQ.pointer(context, 2, 0, 0, 0);
    } catch (ErrnoException e) {
      Call.IBV_DEALLOC_PD.quietly(domain);
      throw e;
    }
  }

  boolean makes(QueuePairType type) {
    return makes(type, 0);
  }

  long inlineBytes() {
    QueuePairType type =
        makes(QueuePairType.RELIABLE_CONNECTED)
            ? QueuePairType.RELIABLE_CONNECTED
            : QueuePairType.UNRELIABLE_DATAGRAM;
    int granted = 0;
    for (int step = MOST_INLINE_BYTES; step > 0 && granted < MOST_INLINE_BYTES; step /= 2) {
      granted += makes(type, granted + step) ? step : 0;
    }
    return granted;
  }

  boolean makesWindow(int type) {
    try {
      NativeDomain.freeWindow(context, NativeDomain.allocateWindow(context, domain, type));
      return true;
    } catch (ErrnoException e) {
      return false;
    }
  }

  boolean resizesCompletionQueues() {
    return Call.IBV_RESIZE_CQ.plain(queue, LARGER_QUEUE, 0) == 0;
  }

  boolean reports(CompletionField field) {
    try {
      Call.IBV_DESTROY_CQ.quietly(ExtendedPoll.createQueue(context, 2, 0, 0, 0, Set.of(field)));
      return true;
    } catch (ErrnoException e) {
      return false;
    }
  }

  @Override
  public void close() {
    Call.IBV_DESTROY_CQ.quietly(queue);
    Call.IBV_DEALLOC_PD.quietly(domain);
  }

  private boolean makes(QueuePairType type, int inlineBytes) {
    try {
      QueuePairShape shape = new QueuePairShape(type, queue, queue, 0, 1, 1, 1, 1, inlineBytes);
      Call.IBV_DESTROY_QP.quietly(shape.create(domain, false));
      return true;
    } catch (ErrnoException e) {
      return false;
    }
  }
}
