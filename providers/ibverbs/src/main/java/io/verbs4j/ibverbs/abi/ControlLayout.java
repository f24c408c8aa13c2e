package io.verbs4j.ibverbs.abi;

import static io.verbs4j.ibverbs.abi.Struct.MUTEX_EXCESS;

/** The structures of {@code infiniband/verbs.h} for memory and queues, on 64-bit Linux. */
public final class ControlLayout {
  private ControlLayout() {}

  public interface Mr {
    Struct STRUCT = Struct.of("ibv_mr", 48);
    Field DOMAIN = new Field("pd", 8, 8);
    Field ADDRESS = new Field("addr", 16, 8);
    Field LENGTH = new Field("length", 24, 8);
    Field LOCAL_KEY = new Field("lkey", 36, 4);
    Field REMOTE_KEY = new Field("rkey", 40, 4);
  }

  public interface Mw {
    Struct STRUCT = Struct.of("ibv_mw", 32);
    Field DOMAIN = new Field("pd", 8, 8);
    Field KEY = new Field("rkey", 16, 4);
    Field TYPE = new Field("type", 24, 4);
  }

  public interface AhAttr {
    Struct STRUCT = Struct.of("ibv_ah_attr", 32);
    Field GID = new Field("grh.dgid", 0, 16);
    Field FLOW_LABEL = new Field("grh.flow_label", 16, 4);
    Field GID_INDEX = new Field("grh.sgid_index", 20, 1);
    Field HOP_LIMIT = new Field("grh.hop_limit", 21, 1);
    Field TRAFFIC_CLASS = new Field("grh.traffic_class", 22, 1);
    Field LID = new Field("dlid", 24, 2);
    Field SERVICE_LEVEL = new Field("sl", 26, 1);
    Field PATH_BITS = new Field("src_path_bits", 27, 1);
    Field RATE = new Field("static_rate", 28, 1);
    Field GLOBAL = new Field("is_global", 29, 1);
    Field PORT = new Field("port_num", 30, 1);
  }

  public interface Channel {
    Struct STRUCT = Struct.of("ibv_comp_channel", 16);
    Field DESCRIPTOR = new Field("fd", 8, 4);
    Field USERS = new Field("refcnt", 12, 4);
  }

  public interface Cq {
    Struct STRUCT = Struct.of("ibv_cq", 128 + MUTEX_EXCESS);
    Field CHANNEL = new Field("channel", 8, 8);
    Field USER_CONTEXT = new Field("cq_context", 16, 8);
    Field SIZE = new Field("cqe", 28, 4);
  }

  public interface CqInitEx {
    Struct STRUCT = Struct.of("ibv_cq_init_attr_ex", 56);
    Field SIZE = new Field("cqe", 0, 4);
    Field CONTEXT = new Field("cq_context", 8, 8);
    Field CHANNEL = new Field("channel", 16, 8);
    Field VECTOR = new Field("comp_vector", 24, 4);
    Field FIELDS = new Field("wc_flags", 32, 8);
    Field MASK = new Field("comp_mask", 40, 4);
    Field FLAGS = new Field("flags", 44, 4);
  }

  public interface SrqAttr {
    Struct STRUCT = Struct.of("ibv_srq_attr", 12);
    Field DEPTH = new Field("max_wr", 0, 4);
    Field ENTRIES = new Field("max_sge", 4, 4);
    Field LIMIT = new Field("srq_limit", 8, 4);
  }

  public interface SrqInit {
    Struct STRUCT = Struct.of("ibv_srq_init_attr", 24);
    Field USER_CONTEXT = new Field("srq_context", 0, 8);
    Field DEPTH = new Field("attr.max_wr", 8, 4);
    Field ENTRIES = new Field("attr.max_sge", 12, 4);
  }

  public interface QpInit {
    Struct STRUCT = Struct.of("ibv_qp_init_attr", 64);
    Field USER_CONTEXT = new Field("qp_context", 0, 8);
    Field SEND_QUEUE = new Field("send_cq", 8, 8);
    Field RECEIVE_QUEUE = new Field("recv_cq", 16, 8);
    Field SHARED_QUEUE = new Field("srq", 24, 8);
    Field SEND_DEPTH = new Field("cap.max_send_wr", 32, 4);
    Field CAPACITIES = new Field("cap", 32, 20);
    Field RECEIVE_DEPTH = new Field("cap.max_recv_wr", 36, 4);
    Field SEND_ENTRIES = new Field("cap.max_send_sge", 40, 4);
    Field RECEIVE_ENTRIES = new Field("cap.max_recv_sge", 44, 4);
    Field INLINE_BYTES = new Field("cap.max_inline_data", 48, 4);
    Field TYPE = new Field("qp_type", 52, 4);
    Field SIGNALS_ALL = new Field("sq_sig_all", 56, 4);
  }

