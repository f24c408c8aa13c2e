package io.verbs4j.conformance.model;

import static io.verbs4j.QueuePairState.ERROR;
import static io.verbs4j.QueuePairState.INIT;
import static io.verbs4j.QueuePairState.READY_TO_SEND;
import static io.verbs4j.QueuePairState.RESET;

import io.verbs4j.CompletionStatus;
import io.verbs4j.QueuePairState;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;

/**
 * What the contract says that each verb does, with no device. Each method returns whether the verb
 * is legal, and changes nothing if it is not.
 */
final class Model {
  static final int DEPTH = 3;

  /** Anything that can be closed, and used by something else. */
  static class Item {
    final List<Item> used;
    int users;
    boolean open = true;

    Item(Item... used) {
      this.used = List.of(used);
    }

    boolean create() {
      open = used.stream().allMatch(item -> item.open);
      used.forEach(item -> item.users += open ? 1 : 0);
      return open;
    }

    boolean close() {
      if (open && users == 0) {
        open = false;
        used.forEach(item -> item.users--);
      }
      return !open;
    }
  }

  record Request(long id, Item region) {}

  record Entry(long id, CompletionStatus status) {}

  static final class Completions extends Item {
    final List<WorkQueue> feeders = new ArrayList<>();
    boolean armed;
    boolean announced;

    Completions(Item... channel) {
      super(channel);
    }

    int size() {
      return feeders.stream().mapToInt(feeder -> feeder.unpolled.size()).sum();
    }

    boolean arm() {
      boolean legal = open && !used.isEmpty();
      armed |= legal;
      return legal;
    }

    /** Order holds within a work queue only, so the entry may be the oldest of any. */
    boolean take(Entry entry) {
      for (WorkQueue feeder : feeders) {
        if (entry.equals(feeder.unpolled.peek())) {
          feeder.unpolled.remove();
          return true;
        }
      }
      return false;
    }
  }

  static final class WorkQueue {
    final Queue<Request> posted = new ArrayDeque<>();
    final Queue<Entry> unpolled = new ArrayDeque<>();
    private final Completions completions;

    WorkQueue(Completions completions) {
      this.completions = completions;
      completions.feeders.add(this);
    }

    boolean post(Request request) {
      return posted.size() + unpolled.size() < DEPTH && posted.add(request);
    }

    void finish(CompletionStatus status) {
      unpolled.add(new Entry(posted.remove().id, status));
      completions.announced |= completions.armed;
      completions.armed = false;
    }
  }

  static final class Pair extends Item {
    final WorkQueue sends;
    final WorkQueue receives;
    QueuePairState state = INIT;
    Pair peer;

    Pair(Item domain, Completions sent, Completions received) {
      super(domain, sent, received);
      sends = new WorkQueue(sent);
      receives = new WorkQueue(received);
    }

    boolean receive(Request request) {
      return state != RESET && post(receives, request);
    }

    /** A connected one needs a receive at its peer: without one, transports differ. */
    boolean send(Request request) {
      if ((state != READY_TO_SEND && state != ERROR) || !post(sends, request)) {
        return false;
      }
      if (state == READY_TO_SEND) {
        sends.finish(CompletionStatus.SUCCESS);
        peer.receives.finish(CompletionStatus.SUCCESS);
      }
      return true;
    }

    boolean canConnect() {
      return open && state == INIT;
    }

    void connect(Pair other) {
      peer = other;
      other.peer = this;
      state = READY_TO_SEND;
      other.state = READY_TO_SEND;
    }

    void disconnect() {
      if (peer != null) {
        peer.peer = null;
        peer.fail();
        peer = null;
        fail();
      }
    }

    /** A move with no attributes, which only these are legal without. */
    boolean move(QueuePairState next) {
      if (open && next == RESET) {
        disconnect();
        receives.posted.clear();
        state = RESET;
      } else if (open && next == ERROR && state != RESET) {
        fail();
      }
      return open && state == next;
    }

    boolean reset() {
      boolean legal = move(RESET);
      state = legal ? INIT : state;
      return legal;
    }

    @Override
    boolean close() {
      disconnect();
      if (state != RESET) {
        fail();
      }
      return super.close();
    }

    private boolean post(WorkQueue queue, Request request) {
      boolean legal =
          open
              && request.region.open
              && request.region.used.contains(used.getFirst())
              && queue.post(request);
      if (state == ERROR) {
        fail();
      }
      return legal;
    }

    private void fail() {
      state = ERROR;
      for (WorkQueue queue : List.of(sends, receives)) {
        while (!queue.posted.isEmpty()) {
          queue.finish(CompletionStatus.FLUSHED);
        }
      }
    }
  }

  private Model() {}
}
