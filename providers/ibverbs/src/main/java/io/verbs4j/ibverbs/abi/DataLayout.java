package io.verbs4j.ibverbs.abi;

import static io.verbs4j.ibverbs.abi.Struct.MUTEX_EXCESS;

/** The structures of {@code infiniband/verbs.h} that posting and polling use, on 64-bit Linux. */
public final class DataLayout {
  private DataLayout() {}

  public interface Sge {
    Struct STRUCT = Struct.of("ibv_sge", 16);
    Field ADDRESS = new Field("addr", 0, 8);
    Field LENGTH = new Field("length", 8, 4);
    Field KEY = new Field("lkey", 12, 4);
  }

  public interface SendWr {
    Struct STRUCT = Struct.of("ibv_send_wr", 128);
    Field ID = new Field("wr_id", 0, 8);
    Field NEXT = new Field("next", 8, 8);
    Field BUFFERS = new Field("sg_list", 16, 8);
    Field BUFFER_COUNT = new Field("num_sge", 24, 4);
    Field OPCODE = new Field("opcode", 28, 4);
    Field FLAGS = new Field("send_flags", 32, 4);
    Field IMMEDIATE = new Field("imm_data", 36, 4);
    Field INVALIDATED_KEY = new Field("invalidate_rkey", 36, 4);
    Field REMOTE_ADDRESS = new Field("wr.rdma.remote_addr", 40, 8);
    Field REMOTE_KEY = new Field("wr.rdma.rkey", 48, 4);
    Field ATOMIC_ADDRESS = new Field("wr.atomic.remote_addr", 40, 8);
    Field COMPARE_OR_ADD = new Field("wr.atomic.compare_add", 48, 8);
    Field SWAP = new Field("wr.atomic.swap", 56, 8);
    Field ATOMIC_KEY = new Field("wr.atomic.rkey", 64, 4);
    Field HANDLE = new Field("wr.ud.ah", 40, 8);
    Field DESTINATION = new Field("wr.ud.remote_qpn", 48, 4);
    Field QUEUE_KEY = new Field("wr.ud.remote_qkey", 52, 4);
    Field WINDOW = new Field("bind_mw.mw", 80, 8);
    Field WINDOW_KEY = new Field("bind_mw.rkey", 88, 4);
    Field BIND_INFO = new Field("bind_mw.bind_info", 96, 32);
  }

  public interface RecvWr {
    Struct STRUCT = Struct.of("ibv_recv_wr", 32);
    Field ID = new Field("wr_id", 0, 8);
    Field NEXT = new Field("next", 8, 8);
    Field BUFFERS = new Field("sg_list", 16, 8);
    Field BUFFER_COUNT = new Field("num_sge", 24, 4);
  }

  public interface BindInfo {
    Struct STRUCT = Struct.of("ibv_mw_bind_info", 32);
    Field REGION = new Field("mr", 0, 8);
    Field ADDRESS = new Field("addr", 8, 8);
    Field LENGTH = new Field("length", 16, 8);
    Field ACCESS = new Field("mw_access_flags", 24, 4);
  }

  public interface MwBind {
    Struct STRUCT = Struct.of("ibv_mw_bind", 48);
    Field ID = new Field("wr_id", 0, 8);
    Field FLAGS = new Field("send_flags", 8, 4);
    Field BIND_INFO = new Field("bind_info", 16, 32);
  }

  public interface Wc {
    Struct STRUCT = Struct.of("ibv_wc", 48);
    Field ID = new Field("wr_id", 0, 8);
    Field STATUS = new Field("status", 8, 4);
    Field OPCODE = new Field("opcode", 12, 4);
    Field VENDOR_ERROR = new Field("vendor_err", 16, 4);
    Field LENGTH = new Field("byte_len", 20, 4);
    Field IMMEDIATE = new Field("imm_data", 24, 4);
    Field QUEUE_PAIR = new Field("qp_num", 28, 4);
    Field SOURCE = new Field("src_qp", 32, 4);
    Field FLAGS = new Field("wc_flags", 36, 4);
    Field PARTITION = new Field("pkey_index", 40, 2);
    Field SOURCE_LID = new Field("slid", 42, 2);
    Field SERVICE_LEVEL = new Field("sl", 44, 1);
    Field PATH_BITS = new Field("dlid_path_bits", 45, 1);
  }

  public interface PollAttr {
    Struct STRUCT = Struct.of("ibv_poll_cq_attr", 4);
  }

