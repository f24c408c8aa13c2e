package io.verbs4j.scripted;

import io.verbs4j.AddressPath;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Gid;
import io.verbs4j.PortInfo;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.AddressDriver;
import io.verbs4j.spi.CompletionContext;
import io.verbs4j.spi.CompletionDriver;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.DomainDriver;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.spi.Memory;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.spi.RegionDriver;
import io.verbs4j.spi.SharedQueueContext;
import io.verbs4j.spi.SharedQueueDriver;
import io.verbs4j.spi.WindowDriver;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;

/** A handle of a {@link ScriptedProvider}, through which a test plays the hardware. */
public final class ScriptedDevice implements DeviceDriver, DomainDriver {
  private static final int FREE_PORT = 40_000;
  private static final ThreadLocal<ScriptedDevice> NEWEST = new ThreadLocal<>();

  private record Entry(int index, Gid gid, int roceVersion) implements PortInfo.GidEntry {
    Entry(int index, String address) {
      this(index, Gid.of(InetAddress.ofLiteral(address)), 2);
    }
  }

  private record Port(
      int number,
      boolean isActive,
      int mtu,
      int lid,
      boolean needsGlobalRoute,
      List<Integer> partitionKeys,
      List<PortInfo.GidEntry> gids)
      implements PortInfo {}

  private record Address(int number) implements AddressDriver {
    @Override
    public void close() {}
  }

  private record Region(int localKey, int remoteKey, ScriptedDevice device)
      implements RegionDriver {
    @Override
    public void revoke() {
      device.regionsRevoked++;
    }

    @Override
    public void close() {
      device.onRegionClose.run();
    }
  }

  private record Bound(InetSocketAddress address) implements ListenerDriver {
    @Override
    public void close() {}
  }

  private final class IdleQueue implements CompletionDriver {
    @Override
    public void progress() {}

    @Override
    public void watch() {
      onWatch.run();
    }

    @Override
    public void close() {}
  }

  public final DeviceContext context;
  public ConnectionSink newestConnection;
  public ScriptedQueuePair newestQueuePair;

  /** Runs, with the queue lock held, when somebody is about to sleep on a completion queue. */
  public Runnable onWatch = () -> {};

  public Runnable onRegionClose = () -> {};
  public int regionsRevoked;

  private final ScriptedProvider.Script script;
  private int queuePairs;

  ScriptedDevice(ScriptedProvider.Script script, DeviceContext context) {
    this.script = script;
    this.context = context;
    NEWEST.set(this);
  }

  /** The handle that this thread opened last. */
  public static ScriptedDevice newest() {
    return NEWEST.get();
  }

  @Override
  public PortInfo port(int number) {
    List<PortInfo.GidEntry> gids =
        List.of(new Entry(3, "192.0.2.1"), new Entry(1, "fe80::1"), new Entry(5, "2001:db8::1"));
    return new Port(number, true, 1024, 0, true, List.of(0xFFFF), gids);
  }

  @Override
  public DomainDriver newDomain() {
    return this;
  }

  @Override
  public CompletionDriver newCompletionQueue(CompletionContext queue) {
    return new IdleQueue();
  }

  @Override
  public ConnectingDriver newConnection(
      PortSpace space, ConnectionOptions options, ConnectionSink sink) {
    newestConnection = sink;
    return new ScriptedConnection(script, sink);
  }

  @Override
  public ListenerDriver listen(
      InetSocketAddress address, PortSpace space, int backlog, ListenerSink sink)
      throws RdmaException {
    script.run("listen");
    return new Bound(
        address.getPort() != 0
            ? address
            : new InetSocketAddress(address.getAddress(), FREE_PORT + script.provider().length()));
  }

  @Override
  public RegionDriver register(MemorySegment segment, Memory memory, long address, int access) {
    return new Region(1, 1, this);
  }

  @Override
  public AddressDriver newAddress(AddressPath path) {
    return new Address(1);
  }

  @Override
  public QueuePairDriver newQueuePair(QueuePairContext queues) {
    newestQueuePair = new ScriptedQueuePair(queues, ++queuePairs);
    return newestQueuePair;
  }

  @Override
  public WindowDriver newWindow(int type) {
    throw new UnsupportedOperationException("windows");
  }

  @Override
  public SharedQueueDriver newSharedQueue(SharedQueueContext queue) {
    throw new UnsupportedOperationException("shared receive queues");
  }

  @Override
  public void close() {}
}
