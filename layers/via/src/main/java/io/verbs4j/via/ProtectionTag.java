package io.verbs4j.via;

import io.verbs4j.Access;
import io.verbs4j.Allocation;
import io.verbs4j.DeviceInfo;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.RdmaException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Ties VIs to the memory that they and their peers may use: {@code VIP_PROTECTION_HANDLE}. It is a
 * verbs protection domain. Any thread may pass it to {@link Vip}.
 */
public final class ProtectionTag {
  private final ProtectionDomain domain;
  int users;

  ProtectionTag(ProtectionDomain domain) {
    this.domain = domain;
  }

  ProtectionDomain domain() {
    return domain;
  }

  DeviceInfo deviceInfo() {
    return domain.device().info();
  }

  /** Registers the allocation if there is one, and otherwise borrows the memory. */
  MemoryRegion register(MemorySegment memory, @Nullable Allocation allocation, Access... access)
      throws RdmaException {
    return allocation != null
        ? domain.register(allocation, access)
        : domain.registerBorrowed(memory, access);
  }

  void close() {
    domain.close();
  }
}
