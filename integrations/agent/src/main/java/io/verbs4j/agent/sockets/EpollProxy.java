package io.verbs4j.agent.sockets;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.verbs4j.agent.jdk.Jdk;
import io.verbs4j.linux.EpollEvents;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.support.SpinPolicy;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Stands in for the epoll instance of one of the JDK's selectors. A direction that has moved is
 * watched through its bell in place of the socket. Watches that were ready recently are
 * <em>awake</em>: they are checked in each select, and need no bell until the selector sleeps.
 */
final class EpollProxy {
  private static final int ADD = 1;
  private static final int REMOVE = 2;
  private static final int CHANGE = 3;
  private static final int HUNG_UP = 0x2000;
  // Edge-triggered, so that a bell can stay in the set whatever the interest.
  private static final int BELL = Jdk.IN | HUNG_UP | 1 << 31;
  private static final int ROUNDS_AWAKE = 64;
  private static final ByDescriptor<EpollProxy> OPEN = new ByDescriptor<>();

  private final int epoll;
  private final Map<Integer, Watch> watches = new HashMap<>();
  private final ByDescriptor<Watch> byBell = new ByDescriptor<>();
  private final AwakeWatches awake = new AwakeWatches();
  private final SpinPolicy spin = Spinning.newPolicy();
  private volatile boolean hasBells;
  private boolean closed;
  private int round;

  private EpollProxy(int epoll) {
    this.epoll = epoll;
  }

  static EpollProxy of(int epoll) {
    EpollProxy proxy = OPEN.get(epoll);
    if (proxy == null) {
      proxy = new EpollProxy(epoll);
      OPEN.put(epoll, proxy);
    }
    return proxy;
  }

  /**
   * Forgets the selector with this descriptor, if there is one. Call before closing the descriptor.
   */
  static void close(int epoll) {
    EpollProxy proxy = OPEN.remove(epoll);
    if (proxy != null) {
      proxy.close();
    }
  }

  static void attachToAll(Connection connection) throws IOException {
    for (EpollProxy proxy : OPEN.all()) {
      int errno = proxy.attach(connection.number);
      if (errno != 0) {
        throw new ErrnoException("epoll_ctl", errno);
      }
    }
  }

  /** As epoll_ctl, on the selecting thread. */
  synchronized int control(int operation, int fd, int events) throws IOException {
    Watch watch = watches.get(fd);
    if (watch == null) {
      watch = new Watch(this, fd);
      watches.put(fd, watch);
    }
    watch.interest = operation == REMOVE ? 0 : events;
    int errno = Math.max(attach(fd), update(watch));
    if (watch.connection == null) {
      if (watch.interest == 0) {
        watches.remove(fd);
      }
    } else if (watch.interest != 0) {
      keepAwake(watch);
    }
    return errno;
  }

  /** As epoll_wait. */
  int await(long events, int room, int millis) throws IOException {
    round++;
    if (millis == 0) {
      return collect(events, room, 0);
    }
    long start = System.nanoTime();
    long deadline = start + (millis < 0 ? Long.MAX_VALUE : MILLISECONDS.toNanos(millis));
    for (int left = millis; ; ) {
      int count = awake.size() == 0 ? 0 : poll(events, room, start, deadline);
      if (count == 0) {
        count = collect(events, room, arm() ? left : 0);
      }
      if (count != 0) {
        return count;
      }
      start = System.nanoTime();
      if (millis > 0) {
        left = (int) Math.ceilDiv(deadline - start, 1_000_000);
        if (left <= 0) {
          return 0;
        }
      }
    }
  }

  /**
   * Makes the epoll instance get readable when a lane gets ready; false if one is ready already.
   */
  boolean arm() throws IOException {
    return awake.armAll();
  }

  /**
   * Makes the selecting thread check a watch, by asking epoll whether its bell is writable, which
   * it always is.
   */
  synchronized void wake(Watch watch) throws IOException {
    if (!closed && watch.carrier != null) {
      Jdk.epollControl(epoll, CHANGE, watch.inputBell(), BELL | Jdk.OUT);
    }
  }

  synchronized void refresh(Watch watch) throws IOException {
    if (!closed) {
      var _ = update(watch);
      wake(watch);
    }
  }

  /**
   * Forgets a watch. Call before its connection closes, which takes the bells out of the epoll set.
   */
  synchronized void forget(Watch watch) {
    Carrier carrier = watch.carrier;
    if (carrier != null) {
      watch.carrier = null;
      watches.remove(watch.fd);
      byBell.remove(carrier.input().bellDescriptor());
      byBell.remove(carrier.output().bellDescriptor());
    }
  }

