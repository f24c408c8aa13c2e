package io.verbs4j.spark;

import io.verbs4j.Access;
import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import io.verbs4j.Transport;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The stretches of map output that are mapped and registered, read-only. The least recently used
 * make room for new ones.
 *
 * <p>Thread-safe, but one thread at a time acquires. A NIC takes milliseconds to register or to
 * revoke a window, so neither is done under the monitor.
 */
final class Registrations implements AutoCloseable {
  /** A NIC pins all that is registered, so a large file is taken a window at a time. */
  static final int WINDOW_BYTES = 16 << 20;

  /** Each window is a mapping, of which a process may have 65,530 by default. */
  private static final int MOST_WINDOWS = 8192;

  /**
   * The least windows that the limit must allow for mapping to be used. With fewer, those that
   * connections hold beyond the limit would soon use up the rest.
   */
  private static final int LEAST_WINDOWS = 16;

  private static final Logger LOG = LoggerFactory.getLogger(Registrations.class);

  /** The window of a file that starts at a multiple of the window size. */
  record Key(Device device, int shuffle, Path file, long start) {}

  /** Thrown when a device cannot register a mapped file, so that copies must be served on it. */
  static final class CannotPin extends IOException {
    private static final long serialVersionUID = 1;

    CannotPin(RdmaException cause) {
      super(cause);
    }
  }

  static final class Window {
    private final long length;
    private @Nullable MemoryRegion region;
    private @Nullable Arena arena;
    private int users = 1;
    private boolean forgotten;

    private Window(long length) {
      this.length = length;
    }

    MemoryRegion region() {
      return Objects.requireNonNull(region);
    }

    private void close() {
      if (region != null) {
        region.close();
      }
      if (arena != null) {
        arena.close();
      }
    }
  }

  private final Map<Key, Window> windows = new LinkedHashMap<>(16, 0.75f, true);
  private final Set<Device> unableToPin = ConcurrentHashMap.newKeySet();
  private long mostBytes;
  private final Queue<Window> dropped = new ArrayDeque<>();
  private long bytes;

  Registrations(long mostBytes) {
    this.mostBytes = mostBytes;
  }

  /** Whether files are served on this device from their mappings. */
  boolean canMap(Device device) {
    return device.info().transport() != Transport.SHARED_MEMORY
        && !unableToPin.contains(device)
        && ChunkPool.shareOfLockedMemory(device) >= (long) LEAST_WINDOWS * WINDOW_BYTES;
  }

  /**
   * Registers a window, or finds it registered, and keeps it so until it is released. Returns null
   * if there is no room.
   *
   * @param mayExceedLimit whether to go beyond the limit if every window is in use
   * @throws CannotPin if the device proves unable to pin a mapped file
   */
  @Nullable Window acquire(Key key, boolean mayExceedLimit) throws IOException {
    Window window = use(key);
    if (window != null) {
      return window;
    }
    try (FileChannel file = FileChannel.open(key.file)) {
      long length = Math.min(WINDOW_BYTES, file.size() - key.start);
      if (length <= 0) {
        throw tooShort(key.file);
      }
      window = reserve(key, length, mayExceedLimit);
      closeDropped();
      if (window != null) {
        register(window, key, file);
      }
      return window;
    } catch (IOException | RuntimeException | Error e) {
      if (window != null) {
        abandon(key, window);
      }
      if (e instanceof RdmaException known && known.reason() == RdmaException.Reason.UNSUPPORTED) {
        unableToPin.add(key.device);
        LOG.info("Serving copies of map output on {}: {}", key.device, e.getMessage());
        throw new CannotPin(known);
      }
      throw e;
    }
  }

  static IOException tooShort(Path file) {
    return new IOException(file + " is shorter than its index says");
  }

  void release(List<Window> held) {
    synchronized (this) {
      for (Window window : held) {
        if (--window.users == 0 && window.forgotten) {
          drop(window);
        }
      }
      makeRoom(0, 0);
    }
    closeDropped();
  }

  /** Closes a shuffle's windows, each as soon as nobody uses it. */
  void forget(int shuffle) {
    forget(key -> key.shuffle == shuffle);
  }

  /** The bytes that are registered, or about to be. */
  synchronized long bytes() {
    return bytes;
  }

  @Override
  public void close() {
    forget(_ -> true);
  }

  private void forget(Predicate<Key> which) {
    synchronized (this) {
      for (Key key : windows.keySet().stream().filter(which).toList()) {
        Window window = Objects.requireNonNull(windows.remove(key));
        window.forgotten = true;
        if (window.users == 0) {
          drop(window);
        }
      }
    }
    closeDropped();
  }

  private synchronized @Nullable Window use(Key key) {
    Window window = windows.get(key);
    if (window != null) {
      window.users++;
    }
    return window;
  }

  private synchronized @Nullable Window reserve(Key key, long length, boolean mayExceedLimit) {
    mostBytes = Math.min(mostBytes, ChunkPool.shareOfLockedMemory(key.device));
    if (!makeRoom(length, 1) && !mayExceedLimit) {
      return null;
    }
    Window window = new Window(length);
    windows.put(key, window);
    bytes += length;
    return window;
  }

  private void abandon(Key key, Window window) {
    forget(key::equals);
    release(List.of(window));
  }

  private boolean makeRoom(long moreBytes, int moreWindows) {
    Iterator<Window> oldestFirst = windows.values().iterator();
    while (bytes + moreBytes > mostBytes || windows.size() + moreWindows > MOST_WINDOWS) {
      if (!oldestFirst.hasNext()) {
        return false;
      }
      Window window = oldestFirst.next();
      if (window.users == 0) {
        oldestFirst.remove();
        drop(window);
      }
    }
    return true;
  }

  @SuppressWarnings("MustBeClosedChecker") // The window owns the arena.
  private static void register(Window window, Key key, FileChannel file) throws IOException {
    window.arena = Arena.ofShared();
    var pages = file.map(FileChannel.MapMode.READ_ONLY, key.start, window.length, window.arena);
    window.region = key.device.defaultDomain().registerBorrowed(pages, Access.REMOTE_READ);
  }

  private void drop(Window window) {
    dropped.add(window);
    bytes -= window.length;
  }

  private void closeDropped() {
    for (Window window; (window = nextDropped()) != null; ) {
      window.close();
    }
  }

  private synchronized @Nullable Window nextDropped() {
    return dropped.poll();
  }
}
