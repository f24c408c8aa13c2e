package io.verbs4j.testkit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.AddressPath;
import io.verbs4j.Limit;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.AddressDriver;
import io.verbs4j.spi.DomainDriver;
import io.verbs4j.spi.Memory;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.spi.RegionDriver;
import io.verbs4j.spi.Revocable;
import io.verbs4j.spi.SharedQueueContext;
import io.verbs4j.spi.SharedQueueDriver;
import io.verbs4j.spi.WindowDriver;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** A protection domain that knows which of its members are open, and where their memory is. */
final class InjectingDomain implements DomainDriver {
  private record Registered(MemorySegment segment, long address) {}

  /** Forwards to the real shared receive queue, and tracks it for the leak check. */
  record SharedQueue(SharedQueueDriver real, Leaks.Entry entry) implements SharedQueueDriver {
    @Override
    public void receivesPosted() {
      real.receivesPosted();
    }

    @Override
    public int held() {
      return real.held();
    }

    @Override
    public void releaseHeld(LongConsumer ids) {
      real.releaseHeld(ids);
    }

    @Override
    public void arm(int limit) throws RdmaException {
      real.arm(limit);
    }

    @Override
    public int limit() throws RdmaException {
      return real.limit();
    }

    @Override
    public void resize(int depth) throws RdmaException {
      real.resize(depth);
    }

    @Override
    public void close() {
      real.close();
      entry.closed();
    }
  }

  private abstract class Member<T extends Revocable> implements Revocable {
    final T driver;
    private final Leaks.Entry made;

    Member(T driver, String kind) {
      this.driver = driver;
      made = device.track(kind);
    }

    @Override
    public void revoke() {
      driver.revoke();
    }

    @Override
    public void close() {
      driver.close();
      made.closed();
    }
  }

  private final class Region extends Member<RegionDriver> implements RegionDriver {
    Region(RegionDriver driver) {
      super(driver, "memory region");
    }

    @Override
    public int localKey() {
      return driver.localKey();
    }

    @Override
    public int remoteKey() {
      return driver.remoteKey();
    }

    @Override
    public void prepareRevoke() {
      driver.prepareRevoke();
    }

    @Override
    public void revoke() {
      // Box the key first: a full heap after the revoke would make the caller revoke twice.
      Integer key = localKey();
      super.revoke();
      regions.remove(key);
    }
  }

  private final class Window extends Member<WindowDriver> implements WindowDriver {
    Window(WindowDriver driver) {
      super(driver, "memory window");
    }

    @Override
    public int key() {
      return driver.key();
    }
  }

  private final class Address extends Member<AddressDriver> implements AddressDriver {
    Address(AddressDriver driver) {
      super(driver, "address handle");
    }

    @Override
    public int number() {
      return driver.number();
    }
  }

  private final InjectingDevice device;
  private final DomainDriver real;
  private final Leaks.Entry entry;
  private final Map<Integer, Registered> regions = new ConcurrentHashMap<>();

  InjectingDomain(DomainDriver real, InjectingDevice device) {
    this.real = real;
    this.device = device;
    entry = device.track("protection domain");
  }

  boolean isStrict() {
    return device.isStrict();
  }

  long realLimit(Limit limit) {
    return device.realLimit(limit);
  }

  /** A copy of local memory, or null if it is gone. Needs the lock of one of its queue pairs. */
  byte @Nullable [] copyOf(int localKey, long address, int length) {
    Registered region = regions.get(localKey);
    try {
      return region == null
          ? null
          : region.segment.asSlice(address - region.address, length).toArray(JAVA_BYTE);
    } catch (IllegalStateException arenaClosed) {
      return null;
    }
  }

  @Override
  public RegionDriver register(
      MemorySegment segment, @Nullable Memory memory, long address, int access)
      throws RdmaException {
    device.checkPresent();
    Region region = new Region(real.register(segment, memory, address, access));
    regions.put(region.localKey(), new Registered(segment, address));
    return region;
  }

  @Override
  public WindowDriver newWindow(int type) throws RdmaException {
    device.checkPresent();
    return new Window(real.newWindow(type));
  }

  @Override
  public AddressDriver newAddress(AddressPath path) throws RdmaException {
    device.checkPresent();
    return new Address(real.newAddress(path));
  }

  @Override
  public SharedQueueDriver newSharedQueue(SharedQueueContext context) throws RdmaException {
    device.checkPresent();
    return new SharedQueue(real.newSharedQueue(context), device.track("shared receive queue"));
  }

  @Override
  public QueuePairDriver newQueuePair(QueuePairContext context) throws RdmaException {
    device.checkPresent();
    ShadowQueues shadow = new ShadowQueues(context, this);
    InjectingQueuePair queuePair =
        new InjectingQueuePair(real.newQueuePair(shadow), shadow, device);
    queuePair.join();
    return queuePair;
  }

  @Override
  public void close() {
    real.close();
    entry.closed();
  }
}
