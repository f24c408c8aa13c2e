package io.verbs4j.ibverbs.abi;

/** The C constants that no enum of the public API carries, under their C names. */
public final class Constants {
  public static final int IBV_TRANSPORT_IB = 0;
  public static final int IBV_TRANSPORT_IWARP = 1;
  public static final int IBV_LINK_LAYER_ETHERNET = 2;
  public static final int IBV_PORT_ACTIVE = 4;
  public static final int IBV_QPF_GRH_REQUIRED = 1;
  public static final int IBV_GID_TYPE_ROCE_V1 = 1;
  public static final int IBV_GID_TYPE_ROCE_V2 = 2;
  public static final int IBV_MTU_256 = 1;

  public static final int IBV_DEVICE_SRQ_RESIZE = 1 << 13;
  public static final int IBV_DEVICE_MEM_WINDOW = 1 << 17;
  public static final int IBV_DEVICE_MEM_MGT_EXTENSIONS = 1 << 21;
  public static final int IBV_DEVICE_MEM_WINDOW_TYPE_2A = 1 << 23;
  public static final int IBV_DEVICE_MEM_WINDOW_TYPE_2B = 1 << 24;
  public static final int IBV_ATOMIC_NONE = 0;
  public static final int IBV_ATOMIC_GLOB = 2;
  public static final int IBV_ODP_SUPPORT = 1;

  public static final int IBV_SEND_FENCE = 1;
  public static final int IBV_SEND_SIGNALED = 2;
  public static final int IBV_SEND_SOLICITED = 4;
  public static final int IBV_SEND_INLINE = 8;
  public static final int IBV_MW_TYPE_1 = 1;

  public static final int IBV_WC_EX_WITH_BYTE_LEN = 1;
  public static final int IBV_WC_EX_WITH_IMM = 1 << 1;
  public static final int IBV_WC_EX_WITH_QP_NUM = 1 << 2;
  public static final int IBV_WC_EX_WITH_SRC_QP = 1 << 3;
  public static final int IBV_WC_EX_WITH_SLID = 1 << 4;
  public static final int IBV_WC_EX_WITH_SL = 1 << 5;
  public static final int IBV_WC_EX_WITH_DLID_PATH_BITS = 1 << 6;
  public static final int IBV_WC_EX_WITH_COMPLETION_TIMESTAMP = 1 << 7;
  public static final int IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK = 1 << 11;

  public static final int IBV_SRQ_MAX_WR = 1;
  public static final int IBV_SRQ_LIMIT = 2;
  public static final int IBV_MIG_MIGRATED = 0;
  public static final int IBV_MIG_REARM = 1;
  public static final int IBV_MIG_ARMED = 2;

  public static final int IBV_QP_STATE = 1;
  public static final int IBV_QP_EN_SQD_ASYNC_NOTIFY = 1 << 2;
  public static final int IBV_QP_ACCESS_FLAGS = 1 << 3;
  public static final int IBV_QP_PKEY_INDEX = 1 << 4;
  public static final int IBV_QP_PORT = 1 << 5;
  public static final int IBV_QP_QKEY = 1 << 6;
  public static final int IBV_QP_AV = 1 << 7;
  public static final int IBV_QP_PATH_MTU = 1 << 8;
  public static final int IBV_QP_TIMEOUT = 1 << 9;
  public static final int IBV_QP_RETRY_CNT = 1 << 10;
  public static final int IBV_QP_RNR_RETRY = 1 << 11;
  public static final int IBV_QP_RQ_PSN = 1 << 12;
  public static final int IBV_QP_MAX_QP_RD_ATOMIC = 1 << 13;
  public static final int IBV_QP_ALT_PATH = 1 << 14;
  public static final int IBV_QP_MIN_RNR_TIMER = 1 << 15;
  public static final int IBV_QP_SQ_PSN = 1 << 16;
  public static final int IBV_QP_MAX_DEST_RD_ATOMIC = 1 << 17;
  public static final int IBV_QP_PATH_MIG_STATE = 1 << 18;
  public static final int IBV_QP_DEST_QPN = 1 << 20;

  public static final int IBV_EVENT_CQ_ERR = 0;
  public static final int IBV_EVENT_QP_FATAL = 1;
  public static final int IBV_EVENT_QP_REQ_ERR = 2;
  public static final int IBV_EVENT_QP_ACCESS_ERR = 3;
  public static final int IBV_EVENT_COMM_EST = 4;
  public static final int IBV_EVENT_SQ_DRAINED = 5;
  public static final int IBV_EVENT_PATH_MIG = 6;
  public static final int IBV_EVENT_PATH_MIG_ERR = 7;
  public static final int IBV_EVENT_DEVICE_FATAL = 8;
  public static final int IBV_EVENT_PORT_ACTIVE = 9;
  public static final int IBV_EVENT_PORT_ERR = 10;
  public static final int IBV_EVENT_LID_CHANGE = 11;
  public static final int IBV_EVENT_PKEY_CHANGE = 12;
  public static final int IBV_EVENT_SM_CHANGE = 13;
  public static final int IBV_EVENT_SRQ_ERR = 14;
  public static final int IBV_EVENT_SRQ_LIMIT_REACHED = 15;
  public static final int IBV_EVENT_QP_LAST_WQE_REACHED = 16;
  public static final int IBV_EVENT_CLIENT_REREGISTER = 17;
  public static final int IBV_EVENT_GID_CHANGE = 18;