  public interface CqEx {
    Struct STRUCT = Struct.growing("ibv_cq_ex", 288 + MUTEX_EXCESS);
    Field STATUS = new Field("status", 132 + MUTEX_EXCESS, 4);
    Field ID = new Field("wr_id", 136 + MUTEX_EXCESS, 8);
    Field START = new Field("start_poll", 144 + MUTEX_EXCESS, 8);
    Field NEXT = new Field("next_poll", 152 + MUTEX_EXCESS, 8);
    Field END = new Field("end_poll", 160 + MUTEX_EXCESS, 8);
    Field OPCODE = new Field("read_opcode", 168 + MUTEX_EXCESS, 8);
    Field VENDOR_ERROR = new Field("read_vendor_err", 176 + MUTEX_EXCESS, 8);
    Field LENGTH = new Field("read_byte_len", 184 + MUTEX_EXCESS, 8);
    Field IMMEDIATE = new Field("read_imm_data", 192 + MUTEX_EXCESS, 8);
    Field QUEUE_PAIR = new Field("read_qp_num", 200 + MUTEX_EXCESS, 8);
    Field SOURCE = new Field("read_src_qp", 208 + MUTEX_EXCESS, 8);
    Field FLAGS = new Field("read_wc_flags", 216 + MUTEX_EXCESS, 8);
    Field SOURCE_LID = new Field("read_slid", 224 + MUTEX_EXCESS, 8);
    Field SERVICE_LEVEL = new Field("read_sl", 232 + MUTEX_EXCESS, 8);
    Field PATH_BITS = new Field("read_dlid_path_bits", 240 + MUTEX_EXCESS, 8);
    Field TICKS = new Field("read_completion_ts", 248 + MUTEX_EXCESS, 8);
    Field WALL_CLOCK = new Field("read_completion_wallclock_ns", 280 + MUTEX_EXCESS, 8);
  }

  public interface DataBuf {
    Struct STRUCT = Struct.of("ibv_data_buf", 16);
    Field ADDRESS = new Field("addr", 0, 8);
    Field LENGTH = new Field("length", 8, 8);
  }

  public interface QpEx {
    Struct STRUCT = Struct.growing("ibv_qp_ex", 352 + MUTEX_EXCESS);
    Field ID = new Field("wr_id", 168 + MUTEX_EXCESS, 8);
    Field FLAGS = new Field("wr_flags", 176 + MUTEX_EXCESS, 4);
    Field COMPARE_AND_SWAP = new Field("wr_atomic_cmp_swp", 184 + MUTEX_EXCESS, 8);
    Field FETCH_AND_ADD = new Field("wr_atomic_fetch_add", 192 + MUTEX_EXCESS, 8);
    Field BIND = new Field("wr_bind_mw", 200 + MUTEX_EXCESS, 8);
    Field INVALIDATE = new Field("wr_local_inv", 208 + MUTEX_EXCESS, 8);
    Field READ = new Field("wr_rdma_read", 216 + MUTEX_EXCESS, 8);
    Field WRITE = new Field("wr_rdma_write", 224 + MUTEX_EXCESS, 8);
    Field WRITE_IMMEDIATE = new Field("wr_rdma_write_imm", 232 + MUTEX_EXCESS, 8);
    Field SEND = new Field("wr_send", 240 + MUTEX_EXCESS, 8);
    Field SEND_IMMEDIATE = new Field("wr_send_imm", 248 + MUTEX_EXCESS, 8);
    Field SEND_INVALIDATE = new Field("wr_send_inv", 256 + MUTEX_EXCESS, 8);
    Field SET_DESTINATION = new Field("wr_set_ud_addr", 272 + MUTEX_EXCESS, 8);
    Field SET_INLINE = new Field("wr_set_inline_data", 288 + MUTEX_EXCESS, 8);
    Field SET_INLINE_LIST = new Field("wr_set_inline_data_list", 296 + MUTEX_EXCESS, 8);
    Field SET_BUFFER = new Field("wr_set_sge", 304 + MUTEX_EXCESS, 8);
    Field SET_BUFFER_LIST = new Field("wr_set_sge_list", 312 + MUTEX_EXCESS, 8);
    Field START = new Field("wr_start", 320 + MUTEX_EXCESS, 8);
    Field COMPLETE = new Field("wr_complete", 328 + MUTEX_EXCESS, 8);
    Field ABORT = new Field("wr_abort", 336 + MUTEX_EXCESS, 8);
    Field ATOMIC_WRITE = new Field("wr_atomic_write", 344 + MUTEX_EXCESS, 8);
  }
}
