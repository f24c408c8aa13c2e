package io.verbs4j;

import io.verbs4j.spi.WindowDriver;
import io.verbs4j.values.Checks;

/**
 * A remote key for a part of a region, which is granted and withdrawn on the data path with {@link
 * SendBatch#bind}. A new window grants nothing. One thread at a time may bind it.
 */
public final class MemoryWindow extends Resource {
  /** The two kinds of window. */
  public enum Type {
    /** Works through any queue pair of its domain, and is unbound by a bind of length 0. */
    ONE(Feature.WINDOWS_TYPE_1),
    /** Works only through the queue pair that bound it, and is unbound by invalidating its key. */
    TWO(Feature.WINDOWS_TYPE_2);

    final Feature feature;

    Type(Feature feature) {
      this.feature = feature;
    }
  }

  private final ProtectionDomain domain;
  private final Type type;
  private final WindowDriver driver;
  private int key;
  private long address;
  private long length;

  MemoryWindow(ProtectionDomain domain, Type type) throws RdmaException {
    super(domain.device, Kind.MEMORY_WINDOW);
    Checks.supported(device.info(), type.feature);
    device.checkRoom(Limit.REGIONS, Kind.MEMORY_REGION, Kind.MEMORY_WINDOW);
    this.domain = domain;
    this.type = type;
    driver = domain.newWindowDriver(type);
    key = driver.key();
  }

  /** Its type. */
  public Type type() {
    return type;
  }

  /** Its protection domain. */
  public ProtectionDomain domain() {
    return domain;
  }

  /**
   * The key of the bind that was staged last: a fixed 24-bit index above an 8-bit tag, which each
   * bind advances. A send that follows the bind on its queue pair may carry it at once.
   */
  public int remoteKey() {
    return key;
  }

  /**
   * What a peer needs to use the bind that was staged last.
   *
   * @throws IllegalStateException if the window is closed
   */
  public RemoteRegion remote() {
    checkOpen();
    return new RemoteRegion(address, key, length);
  }

  int stage(int tag, long newAddress, long newLength) {
    address = newAddress;
    length = newLength;
    key = (key & ~0xFF) | (tag & 0xFF);
    return key;
  }

  @Override
  void release() {
    domain.retire(driver);
  }
}
