package io.verbs4j.benchmarks.ends;

import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Reduction;
import io.verbs4j.fabric.reduce.Reducer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.EnumSet;

/** Reduces one message of a collective after another, in a JVM that has run every reduction. */
public final class ReduceEnd extends End {
  private static final int WARM_UP_CALLS = 200;

  private final MemorySegment own = Arena.global().allocate(Setup.SIZE, 64).fill((byte) 0x3A);
  private final MemorySegment arrived = Arena.global().allocate(Setup.SIZE, 64).fill((byte) 0x3B);
  private final MemorySegment result = Arena.global().allocate(Setup.SIZE, 64);
  private final Reducer reducer = new Reducer();

  private ReduceEnd() {}

  /** Takes orders. */
  public static void main(String[] args) throws Exception {
    ReduceEnd end = new ReduceEnd();
    DataType type = DataType.valueOf(Setup.text("TYPE"));
    for (int i = 0; i < WARM_UP_CALLS; i++) {
      for (Reduction reduction : EnumSet.range(Reduction.MIN, Reduction.BITWISE_XOR)) {
        end.reducer.select(type, reduction);
        end.send(Setup.SIZE);
      }
    }
    end.reducer.select(type, Reduction.valueOf(Setup.text("REDUCTION")));
    Host.serve(end);
  }

  @Override
  void send(int size) {
    reducer.combine(own, 0, arrived, 0, result, 0, size);
  }

  @Override
  void receive(int size) {
    send(size);
  }
}
