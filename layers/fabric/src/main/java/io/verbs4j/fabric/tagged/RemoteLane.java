package io.verbs4j.fabric.tagged;

import io.verbs4j.RdmaException;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.LinkedPeer;
import io.verbs4j.link.Link;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The messages to and from another rank, on a link that carries nothing else.
 *
 * <p>Either end dials when it first needs the other, since a receive from any source cannot know
 * whom to dial. If both do, the higher rank's link is used. An end sends no message until it has
 * been given a window, which shows that the other has chosen the link too.
 */
final class RemoteLane implements Lane {
  /**
   * The most steps in one call, so that other lanes and threads that want the lock get their turn.
   */
  private static final int MOST_STEPS = 64;

  private final Mailbox mailbox;
  private final Mailbox.Members members;
  private final Matcher matcher;
  private final int rank;
  private final Outgoing outgoing;
  private final Incoming incoming;
  private @Nullable LinkedPeer peer;
  // The lower rank's link, where both have dialled. That rank closes it once it has this end's.
  private @Nullable LinkedPeer spare;
  private boolean settled;
  private boolean gone;

  RemoteLane(
      Mailbox mailbox,
      Mailbox.Members members,
      Matcher matcher,
      Confinement confinement,
      int rank,
      long window) {
    this.mailbox = mailbox;
    this.members = members;
    this.matcher = matcher;
    this.rank = rank;
    outgoing = new Outgoing(confinement);
    incoming = new Incoming(rank, window, matcher, confinement, outgoing);
  }

  /** Whether the rank has left, and all that it sent has been read. */
  boolean isGone() {
    return gone || (peer == null && members.hasLeft(rank));
  }

  boolean isHeldBack() {
    return outgoing.isHeldBack();
  }

  /** Dials the rank if there is no link. Even a receive needs one, to notice if the rank ends. */
  void connect() {
    if (peer == null && !isGone()) {
      use(members.dial(rank));
    } else if (isGone()) {
      gone = true;
      mailbox.wake(rank);
    }
  }

  /** Takes a link that the rank has dialled. */
  void attach(LinkedPeer dialled, boolean byHigherRank) {
    if (settled || gone) {
      dialled.dismiss();
    } else if (peer == null || byHigherRank) {
      close(peer);
      use(dialled);
    } else {
      close(spare);
      spare = dialled;
    }
  }

  @Override
  public void send(Request send) {
    outgoing.add(send);
    connect();
  }

  @Override
  public void deliver(UnexpectedMessage message, Request receive) {
    incoming.deliver(message, receive);
  }

  /** Polls the rank's link now, ahead of the hub's own polling. */
  boolean poll() {
    return peer != null && peer.poll();
  }

  @Override
  public boolean progress() throws CollectiveException {
    LinkedPeer linked = peer;
    Link link = linked == null ? null : linked.openLink();
    boolean moved = linked != null && link != null && exchange(linked, link);
    if (!settled && linked != null) {
      moved |= settle(linked, link);
    }
    return (!moved && (gone || (linked != null && linked.hasLeft())) && endIfRead(link)) || moved;
  }

  void tick(long now, long timeoutNanos) {
    if (spare != null && settled) {
      spare.dismiss();
      spare = null;
    }
    if (peer != null && !settled) {
      peer.probe(now, timeoutNanos);
    }
  }

  @Override
  public List<Request> unfinished() {
    return Stream.concat(incoming.unfinished(), outgoing.unfinished()).toList();
  }

  @Override
  public boolean isBusy() {
    return outgoing.isBusy() || incoming.isBusy();
  }

  @Override
  public void fail(CollectiveException why) {
    incoming.revoke();
    unfinished().forEach(request -> request.end(why));
    incoming.clear();
    outgoing.clear();
  }

  /** Ends the links that the group has not taken over, passing on a failure if there is one. */
  void closeUnadopted(@Nullable CollectiveException failure) {
    for (LinkedPeer link : new @Nullable LinkedPeer[] {settled ? null : peer, spare}) {
      if (link != null && failure != null) {
        link.abort(failure);
      } else {
        close(link);
      }
    }
  }

  private boolean exchange(LinkedPeer linked, Link link) {
    boolean moved = false;
    for (int steps = 0; steps < MOST_STEPS; steps++) {
      boolean wanting = matcher.hasWaitingRequests();
      boolean stepped = incoming.hasAnswers() && incoming.tryAnswer(linked);
      stepped |= outgoing.hasWork() && outgoing.step(linked, link);
      stepped |= tryRead(linked, link);
      if (!stepped && !(isBusy() && linked.poll())) {
        return moved;
      }
      moved |= stepped;
      // The caller may be about to ask for the next message, which then need not be copied twice.
      if (wanting && !matcher.hasWaitingRequests() && !isBusy() && !incoming.hasAnswers()) {
        break;
      }
    }
    mailbox.wake(rank);
    return moved;
  }

  private boolean tryRead(LinkedPeer linked, Link link) {
    try {
      if (!link.nextRecord()) {
        return false;
      }
      if (!incoming.tryTake(link.in())) {
        return false;
      }
      link.releaseRecord();
      return true;
    } catch (RdmaException e) {
      linked.broke(e);
      return false;
    }
  }

  /**
   * Adopts the link once the peer has chosen it too. Until then, its failure counts only if a
   * request needs the rank.
   */
  private boolean settle(LinkedPeer linked, @Nullable Link link) throws CollectiveException {
    CollectiveException failure = linked.failure();
    if (link != null && outgoing.hasWindow()) {
      settled = true;
      members.keep(linked);
      mailbox.open(rank, new FastPath(rank, linked, link, matcher, outgoing, incoming));
      return true;
    }
    if (failure == null) {
      return false;
    }
    gone = failure.reason() == Reason.PEER_LEFT || members.hasLeft(rank);
    if (!gone && (isBusy() || !wants().isEmpty())) {
      throw failure;
    }
    linked.close();
    peer = null;
    if (spare != null && !gone) {
      use(spare);
      spare = null;
    }
    mailbox.wake(rank);
    return true;
  }

  /**
   * Once a rank has left and its records are read, fails only the requests that need it, so that
   * the others can finish.
   */
  private boolean endIfRead(@Nullable Link link) {
    if (link != null && !link.in().isEmpty()) {
      return false;
    }
    gone = true;
    outgoing.endIfPosted();
    List<Request> wants = wants();
    if (!isBusy() && wants.isEmpty()) {
      return false;
    }
    CollectiveException why = mailbox.left(rank);
    fail(why);
    wants.forEach(request -> mailbox.withdraw(request, why));
    return true;
  }

  private List<Request> wants() {
    return matcher.wants().stream().filter(request -> request.peer == rank).toList();
  }

  private void use(LinkedPeer link) {
    peer = link;
    incoming.reset();
    link.onNews(() -> mailbox.wake(rank));
    mailbox.wake(rank);
  }

  private static void close(@Nullable LinkedPeer link) {
    if (link != null) {
      link.dismiss();
    }
  }
}
