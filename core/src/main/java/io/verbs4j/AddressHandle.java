package io.verbs4j;

import io.verbs4j.queues.Transitions;
import io.verbs4j.spi.AddressDriver;
import io.verbs4j.values.Checks;

/** A path that datagrams can be sent along. Thread-safe. A send that outlives it fails. */
public final class AddressHandle extends Resource {
  /** The bytes in front of every received datagram, which hold its network header. */
  public static final int HEADER_BYTES = 40;

  final ProtectionDomain domain;
  final int number;
  private final AddressPath path;
  private final AddressDriver driver;

  AddressHandle(ProtectionDomain domain, AddressPath path) throws RdmaException {
    super(domain.device, Kind.ADDRESS_HANDLE);
    Checks.supported(device.info(), Feature.UNRELIABLE_DATAGRAM);
    this.domain = domain;
    this.path = Transitions.completePath(device, path);
    driver = domain.newAddressDriver(this.path);
    number = driver.number();
  }

  /** Its path, with the GID index that was chosen. */
  public AddressPath path() {
    return path;
  }

  @Override
  void release() {
    domain.retire(driver);
  }
}
