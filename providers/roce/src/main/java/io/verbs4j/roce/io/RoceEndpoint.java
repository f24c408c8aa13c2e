package io.verbs4j.roce.io;

import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.Gid;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.UdpSocket;
import io.verbs4j.roce.engine.Counter;
import io.verbs4j.roce.engine.ReliableService;
import io.verbs4j.roce.engine.Service;
import io.verbs4j.roce.wire.Envelope;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.soft.SoftDomain;
import io.verbs4j.spi.Addresses;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueuePairContext;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair: it gives its {@link Service} packets and the time, and runs it again when it is
 * due.
 */
final class RoceEndpoint extends Endpoint {
  private static final LocalPort[] NOWHERE = {};

  final RoceDevice device;
  private final Outbox outbox;
  private final Inbox inbox;
  private final boolean datagrams;
  private final Map<Gid, SocketReader> groups = new HashMap<>(0);
  private @Nullable Service service;
  private LocalPort[] ownPort = NOWHERE;
  // The local ports that rely on this queue pair's pollers to read their sockets.
  private LocalPort[] promised = NOWHERE;
  private int readsSeen;
  private boolean justReceived;
  private long receivedAt;

  RoceEndpoint(RoceDevice device, SoftDomain domain, QueuePairContext queues, Outbox outbox) {
    super(domain, queues);
    this.device = device;
    this.outbox = outbox;
    inbox = new Inbox(device.handOverPool());
    datagrams = queues.type() == QueuePairType.UNRELIABLE_DATAGRAM;
  }

  void receive(Packet packet, long now) {
    Service running = service;
    if (running == null) {
      device.count(Counter.DROPPED_NO_QUEUE_PAIR);
    } else {
      justReceived = true;
      receivedAt = now;
      running.receive(packet, now);
    }
  }

  /** Keeps a copy of a packet for the next thread that takes the queue lock. Needs no lock. */
  void handOver(Packet packet) {
    if (!inbox.add(packet)) {
      device.count(Counter.DROPPED_OVERFLOW);
    }
  }

  boolean takeHandedOver(long now) {
    int count = inbox.size();
    for (int left = count; left > 0 && inbox.size() > 0; left--) {
      Packet copy = inbox.remove();
      receive(copy, now);
      device.handOverPool().giveBack(copy);
    }
    return count > 0;
  }

  /** Another queue pair's poller has brought packets. */
  void answer(long now) {
    expectPolls();
    transmit(now);
  }

  /** See {@link ReliableService#keepAlive}. Takes the queue lock. */
  boolean keepAlive() {
    HeldLock held = queues().lock().acquire();
    try {
      if (!(service instanceof ReliableService reliable)) {
        // A failed queue pair can no longer tell a live peer from one that has vanished.
        return !hasFailed();
      }
      boolean heard = reliable.keepAlive();
      outbox.flush();
      return heard;
    } finally {
      held.release();
    }
  }

  boolean hasFailed() {
    return queues().state() == QueuePairState.ERROR;
  }

  /** Whether the queue pair's device has this GID. */
  boolean isReachableAt(Gid gid) {
    return device.localPorts().indexOf(gid) >= 0;
  }

  @Override
  protected boolean progress() {
    if (service == null && inbox.size() == 0) {
      return false;
    }
    long before = receivedAt;
    boolean worked = readSockets();
    long now = receivedAt == before ? System.nanoTime() : receivedAt;
    worked |= takeHandedOver(now);
    worked |= transmit(now);
    justReceived = false;
    return worked;
  }

  private boolean readSockets() {
    LocalPort[] localPorts = localPorts();
    boolean any = false;
    if (readsOf(localPorts) == readsSeen) {
      for (LocalPort localPort : localPorts) {
        any |= localPort.reader().poll(this);
      }
    }
    readsSeen = readsOf(localPorts);
    return any;
  }

  private static int readsOf(LocalPort[] localPorts) {
    int reads = 0;
    for (LocalPort localPort : localPorts) {
      reads += localPort.reader().reads();
    }
    return reads;
  }

