package io.verbs4j.soft;

import io.verbs4j.spi.DescriptorLender;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueueLock;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;

/**
 * Decides who drives a queue pair. While it is <em>awake</em>, the threads that poll its completion
 * queues do, and the reactor checks that they still poll: after a millisecond, and then ever less
 * often, since each check takes the CPU from a poller. While it is <em>parked</em>, its peer's
 * traffic wakes the reactor. Guarded by the queue lock.
 */
final class Activity {
  /** Passed instead of a number of wanted completions when the caller may not poll again. */
  static final int EVERYTHING = -1;

  /** For {@link #park}, when a thread is about to wait for whatever arrives later. */
  static final int ONE_ROUND = 1;

  /** The longest period between checks, unless the peer can say that it is kept waiting. */
  static final long USUAL_CHECK_NANOS = 1 << 22;

  private static final long TICK_NANOS = DescriptorLender.REVIEW_NANOS;
  private static final int IDLE_POLLS_TO_PARK = 2048;
  private static final int ROUNDS_BEFORE_YIELDING = 8;
  private static final int POSTS_TO_TRUST = 8;
  private static final long LONGEST_POSTING_NANOS = 8 * TICK_NANOS;

  /**
   * Whether the queue pair is in a shared queue's list of those that wait for a receive. That
   * queue's lock guards this field.
   */
  boolean starved;

  final Endpoint endpoint;

  private final Reactor reactor;
  private final WorkQueue sends;
  private final QueueLock lock;
  private final SoftCompletions sent;
  private final SoftCompletions received;
  private final SoftCompletions.Member[] memberships;
  private final Timer tick;
  private final Timer call;
  private volatile boolean parked = true;
  private boolean left;
  private int idlePolls;
  private int postsWhileParked;

  // The reactor and the lock's holder race on these, which moves a check by one period at most.
  private volatile long period = TICK_NANOS;
  private boolean workWaits;
  private volatile boolean justWoken;
  // Used only by the reactor.
  private long pollsSeen;
  private long sendsSeen;
  private long nanosUnpolled;
  private long lastServed = System.nanoTime() - TICK_NANOS;
  private long lastPolled = lastServed;

  Activity(Endpoint endpoint, QueuePairContext queues, Reactor reactor) {
    this.endpoint = endpoint;
    this.reactor = reactor;
    sends = queues.sends();
    lock = queues.lock();
    sent = (SoftCompletions) queues.sendCompletions();
    received = (SoftCompletions) queues.receiveCompletions();
    memberships =
        sent == received
            ? new SoftCompletions.Member[] {sent.memberFor(this)}
            : new SoftCompletions.Member[] {sent.memberFor(this), received.memberFor(this)};
    tick = new Timer(reactor, this::checkPollers);
    call = new Timer(reactor, this::serveIfParked);
  }

  void join() {
    for (SoftCompletions.Member member : memberships) {
      member.take();
    }
  }

  void leave() {
    markParked();
    for (SoftCompletions.Member member : memberships) {
      member.leave();
    }
    left = true;
    tick.cancel();
    call.cancel();
  }

  boolean isParked() {
    return parked;
  }

  boolean isPolledAlone() {
    return received.awake() == 1;
  }

  void poll(int wanted) {
    if (parked) {
      endpoint.progress();
      wakeIfSpunOn();
    } else {
      drive(wanted);
    }
  }

  void pollOrPark(int wanted) {
    if (drive(wanted)) {
      idlePolls = 0;
    } else if (++idlePolls > IDLE_POLLS_TO_PARK) {
      park();
    }
  }

  private boolean drive(int wanted) {
    return wanted == EVERYTHING ? endpoint.progress() : endpoint.poll(wanted);
  }

  /** Treats a long run of posts as polling: a streaming sender polls only when its queue fills. */
  void posted() {
    if (parked && (isSpunOn() || (++postsWhileParked > POSTS_TO_TRUST && !isWatched()))) {
      wake();
    }
  }

  /**
   * Shortens the time to the next check, because there is work that would stall if the pollers
   * stopped now.
   */
  void checkSoon() {
    workWaits = true;
    if (period > USUAL_CHECK_NANOS && !parked) {
      period = USUAL_CHECK_NANOS;
      scheduleTick();
    }
  }

  private void wakeIfSpunOn() {
    if (parked && isSpunOn()) {
      wake();
    }
  }

  /** Does the work that is waiting, and leaves the rest, and what comes later, to the reactor. */
  void park() {
    park(ROUNDS_BEFORE_YIELDING);
  }

  /**
   * As {@link #park()}, making progress for up to this many rounds before it first tries to stop.
   */
  void park(int eagerRounds) {
    markParked();
    for (int round = 1; round <= ROUNDS_BEFORE_YIELDING; round++) {
      if ((!endpoint.progress() || round >= eagerRounds) && endpoint.sleep()) {
        return;
      }
    }
    serveSoon();
  }

