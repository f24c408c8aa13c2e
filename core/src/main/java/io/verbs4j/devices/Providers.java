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
import java.util.ServiceLoader;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** The installed providers, and which of them some options select. */
public final class Providers {
  private static final List<Provider> ALL = load();

  static {
    // Loads the classes that failures use, since a class whose first use meets a full heap stays
    // broken for good.
    var _ =
        List.of(
            RdmaException.Reason.OUT_OF_RESOURCES,
            CompletionStatus.FLUSHED,
            ConnectionEvent.Type.DISCONNECTED,
            AsyncEvent.Type.QUEUE_PAIR_FATAL,
            Handshake.State.ENDED);
  }

  private Providers() {}

  /** In order of preference. */
  public static List<Provider> all() {
    return ALL;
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
    for (Provider provider : ALL) {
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

  private static List<Provider> load() {
    List<Provider> found = new ArrayList<>();
    for (Provider provider : ServiceLoader.load(Provider.class, Provider.class.getClassLoader())) {
      found.add(provider);
    }
    found.sort((a, b) -> Integer.compare(a.rank(), b.rank()));
    return List.copyOf(found);
  }
}
