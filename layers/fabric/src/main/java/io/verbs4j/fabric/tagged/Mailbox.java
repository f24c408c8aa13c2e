package io.verbs4j.fabric.tagged;

import static io.verbs4j.fabric.CollectiveException.NONE;
import static io.verbs4j.fabric.Group.ANY_SOURCE;
import static io.verbs4j.fabric.Group.NO_RANK;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.LinkedPeer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One member's tagged messages. No call waits, and all are made under the hub's lock. Ranks are
 * those of the group, and have been checked.
 */
public final class Mailbox {
  /** What the group knows of its members. */
  public interface Members {
    /** Starts to connect to a member. */
    LinkedPeer dial(int rank);

    /** Makes a link the group's: its failure fails the group, and it closes with the group. */
    void keep(LinkedPeer link);

    /**
     * Whether the link that carries collectives to a member shows that the member has closed the
     * group.
     */
    boolean hasLeft(int rank);

    /** A member's rank in the job. */
    int jobRank(int rank);
  }

  // Limits on the bytes of unexpected messages held here: from all senders together, and from one.
  private static final long ALL_WINDOWS = 64 << 20;
  private static final long LEAST_WINDOW = 256 << 10;
  private static final long MOST_WINDOW = 8 << 20;

  private final Matcher matcher = new Matcher();
  private final Confinement confinement = new Confinement();
  private final Members members;
  private final int rank;
  private final long window;
  private final @Nullable Lane[] byRank;
  private final @Nullable FastPath[] fastPaths;
  private final List<Lane> lanes = new ArrayList<>();
  private final BitSet awake = new BitSet();

  /** The mailbox of a rank in a group of this size. */
  public Mailbox(Members members, int rank, int size) {
    this.members = members;
    this.rank = rank;
    window = Math.clamp(ALL_WINDOWS / Math.max(1, size - 1), LEAST_WINDOW, MOST_WINDOW);
    byRank = new Lane[size];
    fastPaths = new FastPath[size];
  }

  /** Takes a link that another member has dialled. */
  public void attach(LinkedPeer link, int peer) {
    ((RemoteLane) lane(peer)).attach(link, peer > rank);
  }

  /** The fast path to and from a rank; null until the rank is connected. */
  public @Nullable FastPath fastPath(int peer) {
    return peer >= 0 ? fastPaths[peer] : null;
  }

  /** Starts a send. The memory of a send to this rank itself must not be confined. */
  public void send(Request send) {
    if (send.peer == NO_RANK) {
      send.end(null);
      return;
    }
    send.length = send.capacity();
    lane(send.peer).send(send);
    wake(send.peer);
  }

  /** Starts a receive. */
  public void receive(Request receive) {
    if (receive.peer == NO_RANK) {
      receive.end(null);
      return;
    }
    UnexpectedMessage message = matcher.post(receive);
    if (message == null) {
      connectFor(receive);
    } else {
      lane(message.peer).deliver(message, receive);
      wake(message.peer);
    }
  }

  /** Ends a probe if its message is here, and otherwise keeps it if it is to wait. */
  public void probe(Request probe, boolean waits) {
    if (probe.peer == NO_RANK) {
      probe.end(null);
      return;
    }
    matcher.probe(probe, waits);
    if (waits) {
      connectFor(probe);
    }
  }

  /**
   * Withdraws a receive or a probe, which then never ends. Returns false if it has found its
   * message.
   */
  public boolean withdraw(Request request) {
    return matcher.withdraw(request);
  }

  /** Polls the link to a rank now, and tells whether anything had completed. */
  public boolean poll(int peer) {
    return peer >= 0 && byRank[peer] instanceof RemoteLane lane && lane.poll();
  }

  /** Does what can be done now, and tells whether anything moved. */
  public boolean progress() throws CollectiveException {
    boolean moved = false;
    for (int peer = awake.nextSetBit(0); peer >= 0; peer = awake.nextSetBit(peer + 1)) {
      awake.clear(peer);
      moved |= lane(peer).progress();
      if (confinement.hasLeftWork()) {
        awake.set(peer);
        moved |= confinement.takeNews();
      }
    }
    return moved;
  }

  /**
   * Probes new links, and fails receives from any source once all other ranks have left. Called
   * several times a second.
   */
  public void tick(long now, long timeoutNanos) {
    for (int i = 0; i < lanes.size(); i++) {
      if (lanes.get(i) instanceof RemoteLane lane) {
        lane.tick(now, timeoutNanos);
      }
    }
    if (matcher.hasWaitingRequests() && byRank.length > 1 && haveAllLeft()) {
      CollectiveException why =
          new CollectiveException(Reason.PEER_LEFT, "all other ranks have left the group");
      matcher.wants().stream()
          .filter(request -> request.peer == ANY_SOURCE)
          .forEach(request -> withdraw(request, why));
    }
  }

  /** Whether any request has yet to end. */
  public boolean isBusy() {
    return matcher.hasWaitingRequests() || isMoving();
  }

  /** Whether a send, or a receive that has matched a message, has yet to end. */
  public boolean isMoving() {
    for (int i = 0; i < lanes.size(); i++) {
      if (lanes.get(i).isBusy()) {
        return true;
      }
    }
    return false;
  }

  /** One of the requests that have yet to end, for the message of a timeout. */
  public String describeWait() {
    for (Lane lane : lanes) {
      if (lane.isBusy()) {
        Request first = lane.unfinished().getFirst();
        boolean heldBack = lane instanceof RemoteLane remote && remote.isHeldBack();
        return "a message with %s between it and rank %s%s"
            .formatted(
                first.describeTag(),
                members.jobRank(first.peer),
                heldBack ? ", which has too many that it has not asked for" : "");
      }
    }
    Request first = matcher.wants().getLast();
    return "a message with %s from %s"
        .formatted(
            first.describeTag(),
            first.peer == ANY_SOURCE ? "any rank" : "rank " + members.jobRank(first.peer));
  }

  /** Ends every request with a failure. With {@code passOn}, the peers are told of it too. */
  public void close(CollectiveException why, boolean passOn) {
    for (Lane lane : lanes) {
      lane.fail(why);
      if (lane instanceof RemoteLane remote) {
        remote.closeUnadopted(passOn ? why : null);
      }
    }
    matcher.wants().forEach(request -> withdraw(request, why));
    matcher.dropMessages();
  }

  void open(int peer, FastPath way) {
    fastPaths[peer] = way;
  }

  void wake(int peer) {
    awake.set(peer);
  }

  void withdraw(Request request, CollectiveException why) {
    request.end(why);
    matcher.withdraw(request);
  }

  CollectiveException left(int peer) {
    int jobRank = members.jobRank(peer);
    return new CollectiveException(
        Reason.PEER_LEFT, "rank " + jobRank + " has left the group", jobRank, NONE);
  }

  private void connectFor(Request request) {
    if (!request.getAsBoolean()
        && request.peer >= 0
        && lane(request.peer) instanceof RemoteLane lane) {
      lane.connect();
    }
  }

  private boolean haveAllLeft() {
    return IntStream.range(0, byRank.length)
        .filter(peer -> peer != rank)
        .allMatch(peer ->
            byRank[peer] instanceof RemoteLane lane ? lane.isGone() : members.hasLeft(peer));
  }

  private Lane lane(int peer) {
    Lane lane = byRank[peer];
    if (lane == null) {
      lane =
          peer == rank
              ? new OwnLane(matcher, confinement, window)
              : new RemoteLane(this, members, matcher, confinement, peer, window);
      lanes.add(lane);
      byRank[peer] = lane;
    }
    return lane;
  }
}
