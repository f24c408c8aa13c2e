package io.verbs4j.c.verbs;

import static io.verbs4j.linux.Errno.EBUSY;
import static io.verbs4j.linux.Errno.ENOENT;

import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.CObject;
import io.verbs4j.c.bridge.Refusal;
import io.verbs4j.ibverbs.abi.ControlLayout;

/** What a context makes. Each such structure starts with a pointer to the context. */
public abstract class Child extends CObject {
  public final Context context;

  @SuppressWarnings("this-escape") // Nobody looks at the children before the lock is released.
  Child(Context context, int bytes) {
    super(bytes);
    this.context = context;
    ControlLayout.Pd.CONTEXT.set(address, context.address);
    context.children.add(this);
  }

  /** Closes what is behind it, or throws {@link IllegalStateException} if that is in use. */
  abstract void close();

  /** Waits until the events that name it have been acknowledged. */
  public final long destroy() throws InterruptedException {
    if (!context.children.contains(this)) {
      throw new Refusal(ENOENT, "it is being destroyed already");
    }
    try {
      close();
    } catch (IllegalStateException inUse) {
      throw new Refusal(EBUSY, inUse.getMessage());
    }
    context.forget(this);
    awaitAcknowledgements();
    free();
    return 0;
  }

  /** Its context is closing. */
  void abandon() throws RdmaException {
    close();
    context.forget(this);
    free();
  }

  /** Another object that this one may be used with. */
  final <T extends Child> T sibling(long other, Class<T> type) {
    T found = at(other, type);
    if (!found.context.equals(context)) {
      throw new IllegalArgumentException(
          "the " + type.getSimpleName() + " belongs to another context");
    }
    return found;
  }
}
