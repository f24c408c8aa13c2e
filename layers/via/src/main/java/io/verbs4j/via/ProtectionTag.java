package io.verbs4j.via;

import io.verbs4j.ProtectionDomain;

/**
 * Ties VIs to the memory that they and their peers may use: {@code VIP_PROTECTION_HANDLE}. It is a
 * verbs protection domain. Any thread may pass it to {@link Vip}.
 */
public final class ProtectionTag {
  final ProtectionDomain domain;
  int users;

  ProtectionTag(ProtectionDomain domain) {
    this.domain = domain;
  }
}
