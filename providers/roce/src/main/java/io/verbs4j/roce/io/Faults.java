package io.verbs4j.roce.io;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.soft.linux.SystemFailures;
import io.verbs4j.support.Logs;
import java.net.InetAddress;

/** The provider's log, and the failures that are its own. */
final class Faults {
  static final System.Logger LOG = Logs.named("io.verbs4j.roce");

  private Faults() {}

  static RdmaException ofBind(InetAddress address, int port, ErrnoException cause) {
    String problem = "cannot take UDP port " + port + " of " + address.getHostAddress();
    if (cause.errno() != Errno.EADDRINUSE) {
      return SystemFailures.of(problem, cause);
    }
    String remedy =
        "one process at a time can have it: give this one another address (verbs4j.roce.address),"
            + " or give it and all its peers another port (verbs4j.roce.port). If 'rdma link' lists"
            + " an rxe device, the kernel has the port on every address: use the ibverbs provider,"
            + " or unload rdma_rxe";
    return SystemFailures.of(Reason.ADDRESS_IN_USE, problem, remedy, cause);
  }

  static RdmaException cannotReach(InetAddress own, InetAddress peer) {
    return new RdmaException(
        Reason.UNREACHABLE,
        own.getHostAddress() + " cannot reach " + peer.getHostAddress(),
        "open the device with Rdma.deviceFor(peer) or with a source address that can, or set"
            + " verbs4j.roce.address",
        null);
  }
}
