package io.verbs4j.via;

import static io.verbs4j.via.ReturnCode.ERROR_RESOURCE;
import static io.verbs4j.via.ReturnCode.INVALID_PARAMETER;
import static io.verbs4j.via.ReturnCode.INVALID_PTAG;
import static io.verbs4j.via.ReturnCode.INVALID_RDMAREAD;
import static io.verbs4j.via.ReturnCode.SUCCESS;

import io.verbs4j.Allocation;
import io.verbs4j.RdmaException;
import java.lang.foreign.MemorySegment;
import java.security.SecureRandom;
import java.util.ArrayDeque;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The memory handles of a NIC handle. A handle's low 16 bits are its index in a table, and its high
 * 16 bits count the uses of that index, so that a stale handle finds nothing.
 */
final class Regions {
  /** The most handles. Neither 0 nor -1 is ever a handle. */
  static final int MOST = 0xFFFE;

  private static final int NEXT_USE = 1 << 16;

  private final NicHandle nic;
  private final SecureRandom random = new SecureRandom();
  private final ArrayDeque<Integer> free = new ArrayDeque<>();
  private @Nullable Region[] table = new Region[16];
  private int places;

  Regions(NicHandle nic) {
    this.nic = nic;
  }

  /** The region with this handle, or null. Needs the lock. */
  @Nullable Region find(int handle) {
    int place = handle & 0xFFFF;
    Region region = place < table.length ? table[place] : null;
    return region != null && region.handle == handle ? region : null;
  }

  ReturnCode register(
      MemorySegment memory,
      @Nullable Allocation allocation,
      MemAttributes wanted,
      Out<Integer> out) {
    try (var _ = nic.hold()) {
      if (!nic.open || memory.byteSize() == 0) {
        return INVALID_PARAMETER;
      }
      if (memory.byteSize() > nic.attributes().maxRegisterBlockBytes() || !reserveHandle()) {
        return ERROR_RESOURCE;
      }
      Region region = new Region(free.getFirst(), memory, allocation);
      ReturnCode code = apply(region, wanted);
      if (code == SUCCESS) {
        table[free.removeFirst() & 0xFFFF] = region;
        out.set(region.handle);
      }
      return code;
    }
  }

  ReturnCode deregister(long address, int handle) {
    try (var _ = nic.hold()) {
      Region region = named(address, handle);
      if (region == null) {
        return INVALID_PARAMETER;
      }
      MemAttributes old = region.attributes();
      table[handle & 0xFFFF] = null;
      free.add(handle + NEXT_USE);
      region.release();
      revoke(handle, old);
      return SUCCESS;
    }
  }

  ReturnCode query(long address, int handle, Out<MemAttributes> out) {
    try (var _ = nic.hold()) {
      Region region = named(address, handle);
      if (region == null) {
        return INVALID_PARAMETER;
      }
      out.set(region.attributes());
      return SUCCESS;
    }
  }

  ReturnCode change(long address, int handle, MemAttributes wanted) {
    try (var _ = nic.hold()) {
      Region region = named(address, handle);
      if (region == null) {
        return INVALID_PARAMETER;
      }
      MemAttributes old = region.attributes();
      ReturnCode code = apply(region, wanted);
      if (code == SUCCESS) {
        revoke(handle, old);
      }
      return code;
    }
  }

  private @Nullable Region named(long address, int handle) {
    Region region = nic.open ? find(handle) : null;
    return region != null && region.base == address ? region : null;
  }

  private boolean reserveHandle() {
    if (free.isEmpty() && places < nic.attributes().maxRegisterRegions()) {
      if (++places == table.length) {
        table = Arrays.copyOf(table, 2 * places);
      }
      free.add(random.nextInt() << 16 | places);
    }
    return !free.isEmpty();
  }

  private ReturnCode apply(Region region, MemAttributes wanted) {
    ProtectionTag tag = wanted.ptag();
    if (tag == null || !nic.owns(tag)) {
      return INVALID_PTAG;
    }
    if (wanted.enableRdmaRead() && nic.attributes().rdmaReadSupport().isEmpty()) {
      return INVALID_RDMAREAD;
    }
    try {
      region.apply(tag, wanted.enableRdmaWrite(), wanted.enableRdmaRead());
      return SUCCESS;
    } catch (IllegalArgumentException | IllegalStateException e) {
      return Log.failed(INVALID_PARAMETER, "cannot register memory", e);
    } catch (RdmaException e) {
      return Log.failed(ERROR_RESOURCE, "cannot register memory", e);
    }
  }

  private void revoke(int handle, MemAttributes old) {
    if (old.enableRdmaRead() || old.enableRdmaWrite()) {
      for (ViConnection link : nic.links()) {
        if (link.tag == old.ptag()) {
          link.revokeKeys(handle);
        }
      }
    }
  }
}
