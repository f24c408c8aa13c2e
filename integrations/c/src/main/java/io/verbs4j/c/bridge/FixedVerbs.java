package io.verbs4j.c.bridge;

import static io.verbs4j.c.bridge.Convention.MINUS_ONE;
import static io.verbs4j.c.bridge.Convention.POINTER;
import static io.verbs4j.c.bridge.Convention.STATUS;
import static io.verbs4j.ibverbs.abi.Constants.IBV_FORK_UNNEEDED;
import static io.verbs4j.linux.Errno.EOPNOTSUPP;

import java.util.List;

/**
 * The C functions that need no JVM. Every public one must be defined, or else a program would pass
 * our objects to the real library's.
 */
public final class FixedVerbs {
  /** Functions, with spaces between their names, that always give the same result. */
  public record Constant(String version, Convention convention, int result, String names) {}

  /** Functions that take no object, and what they return if the real library is not installed. */
  public record Forwarded(String version, String library, String absent, String names) {}

  private static final String VERBS = "libibverbs.so.1";
  private static final String UNKNOWN = "\"unknown\"";

  public static final List<Constant> CONSTANT =
      List.of(
          // A software device pins nothing, so forking does no harm to the parent's regions.
          new Constant(
              "IBVERBS_1.1", STATUS, 0, "ibv_fork_init ibv_dontfork_range ibv_dofork_range"),
          new Constant("IBVERBS_1.13", STATUS, IBV_FORK_UNNEEDED, "ibv_is_fork_initialized"),
          new Constant("IBVERBS_1.14", STATUS, 0, "ibv_query_qp_data_in_order"),
          unsupported("IBVERBS_1.1", STATUS, "ibv_resolve_eth_l2_from_gid"),
          unsupported("IBVERBS_1.9", MINUS_ONE, "ibv_get_device_index"),
          unsupported("IBVERBS_1.10", POINTER, "ibv_import_device ibv_import_pd ibv_import_mr"),
          unsupported(
              "IBVERBS_1.10", STATUS, "ibv_unimport_pd ibv_unimport_mr ibv_query_ece ibv_set_ece"),
          unsupported("IBVERBS_1.12", POINTER, "ibv_reg_dmabuf_mr"),
          unsupported("IBVERBS_1.13", POINTER, "ibv_import_dm ibv_unimport_dm"),
          unsupported("IBVERBS_1.15", POINTER, "ibv_alloc_dmah ibv_reg_mr_ex"),
          unsupported("IBVERBS_1.15", STATUS, "ibv_dealloc_dmah"),
          unsupported("IBVERBS_1.16", MINUS_ONE, "ibv_dm_export_dmabuf_fd"),
          unsupported("IBVERBS_1.16", STATUS, "ibv_query_port_speed"),
          unsupported("IBVERBS_1.17", POINTER, "ibv_alloc_buf ibv_free_buf ibv_reg_buf_mr"),
          unsupported("IBVERBS_1.18", POINTER, "ibv_create_comp_cntr"),
          unsupported("IBVERBS_1.18", MINUS_ONE, "ibv_export_buf_dmabuf_fd"),
          unsupported(
              "IBVERBS_1.18",
              STATUS,
              """
              _ibv_query_comp_cntr_caps ibv_destroy_comp_cntr ibv_qp_attach_comp_cntr
              ibv_inc_comp_cntr ibv_inc_err_comp_cntr ibv_read_comp_cntr ibv_read_err_comp_cntr
              ibv_set_comp_cntr ibv_set_err_comp_cntr
              """),
          unsupported(
              "RDMACM_1.0",
              MINUS_ONE,
              """
              rsocket rbind rlisten raccept rconnect rshutdown rclose rrecv rrecvfrom rrecvmsg
              rsend rsendto rsendmsg rread rreadv rwrite rwritev rpoll rselect rgetpeername
              rgetsockname rsetsockopt rgetsockopt rfcntl riomap riounmap riowrite
              """),
          unsupported(
              "RDMACM_1.3", MINUS_ONE, "rdma_get_remote_ece rdma_set_local_ece rdma_reject_ece"),
          unsupported(
              "RDMACM_1.4",
              MINUS_ONE,
              "rdma_resolve_addrinfo rdma_query_addrinfo rdma_write_cm_event"),
          unsupported("RDMACM_1.5", MINUS_ONE, "repoll_create repoll_ctl repoll_wait"));

  public static final List<Forwarded> FORWARDED =
      List.of(
          new Forwarded("IBVERBS_1.0", VERBS, "\"/sys\"", "ibv_get_sysfs_path"),
          new Forwarded("IBVERBS_1.0", VERBS, "-1", "ibv_read_sysfs_file ibv_rate_to_mult"),
          new Forwarded("IBVERBS_1.0", VERBS, "0", "mult_to_ibv_rate"),
          new Forwarded("IBVERBS_1.1", VERBS, "-1", "ibv_rate_to_mbps"),
          new Forwarded("IBVERBS_1.1", VERBS, "0", "mbps_to_ibv_rate"),
          new Forwarded(
              "IBVERBS_1.1",
              VERBS,
              UNKNOWN,
              "ibv_wc_status_str ibv_event_type_str ibv_node_type_str ibv_port_state_str"),
          new Forwarded("RDMACM_1.0", "librdmacm.so.1", UNKNOWN, "rdma_event_str"));

  private FixedVerbs() {}

  private static Constant unsupported(String version, Convention convention, String names) {
    return new Constant(version, convention, -EOPNOTSUPP, names);
  }
}
