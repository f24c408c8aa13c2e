package io.verbs4j;

/** How to allocate memory. Immutable; each {@code with} method gives a copy. */
public final class AllocationOptions {
  /** Ordinary pages, aligned to 4 KiB, or for a NIC to the kernel's page if that is larger. */
  public static final AllocationOptions DEFAULT = new AllocationOptions(4096, false);

  private final long alignment;
  private final boolean hugePages;

  private AllocationOptions(long alignment, boolean hugePages) {
    this.alignment = alignment;
    this.hugePages = hugePages;
  }

  /** What the address of the first byte is a multiple of. */
  public long alignment() {
    return alignment;
  }

  /** Whether to ask the kernel for transparent huge pages, which it may decline. */
  public boolean hugePages() {
    return hugePages;
  }

  /**
   * Returns a copy with this {@link #alignment}.
   *
   * @throws IllegalArgumentException if it is not a power of two, or is above 1 GiB
   */
  public AllocationOptions withAlignment(long bytes) {
    if (bytes < 1 || bytes > 1 << 30 || Long.bitCount(bytes) != 1) {
      throw new IllegalArgumentException(
          "an alignment is a power of two of at most 1 GiB, not " + bytes);
    }
    return new AllocationOptions(bytes, hugePages);
  }

  /** Returns a copy with this value of {@link #hugePages}. */
  public AllocationOptions withHugePages(boolean value) {
    return new AllocationOptions(alignment, value);
  }
}
