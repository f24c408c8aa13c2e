package io.verbs4j.queues;

import io.verbs4j.CompletionField;
import java.util.Set;

/** The optional fields that a completion queue was built with. */
final class Fields {
  final Set<CompletionField> chosen;
  final boolean ticks;
  final boolean wallClock;

  private final int bits;

  Fields(Set<CompletionField> chosen) {
    this.chosen = chosen;
    ticks = chosen.contains(CompletionField.TIMESTAMP);
    wallClock = chosen.contains(CompletionField.WALL_CLOCK);
    int all = 0;
    for (CompletionField field : chosen) {
      all |= bit(field);
    }
    bits = all;
  }

  boolean isTimed() {
    return ticks || wallClock;
  }

  void check(CompletionField field) {
    if ((bits & bit(field)) == 0) {
      throw new IllegalStateException(
          "the completion queue was built without the field " + field + "; add it to fields(...)");
    }
  }

  @SuppressWarnings("EnumOrdinal") // The bit never leaves this class.
  private static int bit(CompletionField field) {
    return 1 << field.ordinal();
  }
}
