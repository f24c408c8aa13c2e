package io.verbs4j.linux;

import java.lang.foreign.MemorySegment;

/**
 * Receives several runs of datagrams, as {@link OutgoingDatagrams} describes them, with one system
 * call. Without receive offload each run is one datagram.
 *
 * <p>For one thread at a time, and not after {@link #close}. It allocates nothing.
 */
public final class IncomingDatagrams implements AutoCloseable {
  /** The most runs that one call receives. */
  public static final int MAX_RUNS = 16;

  // Holds any run. The odd part keeps short ones from competing for the same cache sets.
  private static final int STRIDE = (1 << 16) + 192;

  private final MessageVector messages = new MessageVector(MAX_RUNS, (long) MAX_RUNS * STRIDE);
  private UdpSocket.Family family = UdpSocket.Family.IPV4;
  private int runs = MAX_RUNS;

  public IncomingDatagrams() throws ErrnoException {
    for (int run = 0; run < MAX_RUNS; run++) {
      messages.prepare(run);
      messages.setPayload(run, offset(run), STRIDE);
    }
  }

  /** Where the payloads are. */
  public MemorySegment memory() {
    return messages.payloads;
  }

  /** Replaces the contents with at most this many runs that have arrived, and returns how many. */
  public int receive(UdpSocket socket, int limit) {
    for (int run = 0; run < runs; run++) {
      messages.expectOptions(run);
    }
    family = socket.family;
    // An unconnected socket has no errors to report, so a failure means that nothing is there.
    if (limit <= 1 || !socket.readsBatches()) {
      runs = messages.receiveFirst(socket.descriptor()) ? 1 : 0;
      return runs;
    }
    long received =
        SystemCall.RECVMMSG.invokeIgnoringErrno(
            socket.descriptor(), messages.header(0), Math.min(limit, MAX_RUNS), 0);
    runs = (int) Math.max(0, received);
    return runs;
  }

  /** Where in {@link #memory} a run starts. */
  public int offset(int run) {
    return run * STRIDE;
  }

  /** The bytes in a run. */
  public int length(int run) {
    return messages.transferred(run);
  }

  /** The length of each datagram of a run but the last. */
  public int datagramLength(int run) {
    int joined = messages.optionValue(run, UdpSocket.SOL_UDP, UdpSocket.UDP_GRO);
    return joined > 0 ? joined : length(run);
  }

  /** The first half of the sender's address, IPv4 being mapped. */
  public long sourceHigh(int run) {
    return SocketAddresses.high(messages.name(run));
  }

  /** The second half of the sender's address. */
  public long sourceLow(int run) {
    return SocketAddresses.low(messages.name(run));
  }

  /** The sender's port. */
  public int sourcePort(int run) {
    return SocketAddresses.port(messages.name(run));
  }

  /** The type of service or traffic class, with the congestion bits. */
  public int trafficClass(int run) {
    return messages.optionValue(run, family.level, family.trafficClass);
  }

  /** The time to live or hop limit. */
  public int hopLimit(int run) {
    return messages.optionValue(run, family.level, family.hopLimit);
  }

  @Override
  public void close() {
    messages.free();
  }
}
