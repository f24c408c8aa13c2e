package io.verbs4j.c.manager;

import static io.verbs4j.ibverbs.abi.Constants.RDMA_CM_JOIN_MC_ATTR_ADDRESS;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER;
import static io.verbs4j.linux.Errno.EADDRINUSE;
import static io.verbs4j.linux.Errno.EADDRNOTAVAIL;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.Gid;
import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.CallFailure;
import io.verbs4j.c.bridge.Explanations;
import io.verbs4j.c.verbs.Qp;
import io.verbs4j.ibverbs.abi.ManagerLayout.JoinAttr;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The multicast groups that an id has joined. */
public final class MulticastGroups {
  /** One group, with the pointer that the program wants back in its events. */
  record Membership(
      Id id, InetAddress group, Connection connection, @Nullable Qp receiver, long userContext) {
    UnreadEvent notice(ConnectionEvent event) {
      Exception failure = event.failure();
      try {
        if (event.group() != null && receiver != null) {
          receiver.attach(Gid.of(group), 0);
        }
      } catch (RdmaException | RuntimeException e) {
        failure = e;
      }
      UnreadEvent notice =
          new UnreadEvent(
              id, failure == null ? event.type() : ConnectionEvent.Type.MULTICAST_ERROR);
      notice.found = event.group();
      notice.membership = this;
      return failure == null ? notice : notice.failedWith(failure);
    }

    void leave() {
      try {
        if (receiver != null && receiver.isOpen()) {
          receiver.detach(Gid.of(group), 0);
        }
      } catch (RdmaException e) {
        Explanations.give("leaving a group", e);
      }
      connection.close();
      id.channel().extract(unread -> equals(unread.membership));
    }
  }

  private final Id id;
  private final Map<InetAddress, Membership> joined = new HashMap<>(0);

  MulticastGroups(Id id) {
    this.id = id;
  }

  public static long join(Id id, long group, boolean sendOnly, long userContext)
      throws IOException, InterruptedException {
    id.groups().join(Addressing.read(group), sendOnly, userContext);
    return id.finishCall();
  }

  public static long joinExtended(Id id, long attributes, long userContext)
      throws IOException, InterruptedException {
    long flags = JoinAttr.FLAGS.get(attributes);
    if (JoinAttr.MASK.get(attributes)
            != (RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS)
        || flags > RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER) {
      throw new IllegalArgumentException(
          "a join needs an address, and to be a full or a send-only member");
    }
    return join(
        id,
        JoinAttr.ADDRESS.get(attributes),
        flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER,
        userContext);
  }

  public static long leave(Id id, long group) {
    Membership membership = id.groups().remove(Addressing.read(group).getAddress());
    if (membership == null) {
      throw new CallFailure(EADDRNOTAVAIL, "the id has not joined that group");
    }
    membership.leave();
    return 0;
  }

  private @Nullable Membership remove(InetAddress group) {
    return joined.remove(group);
  }

  void leaveAll() {
    joined.values().forEach(Membership::leave);
    joined.clear();
  }

  private void join(InetSocketAddress group, boolean sendOnly, long userContext)
      throws RdmaException, InterruptedException {
    Device device = id.device();
    if (!device.info().has(Feature.MULTICAST)) {
      throw new UnsupportedOperationException(device.info().name() + " has no multicast");
    }
    if (joined.containsKey(group.getAddress())) {
      throw new CallFailure(EADDRINUSE, "the id has joined that group already");
    }
    Qp qp = id.qp();
    Connection connection = device.newConnection(id.space, id.options);
    try {
      Membership membership =
          new Membership(id, group.getAddress(), connection, sendOnly ? null : qp, userContext);
      connection.resolve(group, device.patience());
      connection.attach(membership);
      connection.migrate(EventTranslator.SOURCE);
      // The membership attaches the id's queue pair. With none there, the program attaches its own.
      connection.startJoin(
          group.getAddress(),
          qp == null ? Handshakes.placeholderQp(id) : qp.queuePair,
          true,
          device.patience());
      joined.put(group.getAddress(), membership);
    } catch (RdmaException | InterruptedException | RuntimeException e) {
      connection.close();
      throw e;
    }
  }
}
