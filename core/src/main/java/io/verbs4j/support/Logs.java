package io.verbs4j.support;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.time.ZoneId;
import java.util.ResourceBundle;
import org.jspecify.annotations.Nullable;

/**
 * Logging for code that is already handling a fault, and must finish doing so. The JDK's logging is
 * not started until {@link #prepare} or the first message.
 */
public final class Logs {
  private static final int ROOM_FOR_A_MESSAGE = 256 << 10;

  private static volatile boolean prepared;

  @SuppressWarnings("unused") // It keeps the compiler from leaving the allocation out.
  private static volatile byte @Nullable [] room;

  private Logs() {}

  /** The system logger of that name, except that a message it cannot write is dropped. */
  public static System.Logger named(String name) {
    return new Guarded(name);
  }

  /**
   * Loads the logging configuration and the time zone, which the JDK otherwise reads from files for
   * the first log record. If that record is about a lack of descriptors, the reads fail, and
   * logging and dates stay broken in the whole JVM.
   *
   * @return false if no file can be opened now, so that it did not try
   */
  public static boolean prepare() {
    try {
      if (!prepared && canOpenFiles()) {
        var _ = System.getLogger("io.verbs4j").isLoggable(System.Logger.Level.ERROR);
        var _ = ZoneId.systemDefault();
        prepared = true;
      }
    } catch (RuntimeException | Error _) {
      // RDMA works without logging or a time zone, and a second try would fail as well.
      prepared = true;
    }
    return prepared;
  }

  /**
   * A message may be the first use of the JDK's classes, which a full heap would break for good.
   */
  private static void checkRoom() {
    room = new byte[ROOM_FOR_A_MESSAGE];
    room = null;
  }

  private static boolean canOpenFiles() {
    File zones = new File(System.getProperty("java.home"), "lib/tzdb.dat");
    try {
      new FileInputStream(zones).close();
      return true;
    } catch (IOException _) {
      return !zones.canRead();
    }
  }

  private static final class Guarded implements System.Logger {
    private final String name;
    private volatile System.@Nullable Logger found;

    Guarded(String name) {
      this.name = name;
    }

    @Override
    public String getName() {
      return name;
    }

    @Override
    public boolean isLoggable(Level level) {
      try {
        return logger().isLoggable(level);
      } catch (RuntimeException | Error _) {
        return false;
      }
    }

    @Override
    public void log(
        Level level, @Nullable ResourceBundle bundle, String text, @Nullable Throwable thrown) {
      try {
        if (logger().isLoggable(level)) {
          checkRoom();
          logger().log(level, bundle, text, thrown);
        }
      } catch (RuntimeException | Error _) {
        // There is nowhere left to report it.
      }
    }

    @Override
    public void log(
        Level level, @Nullable ResourceBundle bundle, String format, Object @Nullable ... values) {
      try {
        if (logger().isLoggable(level)) {
          checkRoom();
          logger().log(level, bundle, format, values);
        }
      } catch (RuntimeException | Error _) {
        // As above.
      }
    }

    private System.Logger logger() {
      System.Logger logger = found;
      if (logger == null) {
        checkRoom();
        if (!prepare()) {
          throw new IllegalStateException("logging cannot start without a descriptor");
        }
        logger = System.getLogger(name);
        found = logger;
      }
      return logger;
    }
  }
}
