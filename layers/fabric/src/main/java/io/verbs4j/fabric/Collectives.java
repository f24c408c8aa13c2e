package io.verbs4j.fabric;

import io.verbs4j.fabric.link.Hub;
import java.lang.foreign.MemorySegment;

/** Starts a member's blocking and posted collectives, and waits for the blocking ones. */
final class Collectives {
  private final Member member;
  private final Hub hub;
  private final Call blocking;
  private boolean blocked;

  Collectives(Member member) {
    this.member = member;
    hub = member.hub();
    blocking = new Call(member);
  }

  void run(
      Collective collective,
      MemorySegment input,
      MemorySegment output,
      DataType type,
      Reduction reduction,
      int root)
      throws CollectiveException, InterruptedException {
    try (var _ = hub.hold()) {
      checkFree();
      blocking.set(collective, input, output, type, reduction, root);
      runBlocking();
    }
  }

  void run(Collective collective, Data input, Data output, Operator operator, int root)
      throws CollectiveException, InterruptedException {
    try (var _ = hub.hold()) {
      checkFree();
      blocking.set(collective, input, output, operator, root);
      runBlocking();
    }
  }

  Group split(int colour, int key) throws CollectiveException, InterruptedException {
    try (var _ = hub.hold()) {
      checkFree();
      Split split = new Split(member, colour, key, (_, _) -> {});
      split.start();
      blocked = true;
      try {
        member.await(split::hasEnded);
      } finally {
        blocked = false;
      }
      return split.result();
    }
  }

  boolean tryPost(
      long id,
      Collective collective,
      MemorySegment input,
      MemorySegment output,
      DataType type,
      Reduction reduction,
      int root) {
    BufferChecks.checkShared(input);
    BufferChecks.checkShared(output);
    try (var _ = hub.hold()) {
      member.checkReady();
      Call call = member.borrow();
      if (call == null) {
        return false;
      }
      try {
        call.set(collective, input, output, type, reduction, root);
      } catch (RuntimeException e) {
        member.recycle(call);
        throw e;
      }
      call.id = id;
      member.enqueue(call);
      hub.begin();
      return true;
    }
  }

  private void checkFree() {
    member.checkReady();
    if (blocked) {
      throw new IllegalStateException("another thread is in a blocking call of " + member.group);
    }
  }

  private void runBlocking() throws CollectiveException, InterruptedException {
    blocking.thread = Thread.currentThread().threadId();
    member.enqueue(blocking);
    blocked = true;
    try {
      member.await(blocking);
    } finally {
      blocked = false;
    }
    CollectiveException.throwAny(blocking.failure);
  }
}
