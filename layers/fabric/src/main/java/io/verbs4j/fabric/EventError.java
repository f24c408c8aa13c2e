package io.verbs4j.fabric;

import io.verbs4j.RdmaException;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** An error entry of an {@link EventQueue}. Immutable. */
public final class EventError {
  private final Object source;
  private final @Nullable Object context;
  private final IOException cause;

  /** Creates an error for a peer provider to report. */
  public EventError(Object source, @Nullable Object context, IOException cause) {
    this.source = source;
    this.context = context;
    this.cause = cause;
  }

  /** The group, connection or listener that failed, or the queue itself once it has overrun. */
  public Object source() {
    return source;
  }

  /** As {@link Event#context}. */
  public @Nullable Object context() {
    return context;
  }

  /** What went wrong; an {@link RdmaException} has the errno and a rejection's data. */
  public IOException cause() {
    return cause;
  }

  @Override
  public String toString() {
    return "error of " + source + ": " + cause.getMessage();
  }
}
