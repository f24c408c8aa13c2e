package io.verbs4j;

/** The separate ranges of port numbers that the connection manager keeps. */
public enum PortSpace {
  /** Reliable connections: {@code RDMA_PS_TCP}. */
  RELIABLE(0x0106),
  /** Connecting only looks up the peer's datagram queue pair: {@code RDMA_PS_UDP}. */
  DATAGRAM(0x0111),
  /** Reliable connections named by InfiniBand service: {@code RDMA_PS_IB}. */
  INFINIBAND(0x013F),
  /** Datagrams that interoperate with IP over InfiniBand: {@code RDMA_PS_IPOIB}. */
  IP_OVER_INFINIBAND(0x0002);

  private final int code;

  PortSpace(int code) {
    this.code = code;
  }

  /** The {@code rdma_port_space} value. */
  public int code() {
    return code;
  }

  /** Whether its queue pairs are unreliable datagram ones. */
  public boolean isDatagram() {
    return this == DATAGRAM || this == IP_OVER_INFINIBAND;
  }
}
