package io.verbs4j.benchmarks.report;

import io.verbs4j.benchmarks.conductor.Round;

/**
 * One contender's time against another's, taken within each round. Less is better.
 *
 * @param isDifference whether it is the nanoseconds beyond the peer's, and not a ratio
 * @param most the target, or {@link #NO_TARGET}
 */
public record Relation(String ours, String peer, boolean isDifference, double most) {
  public static final double NO_TARGET = Double.POSITIVE_INFINITY;

  double in(Round round) {
    return isDifference ? round.time(ours) - round.time(peer) : round.time(ours) / round.time(peer);
  }

  String verdict(Rounds rounds) {
    return most == NO_TARGET
        ? ""
        : "at most " + Text.digits(most) + (isMet(rounds) ? ": met" : ": **missed**");
  }

  boolean isMet(Rounds rounds) {
    return rounds.median(this::in) <= most;
  }
}
