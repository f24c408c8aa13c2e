package io.verbs4j.shm;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.Gid;
import io.verbs4j.PortInfo;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.Route;
import io.verbs4j.linux.BulkCopy;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Poller;
import io.verbs4j.linux.UnixSocket;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.soft.Region;
import io.verbs4j.soft.Routing;
import io.verbs4j.soft.SoftDomain;
import io.verbs4j.soft.SoftPort;
import io.verbs4j.soft.SoftRoute;
import io.verbs4j.soft.linux.LinuxDevice;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** An open handle on the shared-memory device. Each has a GID of its own. */
final class ShmDevice extends LinuxDevice {
  static final int MTU = 4096;

  final Duration patience;
  private final Gid gid = Names.newDeviceGid();
  private final Users users;
  private final QueuePairLinker linker = new QueuePairLinker(this);

  ShmDevice(DeviceContext context, Users users, Duration patience, Poller poller) {
    super("shm", context, poller);
    this.users = users;
    this.patience = patience;
    BulkCopy.load();
  }

  static RdmaException onAnotherHost(InetSocketAddress address) {
    return new RdmaException(
            RdmaException.Reason.UNREACHABLE,
            HostPort.text(address) + " is not on this host, so shared memory cannot reach it")
        .initErrno(Errno.EHOSTUNREACH)
        .initStatus(-Errno.EHOSTUNREACH);
  }

  /** As a destination, the wildcard stands for loopback. */
  static InetSocketAddress specific(InetSocketAddress destination) {
    return new InetSocketAddress(Routing.concrete(destination.getAddress()), destination.getPort());
  }

  Route route(InetSocketAddress source, InetSocketAddress destination) {
    return new SoftRoute(source, destination, gid, Gid.of(destination.getAddress()), MTU);
  }

  /** Connects to a name, if an allowed user holds it. */
  PeerSocket dial(String name) throws ErrnoException, RdmaException {
    PeerSocket socket = new PeerSocket(UnixSocket.connect(name));
    try {
      users.check(socket.peerUser());
      return socket;
    } catch (RdmaException e) {
      socket.close();
      throw e;
    }
  }

  /** Throws unless the user may be a peer. */
  void checkUser(int user) throws RdmaException {
    users.check(user);
  }

  /** See {@link QueuePairLinker#call}. */
  @Nullable ShmLink linkTo(ShmEndpoint from, QueuePairLinker.Address to) {
    return linker.call(from, to);
  }

  /** See {@link QueuePairLinker#open}. */
  void acceptLinks() throws RdmaException {
    linker.open();
  }

  Gid gid() {
    return gid;
  }

  @Override
  public PortInfo port(int number) throws RdmaException {
    linker.open();
    return new SoftPort(gid, 0, MTU);
  }

  @Override
  protected Endpoint newEndpoint(SoftDomain domain, QueuePairContext queues) {
    return queues.type() == QueuePairType.UNRELIABLE_DATAGRAM
        ? new DatagramEndpoint(this, domain, queues)
        : new ConnectedEndpoint(this, domain, queues);
  }

  @Override
  protected void withdrawFromPeers(Region region) {
    Exports.revokeAllOf(region);
  }

  @Override
  public ConnectingDriver newConnection(
      PortSpace space, ConnectionOptions options, ConnectionSink sink) {
    return new ActiveConnection(this, space, options, sink);
  }

  @Override
  public ListenerDriver listen(
      InetSocketAddress address, PortSpace space, int backlog, ListenerSink sink)
      throws RdmaException {
    return ShmListener.listen(this, address, space, sink);
  }

  @Override
  public void close() {
    synchronized (controlLock()) {
      linker.close();
    }
    super.close();
  }
}
