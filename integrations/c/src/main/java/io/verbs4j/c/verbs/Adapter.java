package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_NODE_CA;
import static io.verbs4j.ibverbs.abi.Constants.IBV_NODE_RNIC;
import static io.verbs4j.ibverbs.abi.Constants.IBV_TRANSPORT_IB;
import static io.verbs4j.ibverbs.abi.Constants.IBV_TRANSPORT_IWARP;

import io.verbs4j.AsyncEvent;
import io.verbs4j.AsyncEvents;
import io.verbs4j.CompletionChannel;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.Transport;
import io.verbs4j.c.bridge.CObject;
import io.verbs4j.c.bridge.EventThread;
import io.verbs4j.ibverbs.abi.DeviceLayout.DeviceEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An {@code ibv_device}. All its contexts share one handle, and so its GIDs, until the process
 * ends.
 */
public final class Adapter extends CObject {
  // A locally administered EUI-64 that spells "v4j", in network byte order.
  private static final long GUID_BYTES = 0x6A_3476_02L;

  private final List<Context> contexts = new ArrayList<>();
  private final Map<SharedReceiveQueue, Srq> sharedQueues = new HashMap<>();
  private final long guid;
  private final DeviceInfo info;
  private @Nullable Device device;
  private @Nullable CompletionChannel completionChannel;
  private @Nullable Context managers;

  Adapter(DeviceInfo info) {
    super(DeviceEntry.STRUCT.size());
    this.info = info;
    guid = GUID_BYTES | (long) info.name().charAt(0) << 56;
    DeviceEntry.NODE_TYPE.set(address, isIwarp() ? IBV_NODE_RNIC : IBV_NODE_CA);
    DeviceEntry.TRANSPORT.set(address, isIwarp() ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB);
    DeviceEntry.NAME.setText(address, info.name());
  }

  public static Adapter at(long address) {
    return at(address, Adapter.class);
  }

  /** The device's capabilities. Strict mode shows only in the info of {@link #device}. */
  public DeviceInfo info() {
    return info;
  }

  public boolean isIwarp() {
    return info.transport() == Transport.IWARP;
  }

  public boolean isRoce() {
    return info.transport() == Transport.ROCE;
  }

  public boolean isShm() {
    return info.transport() == Transport.SHARED_MEMORY;
  }

  public long guid() {
    return guid;
  }

  /** The device handle, which is opened on first use. */
  public Device device() throws RdmaException {
    if (device == null) {
      Device opened = Rdma.open(Adapters.options().withProviders(info.provider()));
      EventThread.watch(opened.events(), () -> passOnEvents(opened.events()));
      device = opened;
    }
    return device;
  }

  /** The one context that the connection manager's ids have. */
  public Context managersContext() throws IOException {
    if (managers == null) {
      managers = Context.open(this);
    }
    return managers;
  }

  List<Context> contexts() {
    return contexts;
  }

  void add(Context opened) {
    contexts.add(opened);
  }

  void remove(Context closed) {
    contexts.remove(closed);
  }

  void addSharedQueue(SharedReceiveQueue queue, Srq srq) {
    sharedQueues.put(queue, srq);
  }

  void removeSharedQueue(SharedReceiveQueue queue) {
    sharedQueues.remove(queue);
  }

  boolean isManagers(Context context) {
    return context.equals(managers);
  }

  /**
   * The one completion channel for all of the device's completion queues that have a channel in C.
   */
  CompletionChannel completionChannel() throws RdmaException {
    if (completionChannel == null) {
      CompletionChannel made = device().newCompletionChannel();
      EventThread.watch(made, () -> passOnCompletionEvents(made));
      completionChannel = made;
    }
    return completionChannel;
  }

  void close() {
    if (device != null) {
      device.close();
    }
  }

  private static void passOnCompletionEvents(CompletionChannel channel) {
    for (CompletionQueue queue; (queue = channel.poll()) != null; ) {
      if (queue.attachment() instanceof Cq cq) {
        cq.announce();
      }
    }
  }

  private void passOnEvents(AsyncEvents events) {
    for (AsyncEvent event; (event = events.poll()) != null; ) {
      ContextObject subject = subjectOf(event);
      for (Context context : subject == null ? contexts : List.of(subject.context)) {
        context.raise(event.code(), subject, event.port());
      }
    }
  }

  private @Nullable ContextObject subjectOf(AsyncEvent event) {
    QueuePair queuePair = event.queuePair();
    CompletionQueue queue = event.completionQueue();
    return queuePair != null
        ? (Qp) queuePair.attachment()
        : queue != null ? (Cq) queue.attachment() : sharedQueues.get(event.sharedReceiveQueue());
  }
}
