package io.verbs4j.spark;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.DeviceOptions;
import io.verbs4j.RdmaException;
import io.verbs4j.channel.SharedSecret;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import javax.management.JMException;
import javax.management.ObjectName;
import org.apache.spark.SparkConf;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.buffer.NioManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileWritableChannel;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** A client and a server with no Spark around them. */
@ParameterizedClass
@ValueSource(strings = {"shm", "iwarp"})
class FetchTest {
  private static final Network ANY_NETWORK = Network.of(new SparkConf(false));
  private static final int WINDOW = Registrations.WINDOW_BYTES;
  private static final SharedSecret SECRET = SharedSecret.of("the application's");
  private static final BlockClient.Executor EXECUTOR =
      new BlockClient.Executor("1", "127.0.0.1", 0);

  @TempDir Path folder;
  private final Map<Block, ManagedBuffer> blocks = new ConcurrentHashMap<>();
  private final List<BlockClient> clients = new ArrayList<>();
  private final String provider;
  private final Settings settings;
  private final BlockServer server;
  private final BlockClient client;

  FetchTest(String provider) throws IOException {
    this.provider = provider;
    DeviceOptions devices = DeviceOptions.DEFAULT.withProviders(provider);
    settings = new Settings(devices, Duration.ofSeconds(30), WINDOW, ANY_NETWORK);
    server = new BlockServer(InetAddress.ofLiteral("127.0.0.1"), settings, SECRET, this::find);
    client = client(SECRET, _ -> server.serverAddress().encode());
  }

  @AfterEach
  void close() {
    clients.forEach(BlockClient::close);
    server.close();
  }

  @Test
  void blocksOfEverySizeArriveWholeThroughOneWindowOfRegistrations() throws Exception {
    Random random = new Random(1);
    byte[] data = new byte[2 * WINDOW + (4 << 20)];
    random.nextBytes(data);
    Path file = Files.write(folder.resolve("data"), data);
    List<byte[]> expected = new ArrayList<>();
    int offset = 0;
    for (int map = 0; map < Messages.MOST_ENTRIES + 500; map++) {
      int length = map == 7 ? 2 * WINDOW + 3 : map % 5 == 0 ? 0 : random.nextInt(4096);
      put(map, file, offset, length);
      expected.add(Arrays.copyOfRange(data, offset, offset + length));
      offset += length;
    }

    List<CompletableFuture<byte[]>> fetched = fetch(client, expected.size(), null);

    for (int map = 0; map < expected.size(); map++) {
      assertThat(Arrays.mismatch(fetched.get(map).get(30, SECONDS), expected.get(map)))
          .isEqualTo(-1);
      assertThat(server.registeredBytes()).isLessThanOrEqualTo(WINDOW);
    }
    assertThat(client.bytesFetched()).isEqualTo(Map.of(provider, (long) offset));
  }

  @Test
  @Tag("long")
  @Timeout(300)
  void aBlockAbove2GibGoesToDisk() throws Exception {
    long length = (2L << 30) + 12_345;
    Path file = folder.resolve("sparse");
    Checksum expected = new Checksum();
    try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
      ByteBuffer piece = ByteBuffer.allocate(1 << 20);
      for (long at = 0; at < length; at += piece.capacity()) {
        out.seek(9 + at);
        out.writeLong(at);
        expected.write(piece.clear().putLong(0, at).limit((int) Math.min(1 << 20, length - at)));
      }
      out.setLength(9 + length);
    }
    put(0, file, 9, length);

