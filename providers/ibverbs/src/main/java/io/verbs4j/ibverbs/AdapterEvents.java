package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_CLIENT_REREGISTER;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_COMM_EST;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_CQ_ERR;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_DEVICE_FATAL;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_GID_CHANGE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_LID_CHANGE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_PATH_MIG;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_PATH_MIG_ERR;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_PKEY_CHANGE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_PORT_ACTIVE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_PORT_ERR;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_QP_ACCESS_ERR;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_QP_FATAL;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_QP_LAST_WQE_REACHED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_QP_REQ_ERR;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_SM_CHANGE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_SQ_DRAINED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_SRQ_ERR;
import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_SRQ_LIMIT_REACHED;

import io.verbs4j.ibverbs.abi.DeviceLayout.Context;
import io.verbs4j.ibverbs.abi.DeviceLayout.Event;
import io.verbs4j.linux.Descriptors;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.DeviceContext;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;

/**
 * The asynchronous events of a context. Whichever thread reads one passes it to the object that it
 * names, or else to every open handle. Receivers must not block or take a queue lock.
 */
final class AdapterEvents {
  final int descriptor;

  private final long context;
  private final long event;
  private final Map<Long, IntConsumer> objects = new HashMap<>();
  private final List<DeviceContext> handles = new ArrayList<>();
  private final List<Runnable> onRemoval = new ArrayList<>();
  private boolean heardFatal;

  AdapterEvents(long context) throws ErrnoException {
    this.context = context;
    descriptor = Context.EVENT_DESCRIPTOR.getInt(context);
    Descriptors.setNonBlocking(descriptor);
    event = Event.STRUCT.allocate(Arena.global());
  }

  synchronized void open(DeviceContext handle) {
    // Drop the events raised while no handle was open, which do not concern this one.
    read();
    handles.add(handle);
  }

  synchronized void close(DeviceContext handle) {
    handles.remove(handle);
  }

  synchronized void route(long object, IntConsumer receiver) {
    objects.put(object, receiver);
  }

  synchronized void forget(long object) {
    objects.remove(object);
  }

  /** The task may run more than once, on any thread, and must not block. */
  synchronized void onRemoval(Runnable task) {
    onRemoval.add(task);
  }

  synchronized void forgetRemoval(Runnable task) {
    onRemoval.remove(task);
  }

  /**
   * Whether the device has been removed, in which case this runs the tasks registered for removal.
   */
  synchronized boolean noticeRemoval() {
    if (!heardFatal) {
      return false;
    }
    try {
      Call.IBV_GET_ASYNC_EVENT.status(context, event);
      pass();
      return false;
    } catch (ErrnoException e) {
      boolean removed = e.errno() != Errno.EAGAIN;
      if (removed) {
        onRemoval.forEach(Runnable::run);
      }
      return removed;
    }
  }

  /** Passes on the events that are waiting. */
  synchronized void read() {
    while (Call.IBV_GET_ASYNC_EVENT.plain(context, event, 0) == 0) {
      pass();
    }
  }

  private void pass() {
    try {
      int type = Event.TYPE.getInt(event);
      heardFatal |= type == IBV_EVENT_DEVICE_FATAL;
      dispatch(type);
    } finally {
      // Acknowledge last: destroying the object waits for this, so its address cannot have been
      // reused during the dispatch.
      Call.IBV_ACK_ASYNC_EVENT.plain(event, 0, 0);
    }
  }

  private void dispatch(int type) {
    switch (type) {
      case IBV_EVENT_CQ_ERR,
          IBV_EVENT_QP_FATAL,
          IBV_EVENT_QP_REQ_ERR,
          IBV_EVENT_QP_ACCESS_ERR,
          IBV_EVENT_COMM_EST,
          IBV_EVENT_SQ_DRAINED,
          IBV_EVENT_PATH_MIG,
          IBV_EVENT_PATH_MIG_ERR,
          IBV_EVENT_SRQ_ERR,
          IBV_EVENT_SRQ_LIMIT_REACHED,
          IBV_EVENT_QP_LAST_WQE_REACHED -> {
        IntConsumer receiver = objects.get(Event.OBJECT.get(event));
        if (receiver != null) {
          receiver.accept(type);
        }
      }
      case IBV_EVENT_PORT_ACTIVE,
          IBV_EVENT_PORT_ERR,
          IBV_EVENT_LID_CHANGE,
          IBV_EVENT_PKEY_CHANGE,
          IBV_EVENT_SM_CHANGE,
          IBV_EVENT_CLIENT_REREGISTER,
          IBV_EVENT_GID_CHANGE ->
          handles.forEach(handle -> handle.raise(type, Event.PORT.getInt(event)));
      default -> handles.forEach(handle -> handle.raise(type, 0));
    }
  }
}