  private LocalPort[] localPorts() {
    return datagrams ? device.localPorts().all() : ownPort;
  }

  private boolean transmit(long now) {
    Service running = service;
    if (running == null) {
      return false;
    }
    boolean parked = isParked();
    if (parked) {
      running.hurry();
    }
    boolean sent = running.transmit(now, justReceived && !parked);
    outbox.flush();
    long delay = parked && service != null ? running.delay(now) : Service.IDLE;
    if (delay != Service.IDLE) {
      progressBy(now + delay);
    }
    return sent;
  }

  @Override
  protected boolean sleep() {
    promise(NOWHERE);
    for (LocalPort localPort : localPorts()) {
      localPort.reader().watch();
    }
    return inbox.size() == 0;
  }

  @Override
  protected void wake() {
    promise(service == null ? NOWHERE : localPorts());
  }

  private void promise(LocalPort[] localPorts) {
    for (LocalPort localPort : localPorts) {
      localPort.reader().addPoller();
    }
    for (LocalPort localPort : promised) {
      localPort.reader().removePoller();
    }
    promised = localPorts;
  }

  @Override
  public void sendsPosted() {
    expectPolls();
    transmit(System.nanoTime());
  }

  @Override
  public void receivesPosted() {}

  @Override
  protected void checkMove(QueuePairState to, Attributes changes) throws RdmaException {
    if (!changes.has(Attribute.PATH)) {
      return;
    }
    AddressPath path = changes.get(Attribute.PATH);
    InetAddress peer = Objects.requireNonNull(path.gid()).toAddress();
    InetAddress own = device.localPorts().get(path.gidIndex()).address;
    int mtu = outbox.mtu(path);
    if (mtu == 0 || (own.isLoopbackAddress() && !Addresses.isLocal(peer))) {
      throw Faults.cannotReach(own, peer);
    }
    if (changes.getOrDefault(Attribute.PATH_MTU, 0) > mtu) {
      throw new IllegalArgumentException(
          "PATH_MTU is above the " + mtu + " bytes that " + own.getHostAddress() + " can send");
    }
  }

  @Override
  protected void entered(QueuePairState state) {
    Attributes attributes = settings().attributes();
    if (attributes.has(Attribute.PATH)) {
      ownPort =
          new LocalPort[] {device.localPorts().get(attributes.get(Attribute.PATH).gidIndex())};
    }
    if (state == QueuePairState.READY_TO_RECEIVE) {
      service = Service.of(this, outbox, device.counters, device.earlyPackets);
    }
    if (service != null) {
      service.reconfigure();
    }
  }

  @Override
  protected void reportFinished() {
    takeHandedOver(System.nanoTime());
  }

  @Override
  protected void stop() {
    Service running = service;
    service = null;
    if (running != null) {
      running.stop();
      outbox.flush();
    }
    promise(NOWHERE);
  }

  @Override
  protected void parked() {
    if (outbox.hasGrown()) {
      startRest();
    }
  }

  @Override
  protected void rested() {
    if (isParked()) {
      outbox.shrink();
    }
  }

  @Override
  protected void release() {
    inbox.close();
    device.endpointClosed(this, outbox);
  }

  @Override
  public void attach(Gid group, int lid) throws RdmaException {
    LocalPort joinedAt = device.groupPorts.get(group);
    LocalPort localPort = joinedAt != null ? joinedAt : device.localPorts().main();
    InetAddress address = group.toAddress();
    if (!address.isMulticastAddress() || Envelope.isIpv4(group) != Envelope.isIpv4(localPort.gid)) {
      throw new IllegalArgumentException(
          group + " is not a multicast group in the IP version of " + localPort.gid);
    }
    if (groups.containsKey(group)) {
      return;
    }
    try {
      UdpSocket socket = localPort.bindGroup(address);
      groups.put(group, SocketReader.open(localPort, socket, group, this, device));
    } catch (ErrnoException e) {
      throw Faults.ofBind(address, localPort.port, e);
    }
  }

  @Override
  public void detach(Gid group, int lid) {
    SocketReader reader = groups.remove(group);
    if (reader != null) {
      reader.close();
    }
  }
}
