package io.verbs4j.agent.sockets;

import io.verbs4j.RdmaException;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.support.Logs;
import java.lang.System.Logger.Level;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Why a connection is on TCP. Agents send each other the ordinal, so add new ones at the end. */
public enum Reason {
  /** At the client: the connection has not been used enough to pay for a move. */
  LITTLE_USED(Level.TRACE),
  /** At the server: the client lacks the agent, or has not used the connection enough. */
  NOT_OFFERED(Level.TRACE),
  EXCLUDED(Level.DEBUG),
  PEER_WITHOUT_AGENT(Level.DEBUG),
  NO_PATH(Level.DEBUG),
  URGENT_DATA(Level.DEBUG),
  /** The peer did not answer in time, or the connection was never still for long enough. */
  BUSY(Level.INFO),
  NOT_PROVED(Level.WARNING),
  OTHER_VERSION(Level.WARNING),
  LIMIT(Level.WARNING),
  FAILURE(Level.WARNING);

  public static final System.Logger LOG = Logs.named("io.verbs4j.agent");

  // Keyed by reason and not by text, which a peer could vary to fill the log.
  private static final Set<Reason> LOGGED = ConcurrentHashMap.newKeySet();

  private final Level level;

  Reason(Level level) {
    this.level = level;
  }

  /** The reason with the {@link #code} that a peer sent. */
  public static Reason of(int code) {
    return code >= 0 && code < values().length ? values()[code] : FAILURE;
  }

  /** The reason for an exception. */
  public static Reason of(Throwable cause) {
    boolean limit =
        switch (cause) {
          case ErrnoException e ->
              e.errno() == Errno.EMFILE || e.errno() == Errno.ENFILE || e.errno() == Errno.ENOMEM;
          case RdmaException e -> e.reason() == RdmaException.Reason.OUT_OF_RESOURCES;
          default -> cause instanceof OutOfMemoryError;
        };
    return limit ? LIMIT : FAILURE;
  }

  /** The cause to give with {@link #OTHER_VERSION}. */
  public static String otherVersion(int peers, int ours) {
    return "the peer's agent speaks version %s, and this one %s; upgrade both ends"
        .formatted(peers, ours);
  }

  @SuppressWarnings("EnumOrdinal")
  public byte code() {
    return (byte) ordinal();
  }

  /** Logs what happened, if it is the first time for this reason. */
  public void logOnce(String text) {
    if (LOGGED.add(this)) {
      LOG.log(level, text);
    }
  }

  String counter() {
    return "stayed_" + name().toLowerCase(Locale.ROOT);
  }
}
