package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_ACCESS_HUGETLB;
import static io.verbs4j.ibverbs.abi.Constants.IBV_ACCESS_OPTIONAL_RANGE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_REREG_MR_CHANGE_ACCESS;
import static io.verbs4j.ibverbs.abi.Constants.IBV_REREG_MR_CHANGE_PD;
import static io.verbs4j.ibverbs.abi.Constants.IBV_REREG_MR_CHANGE_TRANSLATION;
import static io.verbs4j.linux.Errno.EBUSY;
import static io.verbs4j.linux.Errno.EFAULT;
import static io.verbs4j.linux.Errno.EOPNOTSUPP;

import io.verbs4j.Access;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.CallFailure;
import io.verbs4j.ibverbs.abi.ControlLayout;
import io.verbs4j.linux.Pages;
import java.util.EnumSet;
import java.util.Set;

/** An {@code ibv_mr}. Its memory is the program's, and so borrowed. */
public final class Mr extends ContextObject {
  private static final int IGNORED = IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE;

  private Pd pd;
  private MemoryRegion region;
  private int access;

  private Mr(Pd pd, MemoryRegion region, int access) {
    super(pd.context, ControlLayout.Mr.STRUCT.size());
    this.pd = pd;
    this.region = region;
    this.access = access;
    publish();
  }

  /** Registers memory. Requests address its first byte as {@code start}. */
  public static Mr register(Pd pd, long memory, long length, long start, int access)
      throws RdmaException {
    return new Mr(pd, borrow(pd, memory, length, start, access), access);
  }

  public static Mr at(long address) {
    return at(address, Mr.class);
  }

  /** Registers the region anew, with new keys. If this throws, the old region is still there. */
  public long reregister(int changes, long newPd, long newMemory, long newLength, int newAccess)
      throws RdmaException {
    int known =
        IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS;
    if (changes == 0 || (changes & ~known) != 0) {
      throw new IllegalArgumentException("the flags " + changes + " name no change");
    }
    boolean moves = (changes & IBV_REREG_MR_CHANGE_TRANSLATION) != 0;
    Pd next = (changes & IBV_REREG_MR_CHANGE_PD) != 0 ? sibling(newPd, Pd.class) : pd;
    int rights = (changes & IBV_REREG_MR_CHANGE_ACCESS) != 0 ? newAccess : access;
    MemoryRegion fresh =
        moves
            ? borrow(next, newMemory, newLength, newMemory, rights)
            : borrow(next, region.segment().address(), region.length(), region.address(), rights);
    try {
      close();
    } catch (IllegalStateException inUse) {
      fresh.close();
      throw new CallFailure(EBUSY, inUse.getMessage());
    }
    pd = next;
    region = fresh;
    access = rights;
    publish();
    return 0;
  }

  MemoryRegion region() {
    return region;
  }

  @Override
  void close() {
    region.close();
    pd.removeGrant(region);
  }

  /** The rights among {@code ibv_access_flags}. */
  static Set<Access> rightsIn(int flags) {
    Set<Access> rights = EnumSet.noneOf(Access.class);
    for (Access right : Access.values()) {
      if (right != Access.READ_SINK && (flags & right.code()) != 0) {
        rights.add(right);
      }
    }
    return rights;
  }

  private static MemoryRegion borrow(Pd pd, long memory, long length, long start, int flags)
      throws RdmaException {
    Set<Access> rights = rightsIn(flags);
    int unknown = flags & ~IGNORED;
    for (Access right : rights) {
      unknown &= ~right.code();
    }
    if (unknown != 0) {
      throw new CallFailure(EOPNOTSUPP, "unknown access flags 0x" + Integer.toHexString(unknown));
    }
    boolean onDemand = rights.contains(Access.ON_DEMAND);
    if (onDemand && memory == 0 && length == -1) {
      throw new CallFailure(EOPNOTSUPP, "the whole address space cannot be one region");
    }
    if (length <= 0) {
      throw new IllegalArgumentException(
          "a region cannot have " + Long.toUnsignedString(length) + " bytes");
    }
    boolean written = rights.contains(Access.LOCAL_WRITE);
    if (memory <= 0 || (!onDemand && !Pages.populate(memory, length, written))) {
      throw new CallFailure(
          EFAULT, "the range is not all mapped" + (written ? " for writing" : ""));
    }
    if (written) {
      rights.add(Access.READ_SINK);
    }
    return pd.domain()
        .registerBorrowedAt(
            start, Pages.ALL.asSlice(memory, length), rights.toArray(new Access[0]));
  }

  private void publish() {
    boolean writable = (access & Access.LOCAL_WRITE.code()) != 0;
    pd.addGrant(region, writable);
    ControlLayout.Mr.DOMAIN.set(address, pd.address);
    ControlLayout.Mr.ADDRESS.set(address, region.segment().address());
    ControlLayout.Mr.LENGTH.set(address, region.length());
    ControlLayout.Mr.LOCAL_KEY.set(address, region.localKey());
    ControlLayout.Mr.REMOTE_KEY.set(address, region.remoteKey());
  }
}
