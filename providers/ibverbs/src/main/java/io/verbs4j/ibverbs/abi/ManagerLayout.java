package io.verbs4j.ibverbs.abi;

/** The structures of {@code rdma/rdma_cma.h}, on 64-bit Linux. */
public final class ManagerLayout {
  private ManagerLayout() {}

  public interface EventChannel {
    Struct STRUCT = Struct.of("rdma_event_channel", 4);
    Field DESCRIPTOR = new Field("fd", 0, 4);
  }

  public interface CmId {
    Struct STRUCT = Struct.of("rdma_cm_id", 416);
    Field CONTEXT = new Field("verbs", 0, 8);
    Field CHANNEL = new Field("channel", 8, 8);
    Field USER_CONTEXT = new Field("context", 16, 8);
    Field QUEUE_PAIR = new Field("qp", 24, 8);
    Field SOURCE = new Field("route.addr.src_storage", 32, 128);
    Field DESTINATION = new Field("route.addr.dst_storage", 160, 128);
    Field SOURCE_GID = new Field("route.addr.addr.ibaddr.sgid", 288, 16);
    Field DESTINATION_GID = new Field("route.addr.addr.ibaddr.dgid", 304, 16);
    Field PARTITION_KEY = new Field("route.addr.addr.ibaddr.pkey", 320, 2);
    Field PATHS = new Field("route.path_rec", 328, 8);
    Field PATH_COUNT = new Field("route.num_paths", 336, 4);
    Field SPACE = new Field("ps", 344, 4);
    Field PORT = new Field("port_num", 348, 1);
    Field EVENT = new Field("event", 352, 8);
    Field SEND_CHANNEL = new Field("send_cq_channel", 360, 8);
    Field SEND_QUEUE = new Field("send_cq", 368, 8);
    Field RECEIVE_CHANNEL = new Field("recv_cq_channel", 376, 8);
    Field RECEIVE_QUEUE = new Field("recv_cq", 384, 8);
    Field SHARED_QUEUE = new Field("srq", 392, 8);
    Field DOMAIN = new Field("pd", 400, 8);
    Field TYPE = new Field("qp_type", 408, 4);
  }

  public interface PathRecord {
    Struct STRUCT = Struct.of("ibv_sa_path_rec", 64);
    Field DESTINATION_GID = new Field("dgid", 0, 16);
    Field SOURCE_GID = new Field("sgid", 16, 16);
    Field DESTINATION_LID = new Field("dlid", 32, 2);
    Field SOURCE_LID = new Field("slid", 34, 2);
    Field HOP_LIMIT = new Field("hop_limit", 44, 1);
    Field REVERSIBLE = new Field("reversible", 48, 4);
    Field PARTITION_KEY = new Field("pkey", 54, 2);
    Field MTU = new Field("mtu", 58, 1);
  }

  public interface ConnParam {
    Struct STRUCT = Struct.of("rdma_conn_param", 24);
    Field DATA = new Field("private_data", 0, 8);
    Field DATA_BYTES = new Field("private_data_len", 8, 1);
    Field RESPONDER_RESOURCES = new Field("responder_resources", 9, 1);
    Field INITIATOR_DEPTH = new Field("initiator_depth", 10, 1);
    Field FLOW_CONTROL = new Field("flow_control", 11, 1);
    Field RETRIES = new Field("retry_count", 12, 1);
    Field RNR_RETRIES = new Field("rnr_retry_count", 13, 1);
    Field SHARED_QUEUE = new Field("srq", 14, 1);
    Field QUEUE_PAIR = new Field("qp_num", 16, 4);
  }

  public interface UdParam {
    Struct STRUCT = Struct.of("rdma_ud_param", 56);
    Field DATA = new Field("private_data", 0, 8);
    Field DATA_BYTES = new Field("private_data_len", 8, 1);
    Field PATH = new Field("ah_attr", 16, 32);
    Field QUEUE_PAIR = new Field("qp_num", 48, 4);
    Field QUEUE_KEY = new Field("qkey", 52, 4);
  }

  public interface CmEvent {
    Struct STRUCT = Struct.of("rdma_cm_event", 80);
    Field ID = new Field("id", 0, 8);
    Field LISTENER = new Field("listen_id", 8, 8);
    Field TYPE = new Field("event", 16, 4);
    Field STATUS = new Field("status", 20, 4);
    Field CONNECTION = new Field("param.conn", 24, 24);
    Field DATAGRAM = new Field("param.ud", 24, 56);
  }

  public interface JoinAttr {
    Struct STRUCT = Struct.of("rdma_cm_join_mc_attr_ex", 16);
    Field MASK = new Field("comp_mask", 0, 4);
    Field FLAGS = new Field("join_flags", 4, 4);
    Field ADDRESS = new Field("addr", 8, 8);
  }

  public interface Ipv4 {
    Struct STRUCT = Struct.of("sockaddr_in", 16);
    Field FAMILY = new Field("sin_family", 0, 2);
    Field PORT = new Field("sin_port", 2, 2);
    Field ADDRESS = new Field("sin_addr", 4, 4);
  }

  public interface Ipv6 {
    Struct STRUCT = Struct.of("sockaddr_in6", 28);
    Field FAMILY = new Field("sin6_family", 0, 2);
    Field PORT = new Field("sin6_port", 2, 2);
    Field ADDRESS = new Field("sin6_addr", 8, 16);
    Field SCOPE = new Field("sin6_scope_id", 24, 4);
  }

  public interface AddrInfo {
    Struct STRUCT = Struct.of("rdma_addrinfo", 96);
    Field FLAGS = new Field("ai_flags", 0, 4);
    Field FAMILY = new Field("ai_family", 4, 4);
    Field TYPE = new Field("ai_qp_type", 8, 4);
    Field SPACE = new Field("ai_port_space", 12, 4);
    Field SOURCE_BYTES = new Field("ai_src_len", 16, 4);
    Field DESTINATION_BYTES = new Field("ai_dst_len", 20, 4);
    Field SOURCE = new Field("ai_src_addr", 24, 8);
    Field DESTINATION = new Field("ai_dst_addr", 32, 8);
  }

  public interface HostInfo {
    Struct STRUCT = Struct.of("addrinfo", 48);
    Field FLAGS = new Field("ai_flags", 0, 4);
    Field FAMILY = new Field("ai_family", 4, 4);
    Field SOCKET_TYPE = new Field("ai_socktype", 8, 4);
    Field ADDRESS = new Field("ai_addr", 24, 8);
  }
}
