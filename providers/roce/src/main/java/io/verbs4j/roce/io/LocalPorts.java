package io.verbs4j.roce.io;

import io.verbs4j.Gid;
import io.verbs4j.PortInfo;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.soft.Routing;
import io.verbs4j.soft.SoftPort;
import io.verbs4j.soft.linux.SystemFailures;
import io.verbs4j.spi.Addresses;
import io.verbs4j.support.Unpredictable;
import java.net.InetAddress;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A device's GID table, which grows as the device needs addresses. Changes need the control lock.
 *
 * <p>For peers on its own host a device takes a <em>private</em> address, picked from 127.0.0.0/8.
 * It stands in for 127.0.0.1 and ::1, which every process would want.
 */
final class LocalPorts {
  private static final int TRIES_FOR_A_FREE_ADDRESS = 4;
  private static final int MOST_PORTS = 256;
  private static final int ROCE_VERSION = 2;
  // 127.128.0.0/9, which leaves the short addresses to people.
  private static final long PRIVATE_RANGE = 0xFFFF_7F80_0000L;
  private static final int PRIVATE_BITS = 23;

  private final RoceDevice device;
  private volatile LocalPort[] table = {};
  private @Nullable LocalPort local;
  private @Nullable PresenceSocket presence;
  private @Nullable InetAddress remotePeer;
  private @Nullable LocalPort towardsPeer;

  LocalPorts(RoceDevice device) {
    this.device = device;
  }

  /** Whether an address is a specific one, which no private address replaces. */
  static boolean isExact(@Nullable InetAddress address) {
    return address != null
        && !address.isAnyLocalAddress()
        && !address.equals(InetAddress.ofLiteral("127.0.0.1"))
        && !address.equals(InetAddress.ofLiteral("::1"));
  }

  /** The array is replaced, never changed. */
  LocalPort[] all() {
    return table;
  }

  int indexOf(Gid gid) {
    LocalPort[] localPorts = table;
    for (int index = 0; index < localPorts.length; index++) {
      if (localPorts[index].isAt(gid)) {
        return index;
      }
    }
    return -1;
  }

  /** The largest MTU that the device uses at a local port. */
  int mtu(LocalPort localPort) {
    return Math.min(localPort.mtu, device.options().mtu());
  }

  /** Binds the address that the options name now, so that opening fails if it is unavailable. */
  void openChosen() throws RdmaException {
    if (isExact(device.options().address())) {
      main();
    }
  }

  /**
   * Notes the expected peer, since one on another host cannot reach the private address. Binds no
   * address yet.
   */
  void expectPeer(InetAddress peer) {
    remotePeer = peer.isMulticastAddress() || Addresses.isLocal(peer) ? null : peer;
  }

  /**
   * The default port: at the chosen address, or else at one that the expected peer can reach, or
   * else at the private address.
   */
  LocalPort main() throws RdmaException {
    InetAddress chosen = device.options().address();
    if (chosen != null && isExact(chosen)) {
      return at(chosen);
    }
    if (remotePeer == null || (chosen != null && chosen.isLoopbackAddress())) {
      return local();
    }
    if (towardsPeer == null) {
      towardsPeer = towards(remotePeer);
    }
    return towardsPeer;
  }

  /** The local port at an index of the GID table. */
  LocalPort get(int index) {
    return table[index];
  }

  /** The local port at a GID that is in the table. */
  LocalPort withGid(Gid gid) {
    return get(indexOf(gid));
  }

  /**
   * The port at the route's source address or, if that cannot be bound, at another address from
   * which the program has connected.
   */
  private LocalPort towards(InetAddress peer) throws RdmaException {
    InetAddress source = Routing.sourceFor(peer);
    try {
      return at(source);
    } catch (RdmaException e) {
      return Arrays.stream(table)
          .filter(taken -> !taken.address.isLoopbackAddress())
          .filter(taken -> Routing.family(taken.address).equals(Routing.family(peer)))
          .findFirst()
          .orElseThrow(() -> e);
    }
  }

  LocalPort at(InetAddress address) throws RdmaException {
    int index = indexOf(Gid.of(address));
    if (index >= 0) {
      return table[index];
    }
    Routing.checkLocal(address);
    if (table.length == MOST_PORTS) {
      throw new RdmaException(Reason.OUT_OF_RESOURCES, "the device's GID table is full");
    }
    LocalPort localPort = LocalPort.join(address, device);
    LocalPort[] larger = Arrays.copyOf(table, table.length + 1);
    larger[table.length] = localPort;
    table = larger;
    return localPort;
  }

  /** The local port at the private address. */
  LocalPort local() throws RdmaException {
    for (int tries = 1; local == null; tries++) {
      try {
        // Neither end of the range, of which the upper is the broadcast address.
        long host = 1L + Unpredictable.nextInt((1 << PRIVATE_BITS) - 2);
        local = announced(at(new Gid(0, PRIVATE_RANGE | host).toAddress()));
      } catch (RdmaException e) {
        if (e.reason() == Reason.ADDRESS_UNAVAILABLE) {
          local = at(InetAddress.ofLiteral("::1"));
        } else if (e.reason() != Reason.ADDRESS_IN_USE || tries == TRIES_FOR_A_FREE_ADDRESS) {
          throw e;
        }
      }
    }
    return local;
  }

  private LocalPort announced(LocalPort localPort) throws RdmaException {
    try {
      presence = new PresenceSocket(device, device.nameOf(localPort.gid), localPort.gid);
      return localPort;
    } catch (ErrnoException e) {
      throw SystemFailures.of("cannot announce " + localPort.address.getHostAddress(), e);
    }
  }

  PortInfo port() throws RdmaException {
    LocalPort main = main();
    return new SoftPort(
        Arrays.stream(table).map(localPort -> localPort.gid).toList(),
        indexOf(main.gid),
        ROCE_VERSION,
        mtu(main));
  }

  /** Called without the control lock. */
  void close() {
    synchronized (device.controlLock()) {
      if (presence != null) {
        presence.close();
      }
    }
    for (LocalPort localPort : table) {
      localPort.leave(device);
    }
  }
}
