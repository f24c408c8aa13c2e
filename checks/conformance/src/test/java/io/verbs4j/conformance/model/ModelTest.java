package io.verbs4j.conformance.model;

import io.verbs4j.conformance.harness.Arrangement;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.Ends;
import io.verbs4j.conformance.harness.Side;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import net.jqwik.api.AfterFailureMode;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.RandomDistribution;
import net.jqwik.api.Tag;
import net.jqwik.api.statistics.Statistics;

/** Random sequences of verbs, illegal ones included, do on a device what they do in the model. */
@Tag(Conformance.TAG)
class ModelTest {
  private static final List<String> MUST_OCCUR =
      List.of(
          "SEND DONE",
          "SEND REFUSED",
          "RECEIVE REFUSED",
          "CONNECT DONE",
          "CONNECT REFUSED",
          "MOVE DONE",
          "MOVE REFUSED",
          "CLOSE_QUEUE DONE",
          "CLOSE_QUEUE REFUSED",
          "CLOSE_CHANNEL REFUSED",
          "CLOSE_DOMAIN REFUSED",
          "NEW_PAIR DONE",
          "NEW_PAIR REFUSED",
          "ARM REFUSED");

  @Property(tries = 60, seed = "4791", afterFailure = AfterFailureMode.PREVIOUS_SEED)
  void aDeviceDoesWhatTheModelDoes(@ForAll("sequences") List<Verb> verbs) throws Exception {
    for (Arrangement arrangement : Arrangement.all().stream().filter(distinctAtA()).toList()) {
      try (Ends ends = arrangement.open()) {
        ends.a().call(side -> run(side, verbs)).forEach(Statistics::collect);
      }
    }
    Statistics.coverage(
        seen -> MUST_OCCUR.forEach(outcome -> seen.check(outcome).count(count -> count >= 5)));
  }

  @Provide
  Arbitrary<List<Verb>> sequences() {
    Arbitrary<Verb.Kind> kinds =
        Arbitraries.of(
            Stream.of(Verb.Kind.values())
                .flatMap(kind -> Collections.nCopies(kind.weight, kind).stream())
                .toList());
    Arbitrary<Integer> numbers =
        Arbitraries.integers().between(0, 11).withDistribution(RandomDistribution.uniform());
    return Combinators.combine(kinds, numbers, numbers, numbers)
        .as(Verb::new)
        .list()
        .ofMaxSize(250)
        .withSizeDistribution(RandomDistribution.uniform());
  }

  /** The verbs run at one end, so arrangements that differ only in the other add nothing. */
  private static Predicate<Arrangement> distinctAtA() {
    Set<String> seen = new HashSet<>();
    return arrangement -> seen.add(arrangement.toString().replaceFirst(" to .*", ""));
  }

  private static List<String> run(Side side, List<Verb> verbs) throws Exception {
    Lockstep lockstep = new Lockstep(side);
    List<String> outcomes = new ArrayList<>();
    for (Verb verb : verbs) {
      outcomes.add(verb.kind() + " " + lockstep.run(verb));
    }
    lockstep.finish();
    return outcomes;
  }
}
