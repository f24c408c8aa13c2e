package io.verbs4j.benchmarks.ends;

import io.verbs4j.Access;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;

/**
 * A client that connects, sends one message and answers the conductor when the reply comes, and a
 * server for any number of them. It also runs on the last release, and needs only the providers.
 */
public final class FirstReply {
  private final QueuePair pair;
  private final MemoryRegion memory;

  private FirstReply(Device device) throws RdmaException {
    memory = device.defaultDomain().allocate(2L * Setup.SIZE, Access.LOCAL_WRITE);
    pair = device.defaultDomain().queuePair().build();
    pair.postReceive(0, memory, Setup.SIZE, Setup.SIZE);
  }

  /** The server runs until it is ended. */
  public static void main(String[] args) throws Exception {
    if (Setup.CLIENT) {
      FirstReply client = new FirstReply(Rdma.deviceFor(Setup.address(), Setup.devices()));
      client.pair.connect(Setup.address(), Setup.TIMEOUT);
      client.pair.postSend(0, client.memory, 0, Setup.SIZE);
      client.awaitMessage();
      Setup.answer("");
      Runtime.getRuntime().halt(0);
    }
    Listener listener = Rdma.listen(Setup.address(), Setup.devices());
    Setup.answer(listener.address().getPort());
    while (listener.isOpen()) {
      ConnectionRequest request = listener.take(Rdma.FOREVER);
      FirstReply server = new FirstReply(request.device());
      request.accept(server.pair, Setup.TIMEOUT);
      server.awaitMessage();
      server.pair.postSend(0, server.memory, 0, Setup.SIZE);
    }
  }

  private void awaitMessage() throws InterruptedException {
    boolean[] arrived = {false};
    while (!arrived[0]) {
      pair.receiveCompletions()
          .await(
              done -> {
                if (!done.isSuccess()) {
                  throw new IllegalStateException("a request ended with " + done.status());
                }
                arrived[0] = done.isReceive();
              },
              1,
              Setup.TIMEOUT);
    }
  }
}
