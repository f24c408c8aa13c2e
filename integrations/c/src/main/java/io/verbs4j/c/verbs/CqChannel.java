package io.verbs4j.c.verbs;

import io.verbs4j.c.bridge.EventQueue;
import io.verbs4j.ibverbs.abi.ControlLayout;
import io.verbs4j.ibverbs.abi.ControlLayout.Channel;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.linux.ErrnoException;

/** An {@code ibv_comp_channel}. */
public final class CqChannel extends ContextObject {
  private final EventQueue<Cq> events;
  private int users;

  private CqChannel(Context context, EventQueue<Cq> events) {
    super(context, Channel.STRUCT.size());
    this.events = events;
    Channel.DESCRIPTOR.set(address, events.descriptor());
  }

  public static CqChannel create(Context context) throws ErrnoException {
    return new CqChannel(context, new EventQueue<>());
  }

  public static CqChannel at(long address) {
    return at(address, CqChannel.class);
  }

  public long takeEvent(long queueTo, long userContextTo) {
    Cq cq = events.poll();
    if (cq == null) {
      return events.await();
    }
    cq.expectAcknowledgement();
    Field.POINTER.set(queueTo, cq.address);
    Field.POINTER.set(userContextTo, ControlLayout.Cq.USER_CONTEXT.get(cq.address));
    return 0;
  }

  void announce(Cq cq) {
    events.add(cq);
  }

  void join() {
    Channel.USERS.set(address, ++users);
  }

  void leave(Cq cq) {
    events.extract(cq::equals);
    Channel.USERS.set(address, --users);
  }

  @Override
  void close() {
    if (users > 0) {
      throw new IllegalStateException(
          "the channel is still used by " + users + " completion queue(s)");
    }
    events.close();
  }
}
