package io.verbs4j.ibverbs;

import io.verbs4j.ibverbs.abi.DataLayout.PollAttr;
import io.verbs4j.ibverbs.abi.DataLayout.Wc;
import io.verbs4j.ibverbs.abi.DeviceLayout.Context;
import io.verbs4j.linux.ErrnoException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The array of {@code ibv_wc} that a poll fills. */
final class PolledEntries {
  static final int CAPACITY = 64;

  private final long queue;
  private final MemorySegment poll;
  private final boolean critical;
  private final @Nullable ExtendedPoll extended;
  private final long array;

  PolledEntries(Adapter adapter, long queue, @Nullable ExtendedPoll extended)
      throws ErrnoException {
    this.queue = queue;
    this.extended = extended;
    poll = Context.POLL.function(adapter.context);
    critical = adapter.has(Quirk.STAYS_IN_USER_SPACE);
    // The extended poll takes a structure that stays zero, which follows the entries.
    array = Native.allocate((long) CAPACITY * Wc.STRUCT.size() + PollAttr.STRUCT.size());
  }

  /**
   * Polls, and returns the number of entries now in the array, or less than 0 if the queue has
   * failed.
   */
  int poll() {
    return extended == null
        ? Native.postOrPoll(poll, critical, queue, CAPACITY, array)
        : extended.poll(this, at(CAPACITY));
  }

  long at(int index) {
    return array + (long) index * Wc.STRUCT.size();
  }

  /**
   * How many entries, from the one at {@code first} with this id, are successes of consecutive
   * sends.
   */
  int runOfSends(int first, int end, long id, int queuePair) {
    int count = 1;
    for (long entry = at(first + 1); count < end - first; entry += Wc.STRUCT.size()) {
      if (Wc.ID.get(entry) != id + RequestIds.ofSend(count)
          || Wc.STATUS.get(entry) != 0
          || (int) Wc.QUEUE_PAIR.get(entry) != queuePair) {
        break;
      }
      count++;
    }
    return count;
  }

  /** Whether each entry has times of its own, which core takes one entry at a time. */
  boolean hasTimes() {
    return extended != null;
  }

  void copyTimes(int index, Details to) {
    if (extended != null) {
      extended.copyTimes(index, to);
    }
  }

  void free() {
    Native.free(array);
  }
}
