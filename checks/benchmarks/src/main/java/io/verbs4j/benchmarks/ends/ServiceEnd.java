package io.verbs4j.benchmarks.ends;

import io.verbs4j.programs.Service;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The server or the {@code THREADS} clients of somebody else's program. */
public final class ServiceEnd implements Worker {
  private final Service.@Nullable Client client;

  private ServiceEnd(Service.@Nullable Client client) {
    this.client = client;
  }

  /** With {@code FRESH}, each message has a new connection. */
  public static void main(String[] args) throws Exception {
    Service service = Service.named(Setup.text("SERVICE"));
    String host = Setup.text("HOST");
    Path folder = Path.of(Setup.text("SCRATCH"));
    if (!Setup.CLIENT) {
      Setup.answer(service.serve(host, folder));
      Host.serve(new ServiceEnd(null));
    }
    List<ServiceEnd> ends = new ArrayList<>();
    while (ends.size() < Setup.number("THREADS")) {
      int port = Setup.number("PORT");
      ends.add(
          new ServiceEnd(
              Setup.flag("FRESH")
                  ? service.connectEachTime(host, port, folder)
                  : service.connect(host, port, folder)));
    }
    Host.serve(ends, "");
  }

  @Override
  public void stream(int size, int count) throws Exception {
    for (int i = 0; client != null && i < count; i++) {
      client.check(size);
    }
  }
}
