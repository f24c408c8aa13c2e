package io.verbs4j.devices;

import io.verbs4j.DeviceInfo;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.Provider;
import java.util.ArrayList;
import java.util.List;

/**
 * What a provider finds on this host: its usable devices, and why it has no others.
 *
 * @param skipped the problems that concern a device which exists
 */
public record DeviceSurvey(List<DeviceInfo> devices, List<String> problems, List<String> skipped) {
  public static DeviceSurvey of(Provider provider) {
    List<String> problems = new ArrayList<>();
    List<DeviceInfo> devices = List.of();
    List<String> skipped = List.of();
    try {
      devices = provider.devices(problems::add);
      skipped = List.copyOf(problems);
    } catch (RdmaException e) {
      problems.add(String.valueOf(e.getMessage()));
    }
    if (devices.isEmpty() && problems.isEmpty()) {
      problems.add("it has no device");
    }
    return new DeviceSurvey(List.copyOf(devices), List.copyOf(problems), skipped);
  }
}
