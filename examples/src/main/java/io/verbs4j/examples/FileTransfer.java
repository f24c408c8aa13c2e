package io.verbs4j.examples;

import static java.nio.channels.FileChannel.MapMode.READ_ONLY;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.verbs4j.Access;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PostFlags;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.FutureTask;

/**
 * A server maps a file a window at a time, and a client pulls each with several one-sided reads in
 * flight and shows its progress. {@code FileTransfer SOURCE TARGET} copies a file of yours, to one
 * that does not exist.
 */
public final class FileTransfer {
  private static final Duration TIMEOUT = Duration.ofSeconds(10);
  private static final int CHUNK_BYTES = 256 << 10;
  private static final int IN_FLIGHT = 4;

  /** A NIC locks registered memory, and a process may usually lock 8 MiB. */
  private static final int WINDOW_BYTES = 2 << 20;

  private FileTransfer() {}

  /** Copies the named file, or else a temporary one. */
  public static void main(String[] args) throws Exception {
    if (args.length == 2) {
      copy(Path.of(args[0]), Path.of(args[1]));
      return;
    } else if (args.length != 0) {
      throw new IllegalArgumentException("Usage: FileTransfer [SOURCE TARGET]");
    }
    Path folder = Files.createTempDirectory("verbs4j");
    Path source = folder.resolve("source");
    Path target = folder.resolve("target");
    try {
      byte[] bytes = new byte[5_000_000];
      new Random().nextBytes(bytes);
      copy(Files.write(source, bytes), target);
      System.out.println(Files.mismatch(source, target) < 0 ? "Identical" : "Different");
    } finally {
      Files.deleteIfExists(source);
      Files.deleteIfExists(target);
      Files.delete(folder);
    }
  }

  private static void copy(Path source, Path target) throws Exception {
    try (FileChannel input = FileChannel.open(source, READ);
        FileChannel output = FileChannel.open(target, CREATE_NEW, WRITE);
        Listener listener = Rdma.listen(new InetSocketAddress("localhost", 0))) {
      var server = new FutureTask<>(() -> serve(listener, input));
      Thread.startVirtualThread(server);
      fetch(listener.address(), output);
      System.out.println("Copied over " + server.get());
    }
  }

  private static String serve(Listener listener, FileChannel file)
      throws IOException, InterruptedException {
    long size = file.size();
    try (ConnectionRequest request = listener.take(TIMEOUT);
        ProtectionDomain domain = request.device().newProtectionDomain();
        MemoryRegion message = domain.allocate(RemoteRegion.ENCODED_BYTES, Access.LOCAL_WRITE);
        QueuePair pair = domain.queuePair().build()) {
      // The client sends an empty message when it wants a window, and when it has the last.
      pair.postReceive(0, message, 0, 0);
      byte[] header = ByteBuffer.allocate(Long.BYTES).putLong(size).array();
      try (Connection connection =
          request.accept(pair, ConnectionOptions.DEFAULT.withPrivateData(header), TIMEOUT)) {
        pair.receiveCompletions().awaitSuccess(TIMEOUT);
        for (long start = 0; start < size; start += WINDOW_BYTES) {
          // The arena is opened before the region, so that it closes after it.
          try (Arena arena = Arena.ofShared();
              MemoryRegion window =
                  expose(
                      file.map(READ_ONLY, start, Math.min(WINDOW_BYTES, size - start), arena),
                      domain)) {
            message.asByteBuffer(0, RemoteRegion.ENCODED_BYTES).put(window.remote().encode());
            pair.postReceive(0, message, 0, 0);
            pair.postSend(0, message, 0, RemoteRegion.ENCODED_BYTES, PostFlags.UNSIGNALLED);
            pair.receiveCompletions().awaitSuccess(Duration.ofHours(1));
          }
        }
        if (!connection.awaitDisconnect(TIMEOUT)) {
          throw new IOException("The client did not leave");
        }
      }
      return request.device().info().provider();
    }
  }

  private static MemoryRegion expose(MemorySegment mapped, ProtectionDomain domain)
      throws RdmaException {
    try {
      return domain.registerBorrowed(mapped, Access.REMOTE_READ);
    } catch (RdmaException e) {
      if (e.reason() != RdmaException.Reason.UNSUPPORTED) {
        throw e;
      }
      // Before Linux 6.2, a NIC cannot be given a mapping that is read-only.
      MemoryRegion copy = domain.allocate(mapped.byteSize(), Access.REMOTE_READ);
      copy.segment().copyFrom(mapped);
      return copy;
    }
  }

  private static void fetch(InetSocketAddress server, FileChannel file)
      throws IOException, InterruptedException {
    try (Device device = Rdma.deviceFor(server)) {
      ProtectionDomain domain = device.defaultDomain();
      MemoryRegion ring =
          domain.allocate(IN_FLIGHT * CHUNK_BYTES, Access.LOCAL_WRITE, Access.READ_SINK);
      MemoryRegion message = domain.allocate(RemoteRegion.ENCODED_BYTES, Access.LOCAL_WRITE);
      QueuePair pair = domain.queuePair().depth(IN_FLIGHT).build();
      long size = ByteBuffer.wrap(pair.connect(server, TIMEOUT).privateData()).getLong();
      while (file.position() < size) {
        pair.postReceive(0, message, 0, RemoteRegion.ENCODED_BYTES);
        pair.postSend(0, message, 0, 0);
        pair.sendCompletions().awaitSuccess(TIMEOUT);
        pair.receiveCompletions().awaitSuccess(TIMEOUT);
        RemoteRegion window =
            RemoteRegion.decode(message.asByteBuffer(0, RemoteRegion.ENCODED_BYTES));
        pull(pair, window, ring, file, size);
      }
      pair.postSend(0, message, 0, 0);
      pair.sendCompletions().awaitSuccess(TIMEOUT);
    }
  }

  private static void pull(
      QueuePair pair, RemoteRegion window, MemoryRegion ring, FileChannel file, long size)
      throws IOException, InterruptedException {
    long length = window.length();
    long asked = 0;
    long saved = 0;
    while (saved < length) {
      while (asked < length && asked - saved < ring.length()) {
        pair.postRead(asked, ring, asked % ring.length(), chunk(asked, length), window, asked);
        asked += chunk(asked, length);
      }
      // Reads complete in the order that they were posted.
      pair.sendCompletions().awaitSuccess(TIMEOUT);
      ByteBuffer bytes = ring.asByteBuffer(saved % ring.length(), chunk(saved, length));
      long before = file.position();
      while (bytes.hasRemaining()) {
        saved += file.write(bytes);
      }
      long now = file.position();
      if (now * 10 / size > before * 10 / size) {
        System.out.println(now * 100 / size + "%: " + now + " of " + size + " bytes");
      }
    }
  }

  private static int chunk(long offset, long size) {
    return (int) Math.min(CHUNK_BYTES, size - offset);
  }
}
