package io.verbs4j.fabric;

import java.lang.reflect.Array;
import java.util.function.Function;

/**
 * Saves wrapping a short array again when it comes back, as in a loop, since that takes a good part
 * of a short message's time. A long one is not kept alive. Threads may race on it.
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
