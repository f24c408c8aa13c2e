package io.verbs4j.ibverbs.abi;

import static io.verbs4j.ibverbs.abi.Struct.MUTEX_EXCESS;

/** The structures of {@code infiniband/verbs.h} that describe a device, on 64-bit Linux. */
public final class DeviceLayout {
  private DeviceLayout() {}

  public interface DeviceEntry {
    Struct STRUCT = Struct.of("ibv_device", 664);
    Field NODE_TYPE = new Field("node_type", 16, 4);
    Field TRANSPORT = new Field("transport_type", 20, 4);
    Field NAME = new Field("name", 24, 64);
  }

  public interface Context {
    Struct STRUCT = Struct.of("ibv_context", 328 + MUTEX_EXCESS);
    Field DEVICE = new Field("device", 0, 8);
    Field ALLOC_WINDOW = new Field("ops.alloc_mw", 64, 8);
    Field BIND_WINDOW = new Field("ops.bind_mw", 72, 8);
    Field FREE_WINDOW = new Field("ops.dealloc_mw", 80, 8);
    Field POLL = new Field("ops.poll_cq", 96, 8);
    Field NOTIFY = new Field("ops.req_notify_cq", 104, 8);
    Field POST_SHARED_RECEIVE = new Field("ops.post_srq_recv", 168, 8);
    Field POST_SEND = new Field("ops.post_send", 208, 8);
    Field POST_RECEIVE = new Field("ops.post_recv", 216, 8);
    Field COMMAND_DESCRIPTOR = new Field("cmd_fd", 264, 4);
    Field EVENT_DESCRIPTOR = new Field("async_fd", 268, 4);
    Field VECTORS = new Field("num_comp_vectors", 272, 4);
    Field ABI = new Field("abi_compat", 320 + MUTEX_EXCESS, 8);
  }

  public interface DeviceAttr {
    Struct STRUCT = Struct.of("ibv_device_attr", 232);
    Field FIRMWARE = new Field("fw_ver", 0, 64);
    Field NODE_GUID = new Field("node_guid", 64, 8);
    Field IMAGE_GUID = new Field("sys_image_guid", 72, 8);
    Field REGION_BYTES = new Field("max_mr_size", 80, 8);
    Field PAGE_SIZES = new Field("page_size_cap", 88, 8);
    Field VENDOR = new Field("vendor_id", 96, 4);
    Field QUEUE_PAIRS = new Field("max_qp", 108, 4);
    Field QUEUE_DEPTH = new Field("max_qp_wr", 112, 4);
    Field FLAGS = new Field("device_cap_flags", 116, 4);
    Field ENTRIES = new Field("max_sge", 120, 4);
    Field READ_ENTRIES = new Field("max_sge_rd", 124, 4);
    Field COMPLETION_QUEUES = new Field("max_cq", 128, 4);
    Field COMPLETIONS = new Field("max_cqe", 132, 4);
    Field REGIONS = new Field("max_mr", 136, 4);
    Field DOMAINS = new Field("max_pd", 140, 4);
    Field RESPONDER_RESOURCES = new Field("max_qp_rd_atom", 144, 4);
    Field ALL_RESPONDER_RESOURCES = new Field("max_res_rd_atom", 152, 4);
    Field INITIATOR_DEPTH = new Field("max_qp_init_rd_atom", 156, 4);
    Field ATOMICS = new Field("atomic_cap", 164, 4);
    Field WINDOWS = new Field("max_mw", 176, 4);
    Field GROUPS = new Field("max_mcast_grp", 188, 4);
    Field GROUP_MEMBERS = new Field("max_mcast_qp_attach", 192, 4);
    Field ALL_GROUP_MEMBERS = new Field("max_total_mcast_qp_attach", 196, 4);
    Field HANDLES = new Field("max_ah", 200, 4);
    Field SHARED_QUEUES = new Field("max_srq", 212, 4);
    Field SHARED_DEPTH = new Field("max_srq_wr", 216, 4);
    Field SHARED_ENTRIES = new Field("max_srq_sge", 220, 4);
    Field PARTITIONS = new Field("max_pkeys", 224, 2);
    Field ACK_DELAY = new Field("local_ca_ack_delay", 226, 1);
    Field PORTS = new Field("phys_port_cnt", 227, 1);
  }

  public interface DeviceAttrEx {
    Struct STRUCT = Struct.growing("ibv_device_attr_ex", 400);
    Field PAGING = new Field("odp_caps.general_caps", 240, 8);
    Field RELIABLE_PAGING = new Field("odp_caps.per_transport_caps.rc_odp_caps", 248, 4);
    Field DATAGRAM_PAGING = new Field("odp_caps.per_transport_caps.ud_odp_caps", 256, 4);
    Field TIMESTAMP_MASK = new Field("completion_timestamp_mask", 264, 8);
    Field CLOCK_KILOHERTZ = new Field("hca_core_clock", 272, 8);
    Field FLAGS = new Field("device_cap_flags_ex", 280, 8);
    Field PORTS = new Field("phys_port_cnt_ex", 396, 4);
  }

  public interface PortAttr {
    Struct STRUCT = Struct.growing("ibv_port_attr", 52);
    Field STATE = new Field("state", 0, 4);
    Field LARGEST_MTU = new Field("max_mtu", 4, 4);
    Field MTU = new Field("active_mtu", 8, 4);
    Field GIDS = new Field("gid_tbl_len", 12, 4);
    Field CAPABILITIES = new Field("port_cap_flags", 16, 4);
    Field MESSAGE_BYTES = new Field("max_msg_sz", 20, 4);
    Field PARTITIONS = new Field("pkey_tbl_len", 32, 2);
    Field LID = new Field("lid", 34, 2);
    Field LANES = new Field("max_vl_num", 39, 1);
    Field WIDTH = new Field("active_width", 43, 1);
    Field SPEED = new Field("active_speed", 44, 1);
    Field PHYSICAL_STATE = new Field("phys_state", 45, 1);
    Field LINK_LAYER = new Field("link_layer", 46, 1);
    Field FLAGS = new Field("flags", 47, 1);
  }

  public interface GidAttr {
    Struct STRUCT = Struct.of("ibv_gid_entry", 32);
    Field GID = new Field("gid", 0, 16);
    Field INDEX = new Field("gid_index", 16, 4);
    Field PORT = new Field("port_num", 20, 4);
    Field TYPE = new Field("gid_type", 24, 4);
  }

  public interface Event {
    Struct STRUCT = Struct.of("ibv_async_event", 16);
    Field OBJECT = new Field("element.qp", 0, 8);
    Field PORT = new Field("element.port_num", 0, 4);
    Field TYPE = new Field("event_type", 8, 4);
  }

  public interface Values {
    Struct STRUCT = Struct.of("ibv_values_ex", 24);
    Field MASK = new Field("comp_mask", 0, 4);
    Field SECONDS = new Field("raw_clock.tv_sec", 8, 8);
    Field NANOS = new Field("raw_clock.tv_nsec", 16, 8);
  }
}
