package io.verbs4j.linux;

import java.lang.foreign.MemorySegment;

/**
 * Datagrams that are written in place and sent with one system call. A <em>run</em> is any number
 * of datagrams for one destination that lie end to end and, but for a shorter last one, are of one
 * size; the kernel or the NIC cuts it up.
 *
 * <p>For one thread at a time, and not after {@link #close}. It allocates nothing.
 */
public final class OutgoingDatagrams implements AutoCloseable {
  /** The size of {@link #memory}, which is also the most that one run can hold. */
  public static final int CAPACITY = 65_507;

  /** The most runs in a batch, and the most datagrams in a run. */
  public static final int MAX_COUNT = 64;

  private final MessageVector messages = new MessageVector(MAX_COUNT, CAPACITY);
  private long segmented;
  private int runs;
  private int prepared;
  private int errno;

  // These describe the newest run.
  private int fieldOptions;
  private int start;
  private int bytes;

  public OutgoingDatagrams() throws ErrnoException {}

  /** Where the payloads are written. */
  public MemorySegment memory() {
    return messages.payloads.asSlice(0, CAPACITY);
  }

  /** Gives the pages back to the system, which zeroes the memory. Call only while no run waits. */
  public void discardMemory() {
    messages.discard();
    prepared = 0;
  }

  /** How many runs are waiting. */
  public int runs() {
    return runs;
  }

  /** Starts a run. The address is in halves, IPv4 being mapped; {@link #setExtent} must follow. */
  public void addRun(
      UdpSocket from, long high, long low, int port, int trafficClass, int hopLimit) {
    if (runs == MAX_COUNT) {
      throw new IllegalStateException("the batch is full");
    }
    if (runs == prepared) {
      messages.prepare(prepared++);
    }
    UdpSocket.Family family = from.family;
    SocketAddresses.write(
        messages.name(runs), family == UdpSocket.Family.IPV6, high, low, port, from.interfaceIndex);
    messages.clearOptions(runs);
    fieldOptions = 0;
    if (trafficClass != UdpSocket.USUAL_TRAFFIC_CLASS && from.setsHeaderFields()) {
      addField(family.level, family.trafficClass, trafficClass);
    }
    if (hopLimit != UdpSocket.USUAL_HOP_LIMIT && from.setsHeaderFields()) {
      addField(family.level, family.hopLimit, hopLimit);
    }
    runs++;
  }

  private void addField(int level, int type, int value) {
    messages.setOption(runs, fieldOptions++, level, type, Integer.BYTES, value);
  }

  /** Says where in {@link #memory} the newest run lies, and how long its datagrams are. */
  public void setExtent(int offset, int length, int datagramLength) {
    if (runs == 0 || offset < 0 || length < 0 || length > CAPACITY - offset) {
      throw new IllegalArgumentException("no run can have " + length + " bytes at " + offset);
    }
    start = offset;
    bytes = length;
    messages.setPayload(runs - 1, offset, length);
    if (length > datagramLength) {
      messages.setOption(
          runs - 1,
          fieldOptions,
          UdpSocket.SOL_UDP,
          UdpSocket.UDP_SEGMENT,
          Short.BYTES,
          datagramLength);
      segmented |= 1L << (runs - 1);
    }
  }

  /** Empties the batch, and returns how many runs the kernel refused: see {@link #errno}. */
  public int send(UdpSocket from) {
    if (runs == 1 && segmented == 0 && fieldOptions == 0 && sendAlone(from)) {
      runs = 0;
      return 0;
    }
    return sendAll(from);
  }

  // A plain sendto spares the kernel fetching a header, a vector and control messages.
  private boolean sendAlone(UdpSocket from) {
    long payload = messages.payloads.address() + start;
    return SystemCall.SENDTO.invokeIgnoringErrno(
            from.descriptor(), payload, bytes, 0, messages.name(0), SocketAddresses.SIZE)
        >= 0;
  }

  private int sendAll(UdpSocket from) {
    int refused = 0;
    for (int next = 0; next < runs; ) {
      long first = messages.header(next);
      long sent = SystemCall.SENDMMSG.invokeIgnoringErrno(from.descriptor(), first, runs - next, 0);
      if (sent <= 0) {
        // Capturing errno can allocate, so it is done only when repeating a send that failed.
        // sendmsg also works where a sandbox lacks sendmmsg.
        sent = SystemCall.SENDMSG.invoke(messages.errno(), from.descriptor(), first, 0, 0);
        sent = sent < 0 ? sent : 1;
      }
      if (sent < 0) {
        errno = (int) -sent;
        refused++;
        if (errno == Errno.EIO && (segmented >>> next & 1) != 0) {
          from.stopSegmenting(); // The interface has no checksum offload.
        }
      }
      next += (int) Math.max(1, sent);
    }
    runs = 0;
    segmented = 0;
    return refused;
  }

  /** Why the last refused run was. */
  public int errno() {
    return errno;
  }

  @Override
  public void close() {
    messages.free();
  }
}
