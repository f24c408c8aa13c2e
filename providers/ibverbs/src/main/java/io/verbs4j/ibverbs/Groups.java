package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.RDMA_CM_JOIN_MC_ATTR_ADDRESS;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_MC_JOIN_FLAG_FULLMEMBER;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER;

import io.verbs4j.ConnectionEvent;
import io.verbs4j.RdmaException;
import io.verbs4j.ibverbs.abi.ManagerLayout.JoinAttr;
import io.verbs4j.ibverbs.abi.SocketAddresses;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.Failures;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The multicast groups of one id. Guarded by the control lock. */
final class Groups {
  // This errno has no name or text outside the kernel.
  private static final int KERNEL_ENOTSUPP = 524;

  private record Join(InetAddress group, EventThread.Timer deadline) {}

  private final ConnectionManager manager;
  private final Map<Long, Join> joins = new HashMap<>(0);
  private final Set<Long> unanswered = new HashSet<>(0);
  private long lastToken;

  Groups(ConnectionManager manager) {
    this.manager = manager;
  }

  void join(long id, InetAddress group, boolean sendOnly, Duration timeout, ConnectionSink sink)
      throws RdmaException {
    long token = ++lastToken;
    try (Arena arena = Arena.ofConfined()) {
      long join = JoinAttr.STRUCT.allocate(arena);
      JoinAttr.MASK.set(join, RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS);
      JoinAttr.FLAGS.set(
          join, sendOnly ? RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER : RDMA_MC_JOIN_FLAG_FULLMEMBER);
      JoinAttr.ADDRESS.set(join, address(arena, group));
      Call.RDMA_JOIN_MULTICAST_EX.status(id, join, token);
    } catch (ErrnoException e) {
      String action = "join " + group.getHostAddress();
      throw e.errno() == KERNEL_ENOTSUPP
          ? Errors.of(
              action,
              new ErrnoException("the kernel", Errno.EOPNOTSUPP),
              "on RoCE version 2, Linux joins only IPv4 groups")
          : Errors.of(action, e);
    }
    Runnable giveUp =
        () -> {
          if (unanswered.remove(token)) {
            sink.joinFailed(group, Failures.timedOut("joining " + group.getHostAddress()));
          }
        };
    unanswered.add(token);
    joins.put(token, new Join(group, manager.schedule(timeout, giveUp)));
  }

  void leave(long id, InetAddress group) throws RdmaException {
    for (Map.Entry<Long, Join> entry : Map.copyOf(joins).entrySet()) {
      if (entry.getValue().group.equals(group)) {
        answered(entry.getKey());
        joins.remove(entry.getKey());
      }
    }
    try (Arena arena = Arena.ofConfined()) {
      Call.RDMA_LEAVE_MULTICAST.status(id, address(arena, group));
    } catch (ErrnoException e) {
      throw Errors.of("leave " + group.getHostAddress(), e);
    }
  }

  void handle(ManagerEvent event, ConnectionSink sink) {
    Join join = answered(event.token());
    if (join == null) {
      return;
    }
    if (event.type() == ConnectionEvent.Type.MULTICAST_JOIN) {
      sink.joined(join.group, Objects.requireNonNull(event.peer()));
    } else {
      ErrnoException cause = new ErrnoException("multicast", Math.abs(event.status()));
      sink.joinFailed(
          join.group,
          Errors.of("stay in " + join.group.getHostAddress(), cause).initStatus(event.status()));
    }
  }

  private @Nullable Join answered(long token) {
    Join join = joins.get(token);
    if (join != null) {
      unanswered.remove(token);
      manager.cancel(join.deadline);
    }
    return join;
  }

  private static long address(Arena arena, InetAddress group) {
    return SocketAddresses.write(arena, new InetSocketAddress(group, 0));
  }
}
