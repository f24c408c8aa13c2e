package io.verbs4j.c.verbs;

import io.verbs4j.Access;
import io.verbs4j.DeviceInfo;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.RdmaException;
import io.verbs4j.ibverbs.abi.ControlLayout;
import io.verbs4j.ibverbs.abi.DataLayout.Sge;
import io.verbs4j.linux.Pages;
import io.verbs4j.support.NumberMap;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_pd}, which finds its regions by their local keys. */
public final class Pd extends ContextObject {
  /** A region, as a request is checked against it. */
  record Grant(MemoryRegion region, long start, long length, boolean writable) {}

  private static final long NOWHERE = 4096;

  private final ProtectionDomain domain;
  private final NumberMap<Grant> grants = new NumberMap<>();

  private Pd(Context context, ProtectionDomain domain) {
    super(context, ControlLayout.Pd.STRUCT.size());
    this.domain = domain;
  }

  public static Pd allocate(Context context) throws RdmaException {
    return new Pd(context, context.device().newProtectionDomain());
  }

  public static Pd at(long address) {
    return at(address, Pd.class);
  }

  ProtectionDomain domain() {
    return domain;
  }

  DeviceInfo deviceInfo() {
    return context.info();
  }

  int portMtu() throws RdmaException {
    return context.device().port(1).mtu();
  }

  boolean isIwarp() {
    return context.isIwarp();
  }

  /** Lets requests find a region by its local key. */
  void addGrant(MemoryRegion region, boolean writable) {
    grants.add(region.localKey(), new Grant(region, region.address(), region.length(), writable));
  }

  void removeGrant(MemoryRegion region) {
    grants.remove(region.localKey());
  }

  /** The region that an {@code ibv_sge} may use, or null. Needs no lock. */
  @Nullable Grant grantFor(long buffer, boolean written) {
    Grant grant = grants.get(Sge.KEY.getInt(buffer));
    if (grant == null || (written && !grant.writable)) {
      return null;
    }
    long offset = Sge.ADDRESS.get(buffer) - grant.start;
    return offset >= 0 && offset <= grant.length - Sge.LENGTH.get(buffer) ? grant : null;
  }

  /**
   * A region to stage a request with, and to close before the post, so that the request has a bad
   * key. Our API refuses a bad key at the call, but C has it complete in error, as the key of a
   * closed region does. Needs no lock.
   */
  MemoryRegion badKeyRegion(long length) throws RdmaException {
    return domain.registerBorrowed(
        Pages.ALL.asSlice(NOWHERE, Math.max(1, length)),
        Access.LOCAL_WRITE,
        Access.READ_SINK,
        Access.WINDOW_BIND);
  }

  @Override
  void close() {
    domain.close();
  }
}
