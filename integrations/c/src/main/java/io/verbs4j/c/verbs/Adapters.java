package io.verbs4j.c.verbs;

import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.ProviderInfo;
import io.verbs4j.Rdma;
import io.verbs4j.c.bridge.EventThread;
import io.verbs4j.c.bridge.RunOptions;
import io.verbs4j.support.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The devices that the program sees. Needs the lock. */
public final class Adapters {
  private static RunOptions chosen = RunOptions.parse(List.of());
  private static @Nullable List<Adapter> all;
  private static @Nullable DeviceOptions options;

  private Adapters() {}

  /** Sets the options. Call before any verb. */
  public static void choose(RunOptions given) {
    chosen = given;
  }

  /** The devices, in order of preference. */
  public static List<Adapter> all() {
    if (all == null) {
      List<Adapter> found = new ArrayList<>();
      for (String name : chosen.providers()) {
        ProviderInfo provider = Rdma.provider(name);
        provider
            .problems()
            .forEach(problem -> System.err.println("verbs4j: " + name + ": " + problem));
        provider.devices().forEach(device -> found.add(new Adapter(device)));
      }
      all = List.copyOf(found);
    }
    return all;
  }

  /** The adapter that has opened a handle. */
  public static Adapter of(Device device) {
    return all().stream()
        .filter(adapter -> adapter.info().id().equals(device.info().id()))
        .findFirst()
        .orElseThrow();
  }

  /** The options for opening devices. The first call starts the clock of the timed faults. */
  static DeviceOptions options() {
    if (options == null) {
      options = chosen.devices(EventThread::after);
    }
    return options;
  }

  /**
   * Closes every device, which disconnects from peers and delivers data that has completed but not
   * yet left.
   */
  public static void closeAll() {
    EventThread.stop();
    for (Adapter adapter : Objects.requireNonNullElse(all, List.<Adapter>of())) {
      try {
        adapter.close();
      } catch (RuntimeException e) {
        System.err.println("verbs4j: " + Text.escaped(String.valueOf(e.getMessage())));
      }
    }
  }
}
