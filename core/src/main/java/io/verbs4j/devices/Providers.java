package io.verbs4j.devices;

import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionStatus;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.DeviceOptions;
import io.verbs4j.RdmaException;
import io.verbs4j.connecting.Handshake;
import io.verbs4j.spi.Provider;
import io.verbs4j.support.ProviderNames;
import io.verbs4j.support.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The installed providers, and which of them some options select. */
public final class Providers {
  // Searching the class path takes a new JVM about ten milliseconds, and loads every provider.
  // A program that names one of ours is spared that.
  private static final Map<String, String> OUR_CLASSES =
      Map.of(
          "shm", "io.verbs4j.shm.ShmProvider",
          "iwarp", "io.verbs4j.iwarp.io.IwarpProvider",
          "roce", "io.verbs4j.roce.io.RoceProvider",
          "ibverbs", "io.verbs4j.ibverbs.IbverbsProvider");

  // One instance of each, whichever way it is found first.
  private static final Map<String, Provider> BY_CLASS = new ConcurrentHashMap<>();

  static {
    // A class whose first use meets a full heap stays broken for good, and failures need these.
    var _ =
        List.of(
            RdmaException.Reason.OUT_OF_RESOURCES,
            CompletionStatus.FLUSHED,
            ConnectionEvent.Type.DISCONNECTED,
            AsyncEvent.Type.QUEUE_PAIR_FATAL,
            Handshake.State.ENDED);
  }

  private static final class Installed {
    static final List<Provider> ALL = search();
  }

  private Providers() {}

  /** In order of preference. */
  public static List<Provider> all() {
    return Installed.ALL;
  }

  public static List<Provider> selectedBy(
      DeviceOptions options, UnaryOperator<Provider> interceptor) {
    KnownSettings.checkProcess();
    List<String> names =
        options.providers().isEmpty() ? ProviderNames.preset() : options.providers();
    List<Provider> selected = new ArrayList<>();
    if (names.isEmpty()) {
      selected.addAll(all());
      selected.removeIf(provider -> !provider.isDefault());
    }
    for (String name : names) {
      selected.add(find(name));
    }
    selected.replaceAll(interceptor);
    return selected;
  }

  public static Provider named(String name) {
    KnownSettings.checkProcess();
    return find(name);
  }

  private static Provider find(String name) {
    Provider ours = ours(name);
    if (ours != null) {
      return ours;
    }
    for (Provider provider : all()) {
      if (ProviderNames.parse(name).equals(List.of(provider.name()))) {
        return provider;
      }
    }
    throw new IllegalArgumentException(
        "unknown provider %s; the providers are: %s"
            .formatted(
                Text.quoted(name),
                all().stream().map(Provider::name).collect(Collectors.joining(", "))));
  }

  private static @Nullable Provider ours(String name) {
    String type = OUR_CLASSES.get(name);
    if (type == null) {
      return null;
    }
    try {
      Provider known = BY_CLASS.get(type);
      return known != null
          ? known
          : keep(Class.forName(type).asSubclass(Provider.class).getConstructor().newInstance());
    } catch (ReflectiveOperationException _) {
      return null; // It is not installed, or is in a module that only the service loader can enter.
    }
  }

  private static List<Provider> search() {
    List<Provider> found = new ArrayList<>();
    for (Provider provider : ServiceLoader.load(Provider.class, Provider.class.getClassLoader())) {
      found.add(keep(provider));
    }
    found.sort((a, b) -> Integer.compare(a.rank(), b.rank()));
    return List.copyOf(found);
  }

  private static Provider keep(Provider provider) {
    Provider earlier = BY_CLASS.putIfAbsent(provider.getClass().getName(), provider);
    return earlier != null ? earlier : provider;
  }
}
