package io.verbs4j.spi;

import io.verbs4j.AllocationOptions;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.RdmaException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A family of devices, found by {@link ServiceLoader}. Creating one must load nothing heavy. */
public interface Provider {
  /** What users call it: in lower case, such as {@code shm}. */
  String name();

  /** The provider's place in the order of preference; lower comes first. */
  int rank();

  /** The names in its {@link DeviceDriver#counters}, for monitors that start before any device. */
  default Set<String> counterNames() {
    return Set.of();
  }

  /** Whether it is tried when the user names no provider. */
  default boolean isDefault() {
    return true;
  }

  /**
   * Whether its devices are the kernel's. An automatic choice takes none of those for loopback, and
   * passes over one that proves unusable.
   */
  default boolean drivesNics() {
    return false;
  }

  /**
   * The alignment at which a region has a page to itself, where the provider needs that; otherwise
   * 1.
   */
  default long pageAlignment() {
    return 1;
  }

  /**
   * Its devices.
   *
   * @param skipped takes one line for each device that exists but cannot be used
   * @throws RdmaException if the provider cannot work here, saying why
   */
  List<DeviceInfo> devices(Consumer<String> skipped) throws RdmaException;

  /**
   * Returns if the device is a fit for connecting to the destination, and otherwise says why not.
   *
   * @param onlyCandidate whether there is no other device to move on to, in which case a doubt is
   *     best left for the connection attempt to report
   */
  void checkReaches(
      DeviceInfo device,
      InetSocketAddress destination,
      DeviceOptions options,
      boolean onlyCandidate)
      throws RdmaException;

  /** Opens an independent handle. */
  DeviceDriver open(DeviceInfo device, DeviceOptions options, DeviceContext context)
      throws RdmaException;

  /**
   * Zeroed memory that suits this provider, or null if ordinary native memory does.
   *
   * @param remote whether it may be given remote rights
   */
  default @Nullable Memory allocate(long size, AllocationOptions options, boolean remote)
      throws RdmaException {
    return null;
  }
}
