package io.verbs4j.fabric;

import io.verbs4j.Allocation;
import io.verbs4j.AllocationOptions;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.link.LinkedPeer;
import io.verbs4j.fabric.link.OwnHostName;
import io.verbs4j.fabric.plan.SplitMix;
import io.verbs4j.fabric.rendezvous.AddressTable;
import io.verbs4j.fabric.rendezvous.RendezvousClient;
import io.verbs4j.fabric.rendezvous.RendezvousServer;
import io.verbs4j.support.HostPort;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's presence in a job: it knows every rank's address, and owns the peer providers and the
 * groups. It has two background threads, and more while it runs the stages of futures. Thread-safe.
 *
 * <p>{@link Group#open} makes one, with an event queue and a group of all ranks, in one call.
 */
public final class Endpoint implements AutoCloseable {
  /** How many groups a rank can be in at once. */
  static final int GROUP_IDS = 256;

  private final GroupOptions options;
  private final Providers providers;
  private final GroupRegistry registry;
  private final Hub hub;
  private final Futures futures;
  private final Job job;
  private final Completions completions;
  private final Map<Long, Integer> joinsOfSet = new HashMap<>();
  private final List<LinkedPeer> unconfirmed = new ArrayList<>();
  private final Set<Integer> shownLost = new HashSet<>();
  private volatile AddressTable table = new AddressTable(0, List.of());
  private @Nullable EventQueue events;
  private boolean closed;

  private Endpoint(Job job, GroupOptions options, Providers providers) throws IOException {
    this.job = job;
    this.options = options;
    this.providers = providers;
    registry = new GroupRegistry(job.rank(), options.timeout());
    hub =
        new Hub(
            ownAddress(job, options),
            job.rendezvous != null && job.rank() == 0 ? 0 : options.lastPort(),
            options.devices(),
            options.secret(),
            registry,
            "verbs4j-fabric-rank-" + job.rank());
    hub.limitLinger(options.timeout());
    completions = new Completions(hub);
    futures = new Futures(hub, "verbs4j-fabric-futures-" + job.rank());
  }

  /**
   * Listens, and waits until it has the address of every rank of the job. The caller must close the
   * endpoint.
   *
   * @throws CollectiveException if ranks are missing, disagree on the job or lack its secret
   * @throws IOException if it cannot listen, or the offload provider cannot be opened
   * @throws InterruptedException if the thread is interrupted
   */
  public static Endpoint open(Job job, GroupOptions options)
      throws IOException, InterruptedException {
    Providers providers = new Providers(options);
    Endpoint endpoint = null;
    try {
      endpoint = new Endpoint(job, options, providers);
      endpoint.exchangeAddresses();
      return endpoint;
    } catch (IOException | InterruptedException | RuntimeException e) {
      if (endpoint == null) {
        providers.close();
      } else {
        endpoint.close();
      }
      throw e;
    }
  }

  /** This rank's number in the job. */
  public int rank() {
    return job.rank();
  }

  /** The number of ranks in the job. */
  public int size() {
    return job.size();
  }

  /**
   * The address that a rank of the job listens on.
   *
   * @throws IndexOutOfBoundsException if the job has no such rank
   */
  public InetSocketAddress address(int jobRank) {
    return table.addresses().get(jobRank);
  }

  /**
   * Sets the queue that gets the results of joins and the failures of groups. The queue stays the
   * caller's, but cannot be closed before the endpoint.
   *
   * @throws IllegalStateException if a queue is bound already, or the endpoint is closed
   */
  public void bind(EventQueue queue) {
    try (var _ = hub.hold()) {
      checkOpen();
      if (events != null) {
        throw new IllegalStateException("the endpoint has an event queue already");
      }
      providers.bind(queue);
      events = queue;
    }
  }

  /**
   * The queue that was {@linkplain #bind bound}.
   *
   * @throws IllegalStateException if none was
   */
  public EventQueue events() {
    try (var _ = hub.hold()) {
      if (events == null) {
        throw new IllegalStateException("the endpoint has no event queue; bind one first");
      }
      return events;
    }
  }

  /** The queue that reports the end of each posted operation of this endpoint's groups. */
  public Completions completions() {
    return completions;
  }

  /** A new set with no members. */
  public AddressSet emptySet() {
    return new AddressSet(size());
  }

  /** A new set of all ranks, in order. */
  public AddressSet allRanks() {
    return ranks(0, size() - 1, 1);
  }

  /**
   * A new set of every {@code stride}th rank from the first up to and including the last.
   *
   * @throws IllegalArgumentException if that is not a range of the job's ranks
   */
  public AddressSet ranks(int first, int last, int stride) {
    if (first < 0 || last < first || last >= size() || stride < 1) {
      throw new IllegalArgumentException(
          "%s to %s by %s is not a range of a job of %s ranks"
              .formatted(first, last, stride, size()));
    }
    AddressSet set = emptySet();
    for (long rank = first; rank <= last; rank += stride) {
      set.insert((int) rank);
    }
    return set;
  }

  /**
   * Starts to form a group, which every member must do; ranks that share several groups join them
   * in the same order. Returns the group at once; the caller must close it. The join ends in a
   * {@link Event.Type#JOIN_COMPLETE} or an error on the event queue, with the context. {@link
   * Group#awaitJoin} also waits for that end.
   *
   * @throws IllegalStateException if no event queue is bound, or the endpoint is closed
   * @throws IllegalArgumentException if this rank is not in the set
   */
  public Group join(AddressSet set, @Nullable Object context) {
    List<Integer> ranks = set.members();
    if (set.jobSize() != size() || !ranks.contains(rank())) {
      throw new IllegalArgumentException("rank " + rank() + " of this job is not in the set");
    }
    try (var _ = hub.hold()) {
      checkOpen();
      events();
      Group group = add(ranks, jobId(), set, registry.takeTurn(), context);
      hub.begin();
      return group;
    }
  }

  /**
   * The name of the provider that is tried first for a collective: the offload provider if it has
   * that collective at all, and otherwise software. {@link Group#carrier} tells which provider
   * carries a particular operation.
   *
   * @param offloadOnly whether to return an empty result instead of software's name
   */
  public Optional<String> query(Collective collective, boolean offloadOnly) {
    if (providers.offloads(collective)) {
      return Optional.of(providers.offloadName());
    }
    return offloadOnly ? Optional.empty() : Optional.of(providers.softwareName());
  }

  /**
   * Closes the endpoint's groups, connections and providers, and unbinds its event queue. A rank
   * that exits without this looks to the others as if it had died. The call waits, for at most the
   * patience and even on an interrupted thread, until the others have what this rank sent. Closing
   * twice is harmless.
   *
   * @throws UncheckedIOException if a rank may lack the data of an operation that succeeded here,
   *     and no later one has shown the failure; the endpoint is closed all the same
   */
  @Override
  public void close() {
    boolean first;
    try (var _ = hub.hold()) {
      hub.checkNotReentered();
      first = !closed;
      closed = true;
      registry.members().forEach(Member::leave);
    }
    hub.close();
    try (var _ = hub.hold()) {
      if (first) {
        providers.close();
      }
      providers.unbind();
      LinkedPeer lacking =
          unconfirmed.stream()
              .filter(link -> link.hasUnconfirmed() && !shownLost.contains(link.jobRank()))
              .findFirst()
              .orElse(null);
      if (first && lacking != null) {
        throw new UncheckedIOException(
            new CollectiveException(
                CollectiveException.Reason.PEER_LOST,
                "data that was sent to " + lacking + " may not have arrived",
                lacking.jobRank(),
                CollectiveException.NONE));
      }
    }
  }

  /** Creates a group and starts its join. Needs the lock. */
  Group add(
      List<Integer> ranks,
      long seed,
      @Nullable AddressSet set,
      Object turn,
      @Nullable Object context) {
    long key = seed;
    for (int rank : ranks) {
      key = SplitMix.next(key + rank);
    }
    // The key is the same on every member, and differs for each join in each job. A split brings a
    // fresh seed, so only joins of a set are counted.
    key = SplitMix.next(key - (set == null ? 0 : joinsOfSet.merge(key, 1, Integer::sum)));
    Group group = new Group(this, set, key, ranks, turn, context);
    if (set != null) {
      set.addUser(group);
    }
    registry.add(group.member());
    return group;
  }

  /**
   * Remembers the links of a closed group, so that {@link #close} throws if their data is never
   * confirmed.
   */
  void confirmAtClose(List<LinkedPeer> links) {
    unconfirmed.addAll(links);
    unconfirmed.removeIf(link -> !link.hasUnconfirmed());
  }

  /** Notes that an operation has reported this rank as lost, so that {@link #close} need not. */
  void noteLossShown(int jobRank) {
    shownLost.add(jobRank);
  }

  Hub hub() {
    return hub;
  }

  Providers providers() {
    return providers;
  }

  GroupRegistry registry() {
    return registry;
  }

  Duration timeout() {
    return options.timeout();
  }

  /** Allocates memory that this endpoint's devices can register. */
  Allocation allocate(long bytes) throws RdmaException {
    return Rdma.allocate(bytes, AllocationOptions.DEFAULT, options.devices());
  }

  /** See {@link Futures#start}. */
  <T extends @Nullable Object> OperationFuture<T> startFuture(
      Consumer<OperationFuture<T>> operation) {
    return futures.start(operation);
  }

  /** Forgets a group that this rank has left. */
  void remove(Member member) {
    registry.remove(member);
  }

  long jobId() {
    return table.jobId();
  }

  private void exchangeAddresses() throws IOException, InterruptedException {
    String line = AddressTable.write(rank(), size(), hub.address());
    InetSocketAddress rendezvous = job.rendezvous;
    RendezvousServer host =
        rendezvous != null && rank() == 0 ? new RendezvousServer(size(), line) : null;
    registry.serveRendezvous(host);
    hub.start();
    String[] all;
    if (host != null) {
      all = host.await(hub, options.timeout());
      try (var _ = hub.hold()) {
        registry.serveRendezvous(null);
      }
    } else if (rendezvous != null) {
      all =
          new RendezvousClient(hub, rank(), size(), line)
              .exchangeAddresses(rendezvous, options.timeout());
    } else {
      all = job.allGather(line);
    }
    AddressTable read = AddressTable.read(all, size());
    table = rendezvous == null ? read : read.withWildcardsAt(rendezvous.getAddress());
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the endpoint is closed");
    }
  }

  private static InetSocketAddress ownAddress(Job job, GroupOptions options) throws IOException {
    InetSocketAddress rendezvous = job.rendezvous;
    InetAddress host = options.host();
    if (rendezvous != null && job.rank() == 0) {
      return host == null
          ? OwnHostName.toListenAt(rendezvous)
          : new InetSocketAddress(host, rendezvous.getPort());
    }
    if (host == null
        && rendezvous != null
        && HostPort.isOwnNameOnLoopback(rendezvous.getAddress())) {
      // This rank is on rank 0's host. It listens on the wildcard address, and ranks elsewhere
      // reach it at the rendezvous's host.
      return new InetSocketAddress(options.firstPort());
    } else if (host == null && rendezvous != null) {
      // Connecting a datagram socket sends nothing, and picks the route's source address.
      try (DatagramSocket probe = new DatagramSocket()) {
        probe.connect(rendezvous);
        host = probe.getLocalAddress();
      }
    } else if (host == null) {
      host =
          job.exchange == null ? InetAddress.getLoopbackAddress() : OwnHostName.reachableAddress();
    }
    return new InetSocketAddress(host, options.firstPort());
  }
}
