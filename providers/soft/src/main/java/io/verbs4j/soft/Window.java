package io.verbs4j.soft;

import io.verbs4j.Access;
import io.verbs4j.spi.WindowDriver;
import io.verbs4j.spi.WorkQueue;
import org.jspecify.annotations.Nullable;

/**
 * A memory window. Any queue pair of its domain may bind or use it, so its monitor guards the
 * binding, and is held for each access: none is under way once an unbind has returned.
 */
final class Window implements Keyed, WindowDriver {
  private static final int MODIFYING = Access.REMOTE_WRITE.code() | Access.REMOTE_ATOMIC.code();

  final SoftDomain domain;
  @Nullable Region region;
  @Nullable Endpoint owner;
  int key;
  int rights;
  long address;
  long length;
  long startInRegion;
  // The window's links in the BoundWindows of its owner.
  @Nullable Window previous;
  @Nullable Window next;
  private final boolean typeTwo;
  private final int firstKey;
  private boolean revoked;

  Window(SoftDomain domain, int type, int key) {
    this.domain = domain;
    this.key = key;
    typeTwo = type == 2;
    firstKey = key;
  }

  /** Runs a bind request, and tells whether it was legal. */
  synchronized boolean bind(Endpoint binder, WorkQueue sends, int at) {
    long start = sends.remoteAddress(at);
    long bytes = sends.firstOperand(at);
    int granted = (int) sends.secondOperand(at);
    boolean zeroBased = (granted & Access.ZERO_BASED.code()) != 0;
    if (revoked || (typeTwo ? region != null || bytes == 0 : zeroBased)) {
      return false;
    }
    Region target = null;
    if (bytes != 0) {
      int needed =
          Access.WINDOW_BIND.code() | ((granted & MODIFYING) != 0 ? Region.LOCAL_WRITE : 0);
      target = domain.region(sends.immediate(at), start, bytes, needed);
      if (target == null || !target.addWindow()) {
        return false;
      }
      startInRegion = start - target.address();
    }
    unbind();
    region = target;
    if (typeTwo) {
      owner = binder;
      binder.addBoundWindow(this);
    }
    key = sends.remoteKey(at);
    rights = granted;
    address = zeroBased ? 0 : start;
    length = bytes;
    return true;
  }

  /** Unbinds a type 2 window that this queue pair bound with this key. */
  synchronized boolean invalidate(Endpoint binder, int boundKey) {
    return boundKey == key && release(binder);
  }

  synchronized boolean release(Endpoint binder) {
    if (!binder.equals(owner)) {
      return false;
    }
    unbind();
    return true;
  }

  /** Whether no other queue pair has bound the window. Needs its monitor. */
  boolean isOpenTo(Endpoint user) {
    return owner == null || owner.equals(user);
  }

  private void unbind() {
    if (region != null) {
      region.removeWindow();
    }
    if (owner != null) {
      owner.removeBoundWindow(this);
    }
    region = null;
    owner = null;
  }

  @Override
  public int key() {
    return firstKey;
  }

  @Override
  public synchronized void revoke() {
    revoked = true;
    unbind();
    domain.removeKey(firstKey);
  }

  @Override
  public void close() {}
}
