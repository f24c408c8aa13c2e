package io.verbs4j.fabric.aggregation;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Reduction;
import io.verbs4j.fabric.plan.Runner;
import io.verbs4j.fabric.spi.Membership;
import io.verbs4j.fabric.spi.Operation;
import io.verbs4j.fabric.spi.PeerGroup;
import io.verbs4j.support.Text;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A rank's part in an offloaded group. After each of the two steps of the set-up the ranks vote in
 * software, so that all use the tree with the same limits, or all decline for the same reason.
 */
final class TreeMember implements PeerGroup {
  private static final DataType[] TYPES = DataType.values();
  private static final int REASON_BYTES = 512;

  private enum Stage {
    ATTACHING,
    VOTING,
    COUNTING,
    RUNNING
  }

  private final Membership membership;
  private final Duration patience;
  private final @Nullable TreeClient client;
  private @Nullable Runner runner;
  private Stage stage = Stage.ATTACHING;
  private TreeLimits limits = TreeLimits.ALL;
  private long deadline;

  TreeMember(Membership membership, InetSocketAddress leaf, Duration patience) {
    this.membership = membership;
    this.patience = patience;
    deadline = System.nanoTime() + patience.toNanos();
    int rank = membership.rank();
    client =
        leaf.isUnresolved()
            ? null
            : new TreeClient(membership.dial(leaf, patience), rank, membership.jobRank(rank));
    if (client == null) {
      vote("the aggregator's host " + leaf.getHostString() + " is unknown");
    }
  }

  @Override
  public boolean carries(Collective collective, DataType type, long count) {
    // For a single member, the tree would only hand its input back.
    return membership.size() > 1 && (collective == Collective.BARRIER || limits.allow(type, count));
  }

  @Override
  public void start(Operation operation) {
    Objects.requireNonNull(runner).start(operation);
  }

  @Override
  public boolean progress() throws CollectiveException {
    if (runner != null) {
      return runner.progress();
    }
    if (stage == Stage.VOTING || client == null) {
      return false;
    }
    try {
      if (takeAnswer(client)) {
        vote(null);
      } else if (System.nanoTime() - deadline >= 0) {
        vote(client + " did not answer in time");
      }
    } catch (CollectiveException e) {
      vote(String.valueOf(e.getMessage()));
    }
    return stage == Stage.VOTING;
  }

  @Override
  public String awaited() {
    return String.valueOf(client);
  }

  private boolean takeAnswer(TreeClient tree) throws CollectiveException {
    if (stage == Stage.COUNTING) {
      return tree.pollSealed();
    }
    TreeLimits offered = tree.pollReady();
    limits = offered == null ? limits : offered;
    return offered != null;
  }

  private void vote(@Nullable String objection) {
    Stage next = stage == Stage.ATTACHING ? Stage.COUNTING : Stage.RUNNING;
    stage = Stage.VOTING;
    long[] least = new long[TYPES.length + 2];
    for (int i = 0; i < TYPES.length; i++) {
      least[i] = limits.has(TYPES[i]) ? 1 : 0;
    }
    least[TYPES.length] = limits.mostBytes();
    least[TYPES.length + 1] = objection == null ? Long.MAX_VALUE : membership.rank();
    membership.allreduce(
        MemorySegment.ofArray(least),
        DataType.INT64,
        Reduction.MIN,
        () -> counted(least, objection, next));
  }

  private void counted(long[] least, @Nullable String objection, Stage next) {
    long objector = least[TYPES.length + 1];
    if (objector != Long.MAX_VALUE) {
      decline(objector == membership.rank() ? objection : null);
      return;
    }
    long types = 0;
    for (int i = 0; i < TYPES.length; i++) {
      types |= least[i] << TYPES[i].code();
    }
    limits = new TreeLimits(types, least[TYPES.length]);
    stage = next;
    deadline = System.nanoTime() + patience.toNanos();
    if (next == Stage.RUNNING) {
      runner = Objects.requireNonNull(client).runner();
      membership.accept();
    }
  }

  /** The lowest rank that objected tells the others why. */
  private void decline(@Nullable String objection) {
    byte[] text =
        Arrays.copyOf(Objects.requireNonNullElse(objection, "").getBytes(UTF_8), REASON_BYTES);
    membership.allreduce(
        MemorySegment.ofArray(text),
        DataType.UINT8,
        Reduction.BITWISE_OR,
        () -> membership.decline(Text.escaped(new String(text, UTF_8).replace("\0", ""))));
  }
}
