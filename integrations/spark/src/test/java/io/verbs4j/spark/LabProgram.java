package io.verbs4j.spark;

import io.verbs4j.DeviceOptions;
import io.verbs4j.channel.SharedSecret;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;

/**
 * For lab/checks/nic-host: an executor fetches 18 MiB from itself at each address, through a kernel
 * device. Like a reduce task, it holds all the blocks before it reads any.
 */
final class LabProgram {
  private static final int[] STARTS = {0, 100, 17 << 20, 18 << 20};
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  private LabProgram() {}

  public static void main(String[] addresses) throws Exception {
    byte[] data = new byte[STARTS[STARTS.length - 1]];
    new Random(1).nextBytes(data);
    Path file = Files.write(Files.createTempFile("shuffle", ".data"), data);
    try {
      for (String address : addresses) {
        fetch(address, file, data);
        System.out.println("fetched " + data.length + " bytes at " + address);
      }
    } finally {
      Files.delete(file);
    }
  }

  private static void fetch(String address, Path file, byte[] data) throws Exception {
    DeviceOptions devices = DeviceOptions.DEFAULT.withProviders("ibverbs").withPatience(PATIENCE);
    Settings settings = new Settings(devices, PATIENCE, 512 << 20, new Network(null, null, 0, 0));
    SharedSecret secret = SharedSecret.of("the lab's");
    List<String> names =
        IntStream.range(0, STARTS.length - 1).mapToObj(map -> "shuffle_0_" + map + "_0").toList();
    var held = names.stream().map(_ -> new CompletableFuture<ManagedBuffer>()).toList();
    BlockFetchingListener listener =
        new BlockFetchingListener() {
          @Override
          public void onBlockFetchSuccess(String name, ManagedBuffer block) {
            held.get(names.indexOf(name)).complete(block.retain());
          }

          @Override
          public void onBlockFetchFailure(String name, Throwable cause) {
            held.get(names.indexOf(name)).completeExceptionally(cause);
          }
        };
    try (BlockServer server =
            new BlockServer(
                InetAddress.ofLiteral(address),
                settings,
                secret,
                block -> {
                  int start = STARTS[(int) block.map()];
                  int end = STARTS[(int) block.map() + 1];
                  return new FileSegmentManagedBuffer(null, file.toFile(), start, end - start);
                });
        BlockClient client = new BlockClient(settings, secret, _ -> server.ticket.encode())) {
      client.start(new BlockClient.Executor("1", address, 0), new Fetch(names, listener, null));
      held.getLast().get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
      for (int map = 0; map < names.size(); map++) {
        ManagedBuffer block = held.get(map).get();
        byte[] expected = Arrays.copyOfRange(data, STARTS[map], STARTS[map + 1]);
        if (!Arrays.equals(block.createInputStream().readAllBytes(), expected)) {
          throw new AssertionError(names.get(map) + " has other contents");
        }
        block.release();
      }
    }
  }
}
