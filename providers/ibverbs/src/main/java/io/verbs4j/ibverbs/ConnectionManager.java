package io.verbs4j.ibverbs;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.ibverbs.abi.ManagerLayout.EventChannel;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Poller;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * A handle's event channel, and the thread that reads it. That thread takes the control lock, which
 * a large registration holds for long, so it is not the one that wakes pollers.
 */
final class ConnectionManager {
  final NativeDevice device;
  final long channel;
  private final EventThread thread;
  private final Connectors connectors;

  // Guarded by the control lock.
  private final Map<Long, NativeConnection> connections = new HashMap<>();

  ConnectionManager(NativeDevice device) throws RdmaException {
    this.device = device;
    connectors = new Connectors(NativeDevice.threadName(device.adapter, "connect"));
    try {
      thread = new EventThread(NativeDevice.threadName(device.adapter, "connections"), () -> -1);
    } catch (ErrnoException e) {
      throw unusable(e);
    }
    long made = 0;
    try {
      made = Call.RDMA_CREATE_EVENT_CHANNEL.pointer();
      channel = made;
      thread.watch(EventChannel.DESCRIPTOR.getInt(channel), this::readEvent);
    } catch (ErrnoException e) {
      thread.close();
      if (made != 0) {
        Call.RDMA_DESTROY_EVENT_CHANNEL.plain(made, 0, 0);
      }
      throw unusable(e);
    }
    thread.start();
  }

  static RdmaException unusable(ErrnoException cause) {
    String action = "use the connection manager";
    return Errors.reason(cause.errno()) == Reason.OUT_OF_RESOURCES
        ? Errors.of(action, cause)
        : Errors.of(
            action, cause, "run 'modprobe rdma_ucm', and check access to /dev/infiniband/rdma_cm");
  }

  void add(long id, NativeConnection connection) {
    connections.put(id, connection);
  }

  void remove(long id) {
    connections.remove(id);
  }

  /** Runs a task on the thread, with the control lock held. */
  void execute(Runnable task) {
    thread.execute(() -> runLocked(task));
  }

  EventThread.Timer schedule(Duration delay, Runnable task) {
    return thread.schedule(delay, () -> runLocked(task));
  }

  void close() {
    if (thread.close()) {
      device.dispose(() -> Call.RDMA_DESTROY_EVENT_CHANNEL.plain(channel, 0, 0));
    }
  }

  Adapter adapter() {
    return device.adapter;
  }

  /** See {@link NativeDevice#disposeInBackground}. */
  void disposeInBackground(Runnable task) {
    device.disposeInBackground(task);
  }

  void cancel(EventThread.Timer timer) {
    thread.cancel(timer);
  }

  /** Has the thread run a handler, without the control lock, while a descriptor is readable. */
  Poller.Registration watch(int descriptor, Runnable onReadable) throws ErrnoException {
    return thread.watch(descriptor, onReadable);
  }

  /** See {@link Connectors#start}. */
  Connectors.Attempt startConnecting(Runnable call) {
    return connectors.start(call);
  }

  private void runLocked(Runnable task) {
    synchronized (device.control) {
      task.run();
    }
  }

  private void readEvent() {
    synchronized (device.control) {
      // Once the event is acknowledged, an id that is being disposed of may be freed and reused.
      // A new one is listed only under this lock, so it cannot be mistaken for the old.
      ManagerEvent event = ManagerEvent.take(channel, this::isDatagram);
      NativeConnection connection = event == null ? null : connections.get(event.id());
      if (event != null && connection != null) {
        connection.handle(event);
      }
    }
  }

  private boolean isDatagram(long id) {
    NativeConnection connection = connections.get(id);
    return connection != null && connection.isDatagram();
  }
}
