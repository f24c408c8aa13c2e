package io.verbs4j.waiting;

import io.verbs4j.WaitSet;
import io.verbs4j.Waitable;
import io.verbs4j.spi.Sleeper;
import io.verbs4j.spi.Wakeable;
import io.verbs4j.support.SpinPolicy;
import io.verbs4j.values.Checks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The members of a {@link WaitSet}, and the waiting for them. Each member is in one of three
 * states: checked on every pass, watched, or signalled and about to be checked again.
 */
public final class ReadySet {
  // Checking a member is cheaper than arming it, so a few stay unarmed while a loop only polls.
  private static final int ALWAYS_CHECKED = 4;
  private static final int IDLE_CHECKS = 256;

  private final class Member implements Wakeable {
    final Waitable waitable;
    final Readiness readiness;
    final @Nullable Object attachment;
    volatile boolean removed;
    int idleChecks;

    Member(Waitable waitable, Readiness readiness, @Nullable Object attachment) {
      this.waitable = waitable;
      this.readiness = readiness;
      this.attachment = attachment;
    }

    @Override
    public void wake() {
      synchronized (signalled) {
        signalled.add(this);
        anySignalled = true;
      }
      wakeSleeper();
    }
  }

  private final Map<Waitable, Member> members = new ConcurrentHashMap<>();
  private final List<Member> checked = new ArrayList<>();
  private final List<Member> signalled = new ArrayList<>();
  private final AtomicBoolean inUse = new AtomicBoolean();
  private final AtomicBoolean woken = new AtomicBoolean();
  private final SpinPolicy spin;
  private volatile boolean anySignalled;
  private volatile boolean closed;
  private volatile @Nullable Sleeper sleeper;
  private @Nullable Sleeper lastSleeper;

  public ReadySet(Duration longestSpin) {
    spin = new SpinPolicy(Checks.notNegative("the spin time", longestSpin));
  }

  public void add(Waitable member, Readiness readiness, @Nullable Object attachment) {
    checkOpen();
    if (readiness.isClosed()) {
      throw new IllegalStateException(member + " is closed");
    }
    Member added = new Member(member, readiness, attachment);
    if (members.putIfAbsent(member, added) != null) {
      throw new IllegalArgumentException(member + " is already in this wait set");
    }
    added.wake();
  }

  public void remove(Waitable member) {
    Member removed = members.remove(member);
    if (removed != null) {
      removed.removed = true;
      removed.readiness.unwatch(removed);
    }
  }

  public int poll(WaitSet.Handler handler) {
    enter();
    try {
      return check(handler);
    } finally {
      inUse.setRelease(false);
    }
  }

  public int await(WaitSet.Handler handler, Duration timeout) throws InterruptedException {
    long start = System.nanoTime();
    long deadline = start + Deadline.bounded(timeout).toNanos();
    enter();
    try {
      for (int passes = 0; ; passes++) {
        int ready = check(handler);
        if (takeWakeup() || ready > 0) {
          spin.found(passes);
          return ready;
        }
        if (!spin.goesOn(passes, start, deadline)) {
          return sleepAndCheck(handler, deadline);
        }
        checkOpen();
      }
    } finally {
      inUse.setRelease(false);
    }
  }

  public void wakeup() {
    woken.set(true);
    wakeSleeper();
  }

  public void close() {
    closed = true;
    members.keySet().forEach(this::remove);
    wakeSleeper();
  }

  private int sleepAndCheck(WaitSet.Handler handler, long deadline) throws InterruptedException {
    while (sleep(deadline)) {
      checkOpen();
      int ready = check(handler);
      if (takeWakeup() || ready > 0) {
        return ready;
      }
    }
    return 0;
  }

  private boolean takeWakeup() {
    return woken.get() && woken.getAndSet(false);
  }

  private void enter() {
    checkOpen();
    if (!inUse.compareAndSet(false, true)) {
      throw new IllegalStateException("the wait set is already being polled or waited on");
    }
  }

  private int check(WaitSet.Handler handler) {
    if (lastSleeper != null) {
      lastSleeper.glance();
    }
    if (anySignalled) {
      takeSignalled();
    }
    int ready = 0;
    for (int i = checked.size() - 1; i >= 0; i--) {
      Member member = checked.get(i);
      if (member.removed) {
        stopChecking(i);
      } else if (!member.readiness.isReady()) {
        if (checked.size() > ALWAYS_CHECKED && ++member.idleChecks > IDLE_CHECKS) {
          watch(i);
        }
      } else if (member.readiness.isClosed()) {
        members.remove(member.waitable, member);
        stopChecking(i);
      } else {
        member.idleChecks = 0;
        ready++;
        handler.onReady(member.waitable, member.attachment);
      }
    }
    return ready;
  }

  private void takeSignalled() {
    synchronized (signalled) {
      // Adds before it removes, so that a full heap loses no member.
      while (!signalled.isEmpty()) {
        checked.add(signalled.getLast());
        signalled.removeLast();
      }
      anySignalled = false;
    }
  }

  private boolean sleep(long deadline) throws InterruptedException {
    long left = Deadline.nanosToSleep(deadline);
    if (left <= 0) {
      return false;
    }
    for (int i = checked.size() - 1; i >= 0; i--) {
      watch(i);
    }
    Sleeper caller = Sleeper.after(lastSleeper);
    lastSleeper = caller;
    sleeper = caller;
    if (checked.isEmpty() && !anySignalled && !woken.get() && !closed) {
      caller.sleep(left);
    }
    sleeper = null;
    return true;
  }

  private void wakeSleeper() {
    Sleeper asleep = sleeper;
    if (asleep != null) {
      asleep.wake();
    }
  }

  private void watch(int index) {
    Member member = checked.get(index);
    member.idleChecks = 0;
    if (member.readiness.watch(member)) {
      stopChecking(index);
      if (member.removed) {
        member.readiness.unwatch(member);
      }
    }
  }

  private void stopChecking(int index) {
    checked.set(index, checked.getLast());
    checked.removeLast();
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the wait set is closed");
    }
  }
}
