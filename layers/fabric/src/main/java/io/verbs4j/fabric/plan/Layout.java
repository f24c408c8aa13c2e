package io.verbs4j.fabric.plan;

import io.verbs4j.fabric.spi.Slices;
import org.jspecify.annotations.Nullable;

/** Where each member's slice lies in a buffer, in bytes. Reused. */
final class Layout {
  private @Nullable Slices slices;
  private long count;
  private int elementBytes;

  /** Sets the layout. With null for {@code uneven}, every slice has {@code evenCount} elements. */
  Layout of(@Nullable Slices uneven, long evenCount, int bytesOfElement) {
    slices = uneven;
    count = evenCount;
    elementBytes = bytesOfElement;
    return this;
  }

  long start(int rank) {
    return (slices == null ? rank * count : slices.start(rank)) * elementBytes;
  }

  long bytes(int rank) {
    return (slices == null ? count : slices.count(rank)) * elementBytes;
  }
}
