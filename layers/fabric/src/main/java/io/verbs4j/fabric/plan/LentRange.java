package io.verbs4j.fabric.plan;

import io.verbs4j.fabric.spi.Pipe;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** The range of an operation's buffers that devices may still be reading, and on which pipes. */
final class LentRange {
  private final List<Pipe> pipes = new ArrayList<>();
  private long start;
  private long end;

  void add(Pipe pipe, MemorySegment memory, long offset, long length) {
    long address = memory.address() + offset;
    if (length > 0 && memory.isNative()) {
      start = pipes.isEmpty() ? address : Math.min(start, address);
      end = pipes.isEmpty() ? address + length : Math.max(end, address + length);
      if (!pipes.contains(pipe)) {
        pipes.add(pipe);
      }
    }
  }

  /**
   * Whether a range must not be written yet, because a device may still read it. Ending that needs
   * only the peer's device, not its program.
   */
  boolean cover(MemorySegment memory, long offset, long length) {
    long address = memory.address() + offset;
    return !pipes.isEmpty() && address < end && address + length > start && !isReturned();
  }

  boolean isReturned() {
    while (!pipes.isEmpty()) {
      Pipe pipe = pipes.getLast();
      // A peer that has closed in good order has read all that it wanted.
      if (pipe.isLending() && !pipe.hasLeft() && (!pipe.poll() || pipe.isLending())) {
        return false;
      }
      pipes.removeLast();
    }
    return true;
  }
}
