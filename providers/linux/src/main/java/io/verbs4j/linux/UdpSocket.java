package io.verbs4j.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * A bound, unconnected, non-blocking UDP socket that asks the kernel not to fragment, for {@link
 * OutgoingDatagrams} and {@link IncomingDatagrams}. Any number of threads may use it at once; the
 * owner must ensure that no call overlaps {@link #close}.
 *
 * <p>It does without any option that a sandbox or an emulator refuses, except joining a group.
 */
public final class UdpSocket implements AutoCloseable {
  /** The traffic class that costs a send nothing: no priority, and able to take ECN's mark. */
  static final int USUAL_TRAFFIC_CLASS = 2;

  /** The hop limit that costs a send nothing. Any other takes a control message. */
  static final int USUAL_HOP_LIMIT = 64;

  static final int SOL_UDP = 17;
  static final int UDP_SEGMENT = 103;
  static final int UDP_GRO = 104;

  private static final int POLLIN = 1;
  private static final int SOCK_DGRAM = 2;
  private static final int SO_REUSEADDR = 2;
  private static final int SO_SNDBUF = 7;
  private static final int SO_RCVBUF = 8;
  private static final int UDP_NO_CHECK6_RX = 102;
  private static final int PMTUDISC_DO = 2;
  // The kernel lowers this to net.core.rmem_max or wmem_max.
  private static final int BUFFER_BYTES = 4 << 20;

  /** The numbers of the options that both versions of IP have. */
  enum Family {
    IPV4(0, 10, 1, 13, 2, 2, 12, 33, 32, 35, 49),
    IPV6(41, 23, 67, 66, 52, 16, 51, 18, 17, 20, 29);

    final int level;
    final int mtuDiscovery;
    final int trafficClass;
    final int receiveTrafficClass;
    final int hopLimit;
    final int unicastHopLimit;
    final int receiveHopLimit;
    final int multicastHopLimit;
    final int multicastInterface;
    final int join;
    final int allMulticast;

    Family(
        int level,
        int mtuDiscovery,
        int trafficClass,
        int receiveTrafficClass,
        int hopLimit,
        int unicastHopLimit,
        int receiveHopLimit,
        int multicastHopLimit,
        int multicastInterface,
        int join,
        int allMulticast) {
      this.level = level;
      this.mtuDiscovery = mtuDiscovery;
      this.trafficClass = trafficClass;
      this.receiveTrafficClass = receiveTrafficClass;
      this.hopLimit = hopLimit;
      this.unicastHopLimit = unicastHopLimit;
      this.receiveHopLimit = receiveHopLimit;
      this.multicastHopLimit = multicastHopLimit;
      this.multicastInterface = multicastInterface;
      this.join = join;
      this.allMulticast = allMulticast;
    }
  }

  final Family family;
  final int interfaceIndex;
  private final UdpAbilities abilities;
  private final int descriptor;
  private volatile boolean segments;
  private boolean closed;

  private UdpSocket(InetAddress address, int interfaceIndex, UdpAbilities abilities)
      throws ErrnoException {
    this.abilities = abilities;
    segments = abilities.segments();
    family = address instanceof Inet6Address ? Family.IPV6 : Family.IPV4;
    this.interfaceIndex = interfaceIndex;
    descriptor =
        (int)
            SystemCall.SOCKET.call(
                family == Family.IPV6 ? SocketAddresses.AF_INET6 : SocketAddresses.AF_INET,
                SOCK_DGRAM | Descriptors.O_NONBLOCK | Descriptors.O_CLOEXEC,
                0);
  }

  /**
   * Binds an address of this host.
   *
   * @param interfaceIndex the interface for multicast and for link-local addresses
   * @param offload whether to use segmentation and receive offload where they work
   */
  public static UdpSocket bind(InetAddress address, int port, int interfaceIndex, boolean offload)
      throws ErrnoException {
    return open(address, port, interfaceIndex, UdpAbilities.at(address, interfaceIndex, offload));
  }

  /**
   * Opens another socket on the same interface, which joins a multicast group and shares its port
   * with others.
   */
  public UdpSocket bindGroup(InetAddress group, int port) throws ErrnoException {
    return open(
        group,
        port,
        interfaceIndex,
        new UdpAbilities(abilities.fields(), abilities.batches(), false, false));
  }

  static UdpSocket open(InetAddress address, int port, int interfaceIndex, UdpAbilities abilities)
      throws ErrnoException {
    UdpSocket socket = new UdpSocket(address, interfaceIndex, abilities);
    try {
      socket.configure();
      if (address.isMulticastAddress()) {
        socket.join(address);
      } else {
        socket.chooseMulticastInterface();
      }
      socket.bindTo(address, port);
      return socket;
    } catch (Throwable e) {
      socket.close();
      throw e;
    }
  }

  /** Returns the descriptor, which this object still owns. */
  public int descriptor() {
    return descriptor;
  }

  /**
   * Whether one send may carry many datagrams. Turns false if the interface proves unable to do
   * that.
   */
  public boolean segments() {
    return segments;
  }

  /** Whether one call can read several datagrams. */
  boolean readsBatches() {
    return abilities.batches();
  }

  /** Whether a datagram can be sent with its own traffic class and hop limit. */
  boolean setsHeaderFields() {
    return abilities.fields();
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      Descriptors.close(descriptor);
    }
  }

  void stopSegmenting() {
    segments = false;
  }

  /** Asks for receive offload, and tells whether the option was accepted, not whether it works. */
  boolean askForJoinedRuns() {
    return set(SOL_UDP, UDP_GRO, 1) == 0;
  }

  void addRunToItself(OutgoingDatagrams batch, int trafficClass, int hopLimit)
      throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      long name = arena.allocate(SocketAddresses.SIZE, Long.BYTES).address();
      long length = arena.allocateFrom(JAVA_INT, SocketAddresses.SIZE).address();
      SystemCall.GETSOCKNAME.call(descriptor, name, length);
      batch.addRun(
          this,
          SocketAddresses.high(name),
          SocketAddresses.low(name),
          SocketAddresses.port(name),
          trafficClass,
          hopLimit);
    }
  }

  /** Waits for less than a second, and tells whether a datagram has arrived. */
  boolean awaitDatagram(long nanos) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      // Both processors are little-endian, so the second int is a pollfd's events and revents.
      long watched = arena.allocateFrom(JAVA_INT, descriptor, POLLIN).address();
      return SystemCall.PPOLL.call(watched, 1, arena.allocateFrom(JAVA_LONG, 0, nanos).address())
          > 0;
    }
  }

  private void configure() {
    set(UnixSocket.SOL_SOCKET, SO_SNDBUF, BUFFER_BYTES);
    set(UnixSocket.SOL_SOCKET, SO_RCVBUF, BUFFER_BYTES);
    set(family.level, family.mtuDiscovery, PMTUDISC_DO);
    set(family.level, family.trafficClass, USUAL_TRAFFIC_CLASS);
    set(family.level, family.unicastHopLimit, USUAL_HOP_LIMIT);
    set(family.level, family.multicastHopLimit, USUAL_HOP_LIMIT);
    set(family.level, family.receiveTrafficClass, 1);
    set(family.level, family.receiveHopLimit, 1);
    if (family == Family.IPV6) {
      // Tunnels and RoCE leave the checksum out.
      set(SOL_UDP, UDP_NO_CHECK6_RX, 1);
    }
    if (abilities.joins()) {
      askForJoinedRuns();
    }
  }

  /**
   * Sets the multicast interface. Where that is refused, as by qemu-user, Linux takes the interface
   * of the bound address.
   */
  private void chooseMulticastInterface() {
    set(
        family.level,
        family.multicastInterface,
        new byte[family == Family.IPV6 ? 0 : 8],
        interfaceIndex);
  }

  private void join(InetAddress group) throws ErrnoException {
    set(UnixSocket.SOL_SOCKET, SO_REUSEADDR, 1);
    // Without this, the socket would also get the groups that other sockets have joined on other
    // interfaces. IPv6 has the option from Linux 4.20.
    set(family.level, family.allMulticast, 0);
    byte[] prefix = Arrays.copyOf(group.getAddress(), family == Family.IPV6 ? 16 : 8);
    // qemu-user 7 loses the index unless four bytes follow it, which Linux ignores.
    byte[] padded =
        ByteBuffer.allocate(prefix.length + Integer.BYTES)
            .order(ByteOrder.nativeOrder())
            .put(prefix)
            .putInt(interfaceIndex)
            .array();
    if (family == Family.IPV6 || set(family.level, family.join, padded, 0) != 0) {
      SystemCall.SETSOCKOPT.check(set(family.level, family.join, prefix, interfaceIndex));
    }
  }

  private void bindTo(InetAddress address, int port) throws ErrnoException {
    byte[] bytes = address.getAddress();
    ByteBuffer halves = ByteBuffer.allocate(16).put(16 - bytes.length, bytes);
    try (Arena arena = Arena.ofConfined()) {
      long name = arena.allocate(SocketAddresses.SIZE, Long.BYTES).address();
      SocketAddresses.write(
          name, family == Family.IPV6, halves.getLong(0), halves.getLong(8), port, interfaceIndex);
      SystemCall.BIND.call(descriptor, name, SocketAddresses.SIZE);
    }
  }

  private long set(int level, int option, int value) {
    return set(level, option, new byte[0], value);
  }

  /** Sets an option whose value is some bytes and then an int, and returns 0 or minus errno. */
  private long set(int level, int option, byte[] prefix, int last) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment value = arena.allocate(prefix.length + Integer.BYTES, Integer.BYTES);
      MemorySegment.copy(prefix, 0, value, JAVA_BYTE, 0, prefix.length);
      value.set(JAVA_INT, prefix.length, last);
      return SystemCall.SETSOCKOPT.attempt(
          descriptor, level, option, value.address(), value.byteSize());
    }
  }
}
