package io.verbs4j.c.entry;

import io.verbs4j.c.bridge.CHeap;
import io.verbs4j.c.bridge.Verb;
import io.verbs4j.c.manager.Addressing;
import io.verbs4j.c.manager.Binding;
import io.verbs4j.c.manager.CmChannel;
import io.verbs4j.c.manager.DeliveredEvent;
import io.verbs4j.c.manager.Endpoints;
import io.verbs4j.c.manager.Handshakes;
import io.verbs4j.c.manager.Id;
import io.verbs4j.c.manager.IdQueues;
import io.verbs4j.c.manager.MulticastGroups;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmId;
import java.io.IOException;

/** Routes the calls of librdmacm that need the lock. */
final class ManagerCalls {
  private ManagerCalls() {}

  static long call(Verb verb, boolean again, long a, long b, long c, long d, long e)
      throws IOException, InterruptedException {
    // A repeated call only collects its result, since it started its step before waiting. The two
    // exceptions do nothing before they wait.
    if (again && verb != Verb.RDMA_GET_CM_EVENT && verb != Verb.RDMA_GET_REQUEST) {
      return Id.at(a).finishCall();
    }
    return switch (verb) {
      case RDMA_GET_DEVICES -> Addressing.devices(a);
      case RDMA_FREE_DEVICES, RDMA_FREEADDRINFO -> CHeap.free(a);
      case RDMA_CREATE_EVENT_CHANNEL -> CmChannel.create().address;
      case RDMA_DESTROY_EVENT_CHANNEL -> CmChannel.at(a).destroy();
      case RDMA_GET_CM_EVENT -> CmChannel.takeEvent(a, b);
      case RDMA_ACK_CM_EVENT -> DeliveredEvent.release(a);
      case RDMA_CREATE_ID -> {
        Field.POINTER.set(b, Id.create(a, c, (int) d).address);
        yield 0;
      }
      case RDMA_DESTROY_ID -> Id.at(a).destroy();
      case RDMA_MIGRATE_ID -> Id.at(a).migrate(b);
      case RDMA_GET_SRC_PORT -> Id.at(a).portOf(CmId.SOURCE);
      case RDMA_GET_DST_PORT -> Id.at(a).portOf(CmId.DESTINATION);
      case RDMA_SET_OPTION -> Addressing.setOption(Id.at(a), (int) b, (int) c, d, e);
      case RDMA_BIND_ADDR -> Binding.bind(Id.at(a), b);
      case RDMA_LISTEN -> Binding.listen(Id.at(a));
      case RDMA_RESOLVE_ADDR -> Addressing.resolveAddress(Id.at(a), b, c);
      case RDMA_RESOLVE_ROUTE -> Addressing.resolveRoute(Id.at(a));
      case RDMA_CONNECT -> Handshakes.connect(Id.at(a), b);
      case RDMA_ACCEPT -> Handshakes.accept(Id.at(a), b);
      case RDMA_REJECT -> Handshakes.reject(Id.at(a), b, (int) c & 0xFF);
      case RDMA_ESTABLISH -> Handshakes.establish(Id.at(a));
      case RDMA_DISCONNECT -> Handshakes.disconnect(Id.at(a));
      case RDMA_INIT_QP_ATTR -> Handshakes.attributes(Id.at(a), b, c);
      // Nothing to do: our connection manager sees the first message itself.
      case RDMA_NOTIFY -> 0;
      case RDMA_CREATE_QP -> IdQueues.createQp(Id.at(a), b, c);
      case RDMA_CREATE_QP_EX -> IdQueues.createExtendedQp(Id.at(a), b);
      case RDMA_DESTROY_QP -> IdQueues.destroyQp(Id.at(a));
      case RDMA_CREATE_SRQ -> IdQueues.createSrq(Id.at(a), b, c);
      case RDMA_CREATE_SRQ_EX -> IdQueues.createExtendedSrq(Id.at(a), b);
      case RDMA_DESTROY_SRQ -> IdQueues.destroySrq(Id.at(a));
      case RDMA_CREATE_EP -> Endpoints.create(a, b, c, d);
      case RDMA_DESTROY_EP -> Endpoints.destroy(Id.at(a));
      case RDMA_GET_REQUEST -> Endpoints.takeRequest(Id.at(a), b);
      case RDMA_JOIN_MULTICAST -> MulticastGroups.join(Id.at(a), b, false, c);
      case RDMA_JOIN_MULTICAST_EX -> MulticastGroups.joinExtended(Id.at(a), b, c);
      case RDMA_LEAVE_MULTICAST -> MulticastGroups.leave(Id.at(a), b);
      default -> throw new AssertionError(verb + " has no route");
    };
  }
}
