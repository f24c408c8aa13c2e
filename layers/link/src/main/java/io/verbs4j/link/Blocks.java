package io.verbs4j.link;

import io.verbs4j.RdmaException;
import java.util.ArrayList;

/**
 * The rings and staging blocks that a link takes from its wire. Giving one back allocates, and an
 * idle link must not fail on a full heap, so that may be put off to a later tick.
 */
final class Blocks {
  private final Wire wire;
  private final ArrayList<Block> unused = new ArrayList<>(0);
  private Runnable onNeedOfTicks = () -> {};
  private int held;

  Blocks(Wire wire) {
    this.wire = wire;
  }

  void onNeedOfTicks(Runnable task) {
    onNeedOfTicks = task;
  }

  void askForTicks() {
    onNeedOfTicks.run();
  }

  /** As {@link Wire#take}. */
  Block take(int bytes, boolean ring) throws RdmaException {
    // Reserves a list entry for each block, so that keeping one later allocates nothing.
    unused.ensureCapacity(held + 1);
    Block block = wire.take(bytes, ring);
    held++;
    return block;
  }

  void give(Block block) {
    unused.add(block);
    giveUnused();
    if (hasUnused()) {
      askForTicks();
    }
  }

  boolean hasUnused() {
    return !unused.isEmpty();
  }

  void giveUnused() {
    try {
      for (; hasUnused(); held--) {
        wire.give(unused.getLast());
        unused.removeLast();
      }
    } catch (OutOfMemoryError _) {
      // The next tick tries again.
    }
  }
}
