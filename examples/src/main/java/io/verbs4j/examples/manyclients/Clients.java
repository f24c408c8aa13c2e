package io.verbs4j.examples.manyclients;

import io.verbs4j.BufferPool;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Many clients in one process, each with a connection of its own. In each round every client asks
 * for the square of a number, and checks the reply. Arguments: PORT CLIENTS ROUNDS.
 */
public final class Clients implements CompletionHandler {
  private static final Duration TIMEOUT = Duration.ofSeconds(60);

  private final Device device;
  private final CompletionQueue completions;
  private final BufferPool pool;
  private final List<QueuePair> pairs = new ArrayList<>();
  private final ByteBuffer request = ByteBuffer.allocate(Long.BYTES);
  private long round;

  private Clients(Device device, int count) throws RdmaException {
    this.device = device;
    completions = device.newCompletionQueue(2 * count);
    pool = device.defaultDomain().newBufferPool(Long.BYTES, count);
  }

  public static void main(String[] args) throws Exception {
    var server = new InetSocketAddress("localhost", Integer.parseInt(args[0]));
    int count = Integer.parseInt(args[1]);
    long rounds = Long.parseLong(args[2]);
    try (Device device = Rdma.deviceFor(server)) {
      Clients clients = new Clients(device, count);
      for (int i = 0; i < count; i++) {
        clients.connect(server);
      }
      // The parent ends this process's input when the clients of all processes are connected.
      System.in.readAllBytes();
      while (clients.round < rounds) {
        clients.playRound();
      }
      System.out.println(count * rounds);
    }
  }

  private void connect(InetSocketAddress server) throws RdmaException, InterruptedException {
    var builder = device.defaultDomain().queuePair().completions(completions).depth(1);
    QueuePair pair = builder.attachment(pairs.size()).build();
    pair.connect(server, TIMEOUT);
    pairs.add(pair);
  }

  private void playRound() throws InterruptedException {
    for (QueuePair pair : pairs) {
      // The receive comes first, so that the reply always finds one.
      long reply = pool.take();
      pair.postReceive(reply, pool.region(), pool.offset(reply), pool.bufferBytes());
      pair.postSendInline(0, request.clear().putLong(question(pair)).flip());
    }
    for (int left = 2 * pairs.size(); left > 0; ) {
      int done = completions.await(this, left, TIMEOUT);
      if (done == 0) {
        throw new IllegalStateException("the server did not answer within " + TIMEOUT);
      }
      left -= done;
    }
    round++;
  }

  private long question(QueuePair pair) {
    return round * pairs.size() + (Integer) Objects.requireNonNull(pair.attachment());
  }

  @Override
  public void onCompletion(Completion done) {
    if (!done.isSuccess()) {
      throw new IllegalStateException(done.status().toString(), done.queuePair().failure());
    }
    if (done.isReceive()) {
      long asked = question(done.queuePair());
      long answer = pool.byteBuffer(done.id()).getLong();
      pool.release(done.id());
      if (answer != asked * asked) {
        throw new IllegalStateException("the square of " + asked + " is not " + answer);
      }
    }
  }
}
