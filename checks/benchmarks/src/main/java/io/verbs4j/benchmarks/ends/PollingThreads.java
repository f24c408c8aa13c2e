package io.verbs4j.benchmarks.ends;

import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;

/** Threads on the same devices, each of which polls both ends of a connection of its own. */
public final class PollingThreads {
  private PollingThreads() {}

  /** Runs {@code THREADS} of them. */
  public static void main(String[] args) throws Exception {
    Listener listener = Rdma.listen(Setup.address(), Setup.devices());
    Device device = Rdma.deviceFor(listener.address(), Setup.devices());
    List<Worker> workers = new ArrayList<>();
    while (workers.size() < Setup.number("THREADS")) {
      FutureTask<VerbsEnd> accepted = new FutureTask<>(() -> VerbsEnd.accept(listener));
      Thread.startVirtualThread(accepted);
      VerbsEnd near = VerbsEnd.connect(device, listener.address());
      VerbsEnd far = accepted.get();
      workers.add((size, count) -> {
        for (int i = 0; i < count; i++) {
          (i % 2 == 0 ? near : far).send(size);
          (i % 2 == 0 ? far : near).receive(size);
        }
      });
    }
    Host.serve(workers, "");
  }
}
