package io.verbs4j.fabric;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbs4j.fabric.spi.Membership;
import io.verbs4j.fabric.spi.PeerGroup;
import io.verbs4j.fabric.spi.PeerProvider;
import io.verbs4j.fabric.spi.Pipe;
import io.verbs4j.fabric.spi.Shape;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Makes a group ready: the members agree on its id and on the offload provider, which then sets
 * itself up or declines. Afterwards it knows which provider carries what.
 */
final class Join {
  private static final int ID_WORDS = Endpoint.GROUP_IDS / Long.SIZE;

  private enum Stage {
    QUEUED,
    AGREEING,
    OFFLOADING,
    COMPLETE
  }

  /** The view of this member that one provider is given. */
  private final class ProviderView implements Membership {
    private final boolean toOffload;

    ProviderView(boolean toOffload) {
      this.toOffload = toOffload;
    }

    @Override
    public int rank() {
      return member.rank();
    }

    @Override
    public int size() {
      return member.size();
    }

    @Override
    public int jobRank(int rank) {
      return member.jobRank(rank);
    }

    @Override
    public InetSocketAddress address(int rank) {
      return endpoint.address(jobRank(rank));
    }

    @Override
    public @Nullable Pipe pipe(int rank) {
      return connections.to(rank);
    }

    @Override
    public Pipe dial(InetSocketAddress aggregator, Duration timeout) {
      return connections.dialAggregator(aggregator, timeout);
    }

    @Override
    public void allreduce(MemorySegment values, DataType type, Reduction reduction, Runnable then) {
      if (stage == Stage.COMPLETE) {
        throw new IllegalStateException("the join is over");
      }
      Call call = new Call(member);
      call.set(Collective.ALLREDUCE, values, values, type, reduction, 0);
      call.then =
          failure -> {
            if (failure == null) {
              then.run();
            }
          };
      member.enqueue(call);
    }

    @Override
    public void accept() {
      if (toOffload && stage == Stage.OFFLOADING) {
        complete(true, null);
      }
    }

    @Override
    public void decline(String why) {
      if (toOffload && stage == Stage.OFFLOADING) {
        complete(false, why);
      }
    }
  }

  private final Endpoint endpoint;
  private final Member member;
  private final Connections connections;
  private final GroupRegistry registry;
  private final Object turn;
  private final @Nullable Object context;
  private final Providers providers;
  private final long[] votes = new long[ID_WORDS + 2];
  private Stage stage = Stage.QUEUED;
  private @Nullable PeerGroup software;
  private @Nullable PeerGroup offload;
  private boolean offloaded;
  private boolean outOfIds;
  private @Nullable Consumer<@Nullable CollectiveException> listener;

  Join(
      Endpoint endpoint,
      Member member,
      Connections connections,
      Object turn,
      @Nullable Object context) {
    this.turn = turn;
    this.member = member;
    this.context = context;
    this.endpoint = endpoint;
    this.connections = connections;
    providers = endpoint.providers();
    registry = endpoint.registry();
  }

  /** Sets the listener that is told when the join ends, with the failure if there is one. */
  void onEnd(Consumer<@Nullable CollectiveException> told) {
    listener = told;
  }

  boolean isComplete() {
    return stage == Stage.COMPLETE;
  }

  boolean isUnderWay() {
    return stage == Stage.AGREEING || stage == Stage.OFFLOADING;
  }

  boolean progress() throws CollectiveException {
    if (outOfIds) {
      throw new CollectiveException(
          CollectiveException.Reason.REFUSED,
          "none of the " + Endpoint.GROUP_IDS + " group ids is free on every member");
    }
    if (stage == Stage.QUEUED && registry.isTurnOf(turn)) {
      begin();
      return true;
    }
    return stage == Stage.OFFLOADING && Objects.requireNonNull(offload).progress();
  }

  PeerGroup carrier(long shape, long count) {
    PeerGroup candidate = offload;
    if (!offloaded || candidate == null || Shape.needsSoftware(shape)) {
      return Objects.requireNonNull(software);
    }
    Collective collective = Shape.collective(shape);
    DataType type = Shape.type(shape);
    long elements = count * (Shape.elementBytes(shape) / type.bytes());
    return providers.offloads(collective) && candidate.carries(collective, type, elements)
        ? candidate
        : Objects.requireNonNull(software);
  }

  String carrierName(long shape, long count) {
    return isOffload(carrier(shape, count)) ? providers.offloadName() : providers.softwareName();
  }

  @SuppressWarnings("ReferenceEquality") // a provider's objects may be equal records
  boolean isOffload(PeerGroup carrier) {
    return carrier == offload;
  }

  void failed(CollectiveException why) {
    providers.reporter(offloaded).report(new EventError(member.group, context, why));
    tell(why);
  }

  void close() {
    providers.reporter(false).forget(member.group);
    if (offload != null) {
      offload.close();
    }
    if (software != null) {
      software.close();
    }
  }

  private void begin() {
    stage = Stage.AGREEING;
    ProviderView view = new ProviderView(false);
    software = providers.joinSoftware(view);
    BitSet free = registry.freeIds();
    if (!isWorld()) {
      free.clear(0);
    }
    long[] words = free.toLongArray();
    System.arraycopy(words, 0, votes, 0, words.length);
    // A word and its complement both survive the AND only if every member gave the same.
    votes[ID_WORDS] = providers.offloadName().hashCode();
    votes[ID_WORDS + 1] = ~votes[ID_WORDS];
    view.allreduce(
        MemorySegment.ofArray(votes), DataType.INT64, Reduction.BITWISE_AND, this::agreed);
  }

  private void agreed() {
    int lowest = BitSet.valueOf(Arrays.copyOf(votes, ID_WORDS)).nextSetBit(0);
    outOfIds = lowest < 0;
    if (outOfIds) {
      return;
    }
    member.id = lowest;
    PeerProvider provider = providers.offload;
    if (votes[ID_WORDS] != ~votes[ID_WORDS + 1]) {
      complete(false, "the ranks do not all have the same offload provider");
    } else if (provider == null) {
      complete(false, providers.whyNoOffload);
    } else {
      stage = Stage.OFFLOADING;
      offload = provider.join(new ProviderView(true));
    }
  }

  private void complete(boolean accepted, @Nullable String why) {
    stage = Stage.COMPLETE;
    offloaded = accepted;
    connections.settleProvisional(accepted);
    member.recheckLinks();
    if (why != null) {
      byte[] text = ("not offloaded: " + why).getBytes(UTF_8);
      providers
          .reporter(true)
          .report(new Event(Event.Type.NOTIFY, member.group, context, member.id, text));
    }
    providers
        .reporter(accepted)
        .report(new Event(Event.Type.JOIN_COMPLETE, member.group, context, member.id));
    tell(null);
  }

  private void tell(@Nullable CollectiveException failure) {
    registry.endTurn(turn);
    Consumer<@Nullable CollectiveException> told = listener;
    listener = null;
    if (told != null) {
      told.accept(failure);
    }
  }

  private boolean isWorld() {
    for (int rank = 0; rank < member.size(); rank++) {
      if (member.jobRank(rank) != rank) {
        return false;
      }
    }
    return member.size() == endpoint.size();
  }
}
