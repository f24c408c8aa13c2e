package io.verbs4j.fabric;

import java.lang.reflect.Array;
import java.util.function.Function;

/**
 * Caches the {@link Data} of the last short array, since a loop passes the same one again and
 * wrapping takes a good part of a short message's time. A long array is not kept alive. Threads may
 * race on the cache harmlessly.
 */
final class RecentArray {
  private static final int MOST_ELEMENTS = 1024;

  private record Wrapped(Object array, Data data) {}

  private Wrapped last = new Wrapped(this, Data.NONE);

  @SuppressWarnings("ReferenceEquality")
  <A> Data wrap(A array, Function<A, Data> wrapper) {
    Wrapped known = last;
    if (known.array == array) {
      return known.data;
    }
    Data data = wrapper.apply(array);
    if (Array.getLength(array) <= MOST_ELEMENTS) {
      last = new Wrapped(array, data);
    }
    return data;
  }
}
