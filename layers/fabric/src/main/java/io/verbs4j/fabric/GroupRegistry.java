package io.verbs4j.fabric;

import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.Hello;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.link.LinkedPeer;
import io.verbs4j.fabric.rendezvous.RendezvousServer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An endpoint's groups, and the links that have come for groups that it has yet to join. */
final class GroupRegistry implements Hub.Owner {
  private static final int MOST_EARLY_LINKS = 4096;
  private static final int CLOSED_GROUPS_KEPT = 1024;

  private record Early(LinkedPeer link, Hello hello, long since) {}

  // Replaced when it changes, since a split adds and removes groups while they are being driven.
  private Member[] members = {};
  private final SequencedSet<Long> closedKeys = new LinkedHashSet<>();
  private final ArrayDeque<Early> early = new ArrayDeque<>();
  private final ArrayDeque<Object> turns = new ArrayDeque<>();
  private final long patienceNanos;
  private final int rank;
  private @Nullable RendezvousServer rendezvous;

  GroupRegistry(int rank, Duration timeout) {
    this.rank = rank;
    patienceNanos = 2 * timeout.toNanos();
  }

  /** Sets the server that gets the links to the rendezvous; null once the job has formed. */
  void serveRendezvous(@Nullable RendezvousServer server) {
    rendezvous = server;
  }

  void add(Member member) {
    members = Stream.concat(Stream.of(members), Stream.of(member)).toArray(Member[]::new);
    for (Early link : List.copyOf(early)) {
      if (link.hello.group() == member.key) {
        early.remove(link);
        member.attach(link.link, link.hello);
      }
    }
  }

  void remove(Member member) {
    members = Stream.of(members).filter(other -> !other.equals(member)).toArray(Member[]::new);
    closedKeys.add(member.key);
    if (closedKeys.size() > CLOSED_GROUPS_KEPT) {
      closedKeys.removeFirst();
    }
  }

  List<Member> members() {
    return List.of(members);
  }

  /**
   * Queues a join, and returns its token. Joins run one at a time, so that two cannot choose one
   * id, and in the order of the user's calls, which is the only order that the ranks share.
   */
  Object takeTurn() {
    turns.add(new Object());
    return turns.getLast();
  }

  boolean isTurnOf(Object turn) {
    return turn.equals(turns.peek());
  }

  void endTurn(Object turn) {
    turns.remove(turn);
  }

  BitSet freeIds() {
    BitSet free = new BitSet();
    free.set(0, Endpoint.GROUP_IDS);
    members().forEach(member -> free.clear(member.id));
    return free;
  }

  @Override
  public void admit(LinkedPeer link, Hello hello) {
    if (hello.purpose() == Hello.Purpose.MEMBER || hello.purpose() == Hello.Purpose.TAGGED) {
      admitMember(link, hello);
    } else if (hello.purpose() == Hello.Purpose.AGGREGATION) {
      refuse(link, Reason.REFUSED, "is not an aggregator");
    } else if (rendezvous == null) {
      refuse(link, Reason.PEER_LEFT, "of another job, which has formed already, has this address");
    } else {
      rendezvous.admit(link, hello);
    }
  }

  @Override
  public boolean progress() {
    boolean moved = rendezvous != null && rendezvous.progress();
    for (Member member : members) {
      moved |= member.progress();
    }
    return moved;
  }

  @Override
  public boolean isBusy() {
    for (Member member : members) {
      if (member.isBusy() || member.isJoining()) {
        return true;
      }
    }
    return false;
  }

  @Override
  public void tick(long now) {
    boolean anyMoved = false;
    for (Member member : members) {
      anyMoved |= member.hasMoved();
    }
    for (Member member : members) {
      member.tick(now, anyMoved);
    }
    while (!early.isEmpty() && now - early.getFirst().since > patienceNanos) {
      refuse(early.removeFirst().link, Reason.TIMED_OUT, "did not join the group in time");
    }
  }

  @Override
  public void crashed(RuntimeException cause) {
    members().forEach(member -> member.abandon("lost its devices: " + cause, cause));
  }

  private void admitMember(LinkedPeer link, Hello hello) {
    for (Member member : members) {
      if (member.key == hello.group()) {
        member.attach(link, hello);
        return;
      }
    }
    if (hello.purpose() == Hello.Purpose.TAGGED && closedKeys.contains(hello.group())) {
      refuse(link, Reason.PEER_LEFT, "has left the group");
    } else if (early.size() < MOST_EARLY_LINKS) {
      early.add(new Early(link, hello, System.nanoTime()));
    } else {
      refuse(link, Reason.REFUSED, "has too many connections to groups that it has not joined");
    }
  }

  private void refuse(LinkedPeer link, Reason reason, String why) {
    link.abort(
        new CollectiveException(
            reason, "rank " + rank + " " + why, rank, CollectiveException.NONE));
  }
}
