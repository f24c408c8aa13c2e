package io.verbs4j.c.entry;

import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_ATOMIC_CMP_AND_SWP;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_ATOMIC_FETCH_AND_ADD;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_LOCAL_INV;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_RDMA_READ;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_RDMA_WRITE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_RDMA_WRITE_WITH_IMM;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_SEND;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_SEND_WITH_IMM;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_SEND_WITH_INV;

import io.verbs4j.c.bridge.CObject;
import io.verbs4j.c.bridge.Verb;
import io.verbs4j.c.manager.AddressInfo;
import io.verbs4j.c.verbs.Cq;
import io.verbs4j.c.verbs.CqCursor;
import io.verbs4j.c.verbs.Mw;
import io.verbs4j.c.verbs.Qp;
import io.verbs4j.c.verbs.Srq;
import io.verbs4j.c.verbs.WrBuilder;
import io.verbs4j.ibverbs.abi.DataLayout.Wc;

/** Routes the calls that need no lock, and takes the lock for the others. */
final class DataCalls {
  private DataCalls() {}

  /** An argument that is narrower than a register has undefined bits above it, hence the casts. */
  static long call(Verb verb, boolean again, long a, long b, long c, long d, long e, long f)
      throws Exception {
    return switch (verb) {
      case POST_SRQ_RECV -> Srq.at(a).post(b, c);
      case REQ_NOTIFY_CQ -> Cq.at(a).arm((int) b != 0);
      case BIND_MW -> Mw.at(b).bind(Qp.at(a), c);
      case START_POLL -> cursor(a).start();
      case NEXT_POLL -> cursor(a).next();
      case END_POLL -> cursor(a).end();
      case READ_OPCODE -> cursor(a).read(Wc.OPCODE);
      case READ_VENDOR_ERR -> cursor(a).read(Wc.VENDOR_ERROR);
      case READ_BYTE_LEN -> cursor(a).read(Wc.LENGTH);
      case READ_IMM_DATA -> cursor(a).read(Wc.IMMEDIATE);
      case READ_QP_NUM -> cursor(a).read(Wc.QUEUE_PAIR);
      case READ_SRC_QP -> cursor(a).read(Wc.SOURCE);
      case READ_WC_FLAGS -> cursor(a).read(Wc.FLAGS);
      case READ_SLID -> cursor(a).read(Wc.SOURCE_LID);
      case READ_SL -> cursor(a).read(Wc.SERVICE_LEVEL);
      case READ_DLID_PATH_BITS -> cursor(a).read(Wc.PATH_BITS);
      case READ_COMPLETION_TS -> cursor(a).ticks();
      case READ_COMPLETION_WALLCLOCK_NS -> cursor(a).wallClock();
      case WR_START -> builder(a).start();
      case WR_COMPLETE -> builder(a).complete();
      case WR_ABORT -> builder(a).abort();
      case WR_SEND -> builder(a).message(IBV_WR_SEND, 0);
      case WR_SEND_IMM -> builder(a).message(IBV_WR_SEND_WITH_IMM, b);
      case WR_SEND_INV -> builder(a).message(IBV_WR_SEND_WITH_INV, b);
      case WR_LOCAL_INV -> builder(a).message(IBV_WR_LOCAL_INV, b);
      case WR_RDMA_WRITE -> builder(a).transfer(IBV_WR_RDMA_WRITE, b, c, 0);
      case WR_RDMA_WRITE_IMM -> builder(a).transfer(IBV_WR_RDMA_WRITE_WITH_IMM, b, c, d);
      case WR_RDMA_READ -> builder(a).transfer(IBV_WR_RDMA_READ, b, c, 0);
      case WR_ATOMIC_CMP_SWP -> builder(a).atomic(IBV_WR_ATOMIC_CMP_AND_SWP, b, c, d, e);
      case WR_ATOMIC_FETCH_ADD -> builder(a).atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, b, c, d, 0);
      case WR_ATOMIC_WRITE -> builder(a).atomicWrite(b, c, d);
      case WR_BIND_MW -> builder(a).bind(b, c, d);
      case WR_SET_UD_ADDR -> builder(a).setDestination(b, c, d);
      case WR_SET_SGE -> builder(a).setBuffer(b, c, d);
      case WR_SET_SGE_LIST -> builder(a).setBuffers(b, c);
      case WR_SET_INLINE_DATA -> builder(a).setInline(b, c);
      case WR_SET_INLINE_DATA_LIST -> builder(a).setInlineList(b, c);
      case RDMA_GETADDRINFO -> AddressInfo.lookUp(a, b, c, d);
      default -> {
        synchronized (CObject.LOCK) {
          yield verb.compareTo(Verb.RDMA_GET_DEVICES) < 0
              ? VerbsCalls.call(verb, a, b, c, d, e, f)
              : ManagerCalls.call(verb, again, a, b, c, d, e);
        }
      }
    };
  }

  private static CqCursor cursor(long cq) {
    return Cq.at(cq).cursor();
  }

  private static WrBuilder builder(long qp) {
    return Qp.at(qp).builder();
  }
}
