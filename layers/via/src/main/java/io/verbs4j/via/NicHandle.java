package io.verbs4j.via;

import static io.verbs4j.via.ReturnCode.ERROR_NAMESERVICE;
import static io.verbs4j.via.ReturnCode.ERROR_RESOURCE;
import static io.verbs4j.via.ReturnCode.INVALID_MTU;
import static io.verbs4j.via.ReturnCode.INVALID_PARAMETER;
import static io.verbs4j.via.ReturnCode.INVALID_PTAG;
import static io.verbs4j.via.ReturnCode.INVALID_QOS;
import static io.verbs4j.via.ReturnCode.INVALID_RDMAREAD;
import static io.verbs4j.via.ReturnCode.INVALID_RELIABILITY_LEVEL;
import static io.verbs4j.via.ReturnCode.SUCCESS;

import io.verbs4j.Allocation;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.link.work.WorkerLock;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An open NIC: {@code VIP_NIC_HANDLE}. It owns every VI, completion queue, tag and registration
 * made through it. Any thread may pass it to {@link Vip}, but one lock guards all of those, so
 * threads that should not wait for each other each open their own.
 */
public final class NicHandle {
  private final WorkerLock lock;
  private final Device device;
  final InetAddress ip;
  private final NicAttributes attributes;
  private final Regions regions;
  private final Progress progress;
  private final Connector connector;
  private final Dispatcher dispatcher;

  // Written under the lock.
  volatile boolean open = true;
  private final Set<ViHandle> vis = new HashSet<>();
  private final Set<CqHandle> cqs = new HashSet<>();

  private final Set<ProtectionTag> tags = new HashSet<>();
  private @Nullable NameService names;
  private boolean hasFailed;

  private NicHandle(Device device, InetSocketAddress address) throws RdmaException {
    this.device = device;
    ip = address.getAddress();
    progress = new Progress(this, device);
    lock = progress.lock();
    regions = new Regions(this);
    dispatcher = new Dispatcher(this);
    connector = new Connector(this, device, address);
    attributes = NicAttributes.of(device.info(), connector.address());
  }

  static ReturnCode open(String name, Out<NicHandle> out) {
    Device device = null;
    try {
      NicName parsed = NicName.parse(name);
      device = parsed.open();
      NicHandle nic = new NicHandle(device, parsed.address());
      nic.start();
      out.set(nic);
      return SUCCESS;
    } catch (IOException | IllegalArgumentException e) {
      if (device != null) {
        device.close();
      }
      ReturnCode code = e instanceof RdmaException ? ERROR_RESOURCE : INVALID_PARAMETER;
      return Log.failed(code, "cannot open the NIC '" + name + "'", e);
    }
  }

  private void start() {
    progress.start(connector.events());
  }

  ReturnCode close() {
    List<ViConnection> closing;
    try (var _ = lock.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      connector.failAttempts(INVALID_PARAMETER);
      closing = progress.links();
      dispatcher.cancel();
      closing.forEach(link -> link.close(0, "closed"));
    }
    boolean delivered = true;
    for (ViConnection link : closing) {
      delivered &= link.awaitClosed();
    }
    try (var _ = lock.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      open = false;
      connector.failAttempts(INVALID_PARAMETER);
      vis.forEach(vi -> vi.open = false);
      cqs.forEach(cq -> cq.open = false);
    }
    progress.stop();
    device.close();
    return delivered ? SUCCESS : Log.undelivered();
  }

  /**
   * Fails every attempt and link, after an error on the background thread that cannot be traced to
   * one of them.
   */
  void failed(Exception cause) {
    try (var _ = lock.hold()) {
      if (open) {
        String why = "the NIC stopped: " + cause;
        if (!hasFailed) {
          dispatcher.raise(
              new ErrorDescriptor(
                  this,
                  null,
                  null,
                  null,
                  0,
                  ErrorDescriptor.Resource.NIC,
                  ErrorDescriptor.Code.CATASTROPHIC,
                  why));
          hasFailed = true;
        }
        connector.failAttempts(ERROR_RESOURCE);
        progress.links().forEach(link -> link.abort(why));
      }
    }
  }

