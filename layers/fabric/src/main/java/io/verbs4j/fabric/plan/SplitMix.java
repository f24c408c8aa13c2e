package io.verbs4j.fabric.plan;

/** The SplitMix64 hash. Ranks compare its results, so they are part of the wire protocol. */
public final class SplitMix {
  private static final long GOLDEN_GAMMA = 0x9E37_79B9_7F4A_7C15L;

  private SplitMix() {}

  /** The first number that the generator gives for a seed. */
  public static long next(long seed) {
    return mix(seed + GOLDEN_GAMMA);
  }

  /** The generator's finaliser. */
  static long mix(long value) {
    long mixed = (value ^ value >>> 30) * 0xBF58_476D_1CE4_E5B9L;
    mixed = (mixed ^ mixed >>> 27) * 0x94D0_49BB_1331_11EBL;
    return mixed ^ mixed >>> 31;
  }
}
