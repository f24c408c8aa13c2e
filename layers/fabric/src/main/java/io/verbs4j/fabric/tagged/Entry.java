package io.verbs4j.fabric.tagged;

import org.jspecify.annotations.Nullable;

/** A message or a request for one, which can wait in a {@link Backlog}. */
abstract class Entry {
  /** The rank at the other end. In a request, this and the tag may be wildcards. */
  int peer;

  int tag;

  // The backlog's.
  @Nullable Entry older;
  @Nullable Entry newer;
  long number;
  Backlog.@Nullable Card cards;
}
