package io.verbs4j.ibverbs;

import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.Transport;
import io.verbs4j.ibverbs.abi.DeviceLayout.DeviceAttrEx;
import io.verbs4j.ibverbs.abi.Extension;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.DeviceContext;
import java.lang.foreign.Arena;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** A device and its one context, which all of this process's handles on it share. Thread-safe. */
final class Adapter {
  private static final int SIW_ENTRY_BYTES = 32;

  final String name;
  final long context;
  final DeviceInfo info;
  final boolean iwarp;

  private final AdapterEvents events;
  private final Driver driver;
  private final @Nullable RdmaException managerProblem;

  Adapter(String name, long context, @Nullable RdmaException managerProblem) throws RdmaException {
    this.name = name;
    this.context = context;
    this.managerProblem = managerProblem;
    try (Arena arena = Arena.ofConfined()) {
      long attributes = DeviceAttrEx.STRUCT.allocate(arena);
      query(attributes);
      driver = Driver.of(context);
      if (has(Quirk.COPIES_IN_POLL)) {
        Library.MLX5.load();
      }
      if (has(Quirk.STAYS_IN_USER_SPACE)) {
        Native.linkCritical();
      }
      if (has(Quirk.UNUSABLE_OFFSET)) {
        coverUnusableOffset();
      }
      info = AdapterInfo.of(name, context, attributes, driver);
      iwarp = info.transport() == Transport.IWARP;
      events = new AdapterEvents(context);
    } catch (ErrnoException e) {
      throw Errors.ofPinning("use it", e);
    }
  }

  boolean has(Quirk quirk) {
    return driver.has(quirk);
  }

  Port port(int number) throws RdmaException {
    try {
      return Port.query(context, number, info.portCount(), info.transport());
    } catch (ErrnoException e) {
      throw Errors.of("query port " + number + " of " + name, e);
    }
  }

  void checkManaged() throws RdmaException {
    RdmaException problem = managerProblem;
    if (problem != null) {
      throw new RdmaException(
          Reason.UNSUPPORTED,
          name + " connects only by hand: " + problem.getMessage(),
          null,
          problem);
    }
  }

  /** Throws unless one of these ports is up. */
  void checkActive(int firstPort, int lastPort) throws RdmaException {
    for (int number = firstPort; number <= lastPort; number++) {
      if (port(number).isActive()) {
        return;
      }
    }
    throw new RdmaException(
        Reason.UNREACHABLE,
        (firstPort == lastPort ? "port " + firstPort : "every port") + " of " + name + " is down",
        info.transport() == Transport.INFINIBAND
            ? "check its cable, and that a subnet manager runs"
            : "check its cable, and bring up the interface that 'rdma link' names",
        null);
  }

  boolean has(Feature feature) {
    return info.has(feature);
  }

  long limit(Limit limit) {
    return info.limit(limit);
  }

  Transport transport() {
    return info.transport();
  }

  /** Throws unless some port is up. */
  void checkAnyPortActive() throws RdmaException {
    checkActive(1, info.portCount());
  }

  /** The descriptor that is readable while asynchronous events wait. */
  int eventDescriptor() {
    return events.descriptor;
  }

  /** The monitor that a thread holds while it passes an event on. */
  Object eventLock() {
    return events;
  }

  /** Passes the events of the device and its ports to a handle from now on. */
  void addHandle(DeviceContext handle) {
    events.open(handle);
  }

  void removeHandle(DeviceContext handle) {
    events.close(handle);
  }

  /** Passes the events of a C object to a receiver, which must not block or take a queue lock. */
  void routeEvents(long object, IntConsumer receiver) {
    events.route(object, receiver);
  }

  void forgetEvents(long object) {
    events.forget(object);
  }

  /** Passes on the events that are waiting. */
  void readEvents() {
    events.read();
  }

  /** See {@link AdapterEvents#onRemoval}. */
  void onRemoval(Runnable task) {
    events.onRemoval(task);
  }

  void forgetRemoval(Runnable task) {
    events.forgetRemoval(task);
  }

  /** See {@link AdapterEvents#noticeRemoval}. */
  boolean noticeRemoval() {
    return events.noticeRemoval();
  }

  /**
   * Works round siw's library, which takes the mapping offset 0x90000 for a failure, though the
   * kernel hands it out like any other. A first queue of 1 MiB, which is never destroyed, keeps
   * other queues from starting there.
   */
  private void coverUnusableOffset() throws ErrnoException {
    Call.IBV_CREATE_CQ.pointer(context, (1 << 20) / SIW_ENTRY_BYTES, 0, 0, 0);
  }

  private void query(long attributes) throws ErrnoException {
    try {
      Extension query = Extension.QUERY_DEVICE_EX;
      Native.status(
          query.member(),
          query.function(context),
          context,
          0,
          attributes,
          DeviceAttrEx.STRUCT.size());
    } catch (ErrnoException e) {
      if (Errors.reason(e.errno()) != Reason.UNSUPPORTED) {
        throw e;
      }
      Call.IBV_QUERY_DEVICE.status(context, attributes);
    }
  }
}
