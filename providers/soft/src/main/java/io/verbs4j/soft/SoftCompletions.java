package io.verbs4j.soft;

import io.verbs4j.spi.CompletionContext;
import io.verbs4j.spi.CompletionDriver;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.Collections;
import org.jspecify.annotations.Nullable;

/**
 * Drives the queue pairs of a completion queue when it is polled. A few are all driven every time.
 * Of many, only those that are awake are, so idle connections cost a poll nothing.
 */
final class SoftCompletions implements CompletionDriver {
  private static final int FEW = 4;
  private static final int POLLS_TO_TRUST = 16;
  private static final VarHandle POLLS;

  static {
    try {
      POLLS = MethodHandles.lookup().findVarHandle(SoftCompletions.class, "polls", long.class);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("SoftCompletions", e);
    }
  }

  /** A queue pair's place in the list, which has the awake ones first. */
  final class Member {
    private final Activity activity;
    private int index;

    private Member(Activity activity) {
      this.activity = activity;
    }

    void take() {
      index = members.size();
      members.add(this);
      noteMembers();
    }

    void wake() {
      swapWith(awake++);
      noteMembers();
    }

    void park() {
      swapWith(--awake);
      noteMembers();
    }

    /** Removes the queue pair, which must be parked. */
    void leave() {
      swapWith(members.size() - 1);
      members.removeLast();
      noteMembers();
    }

    private void swapWith(int other) {
      members.get(other).index = index;
      Collections.swap(members, index, other);
      index = other;
    }
  }

  private final CompletionContext context;

  private final ArrayList<Member> members = new ArrayList<>();

  // The only queue pair, while there is no other and it is awake.
  private @Nullable Endpoint only;
  private int awake;
  private long polls;
  private long pollsAtLastRest;

  SoftCompletions(CompletionContext context) {
    this.context = context;
  }

  Member memberFor(Activity activity) {
    return new Member(activity);
  }

  /** How often the queue has been polled. Needs no lock. */
  long polls() {
    return (long) POLLS.getOpaque(this);
  }

  /** Whether the queue's user has been polling, and not sleeping, for long enough to rely on. */
  boolean isSpunOn() {
    return polls - pollsAtLastRest > POLLS_TO_TRUST;
  }

  int awake() {
    return awake;
  }

  boolean isWatched() {
    return context.isWatched();
  }

  void rest() {
    pollsAtLastRest = polls;
  }

  @Override
  public void progress() {
    POLLS.setOpaque(this, polls + 1);
    pollEach(Activity.EVERYTHING);
  }

  @Override
  public void poll(int wanted) {
    POLLS.setOpaque(this, polls + 1);
    Endpoint alone = only;
    if (alone != null) {
      alone.poll(wanted);
    } else {
      pollEach(wanted);
    }
  }

  private void pollEach(int wanted) {
    if (members.size() <= FEW) {
      // Waking swaps with an earlier member, which this order has already passed.
      for (int i = 0; i < members.size(); i++) {
        members.get(i).activity.poll(wanted);
      }
    } else {
      for (int i = awake - 1; i >= 0; i--) {
        members.get(i).activity.pollOrPark(wanted);
      }
    }
  }

  @Override
  public void watch() {

    rest();
    while (awake > 0) {
      members.get(awake - 1).activity.park(Activity.ONE_ROUND);
    }
  }

  @Override
  public void close() {}

  private void noteMembers() {
    only = members.size() == 1 && awake == 1 ? members.getFirst().activity.endpoint : null;
  }
}
