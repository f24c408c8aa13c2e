package io.verbs4j.spark;

import io.verbs4j.Access;
import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.SharedDevices;
import io.verbs4j.channel.SharedSecret;
import io.verbs4j.link.connect.Dialler;
import io.verbs4j.link.connect.LinkOptions;
import io.verbs4j.link.connect.VerbsLink;
import io.verbs4j.link.work.BackgroundTask;
import io.verbs4j.support.Logs;
import io.verbs4j.support.Threads;
import io.verbs4j.support.Workers;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Fetches from other executors, with a connection for each and a bounded pool of threads.
 * Thread-safe.
 */
final class BlockClient implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(BlockClient.class);
  private static final System.Logger THREAD_LOG = Logs.named(BlockClient.class.getName());
  private static final String CANNOT_FAIL = "cannot report a failed fetch";
  private static final String STOPPED = "the shuffle manager has been stopped";

  /** An executor as Spark knows it: the port is that of its block manager. */
  record Executor(String id, String host, int port) {}

  interface AddressLookup {
    ByteBuffer fetch(Executor from) throws IOException;
  }

  private final Settings settings;
  private final LinkOptions options;
  private final AddressLookup lookup;
  private final Map<Executor, Worker> workers = new HashMap<>();
  private final Map<List<String>, SharedDevices> devicesByProviders = new HashMap<>();
  private final Map<Device, ChunkPool> sinksByDevice = new HashMap<>();
  private final Workers pool = new Workers(THREAD_LOG, "verbs4j-spark-fetch", 64);
  private boolean closed;

  BlockClient(Settings settings, SharedSecret secret, AddressLookup lookup) {
    this.settings = settings;
    options = ShuffleConnection.options(settings, secret);
    this.lookup = lookup;
  }

  /** Starts a fetch, and returns at once. Each block ends in one call of the fetch's listener. */
  void start(Executor from, Fetch fetch) {
    synchronized (this) {
      if (!closed) {
        workers.computeIfAbsent(from, Worker::new).add(fetch);
        return;
      }
    }
    fetch.fail(new IOException(STOPPED));
  }

  synchronized Map<String, Long> bytesFetched() {
    Map<String, Long> totals = new TreeMap<>();
    for (Device device : sinksByDevice.keySet()) {
      long bytes = device.counters().getOrDefault("bytes_read", 0L);
      totals.merge(device.info().provider(), bytes, Long::sum);
    }
    return totals;
  }

  @Override
  public synchronized void close() {
    closed = true;
    workers.values().forEach(Worker::interrupt);
    devicesByProviders.values().forEach(SharedDevices::close);
  }

  private Fetcher connect(Executor executor) throws IOException, InterruptedException {
    ServerAddress serverAddress = ServerAddress.decode(lookup.fetch(executor));
    InetSocketAddress address =
        serverAddress.address() == null
            ? new InetSocketAddress(executor.host, serverAddress.port())
            : new InetSocketAddress(serverAddress.address(), serverAddress.port());
    VerbsLink verbsLink =
        Dialler.connect(address, options, new byte[0], devicesFor(serverAddress.providers()));
    try {
      Device device = verbsLink.queuePair().device();
      LOG.info("Fetching from executor {} at {} on {}", executor.id, address, device);
      return new Fetcher(verbsLink, sinksOn(device), settings.timeout());
    } catch (RuntimeException | Error e) {
      verbsLink.destroy();
      throw e;
    }
  }

  /**
   * The shared device handles for these providers. They outlive the connections, since Spark may
   * still be parsing what was read.
   */
  private synchronized SharedDevices devicesFor(List<String> providers) throws IOException {
    if (closed) {
      throw new IOException(STOPPED);
    }
    return devicesByProviders.computeIfAbsent(
        providers,
        _ -> Rdma.share(settings.devices().withProviders(providers.toArray(String[]::new))));
  }

  private synchronized ChunkPool sinksOn(Device device) {
    return sinksByDevice.computeIfAbsent(
        device, _ -> new ChunkPool(device, Access.LOCAL_WRITE, Access.READ_SINK));
  }

  /**
   * Runs the fetches from one executor in turn, and holds a thread only while there are any. It
   * ends when it has been idle for the timeout, or its connection fails. The client's lock guards
   * the fields that two threads use.
   */
  private final class Worker {
    private final Executor executor;
    private final List<Fetch> waiting = new ArrayList<>();
    private final BooleanSupplier failAll = this::failAll;
    private @Nullable Fetcher fetcher;
    private @Nullable Thread thread;
    private @Nullable Throwable failure;
    private boolean busy;
    private long idleSince;

    Worker(Executor executor) {
      this.executor = executor;
    }

    void add(Fetch fetch) {
      if (!busy) {
        pool.execute(this::work);
        busy = true;
      }
      waiting.add(fetch);
    }

    void interrupt() {
      if (thread != null) {
        thread.interrupt();
      }
    }

    private void work() {
      try {
        for (Fetch fetch = next(false); fetch != null; fetch = next(true)) {
          if (fetcher == null) {
            fetcher = connect(executor);
            BackgroundTask.start(this::closeIfUnused, null);
          }
          fetcher.run(fetch);
        }
      } catch (Throwable cause) { // Whatever it is, a task is waiting to hear of it.
        failure = cause;
        Threads.repeat(THREAD_LOG, CANNOT_FAIL, failAll);
      }
    }

    /** The next fetch to run, or null. A fetch stays first in the list while it runs. */
    private @Nullable Fetch next(boolean oneHasEnded) throws IOException {
      synchronized (BlockClient.this) {
        if (oneHasEnded) {
          waiting.removeFirst();
        }
        if (closed) {
          throw new IOException(STOPPED);
        }
        busy = !waiting.isEmpty();
        thread = busy ? Thread.currentThread() : null;
        idleSince = System.nanoTime();
        return busy ? waiting.getFirst() : null;
      }
    }

    private boolean failAll() {
      synchronized (BlockClient.this) {
        workers.remove(executor, this);
        thread = null;
      }
      if (fetcher != null) {
        Fetcher failed = fetcher;
        fetcher = null;
        failed.close();
      }
      for (; !waiting.isEmpty(); waiting.removeFirst()) {
        waiting.getFirst().fail(Objects.requireNonNull(failure));
      }
      return false;
    }

    private boolean closeIfUnused() {
      synchronized (BlockClient.this) {
        if (busy) {
          return !equals(workers.get(executor));
        }
        if (!closed && System.nanoTime() - idleSince < settings.timeout().toNanos()) {
          return false;
        }
        workers.remove(executor, this);
      }
      pool.execute(Objects.requireNonNull(fetcher)::close);
      return true;
    }
  }
}
