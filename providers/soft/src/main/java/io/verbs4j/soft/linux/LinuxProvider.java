package io.verbs4j.soft.linux;

import io.verbs4j.AllocationOptions;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.RdmaException;
import io.verbs4j.Transport;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Linux;
import io.verbs4j.linux.PrivatePages;
import io.verbs4j.soft.SoftInfo;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.Memory;
import io.verbs4j.spi.Provider;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A provider with one software device that has InfiniBand's services. */
public abstract class LinuxProvider implements Provider {
  private final DeviceInfo info;
  private final int rank;

  /** A provider whose device has these features beside the common ones. */
  protected LinuxProvider(String name, int rank, Transport transport, Set<Feature> ownFeatures) {
    this.rank = rank;
    Set<Feature> features =
        EnumSet.of(
            Feature.SEND_WITH_IMMEDIATE,
            Feature.WRITE_WITH_IMMEDIATE,
            Feature.ATOMICS,
            Feature.GLOBAL_ATOMICS,
            Feature.CONNECT_BY_HAND,
            Feature.RNR_RETRY,
            Feature.COMPLETED_MEANS_PLACED,
            Feature.UNRELIABLE_CONNECTED,
            Feature.UNRELIABLE_DATAGRAM,
            Feature.SEND_QUEUE_DRAIN,
            Feature.KEEPALIVE);
    features.addAll(ownFeatures);
    // Private data has InfiniBand's limits, so that a program that works here works on a NIC.
    Map<Limit, Long> limits =
        Map.of(
            Limit.CONNECT_DATA_BYTES, 56L,
            Limit.ACCEPT_DATA_BYTES, 196L,
            Limit.REJECT_DATA_BYTES, 148L,
            Limit.DATAGRAM_CONNECT_DATA_BYTES, 180L,
            Limit.DATAGRAM_ACCEPT_DATA_BYTES, 136L);
    info = SoftInfo.of(name, transport, features, limits);
  }

  /** Opens a handle, once it is known that Linux can be called. */
  protected abstract DeviceDriver open(DeviceOptions options, DeviceContext context)
      throws ErrnoException, RdmaException;

  /**
   * Allocates pages for {@link #allocate}. They are private to this process unless a provider says
   * otherwise.
   */
  protected Memory newPages(long size, AllocationOptions options, boolean remote)
      throws ErrnoException {
    return new PrivatePages(size, options.alignment(), options.hugePages());
  }

  @Override
  public final String name() {
    return info.provider();
  }

  @Override
  public final int rank() {
    return rank;
  }

  @Override
  public final List<DeviceInfo> devices(Consumer<String> skipped) throws RdmaException {
    String reason = Linux.unavailableReason();
    if (reason != null) {
      throw new RdmaException(RdmaException.Reason.NO_DEVICE, reason);
    }
    return List.of(info);
  }

  @Override
  public final DeviceDriver open(DeviceInfo device, DeviceOptions options, DeviceContext context)
      throws RdmaException {
    try {
      return open(options, context);
    } catch (ErrnoException e) {
      throw SystemFailures.of("cannot open " + device.name(), e);
    }
  }

  @Override
  public final @Nullable Memory allocate(long size, AllocationOptions options, boolean remote)
      throws RdmaException {
    try {
      return Linux.unavailableReason() == null ? newPages(size, options, remote) : null;
    } catch (ErrnoException e) {
      throw SystemFailures.of("cannot allocate " + size + " bytes", e);
    }
  }
}
