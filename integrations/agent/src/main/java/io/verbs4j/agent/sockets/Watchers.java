package io.verbs4j.agent.sockets;

import java.io.IOException;
import java.util.Arrays;

/** The selectors' watches of one moved connection. */
final class Watchers {
  private static final Watch[] NONE = {};

  private volatile Watch[] all = NONE;

  synchronized void add(Watch watch) {
    Watch[] more = Arrays.copyOf(all, all.length + 1);
    more[all.length] = watch;
    all = more;
  }

  synchronized void remove(Watch watch) {
    all = Arrays.stream(all).filter(each -> !each.equals(watch)).toArray(Watch[]::new);
  }

  /** Wakes the other selectors, after one has silenced a bell that they may be waiting for too. */
  void wakeOthers(Watch waker, int direction) throws IOException {
    for (Watch watch : all) {
      if (!watch.equals(waker) && (watch.interest & direction) != 0) {
        watch.wake();
      }
    }
  }

  /** Updates every selector after a direction has moved, or has come back to TCP. */
  void followMove() throws IOException {
    for (Watch watch : all) {
      watch.refresh();
    }
  }

  void forgetAll() {
    for (Watch watch : all) {
      watch.forget();
    }
  }
}