  /** Runs a step of the control path under the lock, if this handle is still open. */
  ReturnCode ifOpen(Runnable step) {
    try (var _ = lock.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      step.run();
      return SUCCESS;
    }
  }

  /** Takes the lock that guards all of this handle. Close the result to release it. */
  WorkerLock hold() {
    return lock.hold();
  }

  Device device() {
    return device;
  }

  NicAttributes attributes() {
    return attributes;
  }

  Duration patience() {
    return device.patience();
  }

  Connector connector() {
    return connector;
  }

  Dispatcher dispatcher() {
    return dispatcher;
  }

  /** Polls for a caller that wants a descriptor. Needs the lock. */
  void poll() {
    progress.pollForCaller();
  }

  /** Handles the completions so far, before a step that must follow them. Needs the lock. */
  void drainCompletions() {
    progress.poll();
  }

  /** See {@link Progress#await(BooleanSupplier, long, long)}. */
  boolean await(BooleanSupplier condition, long start, long timeout) {
    return progress.await(condition, start, timeout);
  }

  void await(BooleanSupplier condition, long timeout) {
    progress.await(condition, System.nanoTime(), timeout);
  }

  void wakeWaiters() {
    progress.changed();
  }

  CompletionQueue roomForLink() throws RdmaException {
    return progress.roomForLink();
  }

  void addLink(ViConnection link) {
    progress.add(link);
  }

  void removeLink(ViConnection link) {
    progress.remove(link);
  }

  /** Has the deadline of a closing link checked. */
  void linger(ViConnection link) {
    progress.lingering(link);
  }

  List<ViConnection> links() {
    return progress.links();
  }

  /** Creates a connection from this handle's address. */
  Connection newConnection(ConnectionOptions options) throws RdmaException {
    return device.newConnection(
        PortSpace.RELIABLE, options.withSource(new InetSocketAddress(ip, 0)));
  }

  /** Sends a connection's events to this handle's connector. */
  void routeEvents(Connection connection) {
    connection.migrate(connector.events());
  }

  /** Adds an attempt, and starts the ticks that check its deadline. */
  void beginAttempt(ConnectAttempt attempt) {
    connector.add(attempt);
    progress.requestTick();
  }

  void addAttempt(ConnectAttempt attempt) {
    connector.add(attempt);
  }

  void removeAttempt(ConnectAttempt attempt) {
    connector.remove(attempt);
  }

  void takeConnectionEvents() {
    connector.takeEvents();
  }

  /** See {@link Connector#expire}. */
  boolean tickAttempts(long now) {
    return connector.expire(now);
  }

  ReturnCode awaitRequest(
      NetAddress local,
      long timeout,
      Out<NetAddress> remote,
      Out<ViAttributes> remoteAttributes,
      Out<ConnHandle> out) {
    return connector.await(local, timeout, remote, remoteAttributes, out);
  }

  /** Queues an error for the error handler. Needs the lock. */
  void raise(ErrorDescriptor error) {
    dispatcher.raise(error);
  }

  ReturnCode setErrorHandler(@Nullable Object context, Vip.@Nullable ErrorHandler handler) {
    return ifOpen(() -> dispatcher.onError(context, handler));
  }

  @Nullable Region findRegion(int handle) {
    return regions.find(handle);
  }

  ReturnCode registerMemory(
      MemorySegment memory,
      @Nullable Allocation allocation,
      MemAttributes wanted,
      Out<Integer> out) {
    return regions.register(memory, allocation, wanted, out);
  }

  ReturnCode deregisterMemory(long address, int handle) {
    return regions.deregister(address, handle);
  }

  ReturnCode queryMemory(long address, int handle, Out<MemAttributes> out) {
    return regions.query(address, handle, out);
  }

  ReturnCode changeMemory(long address, int handle, MemAttributes wanted) {
    return regions.change(address, handle, wanted);
  }

  void forget(ViHandle destroyed) {
    vis.remove(destroyed);
  }

  void forget(CqHandle destroyed) {
    cqs.remove(destroyed);
  }

  boolean owns(ProtectionTag tag) {
    return tags.contains(tag);
  }