  /** Starts as a {@link QpInit}. */
  public interface QpInitEx {
    Struct STRUCT = Struct.growing("ibv_qp_init_attr_ex", 136);
    Field MASK = new Field("comp_mask", 60, 4);
    Field DOMAIN = new Field("pd", 64, 8);
    Field FLAGS = new Field("create_flags", 80, 4);
    Field OPERATIONS = new Field("send_ops_flags", 128, 8);
  }

  public interface Mlx5QpInit {
    Struct STRUCT = Struct.growing("mlx5dv_qp_init_attr", 40);
    Field MASK = new Field("comp_mask", 0, 8);
    Field FLAGS = new Field("create_flags", 8, 4);
  }

  public interface Pd {
    Struct STRUCT = Struct.of("ibv_pd", 16);
    Field CONTEXT = new Field("context", 0, 8);
  }

  public interface Qp {
    Struct STRUCT = Struct.of("ibv_qp", 160 + MUTEX_EXCESS);
    Field USER_CONTEXT = new Field("qp_context", 8, 8);
    Field DOMAIN = new Field("pd", 16, 8);
    Field SEND_QUEUE = new Field("send_cq", 24, 8);
    Field RECEIVE_QUEUE = new Field("recv_cq", 32, 8);
    Field SHARED_QUEUE = new Field("srq", 40, 8);
    Field NUMBER = new Field("qp_num", 52, 4);
    Field STATE = new Field("state", 56, 4);
    Field TYPE = new Field("qp_type", 60, 4);
  }

  public interface QpAttr {
    Struct STRUCT = Struct.of("ibv_qp_attr", 144);
    Field STATE = new Field("qp_state", 0, 4);
    Field CURRENT_STATE = new Field("cur_qp_state", 4, 4);
    Field MTU = new Field("path_mtu", 8, 4);
    Field MIGRATION = new Field("path_mig_state", 12, 4);
    Field QUEUE_KEY = new Field("qkey", 16, 4);
    Field RECEIVE_SEQUENCE = new Field("rq_psn", 20, 4);
    Field SEND_SEQUENCE = new Field("sq_psn", 24, 4);
    Field PEER = new Field("dest_qp_num", 28, 4);
    Field ACCESS = new Field("qp_access_flags", 32, 4);
    Field CAPACITIES = new Field("cap", 36, 20);
    Field PATH = new Field("ah_attr", 56, 32);
    Field ALTERNATE_PATH = new Field("alt_ah_attr", 88, 32);
    Field PARTITION = new Field("pkey_index", 120, 2);
    Field ALTERNATE_PARTITION = new Field("alt_pkey_index", 122, 2);
    Field NOTIFY_DRAINED = new Field("en_sqd_async_notify", 124, 1);
    Field DRAINING = new Field("sq_draining", 125, 1);
    Field INITIATOR_DEPTH = new Field("max_rd_atomic", 126, 1);
    Field RESPONDER_RESOURCES = new Field("max_dest_rd_atomic", 127, 1);
    Field RNR_TIMER = new Field("min_rnr_timer", 128, 1);
    Field PORT = new Field("port_num", 129, 1);
    Field TIMEOUT = new Field("timeout", 130, 1);
    Field RETRIES = new Field("retry_cnt", 131, 1);
    Field RNR_RETRIES = new Field("rnr_retry", 132, 1);
    Field ALTERNATE_PORT = new Field("alt_port_num", 133, 1);
    Field ALTERNATE_TIMEOUT = new Field("alt_timeout", 134, 1);
  }

  public interface Ah {
    Struct STRUCT = Struct.of("ibv_ah", 24);
    Field DOMAIN = new Field("pd", 8, 8);
  }

  public interface Srq {
    Struct STRUCT = Struct.of("ibv_srq", 128 + MUTEX_EXCESS);
    Field USER_CONTEXT = new Field("srq_context", 8, 8);
    Field DOMAIN = new Field("pd", 16, 8);
  }

  public interface SrqInitEx {
    Struct STRUCT = Struct.of("ibv_srq_init_attr_ex", 64);
    Field MASK = new Field("comp_mask", 20, 4);
    Field TYPE = new Field("srq_type", 24, 4);
    Field DOMAIN = new Field("pd", 32, 8);
  }
}
