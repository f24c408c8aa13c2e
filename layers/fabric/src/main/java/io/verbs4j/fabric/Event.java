package io.verbs4j.fabric;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Listener;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An entry of an {@link EventQueue}. Immutable. */
public final class Event {
  /** The kinds of event, in libfabric's order. */
  public enum Type {
    /** Something to know, such as why a group is not offloaded; see {@link Event#text}. */
    NOTIFY,
    /** A peer asks for a connection. The source is the {@link Listener}. */
    CONNECT_REQUEST,
    /** The source, a {@link Connection}, is up. */
    CONNECTED,
    /** The source, a {@link Connection}, is down. */
    SHUTDOWN,
    /** For providers and applications that register memory asynchronously. */
    REGISTRATION_COMPLETE,
    /** For providers and applications that resolve addresses asynchronously. */
    ADDRESS_COMPLETE,
    /** The source, a {@link Group}, is ready for operations. */
    JOIN_COMPLETE;

    /** libfabric's number for this kind of event. */
    @SuppressWarnings("EnumOrdinal") // the constants are declared in that order
    public int code() {
      return ordinal();
    }
  }

  private final Type type;
  private final Object source;
  private final @Nullable Object context;
  private final long data;
  private final byte[] payload;

  /** An event with no payload. */
  public Event(Type type, Object source, @Nullable Object context, long data) {
    this(type, source, context, data, new byte[0]);
  }

  /** An event with a copy of the payload. */
  public Event(Type type, Object source, @Nullable Object context, long data, byte[] payload) {
    this.type = Objects.requireNonNull(type);
    this.source = Objects.requireNonNull(source);
    this.context = context;
    this.data = data;
    this.payload = payload.clone();
  }

  /** What happened. */
  public Type type() {
    return type;
  }

  /** The group, connection, listener or other object that the event concerns. */
  public Object source() {
    return source;
  }

  /**
   * The object that was given to the join, the attachment of a connection, or the {@link
   * ConnectionRequest} to answer.
   */
  public @Nullable Object context() {
    return context;
  }

  /** The id of a joined group, or the application's own number. */
  public long data() {
    return data;
  }

  /**
   * A copy of the payload: a peer's private data, perhaps padded with zeros, or the application's
   * own bytes.
   */
  public byte[] payload() {
    return payload.clone();
  }

  /** The payload as UTF-8. */
  public String text() {
    return new String(payload, UTF_8);
  }

  @Override
  public String toString() {
    return type + " of " + source + (type == Type.NOTIFY ? ": " + text() : "");
  }
}
