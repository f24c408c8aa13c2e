package io.verbs4j.fabric.tagged;

import org.jspecify.annotations.Nullable;

/** A message or a request for one, which can wait in a {@link MatchQueue}. */
abstract class Entry {
  /** The rank at the other end. In a request, this and the tag may be wildcards. */
  int peer;

  int tag;

  // Used only by the MatchQueue that holds the entry.
  @Nullable Entry older;
  @Nullable Entry newer;
  long number;
  MatchQueue.@Nullable IndexNode nodes;
}
