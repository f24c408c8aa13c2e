package io.verbs4j.fabric.aggregation;

import static io.verbs4j.fabric.CollectiveException.NONE;

import io.verbs4j.RdmaException;
import io.verbs4j.channel.SharedSecret;
import io.verbs4j.fabric.Aggregator;
import io.verbs4j.fabric.AggregatorOptions;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.Hello;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.link.LinkedPeer;
import io.verbs4j.fabric.reduce.Reducer;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.Logs;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An aggregator's groups: admits their connections, checks their deadlines and ends them. */
public final class Server implements Hub.Owner {
  private record Counts(
      int jobs, int groups, int connections, long refused, long failed, long bytesReduced)
      implements Aggregator.Usage {}

  private static final System.Logger LOG = Logs.named(Aggregator.class.getName());

  private record Session(Hello first, Node node, List<LinkedPeer> links, long since) {}

  private final AggregatorOptions options;
  private final TreeLimits limits;
  private final Reducer reducer = new Reducer();
  private final List<Session> sessions = new ArrayList<>();
  private final Hub hub;
  private final String name;
  private final long setUpNanos;

  private @Nullable RuntimeException crash;
  private long refused;
  private long failed;
  private long bytesReduced;

  /** Starts to listen. Nothing is served until {@link #start}. */
  public Server(InetSocketAddress address, AggregatorOptions options, @Nullable SharedSecret secret)
      throws RdmaException {
    this.options = options;
    setUpNanos = 2 * options.devices().patience().toNanos();
    limits = TreeLimits.of(options.types(), options.maxBytes());
    hub = new Hub(address, 0, options.devices(), secret, this, "verbs4j-aggregator");
    name = "aggregator " + HostPort.text(hub.address());
  }

  /** The hub that has the aggregator's listener and links. */
  public Hub hub() {
    return hub;
  }

  /** Starts to serve. */
  public void start() {
    hub.start();
  }

  /** A snapshot of the counters. */
  public Aggregator.Usage usage() {
    return new Counts(
        jobs(),
        sessions.size(),
        sessions.stream().mapToInt(session -> session.links.size()).sum(),
        refused,
        failed,
        bytesReduced + sessions.stream().mapToLong(session -> session.node.bytesReduced()).sum());
  }

  /** Throws if the aggregator's devices have failed. */
  public void checkNotCrashed() {
    if (crash != null) {
      throw new IllegalStateException(name + " lost its devices: " + crash, crash);
    }
  }

  /** Fails every group. */
  public void stop() {
    endAll(name + " was stopped");
  }

  @Override
  public void admit(LinkedPeer link, Hello hello) {
    Session session =
        sessions.stream()
            .filter(
                known -> known.first.job() == hello.job() && known.first.group() == hello.group())
            .findAny()
            .orElse(null);
    String refusal = refusal(hello, session);
    if (refusal == null) {
      session = session != null ? session : begin(hello);
      if (session.node.add(link)) {
        session.links.add(link);
        return;
      }
      refusal = "has counted this group's ranks already";
    }
    refused++;
    LOG.log(Level.DEBUG, "{0} refused {1}: it {2}", name, link, refusal);
    link.abort(new CollectiveException(Reason.REFUSED, name + " " + refusal));
  }

  @Override
  public boolean progress() {
    boolean moved = false;
    for (int i = sessions.size() - 1; i >= 0; i--) {
      Node node = sessions.get(i).node;
      if (node.wasCutShort()) {
        end(
            i,
            new CollectiveException(Reason.PEER_LOST, name + " met an error, such as a full heap"));

        continue;
      }
      try {
        moved |= node.progress();
        if (node.haveAllLeft()) {
          end(i, null);
        }
      } catch (CollectiveException e) {
        end(i, e);
      }
    }
    return moved;
  }

  @Override
  public void tick(long now) {
    for (int i = sessions.size() - 1; i >= 0; i--) {
      Session session = sessions.get(i);
      if (!session.node.isRunning() && now - session.since > setUpNanos) {
        end(i, new CollectiveException(Reason.TIMED_OUT, name + " gave up waiting for the group"));
        continue;
      }
      // Probe even when idle, so that a job whose hosts have vanished gives its quota back.
      long timeout = session.first.timeout().toNanos();
      for (int link = 0; link < session.links.size(); link++) {
        session.links.get(link).probe(now, timeout);
      }
    }
  }

  @Override
  public void crashed(RuntimeException cause) {
    crash = cause;
    endAll(name + " lost its devices: " + cause);
  }

  private @Nullable String refusal(Hello hello, @Nullable Session session) {
    if (hello.purpose() != Hello.Purpose.AGGREGATION) {
      return "is not a rank";
    }
    if (hello.size() > Messages.MOST_RANKS) {
      return "takes groups of at most " + Messages.MOST_RANKS + " ranks";
    }
    if (session != null && session.first.size() != hello.size()) {
      return "knows this group with another size";
    }
    int used =
        sessions.stream()
            .filter(known -> known.first.job() == hello.job())
            .mapToInt(known -> known.links.size())
            .sum();
    if (used == 0 && jobs() >= options.maxJobs()) {
      return "has used up its quota of " + options.maxJobs() + " jobs";
    }
    int wanted = session == null && options.parent() != null ? 2 : 1;
    return used + wanted > options.maxConnections()
        ? "has used up this job's quota of " + options.maxConnections() + " connections"
        : null;
  }

  private int jobs() {
    return (int) sessions.stream().mapToLong(session -> session.first.job()).distinct().count();
  }

  private Session begin(Hello first) {
    InetSocketAddress above = options.parent();
    List<LinkedPeer> links = new ArrayList<>();
    LinkedPeer parent = null;
    if (above != null) {
      Hello hello =
          new Hello(
              first.purpose(),
              first.job(),
              first.group(),
              0,
              first.size(),
              NONE,
              first.timeout(),
              name);
      // Time out before the ranks do, so that they are told which aggregator is at fault.
      Duration timeout = AggregationProvider.patience(first.timeout()).dividedBy(2);
      parent = hub.dial(above, "aggregator " + HostPort.text(above), NONE, hello, timeout);
      links.add(parent);
    }
    Session session =
        new Session(
            first, new Node(parent, first.size(), limits, reducer), links, System.nanoTime());
    sessions.add(session);
    return session;
  }

  private void endAll(String why) {
    while (!sessions.isEmpty()) {
      end(sessions.size() - 1, new CollectiveException(Reason.PEER_LOST, why));
    }
  }

  private void end(int index, @Nullable CollectiveException failure) {
    Session session = sessions.get(index);
    if (failure == null) {
      session.links.forEach(LinkedPeer::close);
    } else {

      LOG.log(Level.DEBUG, "{0} ended a group: {1}", name, failure.getMessage());
      session.links.forEach(link -> link.abort(failure));
      failed++;
    }
    bytesReduced += session.node.bytesReduced();
    sessions.remove(index);
  }
}
