package io.verbs4j.agent;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** One end of a connection, within the JVM that holds it. */
final class End {
  private static final Map<Long, End> HELD = new ConcurrentHashMap<>();

  ServerSocket listener;
  Socket socket;
  SocketChannel channel;
  InputStream in;
  OutputStream out;
  Selector selector;
  Thread background;
  private FutureTask<Object> task;
  private long sent;
  private long received;

  /** Which of the JDK's sockets. A channel is also used through its adaptor. */
  enum Api {
    SOCKET,
    CHANNEL
  }

  static End held(long id) {
    return HELD.computeIfAbsent(id, _ -> new End());
  }

  static void drop(long id) throws IOException {
    HELD.remove(id).close();
  }

  int listen(Api api, String host, int port) throws IOException {
    listener = api == Api.SOCKET ? new ServerSocket() : ServerSocketChannel.open().socket();
    listener.bind(new InetSocketAddress(host, port));
    return listener.getLocalPort();
  }

  void accept() throws IOException {
    use(listener.accept());
  }

  void connect(Api api, String host, int port) throws IOException {
    InetSocketAddress server = new InetSocketAddress(host, port);
    use(
        api == Api.SOCKET
            ? new Socket(server.getAddress(), port)
            : SocketChannel.open(server).socket());
  }

  /** A stream in which a byte that is lost, repeated or out of place shows. */
  static byte[] pattern(long from, int length) {
    byte[] bytes = new byte[length];
    for (int i = 0; i < length; i++) {
      bytes[i] = (byte) (((from + i) * 0x9E3779B97F4A7C15L) >>> 56);
    }
    return bytes;
  }

  /** The next bytes of this end's stream, for the caller to send. */
  byte[] next(int length) {
    sent += length;
    return pattern(sent - length, length);
  }

  void unsend(long length) {
    sent -= length;
  }

  /** Checks the next bytes of the peer's stream. */
  void check(byte[] bytes, int length) {
    assertThat(Arrays.mismatch(bytes, 0, length, pattern(received, length), 0, length))
        .as("the first wrong byte after %s", received)
        .isEqualTo(-1);
    received += length;
  }

  void send(int length) throws IOException {
    out.write(next(length));
  }

  void expect(long length) throws IOException {
    for (long left = length; left > 0; left -= 1 << 20) {
      int piece = (int) Math.min(left, 1 << 20);
      byte[] bytes = in.readNBytes(piece);
      assertThat(bytes.length).as("the bytes before the end").isEqualTo(piece);
      check(bytes, piece);
    }
  }

  /** Writes without blocking until no room comes any more, and returns how much. */
  long fill() throws Exception {
    channel.configureBlocking(false);
    long before = sent;
    for (int refusals = 0;
        refusals < 20 || register(SelectionKey.OP_WRITE).selector().selectNow(_ -> {}) > 0; ) {
      ByteBuffer bytes = ByteBuffer.wrap(next(50_000));
      refusals = channel.write(bytes) == 0 ? refusals + 1 : 0;
      unsend(bytes.remaining());
      Thread.sleep(refusals == 0 ? 0 : 10);
      assertThat(sent - before).as("what a peer that does not read has taken").isLessThan(32 << 20);
    }
    return sent - before;
  }

  SelectionKey register(int interest) throws IOException {
    selector = selector == null ? Selector.open() : selector;
    return channel.configureBlocking(false).register(selector, interest);
  }

  void inBackground(boolean virtual, Callable<Object> call) {
    task = new FutureTask<>(call);
    background = (virtual ? Thread.ofVirtual() : Thread.ofPlatform().daemon()).start(task);
  }

  /** Starts a call that blocks, and gives it the time to. */
  void begin(boolean virtual, Callable<Object> call) throws InterruptedException {
    inBackground(virtual, call);
    assertThat(background.join(Duration.ofMillis(30))).as("whether it returned at once").isFalse();
  }

  /** What that call returned or threw. */
  Object outcome() throws Exception {
    try {
      return task.get(30, SECONDS);
    } catch (ExecutionException e) {
      return e.getCause();
    }
  }

  /** Writes until that throws. */
  Object flood() throws IOException {
    for (byte[] bytes = new byte[1 << 20]; ; ) {
      out.write(bytes);
    }
  }

  /** Writes a byte now and then, and returns the exception that ends that. */
  IOException trickle() throws InterruptedException {
    for (int i = 0; i < 1000; i++) {
      try {
        out.write(0);
      } catch (IOException e) {
        return e;
      }
      Thread.sleep(10);
    }
    throw new AssertionError("the writes never failed");
  }

  private void use(Socket connected) throws IOException {
    socket = connected;
    socket.setTcpNoDelay(true);
    channel = socket.getChannel();
    in = socket.getInputStream();
    out = socket.getOutputStream();
  }

  private void close() throws IOException {
    for (Closeable part : Arrays.asList(selector, socket, listener)) {
      if (part != null) {
        part.close();
      }
    }
  }
}