  public static final int RDMA_OPTION_ID = 0;
  public static final int RDMA_OPTION_ID_TOS = 0;
  public static final int RDMA_OPTION_ID_AFONLY = 2;
  public static final int RDMA_OPTION_ID_ACK_TIMEOUT = 3;
  public static final int RDMA_CM_JOIN_MC_ATTR_ADDRESS = 1;
  public static final int RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS = 2;
  public static final int RDMA_MC_JOIN_FLAG_FULLMEMBER = 0;
  public static final int RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER = 1;
  public static final int AF_INET = 2;
  public static final int AF_INET6 = 10;

  public static final int IBV_QP_INIT_ATTR_PD = 1;
  public static final int MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS = 1;
  public static final int MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE = 1 << 3;

  public static final int IBV_NODE_CA = 1;
  public static final int IBV_NODE_RNIC = 4;
  public static final int IBV_PORT_DOWN = 1;
  public static final int IBV_PORT_CM_SUP = 1 << 16;
  public static final int IBV_PORT_IP_BASED_GIDS = 1 << 26;
  public static final int IBV_GID_TYPE_IB = 0;
  public static final int IBV_ATOMIC_HCA = 1;
  public static final int IBV_DEVICE_CURR_QP_STATE_MOD = 128;
  public static final int IBV_DEVICE_PORT_ACTIVE_EVENT = 1 << 10;
  public static final int IBV_DEVICE_SYS_IMAGE_GUID = 1 << 11;
  public static final int IBV_DEVICE_RC_RNR_NAK_GEN = 1 << 12;
  public static final int IBV_ODP_SUPPORT_SEND = 1;
  public static final int IBV_ODP_SUPPORT_RECV = 2;
  public static final int IBV_ODP_SUPPORT_WRITE = 4;
  public static final int IBV_ODP_SUPPORT_READ = 8;
  public static final int IBV_ODP_SUPPORT_ATOMIC = 16;
  public static final int IBV_ODP_SUPPORT_SRQ_RECV = 32;
  public static final int IBV_VALUES_MASK_RAW_CLOCK = 1;
  public static final int IBV_FORK_UNNEEDED = 2;

  public static final int IBV_ACCESS_HUGETLB = 128;
  public static final int IBV_ACCESS_OPTIONAL_RANGE = 0x3FF00000;
  public static final int IBV_REREG_MR_CHANGE_TRANSLATION = 1;
  public static final int IBV_REREG_MR_CHANGE_PD = 2;
  public static final int IBV_REREG_MR_CHANGE_ACCESS = 4;

  public static final int IBV_MW_TYPE_2 = 2;

  public static final int IBV_WR_RDMA_WRITE = 0;
  public static final int IBV_WR_RDMA_WRITE_WITH_IMM = 1;
  public static final int IBV_WR_SEND = 2;
  public static final int IBV_WR_SEND_WITH_IMM = 3;
  public static final int IBV_WR_RDMA_READ = 4;
  public static final int IBV_WR_ATOMIC_CMP_AND_SWP = 5;
  public static final int IBV_WR_ATOMIC_FETCH_AND_ADD = 6;
  public static final int IBV_WR_LOCAL_INV = 7;
  public static final int IBV_WR_BIND_MW = 8;
  public static final int IBV_WR_SEND_WITH_INV = 9;
  public static final int IBV_WR_ATOMIC_WRITE = 15;
  public static final int IBV_WC_ATOMIC_WRITE = 9;
  public static final int IBV_WC_GRH = 1;
  public static final int IBV_WC_WITH_IMM = 2;
  public static final int IBV_WC_WITH_INV = 8;

  public static final int IBV_WC_STANDARD_FLAGS = 127;
  public static final int IBV_CQ_INIT_ATTR_MASK_FLAGS = 1;
  public static final int IBV_CREATE_CQ_ATTR_SINGLE_THREADED = 1;
  public static final int IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN = 2;
  public static final int IBV_SRQ_INIT_ATTR_TYPE = 1;
  public static final int IBV_SRQ_INIT_ATTR_PD = 2;
  public static final int IBV_SRQT_BASIC = 0;

  public static final int IBV_QP_CUR_STATE = 2;
  public static final int IBV_QP_CAP = 1 << 19;
  public static final int IBV_QP_INIT_ATTR_CREATE_FLAGS = 4;
  public static final int IBV_QP_INIT_ATTR_SEND_OPS_FLAGS = 64;
  public static final int IBV_QP_EX_WITH_RDMA_WRITE = 1;
  public static final int IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM = 2;
  public static final int IBV_QP_EX_WITH_SEND = 4;
  public static final int IBV_QP_EX_WITH_SEND_WITH_IMM = 8;
  public static final int IBV_QP_EX_WITH_RDMA_READ = 16;
  public static final int IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP = 32;
  public static final int IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD = 64;
  public static final int IBV_QP_EX_WITH_LOCAL_INV = 128;
  public static final int IBV_QP_EX_WITH_BIND_MW = 1 << 8;
  public static final int IBV_QP_EX_WITH_SEND_WITH_INV = 1 << 9;
  public static final int IBV_QP_EX_WITH_ATOMIC_WRITE = 1 << 12;

  public static final int RDMA_OPTION_ID_REUSEADDR = 1;
  public static final int RAI_PASSIVE = 1;
  public static final int RAI_NUMERICHOST = 2;
  public static final int AF_IB = 27;
  public static final int AI_PASSIVE = 1;
  public static final int AI_NUMERICHOST = 4;
  public static final int SOCK_STREAM = 1;
  public static final int SOCK_DGRAM = 2;

  private Constants() {}
}
