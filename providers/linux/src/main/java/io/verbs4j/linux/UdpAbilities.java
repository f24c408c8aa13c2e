package io.verbs4j.linux;

import static io.verbs4j.linux.UdpSocket.USUAL_HOP_LIMIT;
import static io.verbs4j.linux.UdpSocket.USUAL_TRAFFIC_CLASS;

import java.net.InetAddress;

/**
 * The optional parts of Linux's UDP that work at an address. Sandboxes and emulators refuse some,
 * and accept others to no effect, so each is tried on a socket that sends to itself.
 *
 * @param fields whether a datagram can have its own traffic class and hop limit
 * @param batches whether one call can receive several runs
 * @param segments whether the kernel cuts a run into datagrams: Linux 4.18
 * @param joins whether it can hand over a run whole, with the length of its datagrams: Linux 5.0
 */
record UdpAbilities(boolean fields, boolean batches, boolean segments, boolean joins) {
  /** What every kernel can do. */
  static final UdpAbilities NONE = new UdpAbilities(false, false, false, false);

  /**
   * Probes the abilities at an address. Without {@code offload}, {@link #segments} and {@link
   * #joins} are neither tried nor reported.
   */
  static UdpAbilities at(InetAddress address, int interfaceIndex, boolean offload)
      throws ErrnoException {
    UdpAbilities claimed = new UdpAbilities(true, true, true, false);
    try (UdpSocket socket = UdpSocket.open(address, 0, interfaceIndex, claimed);
        OutgoingDatagrams outgoing = new OutgoingDatagrams();
        IncomingDatagrams incoming = new IncomingDatagrams()) {
      Trial trial = new Trial(socket, outgoing, incoming);
      if (!trial.arrives(1, USUAL_TRAFFIC_CLASS, USUAL_HOP_LIMIT)) {
        // Loopback is down or filtered, which says nothing against what all Linux kernels have.
        return new UdpAbilities(true, false, false, false);
      }
      boolean batches = trial.takeAll(IncomingDatagrams.MAX_RUNS) > 0;
      trial.takeAll(1);
      boolean fields = trial.arrives(1, 0, 1) && trial.takeAll(1) > 0;
      boolean segments = offload && trial.keepsDatagramsApart();
      boolean joins = segments && socket.askForJoinedRuns() && trial.keepsDatagramsApart();
      return new UdpAbilities(fields, batches, segments, joins);
    }
  }

  private record Trial(UdpSocket socket, OutgoingDatagrams outgoing, IncomingDatagrams incoming) {
    private static final int DATAGRAM_BYTES = 32;
    // A datagram has usually arrived when its send returns, but a busy kernel may put that off.
    private static final long WAIT_NANOS = 100_000_000;

    boolean arrives(int datagrams, int trafficClass, int hopLimit) throws ErrnoException {
      socket.addRunToItself(outgoing, trafficClass, hopLimit);
      outgoing.setExtent(0, datagrams * DATAGRAM_BYTES, DATAGRAM_BYTES);
      return outgoing.send(socket) == 0 && socket.awaitDatagram(WAIT_NANOS);
    }

    /** Receives up to {@code limit} runs in each call until none is left, and returns the total. */
    int takeAll(int limit) {
      int total = 0;
      for (int runs;
          total < IncomingDatagrams.MAX_RUNS && (runs = incoming.receive(socket, limit)) > 0; ) {
        total += runs;
      }
      return total;
    }

    boolean keepsDatagramsApart() throws ErrnoException {
      boolean apart =
          arrives(2, USUAL_TRAFFIC_CLASS, USUAL_HOP_LIMIT)
              && incoming.receive(socket, 1) == 1
              && incoming.datagramLength(0) == DATAGRAM_BYTES;
      // The second datagram must not pass for the result of the next trial.
      if (apart && incoming.length(0) == DATAGRAM_BYTES) {
        return socket.awaitDatagram(WAIT_NANOS) && takeAll(1) == 1;
      }
      return apart;
    }
  }
}
