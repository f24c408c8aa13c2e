package io.verbs4j.values;

import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.RdmaException;
import java.net.InetSocketAddress;
import java.time.Duration;

/** Argument checks whose messages name the value and its bounds. */
public final class Checks {
  private Checks() {}

  public static int inRange(String what, int value, int least, int most) {
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          what + " must be from " + least + " to " + most + ", not " + value);
    }
    return value;
  }

  public static void withinLimit(
      String what, long value, long least, DeviceInfo device, Limit limit) {
    long most = device.limit(limit);
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          "%s must be from %s to %s (the %s limit of %s), not %s"
              .formatted(what, least, most, limit, device.name(), value));
    }
  }

  public static void supported(DeviceInfo device, Feature feature) throws RdmaException {
    if (!device.has(feature)) {
      throw new RdmaException(
          RdmaException.Reason.UNSUPPORTED,
          device.name() + " lacks " + feature,
          "choose a device with DeviceOptions.withFeatures",
          null);
    }
  }

  public static Duration notNegative(String what, Duration value) {
    if (value.isNegative()) {
      throw new IllegalArgumentException(what + " cannot be negative: " + value);
    }
    return value;
  }

  public static InetSocketAddress resolved(InetSocketAddress address) {
    if (address.isUnresolved()) {
      throw new IllegalArgumentException("unknown host " + address.getHostString());
    }
    return address;
  }
}
