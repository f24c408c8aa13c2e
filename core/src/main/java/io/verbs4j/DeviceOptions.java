package io.verbs4j;

import io.verbs4j.devices.DeviceSearch;
import io.verbs4j.devices.KnownSettings;
import io.verbs4j.devices.Providers;
import io.verbs4j.spi.Provider;
import io.verbs4j.support.Durations;
import io.verbs4j.support.ProviderNames;
import io.verbs4j.support.Setting;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Which devices to consider, and how to open them. Immutable; each {@code with} gives a copy. */
public final class DeviceOptions {
  /**
   * Any device of the default providers: those in the property {@code verbs4j.provider} or else the
   * variable {@code VERBS4J_PROVIDER}, separated by commas, or else {@code shm}, {@code ibverbs}
   * and {@code iwarp}, in that order.
   */
  public static final DeviceOptions DEFAULT = new DeviceOptions();

  private static final Duration USUAL_PATIENCE = Duration.ofSeconds(60);

  private List<String> providers = List.of();
  private Set<Feature> features = Set.of();
  private @Nullable String device;
  private @Nullable InetAddress source;
  private boolean hardwareOnly;
  private PortSpace portSpace = PortSpace.RELIABLE;
  private @Nullable Duration patience;
  private Map<String, String> settings = Map.of();
  private UnaryOperator<Provider> interceptor = provider -> provider;

  private DeviceOptions() {}

  /** The providers to try, in order; empty for the default ones. */
  public List<String> providers() {
    return providers;
  }

  /** The features that a device must have. */
  public Set<Feature> features() {
    return features;
  }

  /** The name or id that a device must have, if any. */
  public @Nullable String device() {
    return device;
  }

  /** The local address that connections of the device leave from, if one was chosen. */
  public @Nullable InetAddress source() {
    return source;
  }

  /** Whether software devices are passed over. */
  public boolean hardwareOnly() {
    return hardwareOnly;
  }

  /** The port space that an address is looked up, connected to or listened on in. */
  public PortSpace portSpace() {
    return portSpace;
  }

  /**
   * How long a silent peer is waited for, by software devices and by every layer: the value given
   * here, or else the property {@code verbs4j.patience}, such as {@code 90s}, or else a minute. A
   * peer that has vanished is noticed within twice this time.
   */
  public Duration patience() {
    return patience != null
        ? patience
        : new Setting("patience", setting("patience"))
            .read(text -> checkedPatience(Durations.parse(text)), USUAL_PATIENCE);
  }

  /** A provider's own setting: the value given here, or else the property {@code verbs4j.NAME}. */
  public @Nullable String setting(String name) {
    String value = settings.get(name);
    return value != null ? value : System.getProperty(KnownSettings.PREFIX + name);
  }

  /** Returns a copy with these {@link #providers}. Letter case and spaces do not matter. */
  public DeviceOptions withProviders(String... names) {
    return copy(
        options -> options.providers = ProviderNames.parse(String.join(",", List.of(names))));
  }

  /** Returns a copy with these {@link #features}. */
  public DeviceOptions withFeatures(Feature... required) {
    return copy(options -> options.features = Set.copyOf(List.of(required)));
  }

  /** Returns a copy with this {@link #device}. */
  public DeviceOptions withDevice(String name) {
    return copy(options -> options.device = Objects.requireNonNull(name));
  }

  /** Returns a copy with this {@link #source}. */
  public DeviceOptions withSource(InetAddress address) {
    return copy(options -> options.source = Objects.requireNonNull(address));
  }

  /** Returns a copy with this value of {@link #hardwareOnly}. */
  public DeviceOptions withHardwareOnly(boolean value) {
    return copy(options -> options.hardwareOnly = value);
  }

  /** Returns a copy with this {@link #portSpace}. */
  public DeviceOptions withPortSpace(PortSpace value) {
    return copy(options -> options.portSpace = Objects.requireNonNull(value));
  }

  /**
   * Returns a copy with this {@link #patience}.
   *
   * @throws IllegalArgumentException if it is not from 10 ms to a day
   */
  public DeviceOptions withPatience(Duration value) {
    return copy(options -> options.patience = checkedPatience(value));
  }

  /**
   * Adds a {@link #setting}, such as {@code shm.users}.
   *
   * @throws IllegalArgumentException if there is none of that name
   */
  public DeviceOptions withSetting(String name, String value) {
    KnownSettings.checkOfDevice(name);
    Map<String, String> more = new HashMap<>(settings);
    more.put(name, value);
    return copy(options -> options.settings = Map.copyOf(more));
  }

  /**
   * For test tools: puts a layer between the API and each provider that these options select. What
   * it wraps, the provider interface, is not yet stable.
   */
  @SuppressWarnings("exports") // Only the testkit has a use for the provider interface.
  public DeviceOptions withInterceptor(UnaryOperator<Provider> value) {
    return copy(options -> options.interceptor = Objects.requireNonNull(value));
  }

  /** Options are equal if they select, and open, the same. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof DeviceOptions that && values().equals(that.values());
  }

  @Override
  public int hashCode() {
    return values().hashCode();
  }

  private List<@Nullable Object> values() {
    return Arrays.asList(
        providers,
        features,
        device,
        source,
        hardwareOnly,
        portSpace,
        patience,
        settings,
        interceptor);
  }

  List<Provider> selectedProviders() {
    return Providers.selectedBy(this, interceptor);
  }

  /** With a destination, only devices that reach it are offered. */
  DeviceSearch search(@Nullable InetSocketAddress destination) {
    return new DeviceSearch(selectedProviders(), this, destination, Device::open);
  }

  private static Duration checkedPatience(Duration value) {
    if (value.compareTo(Duration.ofMillis(10)) < 0 || value.compareTo(Duration.ofDays(1)) > 0) {
      throw new IllegalArgumentException("the patience must be from 10 ms to a day, not " + value);
    }
    return value;
  }

  private DeviceOptions copy(Consumer<DeviceOptions> change) {
    DeviceOptions copy = new DeviceOptions();
    copy.providers = providers;
    copy.features = features;
    copy.device = device;
    copy.source = source;
    copy.hardwareOnly = hardwareOnly;
    copy.portSpace = portSpace;
    copy.patience = patience;
    copy.settings = settings;
    copy.interceptor = interceptor;
    change.accept(copy);
    return copy;
  }
}