  private synchronized void close() {
    closed = true;
    for (Watch watch : watches.values()) {
      watch.detach();
    }
  }

  /** Makes the kernel watch the directions that are on TCP. Returns an errno, or 0. */
  private int update(Watch watch) throws IOException {
    int wanted = watch.interest;
    wanted &= watch.lane(Jdk.IN) == null ? ~0 : ~Jdk.IN;
    wanted &= watch.lane(Jdk.OUT) == null ? ~0 : ~Jdk.OUT;
    int was = watch.inKernel;
    watch.inKernel = wanted;
    if (wanted == was) {
      return 0;
    }
    return Jdk.epollControl(
        epoll, was == 0 ? ADD : wanted == 0 ? REMOVE : CHANGE, watch.fd, wanted);
  }

  /** Adds the bells of a watched descriptor that has got a carrier. Returns an errno, or 0. */
  private synchronized int attach(int fd) throws IOException {
    Connection connection = Connections.of(fd);
    Carrier carrier = connection == null ? null : connection.carrier;
    Watch watch = carrier == null || closed ? null : watches.get(fd);
    if (connection == null || carrier == null || watch == null || watch.connection != null) {
      return 0;
    }
    hasBells = true;
    connection.addWatch(watch);
    watch.carrier = carrier;
    watch.connection = connection;
    int errno = 0;
    for (Lane lane : List.of(carrier.input(), carrier.output())) {
      byBell.put(lane.bellDescriptor(), watch);
      errno = Math.max(errno, Jdk.epollControl(epoll, ADD, lane.bellDescriptor(), BELL));
    }
    return errno;
  }

  private int poll(long events, int room, long start, long deadline) throws IOException {
    for (int passes = 0; Spinning.goesOn(spin, passes, start, deadline); passes++) {
      int count = collect(events, room, 0);
      if (count != 0) {
        spin.found(passes);
        return count;
      }
    }
    return 0;
  }

  /** Gets the kernel's events, takes out those of bells, and adds those of lanes. */
  private int collect(long events, int room, int millis) throws IOException {
    int count = Jdk.epollWait(epoll, events, room - Math.min(awake.size(), room / 2), millis);
    if (count < 0 || !hasBells) {
      return count;
    }
    int fromKernel = count == 0 ? 0 : answerBells(events, count);
    count = fromKernel;
    // Watches that do not fit in this select's events come first in the next.
    for (int left = awake.size(); left > 0 && count < room; left--) {
      Watch watch = awake.first();
      int ready = watch.readyDirections();
      if (ready != 0) {
        watch.lastReadyRound = round;
        count += add(events, watch.inKernel == 0 ? 0 : fromKernel, count, watch.fd, ready);
      }
      boolean sleeps = round - watch.lastReadyRound > ROUNDS_AWAKE && watch.arm();
      awake.removeFirst();
      if (!sleeps) {
        awake.add(watch);
      }
    }
    return count;
  }

  /**
   * Appends an event and returns 1, or merges it into one of the kernel's for that fd and returns
   * 0.
   */
  private static int add(long events, int among, int count, int fd, int ready) {
    for (int i = 0; i < among; i++) {
      if (EpollEvents.descriptor(events, i) == fd) {
        EpollEvents.set(events, i, fd, EpollEvents.events(events, i) | ready);
        return 0;
      }
    }
    EpollEvents.set(events, count, fd, ready);
    return 1;
  }

  /**
   * Handles the events of bells and removes them from the array. Returns how many events are left.
   */
  private int answerBells(long events, int count) throws IOException {
    int kept = 0;
    for (int i = 0; i < count; i++) {
      int fd = EpollEvents.descriptor(events, i);
      int happened = EpollEvents.events(events, i);
      Watch watch;
      int direction;
      synchronized (this) {
        watch = byBell.get(fd);
        if (watch == null) {
          EpollEvents.set(events, kept++, fd, happened);
          continue;
        }
        direction = fd == watch.inputBell() ? Jdk.IN : Jdk.OUT;
        if ((happened & Jdk.OUT) != 0) {
          Jdk.epollControl(epoll, CHANGE, fd, BELL);
        }
      }
      if ((happened & Jdk.IN) != 0) {
        watch.answer(direction, (happened & HUNG_UP) != 0);
      }
      keepAwake(watch);
    }
    return kept;
  }

  private void keepAwake(Watch watch) {
    watch.lastReadyRound = round;
    awake.add(watch);
  }
}
