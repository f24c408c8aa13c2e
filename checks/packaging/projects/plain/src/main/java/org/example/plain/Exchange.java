package org.example.plain;

import io.verbs4j.*;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** Receives messages from a second thread, slowly enough that the caller sleeps for each. */
public final class Exchange {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);
  // Enough sleeps in a row for the caller to wait on the device's sockets itself.
  private static final int MESSAGES = 40;

  private Exchange() {}

  /** Takes a loopback address and then providers. */
  public static void main(String[] args) throws Exception {
    for (int i = 1; i < args.length; i++) {
      run(args[i], args[0], () -> null);
    }
  }

  /** Calls {@code whileOpen} after the last message, and then closes everything. */
  public static void run(String provider, String host, Callable<?> whileOpen) throws Exception {
    var local = new InetSocketAddress(host, 0);
    var options = DeviceOptions.DEFAULT.withProviders(provider).withSource(local.getAddress());
    try (Listener listener = Rdma.listen(local, options);
        Device client = Rdma.deviceFor(listener.address(), options)) {
      var sending = new FutureTask<>(() -> send(client, listener.address()));
      Thread sender = Thread.ofPlatform().daemon().start(sending);
      ConnectionRequest request = listener.await(TIMEOUT);
      if (request == null) {
        throw new IllegalStateException("nobody connected", sending.exceptionNow());
      }
      // The listener's device stays open until all of these are closed.
      try (Connection _ = request.connection();
          ProtectionDomain domain = request.device().newProtectionDomain();
          Allocation memory = Rdma.allocate(MESSAGES, AllocationOptions.DEFAULT, options);
          MemoryRegion inbox = domain.register(memory, Access.LOCAL_WRITE);
          QueuePair pair = domain.queuePair().build()) {
        for (int i = 0; i < MESSAGES; i++) {
          pair.postReceive(i, inbox, i, 1);
        }
        request.accept(pair, TIMEOUT);
        for (int i = 0; i < MESSAGES; i++) {
          awaitOne(pair.receiveCompletions());
          if (inbox.asByteBuffer(i, 1).get() != i + 1) {
            throw new IllegalStateException("message " + i + " is wrong");
          }
        }
        sender.join(TIMEOUT);
        sending.get(0, TimeUnit.SECONDS);
        whileOpen.call();
        System.out.println("exchanged over " + request.device().info().provider());
      }
    }
  }

  private static QueuePair send(Device device, InetSocketAddress server) throws Exception {
    QueuePair pair = device.defaultDomain().queuePair().build();
    pair.connect(server, TIMEOUT);
    for (int i = 0; i < MESSAGES; i++) {
      Thread.sleep(2);
      pair.postSendInline(i, new byte[] {(byte) (i + 1)}, 0, 1);
      awaitOne(pair.sendCompletions());
    }
    return pair;
  }

  private static void awaitOne(CompletionQueue queue) throws Exception {
    CompletionHandler handler =
        done -> {
          if (!done.isSuccess()) {
            throw new IllegalStateException(done.status().toString());
          }
        };
    if (queue.await(handler, 1, TIMEOUT) != 1) {
      throw new IllegalStateException("no completion in " + TIMEOUT);
    }
  }
}
