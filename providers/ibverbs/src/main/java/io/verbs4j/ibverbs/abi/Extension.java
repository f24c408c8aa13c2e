package io.verbs4j.ibverbs.abi;

import io.verbs4j.ibverbs.abi.DeviceLayout.Context;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import java.lang.foreign.MemorySegment;
import java.util.Locale;

/** The operations that libibverbs keeps in front of a context, in {@code struct verbs_context}. */
public enum Extension {
  CREATE_SRQ_EX(40),
  CREATE_QP_EX(56),
  QUERY_DEVICE_EX(104),
  CREATE_CQ_EX(120),
  QUERY_RT_VALUES(128),
  QUERY_PORT(320);

  /** How far in front of the context the size of that structure is. */
  public static final int SIZE_DISTANCE = 8;

  /** {@code __VERBS_ABI_IS_EXTENDED}. */
  public static final long EXTENDED_ABI = -1;

  /** How far in front of the context this operation's pointer is. */
  public final int distance;

  Extension(int distance) {
    this.distance = distance;
  }

  public String member() {
    return name().toLowerCase(Locale.ROOT);
  }

  public MemorySegment function(long context) throws ErrnoException {
    boolean present =
        Context.ABI.get(context) == EXTENDED_ABI
            && Field.POINTER.get(context - SIZE_DISTANCE) >= Context.STRUCT.size() + distance;
    long function = present ? Field.POINTER.get(context - distance) : 0;
    if (function == 0) {
      throw new ErrnoException(member(), Errno.EOPNOTSUPP);
    }
    return MemorySegment.ofAddress(function);
  }
}
