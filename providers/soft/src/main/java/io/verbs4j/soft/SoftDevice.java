package io.verbs4j.soft;

import io.verbs4j.RdmaException;
import io.verbs4j.spi.CompletionContext;
import io.verbs4j.spi.CompletionDriver;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.DomainDriver;
import io.verbs4j.spi.QueuePairContext;
import java.lang.ref.WeakReference;
import org.jspecify.annotations.Nullable;

/** A device whose data this host's CPUs move. A provider adds its queue pairs and connections. */
public abstract class SoftDevice implements DeviceDriver {
  final NumberTable<Keyed> keys = new NumberTable<>();
  private final NumberTable<EndpointEntry> endpoints = new NumberTable<>();
  private final DeviceContext context;
  private final Reactor reactor;

  /** A device that owns the reactor. */
  protected SoftDevice(DeviceContext context, Reactor reactor) {
    this.context = context;
    this.reactor = reactor;
  }

  /** Creates a queue pair in the reset state. */
  protected abstract Endpoint newEndpoint(SoftDomain domain, QueuePairContext queues)
      throws RdmaException;

  /** Claims the number of a new queue pair, on a device that shares its numbers with others. */
  protected boolean claimNumber(int number) {
    return true;
  }

  /** Ends any use of the region that does not go through this device's requests. Needs no lock. */
  protected void withdrawFromPeers(Region region) {}

  /** See {@link DeviceContext#controlLock}. */
  public final Object controlLock() {
    return context.controlLock();
  }

  /** The background thread. */
  public final Reactor reactor() {
    return reactor;
  }

  /** The open queue pair that has this number, if any. */
  public final @Nullable Endpoint endpoint(int number) {
    EndpointEntry entry = endpoints.get(number);
    return entry == null ? null : entry.get();
  }

  /** Reserves a number for a new queue pair. */
  final int drawEndpointNumber() {
    return endpoints.draw(this::claimNumber);
  }

  final void addEndpoint(Endpoint endpoint) {
    endpoints.put(endpoint.number(), endpoint.entry);
  }

  final void removeEndpoint(int number) {
    endpoints.remove(number);
  }

  @Override
  public final DomainDriver newDomain() {
    return new SoftDomain(this);
  }

  @Override
  public final CompletionDriver newCompletionQueue(CompletionContext completions) {
    return new SoftCompletions(completions);
  }

  /**
   * The task that closes a device that its user has dropped. A device that has a socket is kept
   * alive by its reactor; for any other, only the reactor is left to close.
   */
  @Override
  public final Runnable closerIfDropped() {
    WeakReference<SoftDevice> weakly = new WeakReference<>(this);
    Reactor left = reactor;
    return () -> {
      SoftDevice device = weakly.get();
      if (device != null) {
        device.close();
      } else {
        left.close();
      }
    };
  }

  @Override
  public void close() {
    reactor.close();
  }
}