  /** Asks the reactor to {@link #serve} the queue pair at once. Needs no lock. */
  void serveSoon() {
    call.by(System.nanoTime());
  }

  void serveBy(long deadline) {
    call.by(deadline);
  }

  /** Does work that no other thread may see. Call with no queue lock held. */
  void serve() {
    boolean onReactor = reactor.isCaller();
    boolean polled = onReactor && wasPolled();
    HeldLock held = lock.acquire();
    try {
      if (left) {
        return;
      }
      endpoint.hurry();
      boolean busy = onReactor && wasJustServed();
      if (polled) {
        lastPolled = lastServed;
      }
      if (!onReactor) {
        serveForBorrower();
      } else if (polled && isSpunOn() && (!parked || busy)) {
        wakeIfSpunOn();
        endpoint.progress();
      } else if (justWoken && !parked) {
        // The peer rang before it saw that the queue pair was awake, and the first check is still
        // to come.
        endpoint.progress();
      } else {
        takeOver(polled, busy);
      }
    } catch (RuntimeException | Error e) {
      endpoint.breakDown(e);
      throw e;
    } finally {
      held.release();
    }
  }

  private void takeOver(boolean polled, boolean busy) {
    // A poller that is waiting for the lock, or for the reactor's own CPU, has not left.
    if (!polled && (!parked || lastServed - lastPolled > TICK_NANOS / 4)) {
      sent.rest();
      received.rest();
    }
    boolean watched = isWatched();
    park(watched ? ONE_ROUND : ROUNDS_BEFORE_YIELDING);
    boolean usedByPeer = endpoint.remoteAccess().takeUsed();
    if (usedByPeer) {
      reactor.linger();
    }
    // Acknowledgements do not end a run of posts; anything else that needs the reactor does.
    if (!busy || watched || usedByPeer) {
      postsWhileParked = 0;
    }
  }

  /**
   * Serves the queue pair for a thread that has borrowed its socket, and will come back for
   * whatever is left there.
   */
  private void serveForBorrower() {
    if (parked) {
      postsWhileParked = 0;
      park(ONE_ROUND);
    } else {
      endpoint.progress();
    }
  }

  /**
   * Serves only a parked queue pair. Whether an awake one's pollers have left is for the periodic
   * check to judge, over a whole period.
   */
  private void serveIfParked() {
    if (parked) {
      serve();
    }
  }

  /**
   * Whether the reactor also served the queue pair within the last tick. Waking it for a lone
   * message, such as a probe, would cost pollers thousands of empty polls.
   */
  private boolean wasJustServed() {
    long before = lastServed;
    lastServed = System.nanoTime();
    return lastServed - before < TICK_NANOS;
  }

  private void checkPollers() {
    if (parked) {
      return;
    }
    justWoken = false;
    nanosUnpolled = wasPolled() ? 0 : nanosUnpolled + period;
    // A few large posts take longer than a tick, and the poll comes after them.
    boolean sending = haveSendsMoved() && nanosUnpolled <= LONGEST_POSTING_NANOS;
    if (nanosUnpolled == 0 || sending) {
      endpoint.hurry();
      long longest =
          workWaits || nanosUnpolled > 0 ? USUAL_CHECK_NANOS : endpoint.longestCheckNanos();
      workWaits = false;
      period = Math.min(2 * period, longest);
      scheduleTick();
    } else {
      nanosUnpolled = 0;
      serve();
      if (!parked) {
        scheduleTick();
      }
    }
  }

  /**
   * Whether sends were posted or finished since the last call. Takes no lock, so the answer may be
   * a tick late.
   */
  private boolean haveSendsMoved() {
    long before = sendsSeen;
    sendsSeen = sends.posted() + sends.finished();
    return sendsSeen != before;
  }

  private boolean wasPolled() {
    long before = pollsSeen;
    pollsSeen = sent.polls() + received.polls();
    return pollsSeen != before;
  }

  private boolean isSpunOn() {
    return (sent.isSpunOn() || received.isSpunOn()) && !isWatched();
  }

  private boolean isWatched() {
    return sent.isWatched() || received.isWatched();
  }

  private void wake() {
    parked = false;
    justWoken = true;
    idlePolls = 0;
    for (SoftCompletions.Member member : memberships) {
      member.wake();
    }
    endpoint.wake();
    period = TICK_NANOS;
    scheduleTick();
  }

  private void markParked() {
    if (!parked) {
      parked = true;
      postsWhileParked = 0;
      endpoint.parked();
      for (SoftCompletions.Member member : memberships) {
        member.park();
      }
    }
  }

  private void scheduleTick() {
    tick.by(Reactor.nextTick(period));
  }
}
