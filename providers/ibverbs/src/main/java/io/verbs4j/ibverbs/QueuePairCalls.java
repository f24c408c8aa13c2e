package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_STATE;

import io.verbs4j.Attributes;
import io.verbs4j.QueuePairState;
import io.verbs4j.ibverbs.abi.ControlLayout.QpAttr;
import io.verbs4j.ibverbs.abi.ControlLayout.QpInit;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.ibverbs.abi.QueuePairAttributes;
import io.verbs4j.linux.ErrnoException;
import java.lang.foreign.Arena;

/** Modifies and queries a C queue pair. */
final class QueuePairCalls {
  private QueuePairCalls() {}

  /**
   * Moves a queue pair to a state.
   *
   * @param all the changes, together with the earlier values
   */
  static void move(long pointer, QueuePairState to, Attributes changes, Attributes all)
      throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      long values = QpAttr.STRUCT.allocate(arena);
      QpAttr.STATE.set(values, to.code());
      int mask = QueuePairAttributes.write(values, changes, all);
      Call.IBV_MODIFY_QP.status(pointer, values, mask | IBV_QP_STATE);
    }
  }

  /** A device may have rounded a value up. */
  static Attributes inEffect(long pointer, Attributes set) throws ErrnoException {
    int mask = QueuePairAttributes.adjustable(set);
    try (Arena arena = Arena.ofConfined()) {
      return set.with(QueuePairAttributes.read(query(pointer, mask, arena), mask));
    }
  }

  /**
   * The queue pair's {@link QueuePairState#code}; that of the error state if the device refuses the
   * query.
   */
  static int state(long pointer) {
    return queried(pointer, QpAttr.STATE, QueuePairState.ERROR.code());
  }

  static boolean isDraining(long pointer) {
    return queried(pointer, QpAttr.DRAINING, 0) != 0;
  }

  private static int queried(long pointer, Field attribute, int ifRefused) {
    try (Arena arena = Arena.ofConfined()) {
      return attribute.getInt(query(pointer, 0, arena));
    } catch (ErrnoException e) {
      Errors.log(e);
      return ifRefused;
    }
  }

  private static long query(long pointer, int mask, Arena arena) throws ErrnoException {
    long values = QpAttr.STRUCT.allocate(arena);
    Call.IBV_QUERY_QP.status(pointer, values, mask | IBV_QP_STATE, QpInit.STRUCT.allocate(arena));
    return values;
  }
}