  boolean offersRead(Reliability level) {
    return attributes.rdmaReadSupport().contains(level);
  }

  ReturnCode createTag(Out<ProtectionTag> out) {
    try (var _ = lock.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      if (tags.size() == attributes.maxPtags()) {
        return ERROR_RESOURCE;
      }
      try {
        ProtectionTag tag = new ProtectionTag(device.newProtectionDomain());
        tags.add(tag);
        out.set(tag);
        return SUCCESS;
      } catch (RdmaException e) {
        return Log.failed(ERROR_RESOURCE, "cannot create a protection tag", e);
      }
    }
  }

  ReturnCode destroyTag(ProtectionTag tag) {
    try (var _ = lock.hold()) {
      if (!open || !owns(tag)) {
        return INVALID_PARAMETER;
      }
      if (tag.users > 0) {
        return ERROR_RESOURCE;
      }
      tags.remove(tag);
      tag.close();
      return SUCCESS;
    }
  }

  ReturnCode createCq(int entries, Out<CqHandle> out) {
    try (var _ = lock.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      if (cqs.size() == attributes.maxCq()) {
        return ERROR_RESOURCE;
      }
      CqHandle cq = new CqHandle(this, entries);
      cqs.add(cq);
      out.set(cq);
      return SUCCESS;
    }
  }

  ReturnCode createVi(
      ViAttributes wanted,
      @Nullable CqHandle sendCq,
      @Nullable CqHandle recvCq,
      Out<ViHandle> out) {
    try (var _ = lock.hold()) {
      if (!open
          || (sendCq != null && !cqs.contains(sendCq))
          || (recvCq != null && !cqs.contains(recvCq))) {
        return INVALID_PARAMETER;
      }
      ReturnCode code = check(wanted);
      if (code != SUCCESS) {
        return code;
      }
      if (vis.size() == attributes.maxVi()) {
        return ERROR_RESOURCE;
      }
      ViHandle vi = new ViHandle(this, wanted, sendCq, recvCq);
      vis.add(vi);
      out.set(vi);
      return SUCCESS;
    }
  }

  ReturnCode check(ViAttributes wanted) {
    if (wanted.reliabilityLevel() == null) {
      return INVALID_RELIABILITY_LEVEL;
    }
    if (wanted.maxTransferSize() < 1 || wanted.maxTransferSize() > attributes.maxTransferSize()) {
      return INVALID_MTU;
    }
    if (wanted.qos() < 0 || wanted.qos() > 255) {
      return INVALID_QOS;
    }
    if (wanted.ptag() == null || !owns(wanted.ptag())) {
      return INVALID_PTAG;
    }
    return wanted.enableRdmaRead() && !offersRead(wanted.reliabilityLevel())
        ? INVALID_RDMAREAD
        : SUCCESS;
  }

  ReturnCode startNames(@Nullable Path hostsFile) {
    if (!open) {
      return INVALID_PARAMETER;
    }
    try {
      int port = Objects.requireNonNull(attributes.localNicAddress().socketAddress()).getPort();
      NameService started = new NameService(hostsFile, port);
      return ifOpen(() -> names = started);
    } catch (IOException e) {
      return Log.failed(ERROR_NAMESERVICE, "cannot read the hosts file", e);
    }
  }

  ReturnCode stopNames() {
    return withNames(running -> ifOpen(() -> names = null));
  }

  /** The resolver may take seconds, so the look-up runs without the lock. */
  ReturnCode withNames(Function<NameService, ReturnCode> lookUp) {
    NameService running;
    try (var _ = lock.hold()) {
      if (!open) {
        return INVALID_PARAMETER;
      }
      running = names;
    }
    return running == null ? ERROR_NAMESERVICE : lookUp.apply(running);
  }

  /** This handle's address and those in its hosts file. Needs the lock. */
  List<NetAddress> knownAddresses() {
    Stream<NetAddress> listed = names == null ? Stream.empty() : names.listed().stream();
    return Stream.concat(Stream.of(attributes.localNicAddress()), listed).distinct().toList();
  }

  @Override
  public String toString() {
    return attributes.name() + "@" + attributes.localNicAddress();
  }
}
