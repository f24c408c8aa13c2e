package io.verbs4j.scripted;

import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.RdmaException;
import io.verbs4j.Transport;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.Provider;
import java.net.InetSocketAddress;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Providers that move no data, for what no real device does on demand. A setting such as {@code
 * nic.connect=TIMED_OUT} makes that step fail on that provider. The steps are {@code reach}, {@code
 * open}, {@code listen}, {@code address}, {@code route} and {@code connect}.
 */
public abstract class ScriptedProvider implements Provider {
  /** First in order, and never usable. */
  public static final class Missing extends ScriptedProvider {
    public Missing() {
      super("missing", 0, Set.of());
    }

    @Override
    public List<DeviceInfo> devices(Consumer<String> skipped) throws RdmaException {
      throw new RdmaException(
          RdmaException.Reason.NO_DEVICE, "its library was not found", "install it", null);
    }
  }

  /** Second, with no optional feature. */
  public static final class Software extends ScriptedProvider {
    public Software() {
      super("software", 1, Set.of());
    }
  }

  /** Third, and the only hardware. */
  public static final class Nic extends ScriptedProvider {
    public Nic() {
      super("nic", 2, EnumSet.allOf(Feature.class));
    }
  }

  /** Stands for the kernel's devices, and is used only when named. */
  public static final class Kernel extends ScriptedProvider {
    /** What its device may lock. */
    public static volatile long lockedBytes = Long.MAX_VALUE;

    public Kernel() {
      super("kernel", 4, Set.of());
    }

    @Override
    public boolean isDefault() {
      return false;
    }

    @Override
    public boolean drivesNics() {
      return true;
    }
  }

  /** Used only when named. */
  public static final class Spare extends ScriptedProvider {
    public Spare() {
      super("spare", 3, Set.of());
    }

    @Override
    public boolean isDefault() {
      return false;
    }
  }

  private record Description(String provider, Set<Feature> features) implements DeviceInfo {
    @Override
    public String name() {
      return provider + "0";
    }

    @Override
    public Transport transport() {
      return Transport.ROCE;
    }

    @Override
    public boolean isHardware() {
      return provider.equals("nic");
    }

    @Override
    public long limit(Limit limit) {
      if (limit == Limit.LOCKED_BYTES) {
        return Kernel.lockedBytes;
      }
      return limit == Limit.CONNECT_DATA_BYTES ? 56 : 128;
    }

    @Override
    public int portCount() {
      return 1;
    }

    @Override
    public long ticksPerSecond() {
      return 1;
    }
  }

  private final Description info;
  private final int rank;

  private ScriptedProvider(String name, int rank, Set<Feature> features) {
    info = new Description(name, features);
    this.rank = rank;
  }

  @Override
  public String name() {
    return info.provider;
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public List<DeviceInfo> devices(Consumer<String> skipped) throws RdmaException {
    return List.of(info);
  }

  @Override
  public void checkReaches(
      DeviceInfo device, InetSocketAddress destination, DeviceOptions options, boolean alone)
      throws RdmaException {
    new Script(name(), options).run("reach");
  }

  @Override
  public DeviceDriver open(DeviceInfo device, DeviceOptions options, DeviceContext context)
      throws RdmaException {
    Script script = new Script(name(), options);
    script.run("open");
    return new ScriptedDevice(script, context);
  }

  record Script(String provider, DeviceOptions options) {
    void run(String step) throws RdmaException {
      String reason = options.setting(provider + "." + step);
      if (reason != null) {
        throw new RdmaException(RdmaException.Reason.valueOf(reason), step + " gave " + reason);
      }
    }
  }
}
