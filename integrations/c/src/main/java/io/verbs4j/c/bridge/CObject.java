package io.verbs4j.c.bridge;

import static io.verbs4j.linux.Errno.EINVAL;
import static io.verbs4j.linux.Errno.ENOENT;

import io.verbs4j.support.NumberMap;
import org.jspecify.annotations.Nullable;

/**
 * A C structure that a program holds, with the Java state behind it. Any thread may look one up.
 * Every other method needs {@link #LOCK}, unless it says otherwise.
 */
public abstract class CObject {
  /** Held by every call off the data path, and while events are passed on. */
  public static final Object LOCK = new Object();

  // Spare zeroed bytes: newer headers append to a structure, and vendors' libraries look behind it
  // for their own mark.
  private static final int SLACK = 256;
  private static final NumberMap<CObject> ALL = new NumberMap<>();

  public final long address;
  private final long block;
  private long unacknowledged;

  protected CObject(int bytes) {
    this(0, bytes);
  }

  /** For a structure that has members in front of the address that programs hold. */
  @SuppressWarnings("this-escape") // Nobody knows the address before the call has returned.
  protected CObject(int bytesInFront, int bytes) {
    block = CHeap.allocate((long) bytesInFront + bytes + SLACK);
    address = block + bytesInFront;
    ALL.add(address, this);
  }

  /** The object at an address. It reads no memory of C's, so any address is safe. */
  public static <T extends CObject> T at(long address, Class<T> type) {
    T found = find(address, type);
    if (found == null) {
      throw unknown(address, type);
    }
    return found;
  }

  /**
   * As {@link #at}, but returns null if there is none. A stale pointer of the program's may point
   * to anything by now.
   */
  public static <T extends CObject> @Nullable T find(long address, Class<T> type) {
    CObject found = ALL.get(address);
    return type.isInstance(found) ? type.cast(found) : null;
  }

  private static CallFailure unknown(long address, Class<?> type) {
    return new CallFailure(
        address == 0 ? EINVAL : ENOENT,
        "there is no " + type.getSimpleName() + " at 0x" + Long.toHexString(address));
  }

  /** Notes that the program has read an event that names this object, and must acknowledge it. */
  public final void expectAcknowledgement() {
    unacknowledged++;
  }

  public final long acknowledge(long events) {
    unacknowledged -= Math.min(events, unacknowledged);
    LOCK.notifyAll();
    return 0;
  }

  /**
   * Waits, releasing the lock, until every event that names this object is acknowledged. As in C,
   * there is no deadline.
   */
  public final void awaitAcknowledgements() throws InterruptedException {
    while (unacknowledged > 0) {
      LOCK.wait();
    }
  }

  /** Frees the structure. Freeing twice is harmless. */
  public final void free() {
    if (this.equals(ALL.get(address))) {
      ALL.remove(address);
      CHeap.free(block);
    }
  }
}
