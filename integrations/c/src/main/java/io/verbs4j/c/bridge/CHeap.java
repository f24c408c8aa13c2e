package io.verbs4j.c.bridge;

import static io.verbs4j.linux.Errno.ENOMEM;

import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.linux.CFunction;
import java.util.List;

/** Memory that C programs hold pointers to. */
public final class CHeap {
  private static final CFunction CALLOC = new CFunction("calloc");
  private static final CFunction FREE = new CFunction("free");

  private CHeap() {}

  /** Allocates zeroed memory from the C heap. */
  public static long allocate(long bytes) {
    long address = CALLOC.call(1, bytes);
    if (address == 0) {
      throw new CallFailure(ENOMEM, "cannot allocate " + bytes + " bytes");
    }
    return address;
  }

  public static long free(long address) {
    var _ = FREE.call(address);
    return 0;
  }

  /**
   * Allocates a null-terminated array of the objects' addresses. Stores its length at {@code
   * count}, unless that is 0.
   */
  public static long listOf(List<? extends CObject> objects, long count) {
    long list = allocate((objects.size() + 1L) * Long.BYTES);
    for (int i = 0; i < objects.size(); i++) {
      Field.POINTER.set(list + (long) i * Long.BYTES, objects.get(i).address);
    }
    if (count != 0) {
      Field.INTEGER.set(count, objects.size());
    }
    return list;
  }
}
