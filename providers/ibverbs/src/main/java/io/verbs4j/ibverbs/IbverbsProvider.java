package io.verbs4j.ibverbs;

import io.verbs4j.AllocationOptions;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Linux;
import io.verbs4j.linux.PrivatePages;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.Memory;
import io.verbs4j.spi.Provider;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The devices that libibverbs finds: NICs, and the kernel's rxe and siw. */
public final class IbverbsProvider implements Provider {
  static final String NAME = "ibverbs";

  // Tests set this, to simulate a kernel with larger pages.
  static volatile long pretendedPageSize;

  /** For {@link java.util.ServiceLoader}. */
  public IbverbsProvider() {}

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public int rank() {
    return 20;
  }

  @Override
  public boolean drivesNics() {
    return true;
  }

  @Override
  public long pageAlignment() {
    return Linux.unavailableReason() == null ? pageSize() : 1;
  }

  static long pageSize() {
    return Math.max(Linux.pageSize(), pretendedPageSize);
  }

  @Override
  public List<DeviceInfo> devices(Consumer<String> skipped) throws RdmaException {
    return adapters(skipped).stream().<DeviceInfo>map(adapter -> adapter.info).toList();
  }

  @Override
  public void checkReaches(
      DeviceInfo device,
      InetSocketAddress destination,
      DeviceOptions options,
      boolean onlyCandidate)
      throws RdmaException {
    Reachability.checkDestination(adapterOf(device), options.source(), destination);
  }

  @Override
  public DeviceDriver open(DeviceInfo device, DeviceOptions options, DeviceContext context)
      throws RdmaException {
    return new NativeDevice(adapterOf(device), options.source(), context);
  }

  /** Ordinary native memory suits a NIC, but the JDK cannot ask for huge pages. */
  @Override
  public @Nullable Memory allocate(long size, AllocationOptions options, boolean remote)
      throws RdmaException {
    if (!options.hugePages() || Linux.unavailableReason() != null) {
      return null;
    }
    try {
      return new PrivatePages(size, options.alignment(), true);
    } catch (ErrnoException e) {
      throw Errors.of("allocate " + size + " bytes", e);
    }
  }

  private static List<Adapter> adapters(Consumer<String> skipped) throws RdmaException {
    String reason = Linux.unavailableReason();
    if (reason != null) {
      throw new RdmaException(Reason.NO_DEVICE, reason);
    }
    Library.VERBS.load();
    return Adapters.list(skipped);
  }

  private static Adapter adapterOf(DeviceInfo device) throws RdmaException {
    Adapter adapter = Adapters.listed(device.name());
    if (adapter == null) {
      throw new RdmaException(Reason.NO_DEVICE, device.name() + " is gone");
    }
    return adapter;
  }
}
