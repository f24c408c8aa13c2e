package io.verbs4j;

import io.verbs4j.devices.DeviceSurvey;
import io.verbs4j.spi.Provider;
import java.util.List;

/** A provider that is on the class or module path, and what it found on this host. */
public final class ProviderInfo {
  private final String name;
  private final DeviceSurvey found;

  ProviderInfo(Provider provider) {
    name = provider.name();
    found = DeviceSurvey.of(provider);
  }

  /** Its name, as {@link DeviceOptions#withProviders} takes it. */
  public String name() {
    return name;
  }

  /** Its usable devices; none if it is unavailable. */
  public List<DeviceInfo> devices() {
    return found.devices();
  }

  /** Why it is unavailable, or why some of its devices are, with the remedy where one is known. */
  public List<String> problems() {
    return found.problems();
  }
}
