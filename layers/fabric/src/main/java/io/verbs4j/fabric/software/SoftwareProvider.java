package io.verbs4j.fabric.software;

import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.plan.Algorithms;
import io.verbs4j.fabric.plan.Runner;
import io.verbs4j.fabric.spi.Membership;
import io.verbs4j.fabric.spi.Operation;
import io.verbs4j.fabric.spi.PeerGroup;
import io.verbs4j.fabric.spi.PeerProvider;
import java.util.ServiceLoader;

/** Carries every collective between the ranks themselves. */
public final class SoftwareProvider implements PeerProvider {
  /** The provider's name. */
  public static final String NAME = "software";

  private record Member(Membership membership, Runner runner) implements PeerGroup {
    @Override
    public boolean carries(Collective collective, DataType type, long count) {
      return true;
    }

    @Override
    public void start(Operation operation) {
      runner.start(operation);
    }

    @Override
    public boolean progress() throws CollectiveException {
      return runner.progress();
    }

    @Override
    public CollectiveException explain(CollectiveException failure) {
      return runner.explain(failure);
    }

    @Override
    public String awaited() {
      return "rank " + membership.jobRank(runner.awaitedPeer());
    }
  }

  /** For {@link ServiceLoader}. */
  public SoftwareProvider() {}

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public boolean supports(Collective collective) {
    return true;
  }

  @Override
  public PeerGroup join(Membership membership) {
    Algorithms algorithms = new Algorithms(membership.rank(), membership.size());
    membership.accept();
    return new Member(membership, new Runner(algorithms, membership::pipe));
  }
}
