package io.verbs4j.soft;

import io.verbs4j.Access;
import io.verbs4j.AddressPath;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.AddressDriver;
import io.verbs4j.spi.DomainDriver;
import io.verbs4j.spi.Memory;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.spi.RegionDriver;
import io.verbs4j.spi.SharedQueueContext;
import io.verbs4j.spi.SharedQueueDriver;
import io.verbs4j.spi.WindowDriver;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A protection domain of a software device. */
public final class SoftDomain implements DomainDriver {
  final NumberTable<Keyed> keys;
  private final SoftDevice device;
  private final NumberTable<AddressPath> paths = new NumberTable<>();

  SoftDomain(SoftDevice device) {
    this.device = device;
    keys = device.keys;
  }

  /** The path of an address handle, or null if it has been closed. */
  public @Nullable AddressPath path(int number) {
    return paths.get(number);
  }

  /** The region that a local key names, if it is this domain's and allows the use. */
  @Nullable Region region(int key, long address, long length, int rights) {
    return keys.get(key >>> 8) instanceof Region region
            && region.localKey() == key
            && region.domain == this
            && region.grants(rights)
            && region.covers(address, length)
        ? region
        : null;
  }

  @Nullable Window window(int key) {
    return keys.get(key >>> 8) instanceof Window window && window.domain == this ? window : null;
  }

  /** The region or window that a key's number names, in any domain of the device. */
  @Nullable Keyed named(int key) {
    return keys.get(key >>> 8);
  }

  /** Makes a key name nothing. */
  void removeKey(int key) {
    keys.remove(key >>> 8);
  }

  /** See {@link SoftDevice#withdrawFromPeers}. */
  void withdrawFromPeers(Region region) {
    device.withdrawFromPeers(region);
  }

  SoftDevice device() {
    return device;
  }

  @Override
  public RegionDriver register(
      MemorySegment segment, @Nullable Memory memory, long address, int access) {
    if (memory == null && (access & Access.REMOTE_ATOMIC.code()) != 0) {
      Atomics.warmUp();
    }
    int number = keys.draw();
    Region region = new Region(this, segment, memory, address, access, NumberTable.keyFor(number));
    keys.put(number, region);
    return region;
  }

  @Override
  public WindowDriver newWindow(int type) {
    int number = keys.draw();
    Window window = new Window(this, type, NumberTable.keyFor(number));
    keys.put(number, window);
    return window;
  }

  @Override
  public AddressDriver newAddress(AddressPath path) {
    int number = paths.draw();
    paths.put(number, path);
    return new AddressDriver() {
      @Override
      public int number() {
        return number;
      }

      @Override
      public void revoke() {
        paths.remove(number);
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public SharedQueueDriver newSharedQueue(SharedQueueContext context) {
    return new SoftSharedQueue(this, context);
  }

  @Override
  public QueuePairDriver newQueuePair(QueuePairContext context) throws RdmaException {
    Endpoint endpoint = device.newEndpoint(this, context);
    device.addEndpoint(endpoint);
    endpoint.joinCompletionQueues();
    return endpoint;
  }

  @Override
  public void close() {}
}
