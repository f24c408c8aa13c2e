package io.verbs4j.spark;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.buffer.NioManagedBuffer;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockId;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Spark's sort shuffle, with remote blocks fetched by RDMA reads. Name it in {@code
 * spark.shuffle.manager}. Thread-safe. A fetched block stays in registered memory until Spark
 * releases it, and a block that cannot be fetched is reported to Spark as a fetch failure.
 */
public final class RdmaShuffleManager extends SortShuffleManager {
  /** Fetching this block through Spark's own transport gives the {@link ServerAddress}. */
  private static final BlockId ADDRESS_BLOCK = new ShuffleBlockId(Integer.MAX_VALUE, 0, 0);

  private final SparkConf conf;
  private final Settings settings;
  private final IndexShuffleBlockResolver resolver;
  private @Nullable BlockServer server;
  private @Nullable BlockClient client;
  private boolean stopped;

  /**
   * Called by Spark. Checks the settings; no device is opened until the first fetch.
   *
   * @throws IllegalArgumentException naming a setting that it cannot honour
   */
  public RdmaShuffleManager(SparkConf conf, boolean isDriver) {
    super(conf);
    this.conf = conf;
    settings = Settings.of(conf);
    resolver = new AddressResolver(super.shuffleBlockResolver());
  }

  /**
   * A snapshot of the bytes that this executor has fetched so far, by provider. It is empty under
   * another shuffle manager.
   *
   * @throws IllegalStateException if the manager has been stopped
   */
  public static Map<String, Long> bytesFetched() {
    if (!(SparkEnv.get().blockingShuffleManager() instanceof RdmaShuffleManager manager)) {
      // Tasks return this, and Kryo cannot read a Map.of() back.
      return new HashMap<>();
    }
    return manager.client().bytesFetched();
  }

  @Override
  public IndexShuffleBlockResolver shuffleBlockResolver() {
    return resolver;
  }

  @Override
  @SuppressWarnings("unchecked") // Every handle that the sort shuffle registers is of this class.
  public <K, C> ShuffleReader<K, C> getReader(
      ShuffleHandle handle,
      int startMap,
      int endMap,
      int startPartition,
      int endPartition,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    var blocks =
        SparkEnv.get()
            .mapOutputTracker()
            .getMapSizesByExecutorId(
                handle.shuffleId(), startMap, endMap, startPartition, endPartition);
    return new BlockReader<>(
        ((BaseShuffleHandle<K, Object, C>) handle).dependency(),
        blocks,
        canUseBatchFetch(startPartition, endPartition, context),
        new FetchAdapter(client(), SparkEnv.get().blockManager().blockStoreClient()),
        context,
        metrics);
  }

  @Override
  public boolean unregisterShuffle(int shuffleId) {
    // Delete the files first, so that a late request cannot map them again.
    boolean removed = super.unregisterShuffle(shuffleId);
    synchronized (this) {
      if (server != null) {
        server.forget(shuffleId);
      }
    }
    return removed;
  }

  @Override
  public synchronized void stop() {
    stopped = true;
    if (client != null) {
      client.close();
    }
    if (server != null) {
      server.close();
    }
    super.stop();
  }

  private synchronized BlockServer server() throws IOException {
    checkRunning();
    if (server == null) {
      server =
          new BlockServer(
              Settings.hostOf(SparkEnv.get()),
              settings,
              Settings.secretOf(SparkEnv.get()),
              block -> resolver.getBlockData(block.toSpark(), Option.empty()));
    }
    return server;
  }

  private synchronized BlockClient client() {
    checkRunning();
    if (client == null) {
      client =
          new BlockClient(settings, Settings.secretOf(SparkEnv.get()), this::fetchServerAddress);
    }
    return client;
  }

  private void checkRunning() {
    if (stopped) {
      throw new IllegalStateException("the shuffle manager has been stopped");
    }
  }

  private ByteBuffer fetchServerAddress(BlockClient.Executor executor) throws IOException {
    return SparkEnv.get()
        .blockManager()
        .blockTransferService()
        .fetchBlockSync(executor.host(), executor.port(), executor.id(), ADDRESS_BLOCK.name(), null)
        .nioByteBuffer();
  }

  /**
   * Serves one extra block through Spark's own transport: the address of this executor's server.
   */
  private final class AddressResolver extends IndexShuffleBlockResolver {
    AddressResolver(IndexShuffleBlockResolver original) {
      super(conf, original._blockManager(), original.taskIdMapsForShuffle());
    }

    @Override
    public ManagedBuffer getBlockData(BlockId block, Option<String[]> folders) {
      if (!block.equals(ADDRESS_BLOCK)) {
        return super.getBlockData(block, folders);
      }
      try {
        return new NioManagedBuffer(server().serverAddress().encode());
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
