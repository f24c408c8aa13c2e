package io.verbs4j.c.verbs;

import static io.verbs4j.linux.Errno.EBUSY;
import static io.verbs4j.linux.Errno.ENOENT;

import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.CObject;
import io.verbs4j.c.bridge.CallFailure;
import io.verbs4j.ibverbs.abi.ControlLayout;

/**
 * An object that is created from a context. Each such structure starts with a pointer to the
 * context.
 */
public abstract class ContextObject extends CObject {
  public final Context context;

  @SuppressWarnings("this-escape") // Nobody looks at the children before the lock is released.
  ContextObject(Context context, int bytes) {
    super(bytes);
    this.context = context;
    ControlLayout.Pd.CONTEXT.set(address, context.address);
    context.add(this);
  }

  public final boolean belongsTo(Context other) {
    return context.equals(other);
  }

  /**
   * Closes the Java object behind the structure, or throws {@link IllegalStateException} if that is
   * in use.
   */
  abstract void close();

  /** Destroys the object, and waits until the events that name it have been acknowledged. */
  public final long destroy() throws InterruptedException {
    if (!context.has(this)) {
      throw new CallFailure(ENOENT, "it is being destroyed already");
    }
    try {
      close();
    } catch (IllegalStateException inUse) {
      throw new CallFailure(EBUSY, inUse.getMessage());
    }
    context.forget(this);
    awaitAcknowledgements();
    free();
    return 0;
  }

  /** Destroys the object because its context is closing, without waiting for acknowledgements. */
  void abandon() throws RdmaException {
    close();
    context.forget(this);
    free();
  }

  /** Looks up another object, and checks that it belongs to the same context. */
  final <T extends ContextObject> T sibling(long other, Class<T> type) {
    T found = at(other, type);
    if (!found.belongsTo(context)) {
      throw new IllegalArgumentException(
          "the " + type.getSimpleName() + " belongs to another context");
    }
    return found;
  }
}
