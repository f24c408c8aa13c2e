package io.verbs4j.conformance.harness;

import java.io.Closeable;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** A {@link Peer}, as the suite sees it. */
public final class FarHost implements Host, Closeable {
  /** What the JVM of a {@link Peer} needs, besides native access. */
  public static final List<String> JVM_OPTIONS =
      List.of(
          "-ea",
          "-XX:+UseSerialGC",
          // Standard output carries the frames.
          "-XX:+DisplayVMOutputToStderr",
          "-Xlog:disable",
          "-Xlog:all=warning:stderr");

  private static final int CONNECT_MILLIS = 30_000;

  private final Frames frames;
  private final Closeable link;
  private final AtomicLong numbers = new AtomicLong();
  private final Map<Long, CompletableFuture<byte[]>> waiting = new ConcurrentHashMap<>();
  private volatile IOException loss;

  private FarHost(Frames frames, Closeable link) {
    this.frames = frames;
    this.link = link;
  }

  /** Starts a JVM like this one, behind a command such as {@code ip netns exec left}. */
  static FarHost start(List<String> prefix, List<String> jvmOptions) throws IOException {
    List<String> command = new ArrayList<>(prefix);
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("--enable-native-access=ALL-UNNAMED");
    command.addAll(JVM_OPTIONS);
    System.getProperties().stringPropertyNames().stream()
        .filter(name -> name.startsWith("verbs4j."))
        .forEach(name -> command.add("-D" + name + "=" + System.getProperty(name)));
    command.addAll(jvmOptions);
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Peer.class.getName()));
    return of(new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start());
  }

  /** Takes over a process that runs {@link Peer} with no argument. Closing kills it. */
  public static FarHost of(Process process) {
    Frames frames = new Frames(process.getInputStream(), process.getOutputStream());
    return new FarHost(frames, process::destroyForcibly).reading();
  }

  static FarHost connect(String hostAndPort, byte[] secret) throws IOException {
    Socket socket = new Socket();
    socket.setTcpNoDelay(true);
    socket.connect(Peer.address(hostAndPort), CONNECT_MILLIS);
    socket.getOutputStream().write(secret);
    return new FarHost(new Frames(socket.getInputStream(), socket.getOutputStream()), socket)
        .reading();
  }

  boolean isLost() {
    return loss != null;
  }

  @Override
  public CompletableFuture<byte[]> submit(byte[] job) {
    long number = numbers.incrementAndGet();
    CompletableFuture<byte[]> outcome = new CompletableFuture<>();
    waiting.put(number, outcome);
    try {
      frames.write(number, job);
    } catch (IOException e) {
      lose(e);
    }
    if (isLost()) {
      outcome.completeExceptionally(loss);
    }
    return outcome;
  }

  @Override
  public void close() throws IOException {
    link.close();
  }

  private FarHost reading() {
    THREADS.execute(
        () -> lose(frames.readAll((number, bytes) -> waiting.remove(number).complete(bytes))));
    return this;
  }

  private void lose(IOException cause) {
    loss = new IOException("the far JVM has ended, or refused the secret", cause);
    waiting.values().forEach(outcome -> outcome.completeExceptionally(loss));
  }
}
