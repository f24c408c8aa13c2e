package io.verbs4j.ibverbs;

import io.verbs4j.DeviceInfo;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.Transport;
import io.verbs4j.ibverbs.abi.DeviceLayout.DeviceAttr;
import io.verbs4j.ibverbs.abi.DeviceLayout.DeviceAttrEx;
import io.verbs4j.ibverbs.abi.Extension;
import io.verbs4j.linux.ErrnoException;
import java.lang.foreign.Arena;
import org.jspecify.annotations.Nullable;

/** A device and its one context, which all of this process's handles on it share. Thread-safe. */
final class Adapter {
  // The vendor ids of the kernel's software devices.
  private static final int RXE = 0xFF_FFFF;
  private static final int SIW = 0x62_6D74;
  private static final int SIW_ENTRY_BYTES = 32;

  final String name;
  final long context;
  final AdapterEvents events;
  final DeviceInfo info;
  final boolean iwarp;
  final boolean rxe;
  final boolean siw;
  final boolean mlx5;

  private final @Nullable RdmaException managerProblem;

  Adapter(String name, long context, @Nullable RdmaException managerProblem) throws RdmaException {
    this.name = name;
    this.context = context;
    this.managerProblem = managerProblem;
    try (Arena arena = Arena.ofConfined()) {
      long attributes = DeviceAttrEx.STRUCT.allocate(arena);
      query(attributes);
      int vendor = DeviceAttr.VENDOR.getInt(attributes);
      rxe = vendor == RXE;
      siw = vendor == SIW;
      mlx5 = !rxe && !siw && Mlx5.drives(context);
      if (mlx5) {
        Native.linkCritical();
      }
      if (siw) {
        coverUnusableOffset();
      }
      info = AdapterInfo.of(name, context, attributes, !rxe && !siw, mlx5);
      iwarp = info.transport() == Transport.IWARP;
      events = new AdapterEvents(context);
    } catch (ErrnoException e) {
      throw Errors.ofPinning("use it", e);
    }
  }

  /**
   * Whether posting and polling never block. mlx5 does both under spin locks. Another driver may
   * make a system call, as rxe and siw do to ring their doorbells.
   */
  boolean staysInUserSpace() {
    return mlx5;
  }

  Port port(int number) throws RdmaException {
    try {
      return Port.query(context, number, info.portCount(), info.transport());
    } catch (ErrnoException e) {
      throw Errors.of("query port " + number + " of " + name, e);
    }
  }

  void checkManaged() throws RdmaException {
    RdmaException problem = managerProblem;
    if (problem != null) {
      throw new RdmaException(
          Reason.UNSUPPORTED,
          name + " connects only by hand: " + problem.getMessage(),
          null,
          problem);
    }
  }

  /** Throws unless one of these ports is up. */
  void checkActive(int firstPort, int lastPort) throws RdmaException {
    for (int number = firstPort; number <= lastPort; number++) {
      if (port(number).isActive()) {
        return;
      }
    }
    throw new RdmaException(
        Reason.UNREACHABLE,
        (firstPort == lastPort ? "port " + firstPort : "every port") + " of " + name + " is down",
        info.transport() == Transport.INFINIBAND
            ? "check its cable, and that a subnet manager runs"
            : "check its cable, and bring up the interface that 'rdma link' names",
        null);
  }

  /**
   * siw's library takes the mapping offset 0x90000 for a failure, though the kernel hands it out
   * like any other. A first queue of 1 MiB, which is never destroyed, keeps others from starting
   * there.
   */
  private void coverUnusableOffset() throws ErrnoException {
    Call.IBV_CREATE_CQ.pointer(context, (1 << 20) / SIW_ENTRY_BYTES, 0, 0, 0);
  }

  private void query(long attributes) throws ErrnoException {
    try {
      Extension query = Extension.QUERY_DEVICE_EX;
      Native.status(
          query.member(),
          query.function(context),
          context,
          0,
          attributes,
          DeviceAttrEx.STRUCT.size());
    } catch (ErrnoException e) {
      if (Errors.reason(e.errno()) != Reason.UNSUPPORTED) {
        throw e;
      }
      Call.IBV_QUERY_DEVICE.status(context, attributes);
    }
  }
}
