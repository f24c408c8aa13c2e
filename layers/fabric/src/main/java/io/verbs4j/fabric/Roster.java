package io.verbs4j.fabric;

import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.Hello;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.link.LinkedPeer;
import io.verbs4j.fabric.rendezvous.Host;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An endpoint's groups, and the links that have come for groups that it has yet to join. */
final class Roster implements Hub.Owner {
  private static final int MOST_EARLY_LINKS = 4096;

  private record Early(LinkedPeer link, Hello hello, long since) {}

  private final List<Member> members = new ArrayList<>();
  private final ArrayDeque<Early> early = new ArrayDeque<>();
  private final long patienceNanos;
  private final int rank;
  @Nullable Host host;

  Roster(int rank, Duration timeout) {
    this.rank = rank;
    patienceNanos = 2 * timeout.toNanos();
  }

  void add(Member member) {
    members.add(member);
    for (Early link : List.copyOf(early)) {
      if (link.hello.group() == member.key) {
        early.remove(link);
        member.attach(link.link, link.hello);
      }
    }
  }

  boolean remove(Member member) {
    return members.remove(member);
  }

  List<Member> members() {
    return List.copyOf(members);
  }

  /** Joins run one at a time, so that two cannot choose one id. */
  boolean isNextToJoin(Member candidate) {
    for (Member member : members) {
      if (!member.join.isComplete() && member.failure() == null) {
        return member.equals(candidate);
      }
    }
    return false;
  }

  BitSet freeIds() {
    BitSet free = new BitSet();
    free.set(0, Endpoint.GROUP_IDS);
    members.forEach(member -> free.clear(member.id));
    return free;
  }

  @Override
  public void admit(LinkedPeer link, Hello hello) {
    if (hello.purpose() == Hello.Purpose.MEMBER) {
      admitMember(link, hello);
    } else if (hello.purpose() == Hello.Purpose.AGGREGATION) {
      refuse(link, Reason.REFUSED, "is not an aggregator");
    } else if (host == null) {
      refuse(link, Reason.PEER_LEFT, "of another job, which has formed already, has this address");
    } else {
      host.admit(link, hello);
    }
  }

  @Override
  public boolean progress() {
    boolean moved = host != null && host.progress();
    for (int i = 0; i < members.size(); i++) {
      moved |= members.get(i).progress();
    }
    return moved;
  }

  @Override
  public void tick(long now) {
    for (int i = 0; i < members.size(); i++) {
      members.get(i).tick(now);
    }
    while (!early.isEmpty() && now - early.getFirst().since > patienceNanos) {
      refuse(early.removeFirst().link, Reason.TIMED_OUT, "did not join the group in time");
    }
  }

  @Override
  public void crashed(RuntimeException cause) {
    members.forEach(member -> member.abandon("lost its devices: " + cause, cause));
  }

  private void admitMember(LinkedPeer link, Hello hello) {
    for (Member member : members) {
      if (member.key == hello.group()) {
        member.attach(link, hello);
        return;
      }
    }
    if (early.size() < MOST_EARLY_LINKS) {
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
