package io.verbs4j.agent.sockets;

import io.verbs4j.agent.jdk.Jdk;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One selector's interest in one descriptor. Its {@link EpollProxy} does the locking. */
final class Watch {
  private final EpollProxy proxy;
  final int fd;

  /**
   * The events that the JDK asked for. The connection is sure to stay open only while this is not
   * 0.
   */
  volatile int interest;

  /** What the kernel watches the descriptor for: the directions that have not moved. */
  volatile int inKernel;

  /** Null until the connection has a carrier. */
  @Nullable Connection connection;

  @Nullable Carrier carrier;

  // These are for the selecting thread alone.
  boolean awake;
  @Nullable Watch nextAwake;
  int lastReadyRound;
  int unansweredBells;

  Watch(EpollProxy proxy, int fd) {
    this.proxy = proxy;
    this.fd = fd;
  }

  /** The lane of a direction, if that has moved and is of interest. */
  @Nullable Lane lane(int direction) {
    if (connection == null || (interest & direction) == 0) {
      return null;
    }
    return connection.lane(direction);
  }

  /** The descriptor of the input lane's bell. The watch must have a carrier. */
  int inputBell() {
    return Objects.requireNonNull(carrier).input().bellDescriptor();
  }

  void wake() throws IOException {
    proxy.wake(this);
  }

  void refresh() throws IOException {
    proxy.refresh(this);
  }

  /** Leaves the selector, because the connection is closing. */
  void forget() {
    proxy.forget(this);
  }

  /** Leaves the connection, because the selector is closing. */
  void detach() {
    if (connection != null) {
      connection.removeWatch(this);
    }
  }

  int readyDirections() throws IOException {
    answerMissedBells();
    Lane in = lane(Jdk.IN);
    Lane out = lane(Jdk.OUT);
    return (in != null && in.isReady() ? Jdk.IN : 0) | (out != null && out.isReady() ? Jdk.OUT : 0);
  }

  /**
   * Asks for the bell to ring when a transfer becomes possible; false if one is possible already.
   */
  boolean arm() throws IOException {
    answerMissedBells();
    Lane in = lane(Jdk.IN);
    Lane out = lane(Jdk.OUT);
    return (in == null || in.arm()) && (out == null || out.arm());
  }

  /**
   * Handles a ring of a direction's bell. If the direction is on TCP or of no interest, the ring is
   * kept until that changes.
   */
  void answer(int direction, boolean mayBeHungUp) throws IOException {
    Lane lane = lane(direction);
    if (lane == null || connection == null) {
      unansweredBells |= direction;
      return;
    }
    unansweredBells &= ~direction;
    if (lane.answerBell()) {
      connection.wakeOtherSelectors(this, direction);
    }
    if (mayBeHungUp) {
      lane.checkBell();
    }
  }

  /**
   * Handles the rings that were kept, since the kernel reports each ring, and the peer's death,
   * only once.
   */
  private void answerMissedBells() throws IOException {
    if ((unansweredBells & Jdk.IN) != 0) {
      answer(Jdk.IN, true);
    }
    if ((unansweredBells & Jdk.OUT) != 0) {
      answer(Jdk.OUT, true);
    }
  }
}
