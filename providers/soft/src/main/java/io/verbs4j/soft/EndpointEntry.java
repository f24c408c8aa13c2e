package io.verbs4j.soft;

import java.lang.ref.WeakReference;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair's place in its device's table. The device's thread reaches that table, so the entry
 * holds a queue pair strongly only while a peer can use it. Otherwise a dropped device would never
 * be collected.
 */
final class EndpointEntry extends WeakReference<Endpoint> {
  @SuppressWarnings("unused") // It only keeps the queue pair alive.
  private @Nullable Endpoint kept;

  EndpointEntry(Endpoint endpoint) {
    super(endpoint);
  }

  void setUsableByPeer(boolean usable) {
    kept = usable ? get() : null;
  }
}
