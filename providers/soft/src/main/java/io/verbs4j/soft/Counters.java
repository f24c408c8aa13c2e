package io.verbs4j.soft;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * A device's counters, one for each constant of an enum. All its threads share them, so they are
 * for what is rare. Thread-safe.
 */
public final class Counters<C extends Enum<C>> {
  private final List<C> names;
  private final AtomicLongArray counts;

  /** Counters that start at 0. */
  public Counters(Class<C> type) {
    names = List.of(type.getEnumConstants());
    counts = new AtomicLongArray(names.size());
    // The JVM allocates for the first increment, which may otherwise come on a full heap.
    counts.incrementAndGet(0);
    counts.set(0, 0);
  }

  /** Adds one. */
  @SuppressWarnings("EnumOrdinal") // The index never leaves this object.
  public void count(C counter) {
    counts.incrementAndGet(counter.ordinal());
  }

  /** The values now, under the constants' names in lower case. */
  public Map<String, Long> snapshot() {
    Map<String, Long> values = new LinkedHashMap<>();
    for (int i = 0; i < names.size(); i++) {
      values.put(names.get(i).name().toLowerCase(Locale.ROOT), counts.get(i));
    }
    return Collections.unmodifiableMap(values);
  }
}
