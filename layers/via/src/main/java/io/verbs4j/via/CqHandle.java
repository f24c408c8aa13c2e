package io.verbs4j.via;

import static io.verbs4j.via.Descriptor.STATUS_OP_RECEIVE;
import static io.verbs4j.via.Descriptor.STATUS_OP_SEND;
import static io.verbs4j.via.ReturnCode.ERROR_RESOURCE;
import static io.verbs4j.via.ReturnCode.INVALID_PARAMETER;
import static io.verbs4j.via.ReturnCode.NOT_DONE;
import static io.verbs4j.via.ReturnCode.SUCCESS;
import static io.verbs4j.via.ReturnCode.TIMEOUT;

import java.util.ArrayDeque;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A completion queue: {@code VIP_CQ_HANDLE}. Each entry names a work queue on which a descriptor
 * has finished. Any thread may pass it to {@link Vip}.
 */
public final class CqHandle {
  static final int MOST_ENTRIES = 1 << 20;

  private final NicHandle nic;
  private final Dispatcher dispatcher;

  // Guarded by the NIC handle's lock.
  boolean open = true;
  private int users;

  private final ArrayDeque<DescriptorQueue> entries = new ArrayDeque<>();
  private final ArrayDeque<Dispatcher.Call> notifications = new ArrayDeque<>();
  private final BooleanSupplier answered = this::hasAnswer;
  private int capacity;

  CqHandle(NicHandle nic, int capacity) {
    this.nic = nic;
    this.capacity = capacity;
    dispatcher = nic.dispatcher();
  }

  static boolean isValidSize(int entries) {
    return entries > 0 && entries <= MOST_ENTRIES;
  }

  void add(DescriptorQueue queue) {
    if (!notifications.isEmpty()) {
      dispatcher.entryAdded(notifications.remove(), this, queue);
    } else if (entries.size() < capacity) {
      entries.add(queue);
    } else {
      nic.raise(
          new ErrorDescriptor(
              nic,
              queue.vi,
              this,
              null,
              queue.receives ? STATUS_OP_RECEIVE : STATUS_OP_SEND,
              ErrorDescriptor.Resource.CQ,
              ErrorDescriptor.Code.VI_OVERRUN,
              "a completion queue overran its " + capacity + " entries"));
    }
  }

  boolean isOpen() {
    return open;
  }

  void attach() {
    users++;
  }

  void detach(DescriptorQueue queue) {
    users--;
    entries.removeIf(entry -> entry == queue);
  }

  ReturnCode done(Out<ViHandle> vi, Out<Boolean> isReceive) {
    try (var _ = nic.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      if (entries.isEmpty()) {
        nic.poll();
      }
      DescriptorQueue entry = entries.poll();
      if (entry == null) {
        return NOT_DONE;
      }
      vi.set(entry.vi);
      isReceive.set(entry.receives);
      return SUCCESS;
    }
  }

  private boolean hasAnswer() {
    return !open || !entries.isEmpty();
  }

  ReturnCode await(long timeout, Out<ViHandle> vi, Out<Boolean> isReceive) {
    long start = System.nanoTime();
    ReturnCode code;
    while ((code = done(vi, isReceive)) == NOT_DONE) {
      if (!nic.await(answered, start, timeout)) {
        return TIMEOUT;
      }
    }
    return code;
  }

  ReturnCode notifyOnce(@Nullable Object context, Vip.CqHandler handler) {
    try (var _ = nic.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      Dispatcher.Call call = dispatcher.prepare(context, handler);
      if (entries.isEmpty()) {
        notifications.add(call);
      } else {
        dispatcher.entryAdded(call, this, entries.remove());
      }
      return SUCCESS;
    }
  }

  ReturnCode resize(int newCapacity) {
    try (var _ = nic.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      if (!isValidSize(newCapacity) || newCapacity < entries.size()) {
        return ERROR_RESOURCE;
      }
      capacity = newCapacity;
      return SUCCESS;
    }
  }

  ReturnCode destroy() {
    try (var _ = nic.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      if (users > 0) {
        return ERROR_RESOURCE;
      }
      open = false;
      notifications.clear();
      nic.forget(this);
      nic.wakeWaiters();
      return SUCCESS;
    }
  }
}
