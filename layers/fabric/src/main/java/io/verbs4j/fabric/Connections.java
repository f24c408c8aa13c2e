package io.verbs4j.fabric;

import static io.verbs4j.fabric.CollectiveException.NONE;

import io.verbs4j.Allocation;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.Buffers;
import io.verbs4j.fabric.link.Hello;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.link.LinkedPeer;
import io.verbs4j.fabric.spi.Shape;
import io.verbs4j.fabric.spi.Tags;
import io.verbs4j.fabric.tagged.Mailbox;
import io.verbs4j.support.HostPort;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The links of one member of a group. Of two ranks in a collective, the higher dials. */
final class Connections implements Mailbox.Members {
  // A member that cannot be reached may have just failed or left. Wait this long for other links to
  // report the real cause.
  private static final Duration DIAL_GRACE = Duration.ofMillis(250);

  private final Buffers buffers = new Buffers();
  private final Endpoint endpoint;
  private final Hub hub;
  private final long key;
  private final int[] jobRanks;
  private final int rank;
  private final @Nullable LinkedPeer[] toRanks;
  private final BitSet awaited = new BitSet();
  private final List<LinkedPeer> needed = new ArrayList<>();
  private final List<LinkedPeer> provisional = new ArrayList<>();

  Connections(Endpoint endpoint, long key, int[] jobRanks, int rank) {
    this.endpoint = endpoint;
    this.key = key;
    this.jobRanks = jobRanks;
    this.rank = rank;
    hub = endpoint.hub();
    toRanks = new LinkedPeer[jobRanks.length];
  }

  @Nullable LinkedPeer to(int peer) {
    LinkedPeer link = toRanks[peer];
    if (link == null && peer < rank) {
      link = dial(peer, Hello.Purpose.MEMBER);
      toRanks[peer] = link;
      needed.add(link);
    } else if (link == null) {
      awaited.set(peer);
    }
    return link;
  }

  @Override
  public LinkedPeer dial(int peer) {
    return dial(peer, Hello.Purpose.TAGGED);
  }

  @Override
  public void keep(LinkedPeer link) {
    needed.add(link);
    // Have the links checked again, since this one may have failed already.
    hub.peerEnded();
  }

  @Override
  public boolean hasLeft(int peer) {
    LinkedPeer link = toRanks[peer];
    return link != null && link.hasLeft();
  }

  @Override
  public int jobRank(int peer) {
    return jobRanks[peer];
  }

  void attach(LinkedPeer link, Hello hello, Mailbox mailbox) {
    int peer = hello.rank();
    boolean tagged = hello.purpose() == Hello.Purpose.TAGGED;
    if (hello.size() != toRanks.length
        || (tagged ? peer == rank : peer <= rank || toRanks[peer] != null)) {
      link.abort(new CollectiveException(Reason.REFUSED, link + " is not expected in this group"));
      return;
    }
    link.use(buffers);
    if (tagged) {
      mailbox.attach(link, peer);
      return;
    }
    toRanks[peer] = link;
    awaited.clear(peer);
    needed.add(link);
  }

  /**
   * Dials an aggregator provisionally: the link's failure does not fail the group unless {@link
   * #settleProvisional} keeps the link.
   */
  LinkedPeer dialAggregator(InetSocketAddress address, Duration timeout) {
    String name = "aggregator " + HostPort.text(address);
    LinkedPeer link = hub.dial(address, name, NONE, hello(Hello.Purpose.AGGREGATION), timeout);
    link.use(buffers);
    provisional.add(link);
    return link;
  }

  void settleProvisional(boolean keep) {
    if (keep) {
      needed.addAll(provisional);
    } else {
      provisional.forEach(LinkedPeer::close);
    }
    provisional.clear();
  }

  /** Takes ownership of memory that the links can move with no copy. */
  MemorySegment adopt(Allocation memory) {
    return buffers.add(memory);
  }

  boolean free(MemorySegment buffer) {
    return buffers.free(buffer);
  }

  void freeBuffers() {
    buffers.close();
  }

  List<LinkedPeer> links() {
    return needed;
  }

  int count() {
    return needed.size();
  }

  /** The failure of any link, or null. Of several, the one that fails the earliest operation. */
  @Nullable CollectiveException failure() {
    CollectiveException found = null;
    for (int i = 0; i < needed.size(); i++) {
      CollectiveException failure = needed.get(i).failure();
      if (failure != null && (found == null || isEarlier(failure, found))) {
        found = failure;
      }
    }
    return found;
  }

  void probe(long now, long timeoutNanos) {
    for (int i = 0; i < needed.size(); i++) {
      needed.get(i).probe(now, timeoutNanos);
    }
  }

  /** The job rank of a member that should have dialled and has not, or {@code NONE}. */
  int missingRank() {
    return awaited.isEmpty() ? NONE : jobRanks[awaited.nextSetBit(0)];
  }

  /**
   * Throws a mismatch if another rank has sent a software message for an operation that is
   * offloaded here, since that rank must have called a different operation.
   */
  void checkNoneRunsInSoftware(Call offloaded) throws CollectiveException {
    for (LinkedPeer link : toRanks) {
      if (link != null && link.hasMessage() && Tags.sameOperation(link.tag(), offloaded.tag)) {
        throw Shape.mismatch(offloaded.tag, offloaded.shape(), offloaded.count(), link);
      }
    }
  }

  /**
   * Closes the links in order, or aborts them with a failure. That is how a failure spreads to
   * every member.
   */
  void close(@Nullable CollectiveException failure) {
    settleProvisional(true);
    needed.forEach(failure == null ? LinkedPeer::close : link -> link.abort(failure));
  }

  private LinkedPeer dial(int peer, Hello.Purpose purpose) {
    int jobRank = jobRanks[peer];
    Duration timeout = endpoint.timeout().dividedBy(2);
    LinkedPeer link =
        hub.dial(endpoint.address(jobRank), "rank " + jobRank, jobRank, hello(purpose), timeout);
    link.use(buffers);
    link.delayDialFailure(DIAL_GRACE);
    return link;
  }

  private static boolean isEarlier(CollectiveException first, CollectiveException second) {
    return second.sequence() != NONE
        && (first.sequence() == NONE || (short) (first.sequence() - second.sequence()) < 0);
  }

  private Hello hello(Hello.Purpose purpose) {
    int jobRank = jobRanks[rank];
    Duration timeout = endpoint.timeout();
    return new Hello(
        purpose, endpoint.jobId(), key, rank, jobRanks.length, jobRank, timeout, "rank " + jobRank);
  }
}
