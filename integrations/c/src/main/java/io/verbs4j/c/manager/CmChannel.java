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
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An {@code rdma_event_channel}. */
public final class CmChannel extends CObject {
  final EventQueue<Notice> notices;
  final Set<Id> ids = new LinkedHashSet<>();

  private CmChannel(EventQueue<Notice> notices) {
    super(ManagerLayout.EventChannel.STRUCT.size());
    this.notices = notices;
    ManagerLayout.EventChannel.DESCRIPTOR.set(address, notices.descriptor());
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
    HeldEvent event = at(channel).take();
    if (event == null) {
      return at(channel).notices.await();
    }
    Field.POINTER.set(to, event.address);
    return 0;
  }

  /** Destroys the channel. The ids that are left on it end, as the kernel's do. */
  public long destroy() {
    List.copyOf(ids).forEach(Id::end);
    notices.close();
    free();
    return 0;
  }

  @Nullable HeldEvent take() throws IOException {
    Notice notice = notices.poll();
    while (notice != null
        && notice.type == ConnectionEvent.Type.CONNECT_RESPONSE
        && !Objects.requireNonNull(notice.id.dial).respond(notice)) {
      notice = notices.poll();
    }
    if (notice == null) {
      return null;
    }
    Id listener = notice.listener;
    if (listener != null) {
      notice.id.cameTo(listener);
    }
    notice.id.showState();
    return new HeldEvent(notice);
  }
}
