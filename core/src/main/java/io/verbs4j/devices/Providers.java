package io.verbs4j.devices;

import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionStatus;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.DeviceOptions;
import io.verbs4j.RdmaException;
import io.verbs4j.connecting.Handshake;
import io.verbs4j.spi.Logs;
import io.verbs4j.spi.Provider;
import io.verbs4j.support.ProviderNames;
import io.verbs4j.support.Text;
import java.util.Comparator;
import java.util.List;
import java.util.ServiceLoader;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The installed providers, and which of them some options select. */
public final class Providers {
  private static final List<Provider> ALL = load();

  private Providers() {}

  /** In order of preference. */
  public static List<Provider> all() {
    return ALL;
  }

  private static List<Provider> load() {
    Logs.prepare();
    // A class whose first use meets a full heap stays broken for good, and failures need these.
    var _ =
        List.of(
            RdmaException.Reason.OUT_OF_RESOURCES,
            CompletionStatus.FLUSHED,
            ConnectionEvent.Type.DISCONNECTED,
            AsyncEvent.Type.QUEUE_PAIR_FATAL,
            Handshake.State.ENDED);
    return ServiceLoader.load(Provider.class, Provider.class.getClassLoader()).stream()
        .map(ServiceLoader.Provider::get)
        .sorted(Comparator.comparingInt(Provider::rank))
        .toList();
  }

  public static List<Provider> selectedBy(
      DeviceOptions options, UnaryOperator<Provider> interceptor) {
    KnownSettings.checkProcess();
    List<String> names =
        options.providers().isEmpty() ? ProviderNames.preset() : options.providers();
    Stream<Provider> selected =
        names.isEmpty()
            ? ALL.stream().filter(Provider::isDefault)
            : names.stream().map(Providers::find);
    return selected.map(interceptor).toList();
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
                ALL.stream().map(Provider::name).collect(Collectors.joining(", "))));
  }
}
