package io.verbs4j.c.manager;

import io.verbs4j.ConnectionEvent;
import io.verbs4j.c.bridge.CObject;
import io.verbs4j.c.bridge.EventQueue;
import io.verbs4j.c.bridge.Results;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.ibverbs.abi.ManagerLayout;
import io.verbs4j.linux.ErrnoException;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** An {@code rdma_event_channel}. */
public final class CmChannel extends CObject {
  private final EventQueue<UnreadEvent> events;
  private final Set<Id> ids = new LinkedHashSet<>();

  private CmChannel(EventQueue<UnreadEvent> events) {
    super(ManagerLayout.EventChannel.STRUCT.size());
    this.events = events;
    ManagerLayout.EventChannel.DESCRIPTOR.set(address, events.descriptor());
  }

  public static CmChannel create() throws ErrnoException {
    return new CmChannel(new EventQueue<>());
  }

  public static CmChannel at(long address) {
    return at(address, CmChannel.class);
  }

  /**
   * {@code rdma_get_cm_event}. A thread that loops on this call is often still running when another
   * destroys the channel. That thread then waits for ever, as it would have if it had come a moment
   * sooner.
   */
  public static long takeEvent(long channel, long to) throws IOException {
    if (channel != 0 && find(channel, CmChannel.class) == null) {
      return Results.AWAIT_FOR_EVER;
    }
    DeliveredEvent event = at(channel).take();
    if (event == null) {
      return at(channel).await();
    }
    Field.POINTER.set(to, event.address);
    return 0;
  }

  /** Destroys the channel. The ids that are left on it end, as the kernel's do. */
  public long destroy() {
    List.copyOf(ids).forEach(Id::end);
    events.close();
    free();
    return 0;
  }

  void add(Id id) {
    ids.add(id);
  }

  void add(UnreadEvent notice) {
    events.add(notice);
  }

  void remove(Id id) {
    ids.remove(id);
  }

  /** See {@link EventQueue#await}. */
  long await() {
    return events.await();
  }

  /** Removes and returns the unread events that match. */
  List<UnreadEvent> extract(Predicate<UnreadEvent> matches) {
    return events.extract(matches);
  }

  @Nullable DeliveredEvent take() throws IOException {
    UnreadEvent notice = events.poll();
    while (notice != null
        && notice.type == ConnectionEvent.Type.CONNECT_RESPONSE
        && !notice.establish()) {
      notice = events.poll();
    }
    if (notice == null) {
      return null;
    }
    notice.beforeRead();
    return new DeliveredEvent(notice);
  }
}
