package io.verbs4j.conformance.harness;

import io.verbs4j.Feature;
import io.verbs4j.Transport;
import java.net.InetAddress;
import java.util.Set;

/** One end as a test sees it: the way to run steps at its {@link Side}. */
public final class End {
  private record Opened(
      long side, String driver, Transport transport, boolean software, Set<Feature> features) {}

  final Place place;
  private final Host host;
  private final Timeouts pace;
  private final Opened opened;

  End(Place place, Host host, Timeouts pace) throws Exception {
    this.place = place;
    this.host = host;
    this.pace = pace;
    opened = this.<Opened>submit(() -> open(place, pace)).get();
  }

  /** Runs a step there, and throws what it throws. */
  public void run(Step step) throws Exception {
    start(step).get();
  }

  /** Runs a step there, and returns a copy of its result. */
  public <T> T call(Query<T> query) throws Exception {
    return startCall(query).get();
  }

  /** Starts a step there, on a thread of its own. */
  public Pending<Void> start(Step step) {
    return startCall(side -> {
      step.run(side);
      return null;
    });
  }

  public <T> Pending<T> startCall(Query<T> query) {
    long side = opened.side;
    return submit(() -> query.ask(Side.withId(side)));
  }

  /** Whether it is in the suite's own JVM. */
  public boolean isHere() {
    return host.equals(Host.HERE);
  }

  public String provider() {
    return place.provider();
  }

  public String driver() {
    return opened.driver;
  }

  public Transport transport() {
    return opened.transport;
  }

  /** See {@link Side#isSoftware}. */
  public boolean isSoftware() {
    return opened.software;
  }

  public Set<Feature> features() {
    return opened.features;
  }

  /** The IP address of its device. */
  public InetAddress address() {
    return place.localAddress();
  }

  void close() throws Exception {
    run(Side::close);
  }

  private static Opened open(Place place, Timeouts pace) throws Exception {
    Side side = Side.open(place, pace);
    return new Opened(
        side.id,
        side.info().driver(),
        side.info().transport(),
        side.isSoftware(),
        Set.copyOf(side.info().features()));
  }

  private <T> Pending<T> submit(Job job) {
    return new Pending<>(place.name(), host.submit(Wire.encode(job)), pace.longestStep());
  }
}
