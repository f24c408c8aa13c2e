package io.verbs4j.c.entry;

import io.verbs4j.Gid;
import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.CHeap;
import io.verbs4j.c.bridge.Verb;
import io.verbs4j.c.verbs.Adapter;
import io.verbs4j.c.verbs.Adapters;
import io.verbs4j.c.verbs.Ah;
import io.verbs4j.c.verbs.Context;
import io.verbs4j.c.verbs.Cq;
import io.verbs4j.c.verbs.CqChannel;
import io.verbs4j.c.verbs.DeviceQueries;
import io.verbs4j.c.verbs.Mr;
import io.verbs4j.c.verbs.Mw;
import io.verbs4j.c.verbs.Pd;
import io.verbs4j.c.verbs.PortQueries;
import io.verbs4j.c.verbs.Qp;
import io.verbs4j.c.verbs.QpFactory;
import io.verbs4j.c.verbs.Srq;
import io.verbs4j.ibverbs.abi.DeviceLayout.DeviceEntry;
import io.verbs4j.ibverbs.abi.DeviceLayout.GidAttr;
import io.verbs4j.ibverbs.abi.Paths;
import java.io.IOException;

/** Routes the calls of libibverbs that need the lock. */
final class VerbsCalls {
  private VerbsCalls() {}

  static long call(Verb verb, long a, long b, long c, long d, long e, long f)
      throws IOException, InterruptedException {
    return switch (verb) {
      case IBV_GET_DEVICE_LIST -> CHeap.listOf(Adapters.all(), a);
      case IBV_FREE_DEVICE_LIST -> CHeap.free(a);
      case IBV_GET_DEVICE_NAME -> DeviceEntry.NAME.address(Adapter.at(a).address);
      case IBV_GET_DEVICE_GUID -> Adapter.at(a).guid();
      case IBV_OPEN_DEVICE -> Context.open(Adapter.at(a)).address;
      case IBV_CLOSE_DEVICE -> Context.at(a).close();
      case IBV_GET_ASYNC_EVENT -> Context.at(a).takeEvent(b);
      case IBV_ACK_ASYNC_EVENT -> Context.acknowledgeEvent(a);
      case IBV_QUERY_DEVICE -> DeviceQueries.describe(Context.at(a), b);
      case QUERY_DEVICE_EX -> DeviceQueries.describeExtended(Context.at(a), c, d);
      case QUERY_RT_VALUES -> DeviceQueries.readClock(b);
      case IBV_QUERY_PORT -> port(a, b).describe(c, PortQueries.OLDEST_BYTES);
      case QUERY_PORT -> port(a, b).describe(c, d);
      case IBV_QUERY_GID -> port(a, b).gid((int) c, d);
      case IBV_QUERY_GID_TYPE -> port(a, b).gidType((int) c, d);
      case IBV_QUERY_GID_EX -> port(a, b).gidEntry((int) c, d, (int) e, f);
      case IBV_QUERY_GID_TABLE -> port(a, 1).gidTable(b, c, (int) d, e);
      case IBV_QUERY_PKEY -> port(a, b).partitionKey((int) c, d);
      case IBV_GET_PKEY_INDEX -> port(a, b).partitionIndex((short) c);
      case IBV_ALLOC_PD -> Pd.allocate(Context.at(a)).address;
      case IBV_DEALLOC_PD -> Pd.at(a).destroy();
      case IBV_REG_MR -> Mr.register(Pd.at(a), b, c, b, (int) d).address;
      case IBV_REG_MR_IOVA, IBV_REG_MR_IOVA2 -> Mr.register(Pd.at(a), b, c, d, (int) e).address;
      case IBV_REREG_MR -> Mr.at(a).reregister((int) b, c, d, e, (int) f);
      case IBV_DEREG_MR -> Mr.at(a).destroy();
      case ALLOC_MW -> Mw.allocate(Pd.at(a), (int) b).address;
      case DEALLOC_MW -> Mw.at(a).destroy();
      case IBV_CREATE_AH -> Ah.create(Pd.at(a), Paths.read(b)).address;
      case IBV_CREATE_AH_FROM_WC ->
          Ah.create(Pd.at(a), new PortQueries(Pd.at(a).context, d).replyPath(b, c)).address;
      case IBV_INIT_AH_FROM_WC -> Ah.describe(port(a, b).replyPath(c, d), e);
      case IBV_DESTROY_AH -> Ah.at(a).destroy();
      case IBV_CREATE_COMP_CHANNEL -> CqChannel.create(Context.at(a)).address;
      case IBV_DESTROY_COMP_CHANNEL -> CqChannel.at(a).destroy();
      case IBV_GET_CQ_EVENT -> CqChannel.at(a).takeEvent(b, c);
      case IBV_ACK_CQ_EVENTS -> Cq.at(a).acknowledge(Integer.toUnsignedLong((int) b));
      case IBV_CREATE_CQ -> Cq.create(Context.at(a), (int) b, c, d, (int) e).address;
      case CREATE_CQ_EX -> Cq.createExtended(Context.at(a), b).address;
      case IBV_RESIZE_CQ -> Cq.at(a).resize((int) b);
      case IBV_DESTROY_CQ -> Cq.at(a).destroy();
      case IBV_CREATE_SRQ -> Srq.create(Pd.at(a), b).address;
      case CREATE_SRQ_EX -> Srq.createExtended(b).address;
      case IBV_MODIFY_SRQ -> Srq.at(a).modify(b, (int) c);
      case IBV_QUERY_SRQ -> Srq.at(a).query(b);
      case IBV_DESTROY_SRQ -> Srq.at(a).destroy();
      case IBV_CREATE_QP -> QpFactory.create(Pd.at(a), b).address;
      case CREATE_QP_EX -> QpFactory.createExtended(b).address;
      case IBV_QP_TO_QP_EX -> Qp.at(a).extended();
      case IBV_MODIFY_QP -> Qp.at(a).modify(b, (int) c);
      case IBV_QUERY_QP -> Qp.at(a).query(b, d);
      case IBV_ATTACH_MCAST -> Qp.at(a).attach(Gid.of(GidAttr.GID.getBytes(b)), (char) c);
      case IBV_DETACH_MCAST -> Qp.at(a).detach(Gid.of(GidAttr.GID.getBytes(b)), (char) c);
      case IBV_DESTROY_QP -> Qp.at(a).destroy();
      default -> throw new AssertionError(verb + " has no route");
    };
  }

  private static PortQueries port(long context, long number) throws RdmaException {
    return new PortQueries(Context.at(context), number);
  }
}
