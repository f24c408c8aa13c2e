package io.verbs4j.cli.selftest;

import io.verbs4j.Transport;
import io.verbs4j.cli.selftest.Control.Kind;
import io.verbs4j.cli.selftest.Control.Message;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** An end that a {@link Server} runs. */
final class RemoteJvm implements EndJvm, AutoCloseable {
  private static final Duration TIME_TO_LEAVE = Duration.ofSeconds(2);

  private final Control control;
  private final int slowdown;
  private final Choice choice;
  private final AtomicLong numbers = new AtomicLong();
  private final Map<Long, CompletableFuture<byte[]>> waiting = new ConcurrentHashMap<>();

  // Keeps the messages in order, and a network that has stopped away from the caller.
  private final ExecutorService sender =
      Executors.newSingleThreadExecutor(task -> Threads.daemon("verbs4j-selftest-send", task));

  private volatile @Nullable IOException loss;

  private RemoteJvm(Control control, int ownSlowdown) throws IOException {
    this.control = control;
    slowdown = control.agree(Build.id(), ownSlowdown);
    choice = Choice.decode(control.receive().text());
  }

  static RemoteJvm connect(InetSocketAddress server, String secret, int slowdown)
      throws IOException {
    // The server may be much slower than this host, which has not heard its slowdown yet.
    Duration limit = Control.HANDSHAKE_LIMIT.multipliedBy(3L * slowdown);
    Socket socket = new Socket();
    try {
      socket.connect(server, (int) limit.toMillis());
      Control control = Control.open(socket, secret, false, limit);
      RemoteJvm remote = new RemoteJvm(control, slowdown);
      Threads.daemon("verbs4j-selftest-receive", remote::receive).start();
      return remote;
    } catch (IOException e) {
      socket.close();
      throw new CommandFailure(
          "cannot test against " + HostPort.text(server) + ": " + e.getMessage(), e);
    }
  }

  InetAddress ownAddress() {
    return control.ownAddress();
  }

  /** The larger of the two hosts'. */
  int slowdown() {
    return slowdown;
  }

  /** What the server's user asked for, narrowed to the devices that speak as ours does. */
  Choice choice(Transport ours) {
    return choice.speaking(ours);
  }

  @Override
  public CompletableFuture<byte[]> submit(byte[] job) {
    long number = numbers.incrementAndGet();
    CompletableFuture<byte[]> outcome = new CompletableFuture<>();
    waiting.put(number, outcome);
    send(Kind.JOB, number, job);
    IOException lost = loss;
    if (lost != null) {
      outcome.completeExceptionally(lost);
    }
    return outcome;
  }

  @Override
  public boolean isLost() {
    return loss != null;
  }

  @Override
  public void kill() {
    waiting.clear();
    send(Kind.KILL, 0, new byte[0]);
  }

  @Override
  public void close() throws IOException {
    send(Kind.GOODBYE, 0, new byte[0]);
    sender.shutdown();
    try (control) {
      var _ = sender.awaitTermination(TIME_TO_LEAVE.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void send(Kind kind, long number, byte[] bytes) {
    sender.execute(() -> {
      try {
        control.send(kind, number, bytes);
      } catch (IOException e) {
        lose(e);
      }
    });
  }

  private void receive() {
    try {
      while (true) {
        Message message = control.receive();
        CompletableFuture<byte[]> outcome = waiting.remove(message.number());
        if (outcome != null && message.kind() == Kind.OUTCOME) {
          outcome.complete(message.bytes());
        } else if (outcome != null) {
          outcome.completeExceptionally(new IOException(message.text()));
        }
      }
    } catch (IOException e) {
      lose(e);
    }
  }

  private void lose(IOException cause) {
    IOException lost = new IOException("is out of reach: " + cause.getMessage(), cause);
    loss = lost;
    waiting.values().forEach(outcome -> outcome.completeExceptionally(lost));
  }
}
