package io.verbs4j;

import java.util.List;
import java.util.Set;

/** What a device is and can do, known without opening it. Immutable. */
public interface DeviceInfo {
  /** The provider's name, such as {@code shm}. */
  String provider();

  /** The device's name within its provider, such as {@code mlx5_0}. */
  String name();

  /** The same for every handle on one device, and different for any other device. */
  default String id() {
    return provider() + ":" + name();
  }

  /** The protocol that it speaks. */
  Transport transport();

  /** Whether a NIC moves the data, and not this host's CPUs. */
  boolean isHardware();

  /** The software that drives it, such as {@code mlx5}; for our own devices, the provider. */
  default String driver() {
    return provider();
  }

  /** What verbs4j knows of that driver and does about it, a line each, for people to read. */
  default List<String> driverNotes() {
    return List.of();
  }

  /** The version of its firmware; empty if it has none. */
  default String firmware() {
    return "";
  }

  /** What it can do. */
  Set<Feature> features();

  /** Whether it has the feature. */
  default boolean has(Feature feature) {
    return features().contains(feature);
  }

  /** The value of a limit; 0 for what the device cannot do at all. */
  long limit(Limit limit);

  /** How many ports it has. They are numbered from 1. */
  int portCount();

  /** How many times a second {@link Completion#timestamp} ticks; 0 without timestamps. */
  long ticksPerSecond();
}
