package io.verbs4j.fabric.tagged;

import io.verbs4j.fabric.CollectiveException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * A rank's messages to itself, which are matched and limited like those of other ranks. No send's
 * memory is confined.
 */
final class OwnLane implements Lane {
  private final ArrayDeque<Request> queue = new ArrayDeque<>();
  private final Map<Long, Request> offered = new HashMap<>();
  private final Matcher matcher;
  private final Confinement confinement;
  private final long window;
  private long credit;
  private long offers;

  OwnLane(Matcher matcher, Confinement confinement, long window) {
    this.confinement = confinement;
    this.matcher = matcher;
    this.window = window;
    credit = window;
  }

  @Override
  public void send(Request send) {
    queue.add(send);
  }

  @Override
  public void deliver(UnexpectedMessage message, Request receive) {
    credit += Records.COST;
    if (message.body == null) {
      copy(Objects.requireNonNull(offered.get(message.offer)), receive);
      offered.remove(message.offer);
    } else {
      credit += message.length;
      receive.completeWith(MemorySegment.ofArray(message.body));
    }
  }

  @Override
  public boolean progress() {
    boolean moved = false;
    for (; !queue.isEmpty() && tryPass(queue.getFirst()); queue.removeFirst()) {
      moved = true;
    }
    return moved;
  }

  @Override
  public List<Request> unfinished() {
    return Stream.concat(offered.values().stream(), queue.stream()).toList();
  }

  @Override
  public boolean isBusy() {
    return !queue.isEmpty() || !offered.isEmpty();
  }

  @Override
  public void fail(CollectiveException why) {
    unfinished().forEach(send -> send.end(why));
    queue.clear();
    offered.clear();
  }

  private boolean tryPass(Request send) {
    Request receive = matcher.receiveFor(send.peer, send.tag, send.type, send.length);
    if (receive != null && confinement.allows(receive)) {
      // The receive stays queued during the copy, so that it fails with the group if the copy
      // throws.
      MemorySegment.copy(send.memory, 0, receive.memory, 0, send.length);
      matcher.assign(receive, send.peer, send.tag, send.length);
      receive.end(null);
      send.end(null);
    } else if (receive != null || credit < Records.COST) {
      return false;
    } else if (Records.goesWhole(send.length, credit, window)) {
      credit -= Records.COST + send.length;
      byte[] body = send.copyOfBytes();
      matcher.keep(new UnexpectedMessage(send.peer, send.tag, send.type, send.length, body, 0));
      send.end(null);
    } else {
      credit -= Records.COST;
      offered.put(++offers, send);
      matcher.keep(
          new UnexpectedMessage(send.peer, send.tag, send.type, send.length, null, offers));
    }
    return true;
  }

  private static void copy(Request send, Request receive) {
    receive.completeWith(send.memory);
    send.end(null);
  }
}
