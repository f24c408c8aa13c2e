package io.verbs4j.spark;

import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Limit;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.channel.SharedSecret;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;

/**
 * For lab/checks/nic-host: at each address, an executor fetches 9 MiB from itself through a kernel
 * device, on two connections at once, while the rest of the program has locked all that it may.
 * Like a reduce task, it holds all the blocks before it reads any.
 */
final class LabProgram {
  private static final int[] STARTS = {0, 100, 9 << 20};
  private static final Duration PATIENCE = Duration.ofMinutes(3);
  private static final DeviceOptions NIC =
      DeviceOptions.DEFAULT.withProviders("ibverbs").withPatience(PATIENCE);
  private static final byte[] DATA = new byte[STARTS[STARTS.length - 1]];

  private LabProgram() {}

  public static void main(String[] addresses) throws Exception {
    new Random(1).nextBytes(DATA);
    Path file = Files.write(Files.createTempFile("shuffle", ".data"), DATA);
    try {
      for (String address : addresses) {
        fetch(address, file);
        System.out.println("fetched at " + address);
      }
    } finally {
      Files.delete(file);
    }
  }

  private static void fetch(String address, Path file) throws Exception {
    Settings settings = new Settings(NIC, PATIENCE, 512 << 20, new Network(null, null, 0, 0));
    SharedSecret secret = SharedSecret.of("the lab's");
    try (BlockServer server =
            new BlockServer(
                InetAddress.ofLiteral(address), settings, secret, block -> find(block, file));
        BlockClient client =
            new BlockClient(settings, secret, _ -> server.serverAddress().encode());
        Device other = Rdma.open(NIC)) {
      var executors =
          List.of(
              new BlockClient.Executor("1", address, 0), new BlockClient.Executor("2", address, 0));
      for (var executor : executors) {
        check(0, start(client, executor, 0));
      }
      lockAll(other);
      List<CompletableFuture<ManagedBuffer>> held = new ArrayList<>();
      executors.forEach(executor -> held.add(start(client, executor, 1)));
      CompletableFuture.allOf(held.toArray(CompletableFuture<?>[]::new))
          .get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
      for (var block : held) {
        check(1, block);
      }
    }
  }

  private static ManagedBuffer find(Block block, Path file) {
    int map = (int) block.map();
    return new FileSegmentManagedBuffer(
        null, file.toFile(), STARTS[map], STARTS[map + 1] - STARTS[map]);
  }

  private static void lockAll(Device device) {
    try {
      while (device.info().limit(Limit.LOCKED_BYTES) < Long.MAX_VALUE) {
        device.defaultDomain().allocate(32 << 10);
      }
    } catch (RdmaException expected) {
      // The limit has been reached.
    }
  }

  private static CompletableFuture<ManagedBuffer> start(
      BlockClient client, BlockClient.Executor from, int map) {
    CompletableFuture<ManagedBuffer> result = new CompletableFuture<>();
    BlockFetchingListener listener =
        new BlockFetchingListener() {
          @Override
          public void onBlockFetchSuccess(String name, ManagedBuffer block) {
            result.complete(block.retain());
          }

          @Override
          public void onBlockFetchFailure(String name, Throwable cause) {
            result.completeExceptionally(cause);
          }
        };
    client.start(from, new Fetch(List.of("shuffle_0_" + map + "_0"), listener, null));
    return result;
  }

  private static void check(int map, CompletableFuture<ManagedBuffer> fetched) throws Exception {
    ManagedBuffer block = fetched.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    byte[] expected = Arrays.copyOfRange(DATA, STARTS[map], STARTS[map + 1]);
    if (!Arrays.equals(block.createInputStream().readAllBytes(), expected)) {
      throw new AssertionError("block " + map + " has other contents");
    }
    block.release();
  }
}
