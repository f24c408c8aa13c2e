package io.verbs4j.conformance.harness;

import io.verbs4j.Feature;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** The ends of one test, each with a device of its own. */
public final class Ends implements AutoCloseable {
  private final Arrangement arrangement;
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();
  private final Set<Feature> features = EnumSet.allOf(Feature.class);
  private final End a;
  private final End b;

  Ends(Arrangement arrangement) throws Exception {
    this.arrangement = arrangement;
    try {
      a = open(arrangement.a);
      b = open(arrangement.b);
      features.retainAll(a.features());
      features.retainAll(b.features());
      share(a);
      share(b);
    } catch (Exception | Error e) {
      close();
      throw e;
    }
  }

  public End a() {
    return a;
  }

  public End b() {
    return b;
  }

  /** Whether the devices of both ends have the feature. */
  public boolean have(Feature feature) {
    return features.contains(feature);
  }

  /** One more end, with a device handle of its own, in the JVM of another. */
  public End beside(End other) throws Exception {
    return share(open(other.place));
  }

  /** Starts a JVM for one more end like B, or like A if B is behind a control port. */
  public Victim victim(String... jvmOptions) throws Exception {
    return victimBehind("", jvmOptions);
  }

  /** As {@link #victim}, with a command such as {@code prlimit} in front of {@code java}. */
  public Victim victimBehind(String command, String... jvmOptions) throws Exception {
    End model = b.place.canStartProcesses() ? b : a;
    FarHost host = model.place.startProcess(command, List.of(jvmOptions));
    opened.push(host);
    Victim victim =
        new Victim(
            share(new End(model.place.forAnotherProcess(), host, arrangement.pace())), model);
    opened.push(victim::kill);
    return victim;
  }

  /** Closes every device, and fails if that does. */
  @Override
  public void close() {
    AssertionError failure = null;
    while (!opened.isEmpty()) {
      try {
        opened.pop().close();
      } catch (Exception | AssertionError e) {
        failure = failure == null ? new AssertionError("an end did not close", e) : failure;
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  private End open(Place place) throws Exception {
    End end = new End(place, arrangement.reach(place), arrangement.pace());
    opened.push(end::close);
    return end;
  }

  private End share(End end) throws Exception {
    Set<Feature> common = Set.copyOf(features);
    end.run(side -> side.share(common));
    return end;
  }
}
