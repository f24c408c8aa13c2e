package io.verbs4j.roce.io;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.Gid;
import io.verbs4j.PortInfo;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.Poller;
import io.verbs4j.roce.engine.Counter;
import io.verbs4j.roce.engine.PacketPool;
import io.verbs4j.soft.Counters;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.soft.ListenerNames;
import io.verbs4j.soft.SoftDomain;
import io.verbs4j.soft.linux.LinuxDevice;
import io.verbs4j.spi.CompletionDriver;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.spi.QueuePairContext;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/** An open handle on the RoCE device. */
final class RoceDevice extends LinuxDevice {
  private static final int MOST_WAITING_PACKETS = 4096;

  // Handles share addresses, so a queue pair's number must be the only such one in the process.
  private static final SharedNumbers<RoceDevice> NUMBERS = new SharedNumbers<>();

  final Counters<Counter> counters = new Counters<>(Counter.class);
  final PacketPool earlyPackets = new PacketPool(MOST_WAITING_PACKETS);
  private final Options options;
  private final ListenerNames listenerNames;
  private final PacketPool handedOver = new PacketPool(MOST_WAITING_PACKETS);
  private final LocalPorts localPorts = new LocalPorts(this);
  private final LocalPeers localPeers = new LocalPeers(this);
  private final ManagerDriver managerDriver;

  /** Where each multicast group was joined. Guarded by the control lock. */
  final Map<Gid, LocalPort> groupPorts = new HashMap<>();

  // Weak, so that a dropped device can be collected.
  private final Map<CompletionDriver, Outbox> outboxes = new WeakHashMap<>();
  private final BitSet refusalsSeen = new BitSet();

  RoceDevice(DeviceContext context, Options options, Poller poller) {
    super("roce", context, poller);
    this.options = options;

    listenerNames = new ListenerNames("verbs4j/roce1/" + options.port());
    managerDriver = new ManagerDriver(this);
  }

  /** The queue pair of this process that has a number, if any. */
  static @Nullable RoceEndpoint endpointOf(int number) {
    RoceDevice device = NUMBERS.ownerOf(number);
    return device == null ? null : (RoceEndpoint) device.endpoint(number);
  }

  /** The name that the owner of a private address holds. */
  String nameOf(Gid gid) {
    return listenerNames.prefix() + "/" + gid.toAddress().getHostAddress();
  }

  /** Whether this is the kernel's first refusal of a send with this errno. Thread-safe. */
  boolean isFirstRefusal(int errno) {
    synchronized (refusalsSeen) {
      boolean first = !refusalsSeen.get(errno);
      refusalsSeen.set(errno);
      return first;
    }
  }

  void count(Counter counter) {
    counters.count(counter);
  }

  /** The device's GID table. */
  LocalPorts localPorts() {
    return localPorts;
  }

  Options options() {
    return options;
  }

  ListenerNames listenerNames() {
    return listenerNames;
  }

  /** See {@link LocalPeers#watch}. */
  void watchPeer(Gid peer) {
    localPeers.watch(peer);
  }

  /** The pool for copies of packets that one thread reads for another. */
  PacketPool handOverPool() {
    return handedOver;
  }

  ManagerDriver managerDriver() {
    return managerDriver;
  }

  @Override
  protected boolean claimNumber(int number) {
    return NUMBERS.claim(number, this);
  }

  // Queue pairs that share a completion queue share its lock, and so can share a buffer.
  @Override
  protected Endpoint newEndpoint(SoftDomain domain, QueuePairContext queues) throws RdmaException {
    Outbox outbox = outboxes.get(queues.sendCompletions());
    if (outbox == null) {
      outbox = Outbox.open(this);
      outboxes.put(queues.sendCompletions(), outbox);
    }
    outbox.users++;
    return new RoceEndpoint(this, domain, queues, outbox);
  }

  void endpointClosed(RoceEndpoint endpoint, Outbox outbox) {
    NUMBERS.giveBack(endpoint.number());
    if (--outbox.users == 0) {
      outboxes.remove(endpoint.queues().sendCompletions());
      outbox.close();
    }
  }

  @Override
  public void expectPeer(InetAddress peer) {
    synchronized (controlLock()) {
      localPorts.expectPeer(peer);
    }
  }

  @Override
  public PortInfo port(int number) throws RdmaException {
    return localPorts.port();
  }

  @Override
  public Map<String, Long> counters() {
    return counters.snapshot();
  }

  @Override
  public ConnectingDriver newConnection(
      PortSpace space, ConnectionOptions chosen, ConnectionSink sink) {
    return new ActiveConnection(this, space, chosen, sink);
  }

  @Override
  public ListenerDriver listen(
      InetSocketAddress address, PortSpace space, int backlog, ListenerSink sink)
      throws RdmaException {
    return RoceListener.listen(this, address, space, sink);
  }

  @Override
  public void close() {
    managerDriver.close();
    synchronized (controlLock()) {
      localPeers.close();
    }
    localPorts.close();
    NUMBERS.leave(this);
    super.close();
  }
}
