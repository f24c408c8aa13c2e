package io.verbs4j.examples.manyclients;

import static java.util.Objects.checkIndex;
import static java.util.Objects.requireNonNull;

import io.verbs4j.AsyncEvent;
import io.verbs4j.BufferPool;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.WaitSet;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Answers the requests of many clients on one thread, with one completion queue, one shared receive
 * queue and one pool. A client sends a request only when it has the reply to its last one.
 *
 * <p>One thread calls {@link #serve} and then {@link #close}.
 */
public final class ReplyServer implements AutoCloseable {
  /** Turns a request into its reply, in place. */
  public interface Service {
    /** Reads the request from the buffer's remaining bytes, and returns the reply's length. */
    int answer(ByteBuffer message);
  }

  private static final int MESSAGE_BYTES = 256;
  private static final int SEND_DEPTH = 2;
  private static final Duration TIMEOUT = Duration.ofSeconds(60);
  private static final Duration SHUTDOWN = Duration.ofSeconds(5);

  private static final class Client {
    final Connection connection;
    int sending;
    long waitingReply = BufferPool.NONE;
    int waitingBytes;

    Client(Connection connection) {
      this.connection = connection;
    }
  }

  private final int mostClients;
  private final Service service;
  private final Device device;
  private final BufferPool pool;
  private final SharedReceiveQueue receives;
  private final CompletionQueue completions;
  private final EventChannel events = Rdma.newEventChannel();
  private final WaitSet waits = Rdma.newWaitSet();
  private final Listener listener;
  private final CompletionHandler onCompletion = this::completed;
  private final WaitSet.Handler onReady = (_, _) -> step();
  private final Set<Client> clients = new HashSet<>();
  private long replies;

  /** Listens on a device, whose events it takes. The device stays the caller's to close. */
  public ReplyServer(Device device, InetSocketAddress address, int mostClients, Service service)
      throws RdmaException {
    this.device = device;
    this.mostClients = mostClients;
    this.service = service;
    receives = device.defaultDomain().newSharedReceiveQueue(mostClients);
    completions = device.newCompletionQueue(mostClients * (1 + SEND_DEPTH));
    pool = device.defaultDomain().newBufferPool(MESSAGE_BYTES, mostClients * (2 + SEND_DEPTH) + 1);
    for (int i = 0; i < mostClients; i++) {
      postReceive();
    }
    listener = Rdma.listener(address).on(device).events(events).backlog(mostClients).listen();
    waits.add(completions);
    waits.add(events);
    waits.add(device.events());
  }

  /** The address that it listens on. */
  public InetSocketAddress address() {
    return listener.address();
  }

  /** How many clients are connected or connecting. */
  public int clients() {
    return clients.size();
  }

  /** How many replies have been sent. */
  public long replies() {
    return replies;
  }

  /** How many buffers are taken, the posted receives included. */
  public int buffersTaken() {
    return pool.taken();
  }

  /** Does what there is to do, and waits up to this long if there is nothing. */
  public void serve(Duration longest) throws InterruptedException {
    waits.await(onReady, longest);
  }

  private void step() {
    completions.poll(onCompletion, 64);
    AsyncEvent fault = device.events().poll();
    QueuePair pair = fault == null ? null : fault.queuePair();
    // A queue pair that fails with no request of its own outstanding shows in no completion.
    if (pair != null
        && pair.state() == QueuePairState.ERROR
        && pair.attachment() instanceof Client broken) {
      drop(broken);
    }
    ConnectionEvent event = events.poll();
    if (event == null) {
      return;
    }
    switch (event.type()) {
      case CONNECT_REQUEST -> admit(requireNonNull(event.request()));
      case DISCONNECTED, REJECTED, UNREACHABLE, CONNECT_ERROR, DEVICE_REMOVAL -> {
        if (event.connection().attachment() instanceof Client client) {
          drop(client);
        }
      }
      default -> {}
    }
  }

  private void admit(ConnectionRequest request) {
    // Closing a request rejects it, unless it has been accepted.
    try (request) {
      if (clients.size() == mostClients) {
        return;
      }
      Client client = new Client(request.connection());
      client.connection.attach(client);
      QueuePair pair =
          device
              .defaultDomain()
              .queuePair()
              .completions(completions)
              .sharedReceiveQueue(receives)
              .depth(SEND_DEPTH, 0)
              .attachment(client)
              .build();
      try {
        request.startAccept(pair, ConnectionOptions.DEFAULT, TIMEOUT);
        clients.add(client);
      } catch (RdmaException e) {
        pair.close();
        throw e;
      }
    } catch (RdmaException e) {
      System.err.println("A client was not admitted: " + e.getMessage());
    }
  }

  private void completed(Completion done) {
    Client client = (Client) requireNonNull(done.queuePair().attachment());
    long buffer = done.id();
    if (done.isReceive()) {
      postReceive();
      if (done.isSuccess()
          && client.connection.isOpen()
          && client.waitingReply == BufferPool.NONE) {
        client.waitingReply = buffer;
        answer(client, done.length());
      } else {
        // The connection has failed, or the client did not wait for its reply.
        pool.release(buffer);
        drop(client);
      }
    } else {
      pool.release(buffer);
      client.sending--;
      if (done.isSuccess() && client.connection.isOpen()) {
        replies++;
        sendWaitingReply(client);
      } else {
        drop(client);
      }
    }
  }

  private void postReceive() {
    long buffer = pool.take();
    receives.postReceive(buffer, pool.region(), pool.offset(buffer), pool.bufferBytes());
  }

  private void answer(Client client, int requestBytes) {
    try {
      int length = service.answer(pool.byteBuffer(client.waitingReply).limit(requestBytes));
      // A post checks only the pool's whole region, which holds the other clients' buffers too.
      client.waitingBytes = checkIndex(length, pool.bufferBytes() + 1);
      sendWaitingReply(client);
    } catch (RuntimeException e) {
      System.err.println("A request could not be answered: " + e);
      drop(client);
    }
  }

  /** If the send queue is full, the reply waits for the completion of an earlier one. */
  private void sendWaitingReply(Client client) {
    long reply = client.waitingReply;
    QueuePair pair = client.connection.queuePair();
    if (reply != BufferPool.NONE
        && pair.tryPostSend(reply, pool.region(), pool.offset(reply), client.waitingBytes)) {
      client.waitingReply = BufferPool.NONE;
      client.sending++;
    }
  }

  /** Closing flushes the client's sends. Its place is free once their buffers have come back. */
  private void drop(Client client) {
    if (client.connection.isOpen()) {
      QueuePair pair = client.connection.queuePair();
      client.connection.close();
      pair.close();
    }
    if (client.waitingReply != BufferPool.NONE) {
      pool.release(client.waitingReply);
      client.waitingReply = BufferPool.NONE;
    }
    if (client.sending == 0) {
      clients.remove(client);
    }
  }

  /** Stops listening, gives posted replies a few seconds to arrive, and frees everything. */
  @Override
  public void close() {
    listener.close();
    // Answers what has arrived, and posts the replies that were waiting for room.
    completions.poll(onCompletion, completions.capacity());
    long deadline = System.nanoTime() + SHUTDOWN.toNanos();
    for (Client client : List.copyOf(clients)) {
      drain(client, Duration.ofNanos(Math.max(0, deadline - System.nanoTime())));
      drop(client);
    }
    while (completions.poll(onCompletion, 64) > 0) {}
    receives.close(pool::release);
    pool.close();
    completions.close();
    events.close();
    waits.close();
  }

  private static void drain(Client client, Duration longest) {
    try {
      if (client.connection.isConnected()
          && (!client.connection.queuePair().drain(longest)
              || client.waitingReply != BufferPool.NONE)) {
        System.err.println(
            "A reply to " + client.connection.route().destination() + " may be lost");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
