package io.verbs4j.support;

import java.io.IOException;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the library from taking the last of what the kernel allows a process. A program that has no
 * descriptor left can open no file, and a JVM that has no mapping left aborts.
 *
 * <p>It measures the whole process, so nothing is ever given back to it. Between measurements it
 * counts what it has allowed. Where there is nothing to measure it allows everything. Thread-safe.
 */
public final class Headroom {
  /** Open files and sockets. */
  public static final Headroom DESCRIPTORS =
      new Headroom(
          "descriptors (ulimit -n)",
          16,
          1024,
          ProcessUsage::descriptorLimit,
          ProcessUsage::descriptors);

  /** Ranges of the address space. */
  public static final Headroom MAPPINGS =
      new Headroom(
          "memory mappings (vm.max_map_count)",
          8,
          16_384,
          ProcessUsage::mappingLimit,
          ProcessUsage::mappings);

  /** Memory that is pinned for a NIC. */
  public static final Headroom LOCKED_BYTES =
      new Headroom(
          "bytes of locked memory (ulimit -l)",
          32,
          16 << 20,
          () ->
              ProcessUsage.mayExceedLockLimit() ? ProcessUsage.UNLIMITED : ProcessUsage.lockLimit(),
          ProcessUsage::pinnedBytes);

  // Counting mappings can take tens of milliseconds, so a count is kept for long enough to pay.
  private static final int AGE_PER_COST = 100;
  private static final long LONGEST_AGE_NANOS = 2_000_000_000;

  private final String description;
  private final int reserveDivisor;
  private final long largestReserve;
  private final LongSupplier readLimit;
  private final LongSupplier readUsed;
  private long limit;
  private long used;
  private long staleAt = System.nanoTime();

  private Headroom(
      String description,
      int reserveDivisor,
      long largestReserve,
      LongSupplier readLimit,
      LongSupplier readUsed) {
    this.description = description;
    this.reserveDivisor = reserveDivisor;
    this.largestReserve = largestReserve;
    this.readLimit = readLimit;
    this.readUsed = readUsed;
  }

  /** Counts an amount as used and returns null, or else returns why it may not be used. */
  public @Nullable String take(long amount) {
    return take(amount, 0);
  }

  /** As {@link #take(long)}, keeping room for more that may come into use without being asked. */
  public synchronized @Nullable String take(long amount, long promised) {
    if (isStale() || amount + promised > room()) {
      measure();
    }
    if (amount + promised > room()) {
      return "the process uses %s of its %s %s, and the last %s are left to the program"
          .formatted(used + promised, limit, description, reserve());
    }
    used += amount;
    return null;
  }

  /** As {@link #take(long)} for one, where the caller reports the failure of an open. */
  public void takeOne() throws IOException {
    String shortage = take(1);
    if (shortage != null) {
      throw new IOException(shortage);
    }
  }

  /** Whether less than this share of the limit is used. Ask before taking what is not needed. */
  public synchronized boolean isBelowPercent(int percent) {
    measureIfStale();
    return used < limit / 100.0 * percent;
  }

  /** How much it allows in all; {@link Long#MAX_VALUE} if there is no limit. */
  public synchronized long allowance() {
    measureIfStale();
    return limit == ProcessUsage.UNLIMITED ? limit : limit - reserve();
  }

  /**
   * Whether half of the limit, or plenty if that is less, would stay free after taking this much.
   */
  public synchronized boolean leavesHalfOr(long plenty, long amount) {
    measureIfStale();
    return limit - used - amount >= Math.min(limit / 2, plenty);
  }

  private void measureIfStale() {
    if (isStale()) {
      measure();
    }
  }

  private boolean isStale() {
    return System.nanoTime() - staleAt >= 0;
  }

  private long reserve() {
    return Math.min(limit / reserveDivisor, largestReserve);
  }

  private long room() {
    return limit - reserve() - used;
  }

  private void measure() {
    long start = System.nanoTime();
    long foundLimit = readLimit.getAsLong();
    // Without both figures, the kernel is left to refuse.
    limit = foundLimit == ProcessUsage.UNKNOWN ? ProcessUsage.UNLIMITED : foundLimit;
    used = Math.max(0, readUsed.getAsLong());
    long end = System.nanoTime();
    staleAt = end + Math.min(AGE_PER_COST * (end - start), LONGEST_AGE_NANOS);
  }
}
