package io.verbs4j.ibverbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.Gid;
import io.verbs4j.linux.ErrnoException;
import java.lang.foreign.Arena;
import java.util.HashSet;
import java.util.Set;

/** The multicast groups of a queue pair, which stay when a reset replaces the C queue pair. */
final class Memberships {
  private record Group(Gid gid, int lid) {
    void call(Call call, long queuePair) throws ErrnoException {
      try (Arena arena = Arena.ofConfined()) {
        call.status(queuePair, arena.allocateFrom(JAVA_BYTE, gid.toBytes()).address(), lid);
      }
    }
  }

  private final Set<Group> groups = new HashSet<>(0);

  void attach(long queuePair, Gid gid, int lid) throws ErrnoException {
    Group group = new Group(gid, lid);
    group.call(Call.IBV_ATTACH_MCAST, queuePair);
    groups.add(group);
  }

  void detach(long queuePair, Gid gid, int lid) throws ErrnoException {
    Group group = new Group(gid, lid);
    group.call(Call.IBV_DETACH_MCAST, queuePair);
    groups.remove(group);
  }

  /** Moves the memberships to another C queue pair. If this throws, nothing has moved. */
  void move(long from, long to) throws ErrnoException {
    try {
      for (Group group : groups) {
        group.call(Call.IBV_ATTACH_MCAST, to);
      }
    } catch (ErrnoException e) {
      detachAll(to);
      throw e;
    }
    detachAll(from);
  }

  private void detachAll(long queuePair) {
    for (Group group : groups) {
      try {
        group.call(Call.IBV_DETACH_MCAST, queuePair);
      } catch (ErrnoException e) {
        Errors.log(e);
      }
    }
  }
}
