package io.verbs4j.ibverbs;

import io.verbs4j.Connection;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.net.InetSocketAddress;
import java.time.Duration;

/** For lab/checks/nic-host, which judges what it prints. */
final class LabProgram {
  private static final Duration TIMEOUT = Duration.ofSeconds(100);

  private LabProgram() {}

  public static void main(String[] args) throws Exception {
    InetSocketAddress address = new InetSocketAddress(args[1], 7490);
    if (args[0].equals("lose")) {
      listenUntilRemoved(address);
    } else {
      connectTwice(address, Long.parseLong(args[2]));
    }
  }

  private static void listenUntilRemoved(InetSocketAddress address) throws Exception {
    DeviceOptions nic = DeviceOptions.DEFAULT.withProviders("ibverbs");
    try (Listener listener = Rdma.listen(address, nic)) {
      System.out.println("a request came from " + listener.take(TIMEOUT).peer());
    } catch (RdmaException e) {
      System.out.println(e.getMessage());
    }
  }

  /** Each connection registers so many bytes, on a NIC if it can. */
  private static void connectTwice(InetSocketAddress address, long bytes) throws Exception {
    DeviceOptions either = DeviceOptions.DEFAULT.withProviders("ibverbs", "iwarp");
    try (Listener listener = Rdma.listen(address, either)) {
      for (int i = 0; i < 2; i++) {
        Thread.startVirtualThread(() -> accept(listener));
        try (Connection connection =
            Rdma.connect(
                address,
                either,
                TIMEOUT,
                (device, share) -> {
                  device.defaultDomain().allocate(bytes);
                  return device.defaultDomain().queuePair().build().connect(address, share);
                })) {
          System.out.println("connected over " + connection.device().info().provider());
        }
      }
    }
  }

  private static void accept(Listener listener) {
    try {
      var request = listener.take(TIMEOUT);
      request.accept(request.device().defaultDomain().queuePair().build(), TIMEOUT);
    } catch (RdmaException | InterruptedException e) {
      System.out.println("cannot accept: " + e);
    }
  }
}
