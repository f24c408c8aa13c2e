package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_INIT_ATTR_PD;
import static io.verbs4j.ibverbs.abi.Constants.MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE;
import static io.verbs4j.ibverbs.abi.Constants.MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;

import io.verbs4j.ibverbs.abi.ControlLayout.Mlx5QpInit;
import io.verbs4j.ibverbs.abi.ControlLayout.Pd;
import io.verbs4j.ibverbs.abi.ControlLayout.QpInitEx;
import io.verbs4j.linux.ErrnoException;
import java.lang.foreign.Arena;

/** The calls that only NVIDIA's ConnectX-4 and later need. */
final class Mlx5 {
  private Mlx5() {}

  /**
   * Creates a queue pair with scatter to the completion turned off. By default the device puts a
   * short message in its completion, and the poll copies it to the receive's address. That would
   * crash on a region that is closed or has an address of its own.
   */
  static long createQueuePair(long domain, long extendedInit, Arena arena) throws ErrnoException {
    QpInitEx.MASK.set(extendedInit, IBV_QP_INIT_ATTR_PD);
    QpInitEx.DOMAIN.set(extendedInit, domain);
    long own = Mlx5QpInit.STRUCT.allocate(arena);
    Mlx5QpInit.MASK.set(own, MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS);
    Mlx5QpInit.FLAGS.set(own, MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE);
    return Call.MLX5DV_CREATE_QP.pointer(Pd.CONTEXT.get(domain), extendedInit, own);
  }
}
