package io.verbs4j.via;

import static io.verbs4j.via.Descriptor.STATUS_DESC_FLUSHED_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_DONE;
import static io.verbs4j.via.Descriptor.STATUS_ERROR_MASK;
import static io.verbs4j.via.Descriptor.STATUS_OP_MASK;
import static io.verbs4j.via.Descriptor.STATUS_OP_RECEIVE;
import static io.verbs4j.via.Descriptor.STATUS_PARTIAL_ERROR;
import static io.verbs4j.via.Descriptor.STATUS_PROTECTION_ERROR;
import static io.verbs4j.via.ReturnCode.DESCRIPTOR_ERROR;
import static io.verbs4j.via.ReturnCode.ERROR_RESOURCE;
import static io.verbs4j.via.ReturnCode.INVALID_PARAMETER;
import static io.verbs4j.via.ReturnCode.NOT_DONE;
import static io.verbs4j.via.ReturnCode.SUCCESS;
import static io.verbs4j.via.ReturnCode.TIMEOUT;

import java.util.ArrayDeque;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A VI's send or receive queue: descriptors finish, and are taken back, in posting order. */
final class DescriptorQueue implements BooleanSupplier {
  final ViHandle vi;
  final boolean receives;
  private final @Nullable CqHandle cq;

  /**
   * The oldest descriptor that has not finished. Guarded by the NIC handle's lock, like all the
   * fields.
   */
  private @Nullable PostedDescriptor unfinished;

  private final NicHandle nic;
  private final Dispatcher dispatcher;
  private final ArrayDeque<Dispatcher.Call> notifications = new ArrayDeque<>(0);
  private @Nullable PostedDescriptor head;
  private @Nullable PostedDescriptor tail;
  private @Nullable PostedDescriptor spare;
  private int size;

  DescriptorQueue(ViHandle vi, NicHandle nic, boolean receives, @Nullable CqHandle cq) {
    this.vi = vi;
    this.nic = nic;
    this.receives = receives;
    this.cq = cq;
    dispatcher = nic.dispatcher();
  }

  @Nullable PostedDescriptor oldestUnfinished() {
    return unfinished;
  }

  /** Counts this queue as a user of its completion queue, if it has one. */
  void joinCq() {
    if (cq != null) {
      cq.attach();
    }
  }

  void leaveCq() {
    if (cq != null) {
      cq.detach(this);
    }
  }

  boolean isEmpty() {
    return size == 0;
  }

  ReturnCode post(Descriptor descriptor, int handle) {
    try (var _ = nic.hold()) {
      Region home = vi.open ? nic.findRegion(handle) : null;
      if (home == null) {
        return INVALID_PARAMETER;
      }
      if (size == nic.attributes().maxDescriptorsPerQueue()) {
        return ERROR_RESOURCE;
      }
      long address = descriptor.address();
      if (address % Descriptor.ALIGNMENT != 0
          || !home.contains(address, Descriptor.SEGMENTS)
          || !home.isUsableBy(vi.tag)) {
        refuse(descriptor);
        return SUCCESS;
      }
      PostedDescriptor work = spare != null ? spare : new PostedDescriptor();
      work.load(vi, descriptor, home, receives);
      append(work);
      ViConnection link = vi.link;
      if (link == null) {
        if (!receives || vi.state == ViState.ERROR) {
          flush();
        }
      } else if (receives) {
        link.replenish();
      } else {
        link.post(work);
      }
      return SUCCESS;
    }
  }

  private void append(PostedDescriptor work) {
    spare = work.next;
    work.next = null;
    if (tail == null) {
      head = work;
    } else {
      tail.next = work;
    }
    tail = work;
    if (unfinished == null) {
      unfinished = work;
    }
    size++;
  }

  private void refuse(Descriptor descriptor) {
    String why = "the " + descriptor + " is misaligned, outside its region, or under another tag";
    vi.raise(ErrorDescriptor.Code.POST_DESC, descriptor, receives ? STATUS_OP_RECEIVE : 0, why);
    vi.closeIfReliable(why);
  }

  /** Finishes the oldest unfinished descriptor with these status bits. */
  void finish(PostedDescriptor work, int bits) {
    unfinished = work.next;
    work.status = STATUS_DONE | bits | ((bits & STATUS_OP_MASK) == 0 ? work.statusOperation() : 0);
    if (!work.report(vi.tag)) {
      work.status |= STATUS_PROTECTION_ERROR;
      vi.raise(
          ErrorDescriptor.Code.COMP_PROT,
          work.descriptor,
          work.statusOperation(),
          "the memory of the " + work.descriptor + " was deregistered or retagged");
    }
    if (cq != null) {
      cq.add(this);
    } else if (!notifications.isEmpty()) {
      notifyHandlers();
    }
    nic.wakeWaiters();
  }

  void flush() {
    for (PostedDescriptor work = unfinished; work != null; work = unfinished) {
      int partial = receives && work.moved > 0 ? STATUS_PARTIAL_ERROR : 0;
      finish(work, STATUS_DESC_FLUSHED_ERROR | partial | work.fault);
    }
  }

  ReturnCode done(Out<Descriptor> out) {
    try (var _ = nic.hold()) {
      if (!vi.open) {
        return INVALID_PARAMETER;
      }
      if (!getAsBoolean()) {
        nic.poll();
      }
      if (head == null) {
        out.set(null);
        return DESCRIPTOR_ERROR;
      }
      if (head == unfinished) {
        return NOT_DONE;
      }
      PostedDescriptor work = take();
      out.set(work.descriptor);
      return (work.status & STATUS_ERROR_MASK) == 0 ? SUCCESS : DESCRIPTOR_ERROR;
    }
  }

  ReturnCode await(long timeout, Out<Descriptor> out) {
    if (cq != null) {
      return refuseForCq();
    }
    long start = System.nanoTime();
    ReturnCode code;
    while ((code = done(out)) == NOT_DONE) {
      if (!nic.await(this, start, timeout)) {
        return TIMEOUT;
      }
    }
    return code;
  }

  ReturnCode notifyOnce(@Nullable Object context, Vip.DescriptorHandler handler) {
    if (cq != null) {
      return refuseForCq();
    }
    try (var _ = nic.hold()) {
      if (!vi.open) {
        return INVALID_PARAMETER;
      }
      notifications.add(dispatcher.prepare(context, handler));
      notifyHandlers();
      return SUCCESS;
    }
  }

  /** Whether {@link #done} would return anything but {@code NOT_DONE}. */
  @Override
  public boolean getAsBoolean() {
    return head == null || head != unfinished || !vi.open;
  }

  private ReturnCode refuseForCq() {
    try (var _ = nic.hold()) {
      return vi.open ? ERROR_RESOURCE : INVALID_PARAMETER;
    }
  }

  private void notifyHandlers() {
    while (head != null && head != unfinished && !notifications.isEmpty()) {
      dispatcher.descriptorDone(notifications.remove(), vi, take().descriptor);
    }
  }

  private PostedDescriptor take() {
    PostedDescriptor work = Objects.requireNonNull(head);
    head = work.next;
    if (head == null) {
      tail = null;
    }
    work.next = spare;
    spare = work;
    size--;
    return work;
  }
}
