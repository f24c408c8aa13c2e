package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_DEVICE_FATAL;

import io.verbs4j.CompletionChannel;
import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.Limit;
import io.verbs4j.RdmaException;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.c.bridge.CObject;
import io.verbs4j.c.bridge.EventQueue;
import io.verbs4j.c.bridge.Verb;
import io.verbs4j.ibverbs.abi.DeviceLayout;
import io.verbs4j.ibverbs.abi.DeviceLayout.Event;
import io.verbs4j.ibverbs.abi.Extension;
import io.verbs4j.ibverbs.abi.Field;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_context}, with its asynchronous events. */
public final class Context extends CObject {
  private record Raised(int type, @Nullable ContextObject subject, int port) {}

  private static final int BYTES_IN_FRONT = Extension.QUERY_PORT.distance;

  public final Adapter adapter;
  private final Device device;
  private final SequencedSet<ContextObject> children = new LinkedHashSet<>();
  private final EventQueue<Raised> events;
  private @Nullable Pd defaultDomain;

  private Context(Adapter adapter, Device device, EventQueue<Raised> events) {
    super(BYTES_IN_FRONT, DeviceLayout.Context.STRUCT.size());
    this.adapter = adapter;
    this.device = device;
    this.events = events;
    DeviceLayout.Context.DEVICE.set(address, adapter.address);
    DeviceLayout.Context.COMMAND_DESCRIPTOR.set(address, -1);
    DeviceLayout.Context.EVENT_DESCRIPTOR.set(address, events.descriptor());
    DeviceLayout.Context.VECTORS.set(address, device.info().limit(Limit.COMPLETION_VECTORS));
    DeviceLayout.Context.POLL.set(address, Verb.POLL_CQ.function());
    DeviceLayout.Context.NOTIFY.set(address, Verb.REQ_NOTIFY_CQ.function());
    DeviceLayout.Context.POST_SEND.set(address, Verb.POST_SEND.function());
    DeviceLayout.Context.POST_RECEIVE.set(address, Verb.POST_RECV.function());
    DeviceLayout.Context.POST_SHARED_RECEIVE.set(address, Verb.POST_SRQ_RECV.function());
    DeviceLayout.Context.ALLOC_WINDOW.set(address, Verb.ALLOC_MW.function());
    DeviceLayout.Context.BIND_WINDOW.set(address, Verb.BIND_MW.function());
    DeviceLayout.Context.FREE_WINDOW.set(address, Verb.DEALLOC_MW.function());
    // The header's inline functions answer EOPNOTSUPP for each extension that is left null.
    DeviceLayout.Context.ABI.set(address, Extension.EXTENDED_ABI);
    Field.POINTER.set(
        address - Extension.SIZE_DISTANCE, BYTES_IN_FRONT + DeviceLayout.Context.STRUCT.size());
    extend(Extension.QUERY_PORT, Verb.QUERY_PORT);
    extend(Extension.QUERY_DEVICE_EX, Verb.QUERY_DEVICE_EX);
    extend(Extension.QUERY_RT_VALUES, Verb.QUERY_RT_VALUES);
    extend(Extension.CREATE_CQ_EX, Verb.CREATE_CQ_EX);
    extend(Extension.CREATE_QP_EX, Verb.CREATE_QP_EX);
    extend(Extension.CREATE_SRQ_EX, Verb.CREATE_SRQ_EX);
  }

  public static Context open(Adapter adapter) throws IOException {
    Context context = new Context(adapter, adapter.device(), new EventQueue<>());
    adapter.add(context);
    return context;
  }

  public static Context at(long address) {
    return at(address, Context.class);
  }

  public Device device() {
    return device;
  }

  public boolean isRoce() {
    return adapter.isRoce();
  }

  boolean isIwarp() {
    return adapter.isIwarp();
  }

  boolean isShm() {
    return adapter.isShm();
  }

  long guid() {
    return adapter.guid();
  }

  DeviceInfo info() {
    return device.info();
  }

  CompletionChannel completionChannel() throws RdmaException {
    return adapter.completionChannel();
  }

  void addSharedQueue(SharedReceiveQueue queue, Srq srq) {
    adapter.addSharedQueue(queue, srq);
  }

  void removeSharedQueue(SharedReceiveQueue queue) {
    adapter.removeSharedQueue(queue);
  }

  void add(ContextObject child) {
    children.add(child);
  }

  boolean has(ContextObject child) {
    return children.contains(child);
  }

  /** The domain of ids that are given none. */
  public Pd defaultDomain() throws RdmaException {
    if (defaultDomain == null || !children.contains(defaultDomain)) {
      defaultDomain = Pd.allocate(this);
    }
    return defaultDomain;
  }

  /** Destroys what the program has left, as the kernel does. */
  public long close() throws IOException {
    if (!adapter.isManagers(this)) {
      // Newest first, since an object uses only older ones, except that queue pairs and windows go
      // first and domains last.
      List<ContextObject> left = new ArrayList<>(children.reversed());
      left.sort(
          Comparator.comparingInt(child ->
              child instanceof Qp || child instanceof Mw ? 0 : child instanceof Pd ? 2 : 1));
      for (ContextObject child : left) {
        child.abandon();
      }
      adapter.remove(this);
      events.close();
      free();
    }
    return 0;
  }

  public long takeEvent(long to) {
    Raised event = events.poll();
    if (event == null) {
      return events.await();
    }
    Event.STRUCT.clear(to);
    Event.TYPE.set(to, event.type);
    if (event.subject == null) {
      Event.PORT.set(to, event.port);
    } else {
      Event.OBJECT.set(to, event.subject.address);
      event.subject.expectAcknowledgement();
    }
    return 0;
  }

  /**
   * Acknowledges an event. A port's event finds no object, since no port number is an object's
   * address.
   */
  public static long acknowledgeEvent(long event) {
    ContextObject subject = find(Event.OBJECT.get(event), ContextObject.class);
    return subject == null ? 0 : subject.acknowledge(1);
  }

  /** The queue pair that has a number, in any context of its device. */
  public @Nullable Qp queuePair(int number) {
    for (Context context : adapter.contexts()) {
      for (ContextObject child : context.children.reversed()) {
        if (child instanceof Qp qp && qp.number() == number) {
          return qp;
        }
      }
    }
    return null;
  }

  void raise(int type, @Nullable ContextObject subject, int port) {
    // Drop the events of placeholder queue pairs, which the program does not know.
    boolean ofDevice = type == IBV_EVENT_DEVICE_FATAL || port != 0;
    if (subject != null || ofDevice) {
      events.add(new Raised(type, subject, port));
    }
  }

  void forget(ContextObject child) {
    children.remove(child);
    events.extract(event -> child.equals(event.subject));
  }

  private void extend(Extension extension, Verb verb) {
    Field.POINTER.set(address - extension.distance, verb.function());
  }
}