    assertThat(fetch(client, 1, Checksum::new).getFirst().get(240, SECONDS))
        .isEqualTo(expected.closeAndRead().createInputStream().readAllBytes());
  }

  @Test
  void removingAShuffleUnmapsItsFiles() throws Exception {
    Path file = putOne();
    fetch(client, 1, null).getFirst().get(30, SECONDS);
    // On shm nothing is mapped in the first place.
    assertThat(Files.readAllLines(Path.of("/proc/self/maps")))
        .filteredOn(connection -> connection.matches(".* r--s.*" + file))
        .hasSize(provider.equals("shm") ? 0 : 1);

    server.forget(0);

    // The client's release of the window may still be on its way.
    long deadline = System.nanoTime() + SECONDS.toNanos(30);
    while (Files.readString(Path.of("/proc/self/maps")).contains(file.toString())
        && deadline - System.nanoTime() > 0) {
      Thread.sleep(1);
    }
    assertThat(Files.readString(Path.of("/proc/self/maps"))).doesNotContain(file.toString());
    assertThat(server.registeredBytes()).isZero();
  }

  @Test
  void aMissingBlockFailsWithItsCauseAndTheNextFetchWorks() throws Exception {
    putOne();

    List<CompletableFuture<byte[]>> fetched = fetch(client, 3, null);

    assertThat(fetched.get(0).get(30, SECONDS)).containsExactly(1, 2, 3);
    for (CompletableFuture<byte[]> missing : fetched.subList(1, 3)) {
      assertThatThrownBy(() -> missing.get(30, SECONDS))
          .hasMessageContainingAll("shuffle_0_1_0_1", "no index?file");
    }
    assertThat(fetch(client, 1, null).getFirst().get(30, SECONDS)).containsExactly(1, 2, 3);
  }

  @Test
  void aFetchThatFailsByItselfDoesNotFailThoseBehindIt() throws Exception {
    putOne();
    CompletableFuture<Void> allQueued = new CompletableFuture<>();
    BlockClient held =
        client(
            SECRET,
            _ -> {
              allQueued.join();
              return server.serverAddress().encode();
            });
    Fetch.Disk ofAKilledTask =
        () -> {
          throw new IOException("the task has ended");
        };

    var killed = fetch(held, 1, ofAKilledTask).getLast();
    var missing = fetch(held, 2, null).getLast();
    var innocent = fetch(held, 1, null).getLast();
    allQueued.complete(null);

    assertThat(innocent.get(30, SECONDS)).containsExactly(1, 2, 3);
    assertThatThrownBy(killed::get).hasMessageContaining("the task has ended");
    assertThatThrownBy(missing::get).hasMessageContaining("no index");
  }

  @Test
  void aConnectionThatIsNoLongerUsedLeavesNothingAtEitherEnd() throws Exception {
    putOne();
    // Earlier tests' connections are let go by threads that their closes do not wait for.
    awaitNoConnections();
    Settings brief = new Settings(settings.devices(), Duration.ofSeconds(3), WINDOW, ANY_NETWORK);
    try (BlockClient idle = new BlockClient(brief, SECRET, _ -> server.serverAddress().encode())) {
      fetch(idle, 1, null).getFirst().get(30, SECONDS);
      assertThat(liveConnections()).isEqualTo(2);

      awaitNoConnections();
    }
  }

  @Test
  void aDeviceThatFindsNoListenerGivesWayToTheNext() throws Exception {
    putOne();
    InetAddress host = InetAddress.ofLiteral("127.0.0.1");
    Settings onShm =
        new Settings(
            DeviceOptions.DEFAULT.withProviders("shm"), settings.timeout(), WINDOW, ANY_NETWORK);
    try (BlockServer near = new BlockServer(host, onShm, SECRET, this::find);
        Socket deaf = new Socket()) {
      int port = near.serverAddress().port();
      // A socket that is bound and does not listen refuses iwarp.
      deaf.bind(new InetSocketAddress(host, port));
      ServerAddress serverAddress = new ServerAddress(null, port, List.of("iwarp", "shm"));
      BlockClient choosing = client(SECRET, _ -> serverAddress.encode());

      assertThat(fetch(choosing, 1, null).getFirst().get(30, SECONDS)).containsExactly(1, 2, 3);
      assertThat(choosing.bytesFetched()).containsEntry("shm", 3L);
    }
  }

  @Test
  void aFileThatIsShorterThanItsIndexIsAnError() throws Exception {
    put(0, putOne(), 0, 4);

    assertThatThrownBy(() -> fetch(client, 1, null).getFirst().get(30, SECONDS))
        .hasMessageContaining("shorter than its index");
  }

  @Test
  void onlyTheSecretAdmitsAClientAndATicketServesAnyNumber() throws Exception {
    putOne();
    BlockClient stranger = client(SharedSecret.of("another"), _ -> server.serverAddress().encode());

    assertThatThrownBy(() -> fetch(stranger, 1, null).getFirst().get(30, SECONDS))
        .hasMessageContaining("secrets differ");
    assertThat(server.registeredBytes()).isZero();
    for (BlockClient member :
        List.of(client, client(SECRET, _ -> server.serverAddress().encode()))) {
      assertThat(fetch(member, 1, null).getFirst().get(30, SECONDS)).hasSize(3);
    }
  }

  @Test
  void aTicketOfTheFirstVersionIsRefusedByName() {
    BlockClient newer = client(SECRET, _ -> server.serverAddress().encode().put(0, (byte) 1));

    assertThatThrownBy(() -> fetch(newer, 1, null).getFirst().get(30, SECONDS))
        .hasMessageContaining("has version 1, and ours 2");
  }

  @Test
  void serversTakeTheChosenAddressAndTheFreePortsOfTheirRange() throws Exception {
    putOne();
    int taken = server.serverAddress().port();
    // The block manager's address, which is not where they listen.
    InetAddress host = InetAddress.ofLiteral("127.0.0.2");
    BlockClient.Executor executor = new BlockClient.Executor("2", "127.0.0.2", 0);

    assertThatThrownBy(() -> new BlockServer(host, onLoopback(taken, taken), SECRET, this::find))
        .hasFieldOrPropertyWithValue("reason", RdmaException.Reason.ADDRESS_IN_USE);
    try (BlockServer second =
        new BlockServer(host, onLoopback(taken, taken + 99), SECRET, this::find)) {
      assertThat(second.serverAddress().port()).isBetween(taken + 1, taken + 99);
      assertThat(
              fetch(client(SECRET, _ -> second.serverAddress().encode()), executor, 1, null)
                  .getFirst()
                  .get(30, SECONDS))
          .hasSize(3);
    }
  }

  private Settings onLoopback(int firstPort, int lastPort) {
    return new Settings(
        settings.devices(),
        settings.timeout(),
        WINDOW,
        new Network(null, "lo", firstPort, lastPort));
  }

  @Test
  void aServerThatHasStoppedFailsTheFetch() throws Exception {
    putOne();
    fetch(client, 1, null).getFirst().get(30, SECONDS);
    server.close();

    assertThatThrownBy(() -> fetch(client, 1, null).getFirst().get(30, SECONDS))
        .hasCauseInstanceOf(IOException.class);
  }

  private static void awaitNoConnections() throws JMException, InterruptedException {
    long deadline = System.nanoTime() + SECONDS.toNanos(20);
    while (liveConnections() > 0 && deadline - System.nanoTime() > 0) {
      Thread.sleep(200);
    }
    assertThat(liveConnections()).isZero();
  }

  /** The histogram collects garbage first. */
  private static long liveConnections() throws JMException {
    Object histogram =
        ManagementFactory.getPlatformMBeanServer()
            .invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"),
                "gcClassHistogram",
                new Object[] {null},
                new String[] {String[].class.getName()});
    Matcher row =
        Pattern.compile("(\\d+) +\\d+ +io\\.verbs4j\\.Connection\\s").matcher(histogram.toString());
    return row.find() ? Long.parseLong(row.group(1)) : 0;
  }

  private BlockClient client(SharedSecret secret, BlockClient.AddressLookup lookup) {
    clients.add(new BlockClient(settings, secret, lookup));
    return clients.getLast();
  }

  private ManagedBuffer find(Block block) {
    if (!blocks.containsKey(block)) {
      throw new IllegalStateException("no index\nfile");
    }
    return blocks.get(block);
  }

  private Path putOne() throws IOException {
    Path file = Files.write(folder.resolve("one"), new byte[] {1, 2, 3});
    put(0, file, 0, 3);
    return file;
  }

  private void put(int map, Path file, long offset, long length) {
    blocks.put(
        new Block(0, map, 0, 1), new FileSegmentManagedBuffer(null, file.toFile(), offset, length));
  }

  private static List<CompletableFuture<byte[]>> fetch(
      BlockClient from, int maps, Fetch.Disk disk) {
    return fetch(from, EXECUTOR, maps, disk);
  }

  private static List<CompletableFuture<byte[]>> fetch(
      BlockClient from, BlockClient.Executor executor, int maps, Fetch.Disk disk) {
    List<String> names = IntStream.range(0, maps).mapToObj(m -> "shuffle_0_" + m + "_0").toList();
    var results = names.stream().map(_ -> new CompletableFuture<byte[]>()).toList();
    BlockFetchingListener listener =
        new BlockFetchingListener() {
          @Override
          public void onBlockFetchSuccess(String name, ManagedBuffer data) {
            try {
              results.get(names.indexOf(name)).complete(data.createInputStream().readAllBytes());
            } catch (IOException e) {
              onBlockFetchFailure(name, e);
            }
          }

          @Override
          public void onBlockFetchFailure(String name, Throwable cause) {
            results.get(names.indexOf(name)).completeExceptionally(cause);
          }
        };
    from.start(executor, new Fetch(names, listener, disk));
    return results;
  }

  /** A file that reads back as the length and checksum of what was written to it. */
  private static final class Checksum implements DownloadFile, DownloadFileWritableChannel {
    private final CRC32C crc = new CRC32C();
    private long length;

    @Override
    public int write(ByteBuffer bytes) {
      int count = bytes.remaining();
      length += count;
      crc.update(bytes);
      return count;
    }

    @Override
    public ManagedBuffer closeAndRead() {
      return new NioManagedBuffer(
          ByteBuffer.allocate(16).putLong(length).putLong(crc.getValue()).flip());
    }

    @Override
    public DownloadFileWritableChannel openForWriting() {
      return this;
    }

    @Override
    public boolean delete() {
      return true;
    }

    @Override
    public String path() {
      return "checksum";
    }

    @Override
    public boolean isOpen() {
      return true;
    }

    @Override
    public void close() {}
  }
}
